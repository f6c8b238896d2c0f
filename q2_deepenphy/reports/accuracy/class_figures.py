"""Figures of predicted classes against true ones."""

import math
from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...evaluation.baseline_names import OURS
from ...evaluation.scored import Estimate
from ...evaluation.tasks.curves import Curves
from ..drawing import BLUE, FULL_WIDTH, GREY, HALF_WIDTH, PALETTE, Drawn, panels, short

_FALSE, _TRUE = "False positive rate", "True positive rate"


def roc(
    curves: Mapping[str, Curves], score: Estimate, areas: Mapping[str, float], point: tuple[float, float] | None
) -> Drawn:
    """Of two classes, with a band, the baselines' curves, each one's area, and the ``point`` that a threshold gave."""

    def draw(axes: Axes, own: Curves) -> pd.DataFrame:
        _diagonal(axes)
        tables = []
        for position, (name, points) in enumerate({OURS: own.roc, **own.baselines}.items()):
            false, true = 1 - points["specificity"], points["sensitivity"]
            ours, colour = name == OURS, PALETTE[position % len(PALETTE)]
            label = f"{name}: {areas[name]:.2f}" + f" ({score.low:.2f}–{score.high:.2f})" * ours
            axes.plot(false, true, label=label, color=colour, linewidth=1.7 if ours else 0.9, zorder=2 + ours)
            tables.append(points.assign(model=name, **{_FALSE: false, _TRUE: true}))
        if point is not None:
            axes.plot(*point, marker="o", color="black", markersize=5, zorder=4)
        if own.band is None:
            axes.text(1, 0, f"AUC {own.area:.2f}", ha="right", va="bottom")
        else:
            axes.fill_between(
                1 - own.band["specificity"], own.band["low"], own.band["high"], color=BLUE, alpha=0.13, lw=0
            )
            axes.legend(title="AUC", loc="lower right", fontsize=7.5, title_fontsize=7.5, handlelength=1.2, borderpad=0)
        return pd.concat(tables)

    return _by_class(curves, draw, "1 − specificity", "Sensitivity")


def precision_recall(curves: Mapping[str, Curves]) -> Drawn:
    def draw(axes: Axes, own: Curves) -> pd.DataFrame:
        points = own.precision
        axes.axhline(own.share, color=GREY, linestyle="--", linewidth=0.8)
        axes.plot(points["sensitivity"], points["precision"], color=BLUE, drawstyle="steps-pre")
        return points

    return _by_class(curves, draw, "Sensitivity (recall)", "Precision")


def calibration(curves: Mapping[str, Curves]) -> Drawn:
    def draw(axes: Axes, own: Curves) -> pd.DataFrame:
        _diagonal(axes)
        axes.plot(own.calibration["predicted"], own.calibration["observed"], color=BLUE, marker="o", markersize=3.5)
        return own.calibration

    return _by_class(curves, draw, "Predicted probability", "Observed share")


def _diagonal(axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=0.8)


def _by_class(curves: Mapping[str, Curves], draw: Callable[[Axes, Curves], pd.DataFrame], x: str, y: str) -> Drawn:
    """One panel for each class against the rest."""
    n_columns = min(len(curves), 5)
    n_rows, side = math.ceil(len(curves) / n_columns), min(HALF_WIDTH - 0.4, (FULL_WIDTH - 0.4) / n_columns)
    figure, grid = panels(side * n_columns + 0.4, side * n_rows + 0.4, n_rows, n_columns, squeeze=False)
    numbers = []
    for axes in grid.ravel()[len(curves) :]:
        axes.remove()
    for axes, (label, own) in zip(grid.ravel(), curves.items(), strict=False):
        table = draw(axes, own).assign(**{"class": label})
        numbers.append(table[["class", *table.columns[:-1]]])
        axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        axes.set_title(f"{short(label, int(side * 13))}\n{own.n_cases:,} of {own.n_samples:,} samples")
    if len(curves) == 1:
        grid[0, 0].set(xlabel=x, ylabel=y, xticks=np.linspace(0, 1, 6), yticks=np.linspace(0, 1, 6))
    else:
        figure.supxlabel(x, fontsize=9)
        figure.supylabel(y, fontsize=9)
    return figure, pd.concat(numbers)


def confusion(truth: pd.Series, predicted: pd.Series) -> Drawn:
    labels = sorted({*truth, *predicted})
    counts = pd.crosstab(truth, predicted).reindex(index=labels, columns=labels, fill_value=0)
    shares = counts.to_numpy() / np.maximum(counts.to_numpy().sum(1, keepdims=True), 1)
    names, n = [short(label) for label in labels], len(labels)
    side = min(2.4 + 0.3 * n + 0.06 * max(map(len, names)), HALF_WIDTH if n == 2 else FULL_WIDTH)
    figure, axes = panels(side, side)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=0.5)
    for row, column in np.argwhere((counts.to_numpy() > 0) | (n <= 6)) if n <= 25 else []:
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column + 0.5, row + 0.5, counts.iat[row, column], ha="center", va="center", color=colour, fontsize=8)
    axes.set_xticks(np.arange(n) + 0.5, names, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(np.arange(n) + 0.5, names)
    axes.set(xlabel="Predicted", ylabel="True", ylim=(n, 0))
    axes.spines[:].set_visible(False)
    return figure, counts.rename_axis(index="true", columns="predicted").stack().rename("samples").reset_index()
