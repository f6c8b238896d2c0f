"""The model's card."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..model.ensemble import Model
from ..phylogeny.bands import count_mlps, cut_depths
from ..phylogeny.tree import Tree
from .drawing import BLUE, GREY, PALETTE, Drawn, branch_width, draw_branches, node_heights, panels, plain_style
from .page import Page, number

_MAX_CUTS_DRAWN = 200


@plain_style()
def write_summary(
    folder: str | Path, model: Model, importance: pd.Series | None = None, taxonomy: pd.Series | None = None
) -> None:
    record, metric = model.record, f"Validation {model.objective.metric}"
    members = pd.DataFrame(
        {
            "Member": range(1, len(model.networks.layout.members) + 1),
            "Bandwidth": model.networks.bandwidths,
            "MLPs": [len(member.reader) for member in model.networks.layout.members],
            "Parameters": model.networks.layout.count_parameters(),
            metric: model.networks.member_scores,
        }
    )
    page = Page(folder, f"Model: {model.objective.name}", _answer(model))
    folds = (
        f"Each is trained {len(model.networks.states)} times, on different validation folds. "
        if len(model.networks.states) > 1
        else ""
    )
    page.section(
        "Members", f"{folds}These scores guided training: for accuracy, use classify-samples or regress-samples."
    )
    page.table("members", members)
    caption = "The tree that the networks read, with the narrowest member's bands shaded. Below it, each member's cuts."
    page.figure("bands", _bands(model.networks.banded_tree, model.networks.bandwidths), caption)
    page.figure(
        "mlps",
        _mlps(model.networks.banded_tree, model.networks.bandwidths),
        "MLPs on the tree, by bandwidth. Dots are members.",
    )
    page.figure("learning", _learning(model, metric), "Learning curves.")
    if importance is not None:
        page.section("Important features", "By mean absolute attribution. For directions and clades, use explain.")
        features = pd.DataFrame({"Feature": importance.index, "Importance": importance.to_numpy()})
        if taxonomy is not None:
            features["Taxon"] = taxonomy.reindex(importance.index).to_numpy()
        features = features.sort_values("Importance", ascending=False, kind="stable")
        page.table("features", features[:15], numbers=features)
    page.section("Settings")
    page.table("settings", pd.DataFrame(_settings(model).items(), columns=["Setting", "Value"]))
    page.notes(record.notes)
    page.write()


def _answer(model: Model) -> str:
    record = model.record
    left_out = sum(note.count for note in record.notes if note.kind == "left-out")
    sentences = [
        f"This model predicts {model.objective.name} from {len(model.tree.tip_ids):,} features with "
        f"{len(model.networks.layout.members)} bandwidths, and was trained on {record.n_samples:,} samples"
        + (
            ", assumed independent."
            if record.group_name is None
            else f" in {record.n_groups:,} groups of {record.group_name}."
        )
    ]
    if left_out:
        sentences.append(f"Samples left out: {left_out:,}; see the end of the page.")
    if record.skill < 1.645:
        sentences.append("In validation its networks did no better than chance.")
    return " ".join(sentences)


def _settings(model: Model) -> dict[str, str]:
    options = model.record.options
    values = {
        "Preset": options.preset,
        "Seed": str(model.record.seed),
        "Classes": ", ".join(model.objective.labels) or None,
        "Class weights": options.class_weight,
        "Covariates": ", ".join(model.covariate_names) or "none",
        **{name: value for part in model.parts for name, value in part.facts().items()},
        f"Weights of {', '.join(part.title for part in model.parts)}": model.blend
        and ", ".join(f"{weight:.2f}" for weight in model.blend.weights),
    }
    return {name: number(value) for name, value in values.items() if value is not None}


def _bands(tree: Tree, bandwidths: list[float]) -> Drawn:
    ruler = 0.3 + 0.18 * len(bandwidths)
    figure, (axes, below) = panels(10, 4.6 + ruler, 2, 1, sharex=True, height_ratios=[4.2, ruler])
    cuts = [cut_depths(tree, bandwidth) for bandwidth in bandwidths]
    edges = [tree.height, *max(cuts, key=len)[:_MAX_CUTS_DRAWN], 0]
    for right, left in zip(edges[::2], edges[1::2], strict=False):
        axes.axvspan(left, right, color=BLUE, alpha=0.1, linewidth=0)
    heights = node_heights(tree, np.ones(len(tree.tips)))
    draw_branches(axes, tree, heights, np.arange(len(tree)), color="#30363b", linewidth=branch_width(tree))
    for row, own in enumerate(cuts):
        colour = PALETTE[row % len(PALETTE)]
        below.plot([0, tree.height], [row, row], color=colour, linewidth=0.8)
        below.vlines(own[:_MAX_CUTS_DRAWN], row - 0.35, row + 0.35, color=colour)
    below.set_yticks(range(len(cuts)), [f"b = {bandwidth:.3g}" for bandwidth in bandwidths])
    below.set(ylim=(len(cuts) - 0.5, -0.5), xlabel="Distance from the root")
    rows = [(bandwidth, cut) for bandwidth, own in zip(bandwidths, cuts, strict=True) for cut in own]
    return figure, pd.DataFrame(rows, columns=["bandwidth", "cut"])


def _mlps(tree: Tree, bandwidths: list[float]) -> Drawn:
    figure, axes = panels(5, 3.4)
    grid = np.union1d(np.linspace(0.05, 1, 96) * (tree.height or 1), bandwidths)
    counts = pd.Series(
        [int(count_mlps(tree, bandwidth)) for bandwidth in grid], pd.Index(grid, name="bandwidth"), name="mlps"
    )
    axes.plot(grid, counts, color=GREY)
    axes.scatter(bandwidths, counts[bandwidths], c=np.resize(PALETTE, len(bandwidths)), zorder=3)
    axes.set(xlabel="Bandwidth", ylabel="MLPs")
    return figure, counts.reset_index()


def _learning(model: Model, metric: str) -> Drawn:
    figure, axes = panels(5, 3.4)
    steps = pd.Index(model.networks.schedule.checks, name="step")
    curves = pd.DataFrame(
        model.networks.curves, steps, [f"member {k + 1}" for k in range(len(model.networks.layout.members))]
    )
    for member, bandwidth in enumerate(model.networks.bandwidths):
        axes.plot(steps, curves.iloc[:, member], color=PALETTE[member % len(PALETTE)], label=f"b = {bandwidth:.3g}")
    if len(model.networks.layout.members) <= len(PALETTE):
        axes.legend()
    axes.set(xlabel="Training step", ylabel=metric)
    return figure, curves.reset_index()
