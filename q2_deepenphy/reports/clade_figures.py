"""Figures of supported clades. ``clades`` has the columns that ``rank_clades`` gives, best first, and a ``label``."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from ..explanation.strata import Stratum
from ..phylogeny.tree import Tree
from ..wording import percent
from .drawing import (
    BLUE,
    FULL_WIDTH,
    GREY,
    ORANGE,
    Drawn,
    branch_width,
    draw_branches,
    legend_above,
    node_heights,
    panels,
    short,
    wrapped,
)

MAX_DOTS = 400
_ROW = 0.45
"""Inches for a name of two lines, and a clear gap to the next."""
_FAINT = "#c9cdd1"
_STRATUM_STYLES = [("#000000", "o"), ("#009e73", "s"), ("#cc79a7", "D"), ("#e69f00", "P"), ("#56b4e9", "X")]
_DIRECTIONS = {"raises": (ORANGE, "^"), "lowers": (BLUE, "v")}


def effects(clades: pd.DataFrame, strata: list[Stratum], target: str) -> Drawn:
    """Each clade's effect and, where the model kept them, how often and how abundantly each stratum held it."""
    figure, grid = panels(FULL_WIDTH, 1.5 + _ROW * len(clades), 1, 3 if strata else 1, sharey=True, squeeze=False)
    axes, *evidence = grid[0]
    rows = np.arange(len(clades))
    for direction, (colour, marker) in _DIRECTIONS.items():
        if (own := (clades["direction"] == direction).to_numpy()).any():
            axes.hlines(rows[own], clades["effect_low"][own], clades["effect_high"][own], color=colour)
            axes.plot(clades["effect"][own], rows[own], marker, color=colour, label=f"More {direction} it")
    axes.set(xlim=(0, None), xlabel=wrapped(f"Effect on the predicted {target}, with 95% interval", 26, 4))
    axes.xaxis.set_major_locator(MaxNLocator(3))
    _name_rows(axes, clades["label"])
    if strata:
        _draw_evidence(evidence, clades, strata)
    for each in grid[0]:
        each.grid(axis="y", color="#e6e9ec")
        each.set_axisbelow(True)
    legend_above(figure, columns=min(3, 1 + (len(strata) + 1) // 2))
    columns = [column for stratum in strata for column in (stratum.prevalence_column, stratum.abundance_column)]
    return figure, clades[["rank", "name", "direction", "effect", "effect_low", "effect_high", *columns]]


def _draw_evidence(grid: list[Axes], clades: pd.DataFrame, strata: list[Stratum]) -> None:
    """The first stratum is black. Where there are too many to tell apart, all the others are grey."""
    (found, typical), rows, many = grid, np.arange(len(clades)), len(strata) > len(_STRATUM_STYLES)
    for position, stratum in enumerate(strata):
        (colour, marker), label = _STRATUM_STYLES[0 if many else position], short(stratum.title, 32)
        if many and position:
            colour, label = _FAINT, "Each other class" if position == 1 else ""
        y = rows + (0 if many else 0.14 * (position - (len(strata) - 1) / 2))
        for axes, column in zip(grid, [stratum.prevalence_column, stratum.abundance_column], strict=True):
            own = label if axes is found else ""
            axes.plot(clades[column], y, marker, color=colour, markersize=4.5, zorder=2 if position else 3, label=own)
    found.set(xlim=(-0.06, 1.06), xticks=[0, 0.5, 1], xlabel="Samples in which\nit is found")
    shares = clades[[stratum.abundance_column for stratum in strata]].stack().dropna()
    decades = np.log10([shares.min(), shares.max()]) if len(shares) else np.array([-2, 0])
    limits = 10 ** (np.floor(decades[0]) - 0.15), 10 ** (np.ceil(decades[1]) + 0.15)
    typical.set(xscale="log", xlim=limits, xlabel="Typical abundance\nwhere found")
    typical.xaxis.set(major_locator=LogLocator(numticks=3), minor_locator=NullLocator())
    for axes in grid:
        axes.xaxis.set_major_formatter(FuncFormatter(lambda share, _: percent(share)))


def on_tree(tree: Tree, clades: pd.DataFrame) -> Drawn:
    """Every clade, named beside its place. The weaker its effect, the paler it is."""
    tree, ordered = tree.with_long_branches_capped(), clades.sort_values("node")
    room, (start, stop) = np.ones(len(tree.tips)), tree.tip_range
    for node in ordered["node"]:
        room[start[node] : stop[node]] = max(1, 0.4 * len(room) / len(ordered) / tree.n_tips[node])
    heights, width, inches = node_heights(tree, room), branch_width(tree), max(4.5, 0.19 * len(ordered) + 1)

    figure, (axes, side) = panels(FULL_WIDTH, inches, 1, 2, sharey=True, width_ratios=[4, 5])
    draw_branches(axes, tree, heights, np.arange(len(tree)), color=_FAINT, linewidth=width)
    draw_branches(axes, tree, heights, np.flatnonzero(tree.n_tips > len(room) / 100), color=GREY, linewidth=0.6)

    # Labels keep their clades' order, and move apart only as far as they must.
    wanted, steps = heights[ordered["node"]], np.arange(len(ordered)) * 0.18 / (inches - 0.6)
    placed = np.minimum(np.maximum.accumulate(wanted - steps), 1 - steps[-1]) + steps
    for clade, y, label_y in zip(ordered.itertuples(), wanted, placed, strict=True):
        (full, marker), strength = _DIRECTIONS[clade.direction], np.sqrt(clade.effect / clades["effect"].max())
        colour, own = (
            1 - (0.25 + 0.75 * strength) * (1 - np.array(to_rgb(full))),
            slice(clade.node, tree.stop[clade.node]),
        )
        nodes = np.arange(len(tree))[own]
        draw_branches(axes, tree, heights, nodes, color=colour, linewidth=max(width, min(1.6, 40 / len(nodes))))
        axes.plot([tree.depth[own].max(), 1.05 * tree.height], [y, y], color=GREY, linewidth=0.5, linestyle=":")
        side.plot([0, 0.09], [y, label_y], color=GREY, linewidth=0.5, linestyle=":")
        side.plot(0.11, label_y, marker, color=colour, markersize=3 + 6 * strength)
        ink = "#000000" if strength > 0.5 else "#666d74"
        side.text(0.14, label_y, wrapped(clade.label, 56, 1), va="center", color=ink, fontsize=8.5, in_layout=False)
    side.set_xlim(0, 1)
    side.axis("off")
    axes.set(xlabel="Distance from the root", xlim=(-0.01 * tree.height, 1.05 * tree.height))
    return figure, clades[["rank", "name", "direction", "effect", "n_tips", "node"]]


def across_samples(pushes: pd.DataFrame, shares: pd.DataFrame, target: str) -> Drawn:
    """``pushes`` and ``shares`` are ``[samples, clades]``. Dots are coloured by quarter of abundance."""
    figure, axes = panels(FULL_WIDTH, 1.1 + _ROW * pushes.shape[1])
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(pushes))[:MAX_DOTS]
    x, level = pushes.to_numpy()[rows], np.ceil(4 * shares.where(shares > 0).rank(pct=True)).fillna(0).to_numpy()[rows]
    y = np.arange(x.shape[1]) + rng.uniform(-0.3, 0.3, x.shape)
    colours = [_FAINT, *colormaps["viridis"]([0.88, 0.6, 0.33, 0.0])]
    for k, label in enumerate(["Not found", "Least abundant", "Less", "More", "Most abundant"]):
        axes.plot(x[level == k], y[level == k], "o", color=colours[k], markersize=3.2, markeredgewidth=0, label=label)
    axes.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    axes.set_xlabel(f"Push on the predicted {short(target, 44)}")
    _name_rows(axes, pushes.columns)
    legend_above(figure, columns=5, markerscale=2)
    numbers = pd.concat([pushes.add_prefix("push of "), shares.add_prefix("abundance of ")], axis=1)
    return figure, numbers.rename_axis("id").reset_index()


def _name_rows(axes: Axes, labels: pd.Index | pd.Series) -> None:
    axes.set_yticks(range(len(labels)), [wrapped(label, 36, 2) for label in labels], linespacing=1.3)
    axes.set_ylim(len(labels) - 0.4, -0.6)
