"""What all figures share: colour-blind-safe colours, plain text, and trees."""

import textwrap
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..phylogeny.tree import Tree

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#8a9199"
PALETTE = [BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
"""Okabe and Ito's colours."""

FULL_WIDTH, HALF_WIDTH = 7.8, 3.8
"""Inches. One figure of the first width, or two of the second, fit a window of 800 pixels without shrinking."""

Drawn = tuple[Figure, pd.DataFrame]
"""A figure and the numbers in it."""

_STYLE = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "deepenphy",
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_lock = threading.RLock()


@contextmanager
def plain_style() -> Iterator[None]:
    """Draw and save inside this, so that ``$x$`` stays text. matplotlib's settings are global, hence the lock."""
    with _lock, matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser, not matplotlib, draws the letters.
        yield


def panels(width: float, height: float, rows: int = 1, columns: int = 1, **options: Any) -> tuple[Figure, Any]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **options)


def short(text: object, limit: int = 32) -> str:
    """A label that fits. It keeps both ends, where long names tend to differ."""
    text = "".join(c if c.isprintable() else " " for c in str(text))
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[limit // 2 + 1 - limit :]}"


def wrapped(text: object, width: int, lines: int) -> str:
    """A label on at most this many ``lines``."""
    return textwrap.fill(short(text, 1000), width, max_lines=lines, placeholder="…")


def legend_above(figure: Figure, *, columns: int, markerscale: float = 1) -> None:
    """One legend for all panels."""
    figure.legend(loc="outside upper right", ncols=columns, markerscale=markerscale, handletextpad=0.2, columnspacing=1)


def dots(n: int) -> dict[str, Any]:
    """How to draw ``n`` points so that their density shows."""
    return {
        "linestyle": "",
        "marker": "o",
        "markeredgewidth": 0,
        "markersize": 4 if n < 1500 else 2,
        "alpha": 0.55 if n < 1500 else 0.3,
    }


def node_heights(tree: Tree, room: np.ndarray) -> np.ndarray:
    """Each node midway along its tips, between 0 and 1, when tip ``i`` takes ``room[i]`` of the height."""
    edges = np.append(0, np.cumsum(room)) / room.sum()
    start, stop = tree.tip_range
    return (edges[start] + edges[stop]) / 2


def draw_branches(axes: Axes, tree: Tree, heights: np.ndarray, nodes: np.ndarray, **style: Any) -> None:
    """The branches above ``nodes``, as one line so that large trees stay quick and small."""
    nodes = nodes[nodes > 0]
    parent, gap = tree.parent[nodes], np.full(len(nodes), np.nan)
    x = np.column_stack([tree.depth[parent], tree.depth[parent], tree.depth[nodes], gap])
    y = np.column_stack([heights[parent], heights[nodes], heights[nodes], gap])
    axes.plot(x.ravel(), y.ravel(), solid_capstyle="butt", **style)
    axes.set(ylim=(1.01, -0.01), yticks=[])
    axes.spines["left"].set_visible(False)


def branch_width(tree: Tree) -> float:
    return float(np.clip(250 / len(tree.tips), 0.2, 1))
