"""The part of a model's card on how it is built."""

import numpy as np
import pandas as pd

from ..model.ensemble import Model
from ..model.parts.networks import Networks
from ..phylogeny.bands import count_mlps, cut_depths
from ..phylogeny.tree import Tree
from ..wording import number
from .drawing import (
    BLUE,
    FULL_WIDTH,
    GREY,
    HALF_WIDTH,
    PALETTE,
    Drawn,
    branch_width,
    draw_branches,
    node_heights,
    panels,
)
from .page import Page

_MAX_CUTS_DRAWN = 200
_PARTS = {
    "networks": "Neural networks that follow the tree from its tips to its root.",
    "boosting": "Many small rules, such as: add this much if a clade is above that share.",
    "linear": "A weighted sum of the features' abundances.",
    "prior": "An earlier model of the same outcome.",
}
_MEANINGS = {
    "Preset": "auto is the default design, and paper the published one.",
    "Seed": "Give it as random_state to train the same model again.",
    "Class weights": "balanced treats all classes as equally common.",
    "Transform": "How abundances are read: as the totals of clades, or as centred log ratios (clr).",
    "Width": "How many values each small network passes up the tree.",
    "Layers": "The depth of each small network.",
    "Steps": "How many times the networks were adjusted.",
    "Step kept": "The step after which they predicted the samples set aside best.",
    "Batch size": "The samples that each step looks at.",
    "Learning rate": "The size of a step.",
    "L1, L2": "Penalties that keep the networks simple.",
    "Input dropout": "The share of inputs hidden in each step, so that none is relied on alone.",
}


def add_construction(page: Page, model: Model) -> None:
    parts = pd.DataFrame([(part.title, _PARTS.get(part.tag, "")) for part in model.parts], columns=["Part", "Meaning"])
    if model.blend is None:
        page.text("The model averages its networks' predictions.")
    else:
        page.text("The model adds up its parts' outputs, each times a weight that was learned from samples set aside.")
        parts["Weight"] = model.blend.weights
    page.table("parts", parts)
    for part in model.parts:
        if isinstance(part, Networks):
            _add_networks(page, part, model.objective.metric)
    page.section("Settings")
    settings = {
        "Preset": model.record.options.preset,
        "Seed": str(model.record.seed),
        "Class weights": model.record.options.class_weight,
        **{name: value for part in model.parts for name, value in part.facts().items()},
    }
    rows = [(name, number(value), _MEANINGS.get(name, "")) for name, value in settings.items() if value is not None]
    page.table("settings", pd.DataFrame(rows, columns=["Setting", "Value", "Meaning"]))


def _add_networks(page: Page, networks: Networks, metric: str) -> None:
    members, score = networks.layout.members, f"Validation {metric}"
    times = "once" if len(networks.states) == 1 else f"{len(networks.states)} times"
    page.section(
        "The networks",
        "The tree is cut into bands by distance from the root. In each band, one small neural network on each branch "
        "sums up all that descends from it, and passes that on towards the root.",
    )
    page.terms(
        {
            "Member": f"one way of cutting the tree into networks, trained {times}.",
            "Bandwidth": "the width of its bands, in the tree's branch lengths.",
            "MLPs": "its small networks (multilayer perceptrons). Parameters are the numbers that they learn.",
            score: "its score on the samples set aside in training. These may be few, and they chose the step that "
            "was kept, so a member can score high by luck, even in a model that is no better than chance.",
        }
    )
    table = {
        "Member": range(1, len(members) + 1),
        "Bandwidth": networks.bandwidths,
        "MLPs": [len(member.reader) for member in members],
        "Parameters": networks.layout.count_parameters(),
        score: networks.member_scores,
    }
    page.table("members", pd.DataFrame(table))
    caption = "The tree that the networks read, with the narrowest member's bands shaded. Below it, each member's cuts."
    page.figure("bands", _bands(networks.banded_tree, networks.bandwidths), caption)
    page.figure("learning", _learning(networks, score), "How each member's score changed during training.")
    if len(members) > 1:
        page.figure("mlps", _mlps(networks.banded_tree, networks.bandwidths), "MLPs by bandwidth. Dots are members.")


def _bands(tree: Tree, bandwidths: list[float]) -> Drawn:
    ruler = 0.3 + 0.18 * len(bandwidths)
    figure, (axes, below) = panels(FULL_WIDTH, 4 + ruler, 2, 1, sharex=True, height_ratios=[3.6, ruler])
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
    below.set_yticks(range(len(cuts)), [f"member {k + 1}" for k in range(len(cuts))])
    below.set(ylim=(len(cuts) - 0.5, -0.5), xlabel="Distance from the root")
    rows = [(bandwidth, cut) for bandwidth, own in zip(bandwidths, cuts, strict=True) for cut in own]
    return figure, pd.DataFrame(rows, columns=["bandwidth", "cut"])


def _mlps(tree: Tree, bandwidths: list[float]) -> Drawn:
    figure, axes = panels(HALF_WIDTH, 3)
    grid = np.union1d(np.linspace(0.05, 1, 39) * (tree.height or 1), bandwidths)
    counts = pd.Series(
        [int(count_mlps(tree, bandwidth)) for bandwidth in grid], pd.Index(grid, name="bandwidth"), name="mlps"
    )
    axes.plot(grid, counts, color=GREY)
    axes.scatter(bandwidths, counts[bandwidths], c=np.resize(PALETTE, len(bandwidths)), zorder=3)
    axes.set(xlabel="Bandwidth", ylabel="MLPs")
    return figure, counts.reset_index()


def _learning(networks: Networks, metric: str) -> Drawn:
    figure, axes = panels(HALF_WIDTH, 3)
    steps, bandwidths = pd.Index(networks.schedule.checks, name="step"), networks.bandwidths
    curves = pd.DataFrame(networks.curves, steps, [f"member {k + 1}" for k in range(len(bandwidths))])
    for member, (name, curve) in enumerate(curves.items()):
        axes.plot(steps, curve, color=PALETTE[member % len(PALETTE)], label=name)
    if len(bandwidths) <= len(PALETTE):
        axes.legend()
    axes.set(xlabel="Training step", ylabel=metric)
    return figure, curves.reset_index()
