"""The clades behind a model's predictions."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.ticker import MaxNLocator

from ..notes import some
from ..phylogeny.tree import Tree
from .drawing import (
    BLUE,
    GREY,
    ORANGE,
    Drawn,
    branch_width,
    dots,
    draw_branches,
    node_heights,
    panels,
    plain_style,
    short,
)
from .page import Page, number

_AGREED = 0.75
_COLOURS = LinearSegmentedColormap.from_list(
    "effect", [(0, "#003f66"), (0.38, BLUE), (0.5, "#b4b9be"), (0.62, ORANGE), (1, "#8a3500")]
)
_MAX_DOTS = 1000


@plain_style()
def write_clades(
    folder: str | Path, tree: Tree, attributions: pd.DataFrame, clades: pd.DataFrame, *, top: int, sample: str | None
) -> None:
    """``clades`` has the columns that ``rank_clades`` gives, best first."""
    clades = clades.astype({"rank": int, "node": int, "n_tips": int})
    clades["label"] = [f"{rank}. {name}" for rank, name in zip(clades["rank"], clades["name"], strict=True)]
    parts, target = _parts(tree, attributions, clades[:top]), str(clades["target"].iloc[0])
    if sample is None:
        sample = str(parts.sum(axis=1).abs().idxmax())
    elif sample not in parts.index:
        raise ValueError(f"The explanation has no sample {sample!r}. It has {some(parts.index)}.")

    page = Page(folder, f"Clades behind the predicted {target}", _answer(clades, target))
    caption = "Ranked clades, coloured by signed effect. Named clades are drawn taller, so that small ones show."
    page.figure("tree", _tree(tree, clades, top, target), caption)
    page.section(
        "Ranking",
        f"Effect is the mean absolute change in the predicted {target} that is attributed to a clade; direction is "
        "what more of the clade does. Agreement is the share of networks that beat chance in validation and give "
        "that direction. A clade ranks higher if it is small and its abundance follows the prediction closely.",
    )
    columns = ["rank", "name", "direction", "effect", "agreement", "n_tips"]
    shown = clades[columns].rename(columns={"n_tips": "tips"}).rename(columns=str.capitalize)
    page.table("clades", shown, numbers=clades[[*columns, "tips"]], search=True)
    page.section("Across samples")
    page.figure("samples", _across_samples(parts, target), f"Each dot is a sample; at most {_MAX_DOTS:,} are drawn.")
    reference = float(clades["reference"].iloc[0])
    predicted = reference + float(parts.loc[sample].sum())
    page.section(
        "One sample", f"Sample {sample} is predicted at {number(predicted)}; the reference, at {number(reference)}."
    )
    page.figure("sample", _one_sample(parts.loc[sample], target), "What pushed this sample up and down.")
    values = [[float(f"{value:.3g}") for value in row] for row in parts.to_numpy().tolist()]
    page.add("chooser", data={"samples": list(parts.index), "parts": list(parts.columns), "values": values})
    page.write()


def _answer(clades: pd.DataFrame, target: str) -> str:
    best, agreed = clades.iloc[0], (clades["agreement"] >= _AGREED).sum()
    first = f"more of {best['name']} ({best['n_tips']:,} tips) {best['direction']} the predicted {target}"
    if not agreed:
        return (
            f"No clade stands out: validated networks agree on none, so the ranking may be noise. At its top, {first}."
        )
    return f"In the top clade, {first}, with {best['agreement']:.0%} agreement. These are associations, not causes."


def _parts(tree: Tree, attributions: pd.DataFrame, clades: pd.DataFrame) -> pd.DataFrame:
    """Each sample's attributions summed by top clade, then all other features, then each covariate."""
    start, stop = tree.tip_range
    fits = clades["node"].max() < len(tree) and pd.Index(tree.tip_ids).isin(attributions.columns).all()
    tips = [tree.tip_ids[start[node] : stop[node]] for node in clades["node"]] if fits else []
    if [",".join(names) for names in tips] != list(clades["tips"]):
        raise ValueError(
            "The attributions, clades and estimator do not belong together. Give those of one `explain` run."
        )
    parts = pd.DataFrame(
        {label: attributions[names].sum(axis=1) for label, names in zip(clades["label"], tips, strict=True)}
    )
    parts["All other features"] = attributions[tree.tip_ids].sum(axis=1) - parts.sum(axis=1)
    return pd.concat([parts, attributions.drop(columns=tree.tip_ids).add_prefix("Covariate: ")], axis=1)


