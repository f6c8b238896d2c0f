"""Figures of predicted classes against true ones."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve, roc_curve

from .drawing import BLUE, GREY, Drawn, panels, short

Curve = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def roc(truth: pd.Series, probabilities: pd.DataFrame) -> Drawn:
    def curve(positive: np.ndarray, chance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return roc_curve(positive, chance)[:2]

    return _by_class(truth, probabilities, curve, "False positive rate", "True positive rate")


def precision_recall(truth: pd.Series, probabilities: pd.DataFrame) -> Drawn:
    def curve(positive: np.ndarray, chance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        precision, recall, _ = precision_recall_curve(positive, chance, drop_intermediate=True)
        return recall, precision

    return _by_class(truth, probabilities, curve, "Recall", "Precision", flat_chance=True, drawstyle="steps-post")


def calibration(truth: pd.Series, probabilities: pd.DataFrame) -> Drawn:
    def curve(positive: np.ndarray, chance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        bins = pd.DataFrame({"x": chance, "y": positive}).groupby(np.minimum(chance * 10 // 1, 9))
        means = bins.mean()[bins.size() >= min(5, bins.size().max())]
        return means["x"].to_numpy(), means["y"].to_numpy()

    return _by_class(truth, probabilities, curve, "Predicted probability", "Observed share", marker="o", markersize=3.5)


def _by_class(
    truth: pd.Series,
    probabilities: pd.DataFrame,
    curve: Curve,
    x: str,
    y: str,
    *,
    flat_chance: bool = False,
    **style: object,
) -> Drawn:
    """One panel for each class against the rest; of two classes, only the rarer."""
    sizes = truth.value_counts().sort_index()
    labels = [sizes.idxmin()] if probabilities.shape[1] == 2 else list(sizes.index)
    n_columns = min(len(labels), 6)
    n_rows, side = math.ceil(len(labels) / n_columns), min(3.0, 10 / n_columns)
    figure, grid = panels(side * n_columns + 0.4, side * n_rows + 0.4, n_rows, n_columns, squeeze=False)
    numbers = []
    for position, axes in enumerate(grid.ravel()):
        if position >= len(labels):
            axes.remove()
            continue
        label = labels[position]
        positive = (truth == label).to_numpy()
        xs, ys = curve(positive, probabilities[label].to_numpy())
        axes.plot([0, 1], [positive.mean()] * 2 if flat_chance else [0, 1], color=GREY, linestyle="--", linewidth=0.8)
        axes.plot(xs, ys, color=BLUE, **style)
        axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        axes.set_title(f"{short(label, int(side * 13))}\nn = {positive.sum():,}")
        numbers.append(pd.DataFrame({"class": label, x: xs, y: ys}))
    figure.supxlabel(x, fontsize=9)
    figure.supylabel(y, fontsize=9)
    return figure, pd.concat(numbers)


def confusion(truth: pd.Series, predicted: pd.Series) -> Drawn:
    labels = sorted({*truth, *predicted})
    counts = pd.crosstab(truth, predicted).reindex(index=labels, columns=labels, fill_value=0)
    shares = counts.to_numpy() / np.maximum(counts.to_numpy().sum(1, keepdims=True), 1)
    names, n = [short(label) for label in labels], len(labels)
    side = min(2.6 + 0.3 * n, 18) + 0.06 * max(map(len, names))
    figure, axes = panels(side, side)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=0.5)
    for row, column in np.argwhere((counts.to_numpy() > 0) | (n <= 6)) if n <= 50 else []:
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column + 0.5, row + 0.5, counts.iat[row, column], ha="center", va="center", color=colour, fontsize=8)
    axes.set_xticks(np.arange(n) + 0.5, names, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(np.arange(n) + 0.5, names)
    axes.set(xlabel="Predicted", ylabel="True", ylim=(n, 0))
    axes.spines[:].set_visible(False)
    return figure, counts.rename_axis(index="true", columns="predicted").stack().rename("samples").reset_index()
