"""The model's card."""

import math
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
    record, metric = model.record, "Validation ROC-AUC" if model.classes else "Validation MSE"
    members = pd.DataFrame(
        {
            "Member": range(1, len(model.members) + 1),
            "Bandwidth": model.bandwidths,
            "MLPs": [len(member.reader) for member in model.members],
            "Parameters": model.layout.count_parameters(),
            metric: record.merits,
        }
    )
    page = Page(folder, f"Model: {model.outcome_name}", _answer(model))
    folds = (
        f"Each is trained {len(model.states)} times, on different validation folds. " if len(model.states) > 1 else ""
    )
    page.section(
        "Members", f"{folds}These scores guided training: for accuracy, use classify-samples or regress-samples."
    )
    page.table("members", members)
    caption = "The tree that the networks read, with the narrowest member's bands shaded. Below it, each member's cuts."
    page.figure("bands", _bands(record.banded_tree, model.bandwidths), caption)
    page.figure(
        "mlps", _mlps(record.banded_tree, model.bandwidths), "MLPs on the tree, by bandwidth. Dots are members."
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
        f"This model predicts {model.outcome_name} from {len(model.tree.tip_ids):,} features with "
        f"{len(model.members)} bandwidths, and was trained on {record.n_samples:,} samples"
        + (
            ", assumed independent."
            if record.group_name is None
            else f" in {record.n_groups:,} groups of {record.group_name}."
        )
    ]
    if left_out:
        sentences.append(f"Samples left out: {left_out:,}; see the end of the page.")
    if record.skill.mean() * math.sqrt(len(record.skill)) < 1.645:
        sentences.append("In validation its networks did no better than chance.")
    return " ".join(sentences)


def _settings(model: Model) -> dict[str, str]:
    settings, schedule, options = model.settings, model.settings.schedule, model.record.options
    values = {
        "Preset": options.preset,
        "Seed": str(model.record.seed),
        "Classes": ", ".join(model.labels) or None,
        "Class weights": options.class_weight,
        "Covariates": ", ".join(model.covariate_names) or "none",
        "Transform": settings.transform,
        "Tips and clades read": len(model.view.nodes),
        "Width": settings.width,
        "Layers": settings.n_layers,
        "Steps": schedule.steps,
        "Step kept": model.record.kept_step or "each member's best",
        "Batch size": schedule.batch_size,
        "Learning rate": f"{schedule.learning_rate:g}",
        "L1, L2": f"{schedule.l1:g}, {schedule.l2:g}",
        "Input dropout": f"{schedule.dropout:g}",
        "Boosted trees for each fold": settings.n_trees,
        "Weights of networks, trees": model.blend and ", ".join(f"{weight:.2f}" for weight in model.blend.weights),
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
    steps = pd.Index(model.settings.schedule.checks, name="step")
    curves = pd.DataFrame(model.record.curves, steps, [f"member {k + 1}" for k in range(len(model.members))])
    for member, bandwidth in enumerate(model.bandwidths):
        axes.plot(steps, curves.iloc[:, member], color=PALETTE[member % len(PALETTE)], label=f"b = {bandwidth:.3g}")
    if len(model.members) <= len(PALETTE):
        axes.legend()
    axes.set(xlabel="Training step", ylabel=metric)
    return figure, curves.reset_index()