def _tree(tree: Tree, clades: pd.DataFrame, top: int, target: str) -> Drawn:
    tree, named = tree.with_long_branches_capped(), clades[:top].sort_values("node")
    signed = clades["effect"] * np.where(clades["direction"] == "raises", 1, -1)
    room, (start, stop) = np.ones(len(tree.tips)), tree.tip_range
    for node in named["node"]:
        room[start[node] : stop[node]] = max(1, 0.2 * len(room) / len(named) / tree.n_tips[node])
    heights, width = node_heights(tree, room), branch_width(tree)
    largest = signed.abs().max() or 1
    scale = ScalarMappable(Normalize(-largest, largest), _COLOURS)

    figure, (axes, side) = panels(10, max(7.5, 0.25 * len(named) + 1.5), 1, 2, sharey=True, width_ratios=[3, 2])
    draw_branches(axes, tree, heights, np.arange(len(tree)), color="#b4b9be", linewidth=width)
    draw_branches(axes, tree, heights, np.flatnonzero(tree.n_tips > len(room) / 100), color=GREY, linewidth=0.7)
    for node, effect in zip(clades["node"], signed, strict=True):
        own, colour = np.arange(node, tree.stop[node]), scale.to_rgba(effect)
        draw_branches(axes, tree, heights, own, color=colour, linewidth=max(width, min(1.6, 40 / len(own))))

    # Labels keep their clades' order, and move apart only as far as they must.
    wanted, steps = heights[named["node"]], np.arange(len(named)) * min(0.034, 1 / len(named))
    placed = np.minimum(np.maximum.accumulate(wanted - steps), 1 - steps[-1]) + steps
    for (_, clade), y, label_y in zip(named.iterrows(), wanted, placed, strict=True):
        node, up = clade["node"], clade["direction"] == "raises"
        reach = tree.depth[node : tree.stop[node]].max()
        axes.plot([reach, 1.05 * tree.height], [y, y], color=GREY, linewidth=0.5, linestyle=":")
        side.plot([0, 0.07], [y, label_y], color=GREY, linewidth=0.5, linestyle=":")
        side.plot(0.09, label_y, marker="^" if up else "v", color=ORANGE if up else BLUE)
        side.text(0.125, label_y, f"{short(clade['label'], 42)} ({clade['n_tips']:,})", va="center", in_layout=False)
    side.set_xlim(0, 1)
    side.axis("off")
    axes.set(xlabel="Distance from the root", xlim=(-0.01 * tree.height, 1.05 * tree.height))
    label = f"Effect of more of the clade on {short(target)}"
    figure.colorbar(scale, ax=axes, location="top", shrink=0.7, aspect=35, label=label, ticks=MaxNLocator(5))
    return figure, clades[["rank", "name", "n_tips"]].assign(signed_effect=signed)


def _rows(names: pd.Index, target: str) -> tuple:
    figure, axes = panels(9, 0.9 + 0.3 * len(names))
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_yticks(range(len(names)), [short(name, 44) for name in names])
    axes.set(ylim=(len(names) - 0.4, -0.6), xlabel=f"Change in the predicted {short(target)}")
    return figure, axes


def _across_samples(parts: pd.DataFrame, target: str) -> Drawn:
    figure, axes = _rows(parts.columns, target)
    rng = np.random.default_rng(0)
    x = parts.to_numpy()[rng.permutation(len(parts))[:_MAX_DOTS]]
    y = np.arange(x.shape[1]) + rng.uniform(-0.28, 0.28, x.shape)
    for which, colour in (x < 0, BLUE), (x >= 0, ORANGE):
        axes.plot(x[which], y[which], color=colour, **dots(x.size))
    return figure, parts.rename_axis("id").reset_index()


def _one_sample(values: pd.Series, target: str) -> Drawn:
    values = values.sort_values(ascending=False)
    figure, axes = _rows(values.index, target)
    axes.barh(range(len(values)), values, color=np.where(values < 0, BLUE, ORANGE))
    return figure, pd.DataFrame({"part": values.index, "attribution": values.to_numpy()})
