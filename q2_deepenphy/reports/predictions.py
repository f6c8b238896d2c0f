"""Each sample's prediction and uncertainty, where the truth is not known."""

from pathlib import Path

import numpy as np
import pandas as pd

from .drawing import BLUE, Drawn, panels, plain_style, short
from .page import Page, number
from .value_figures import ranked_predictions

_SURE = 0.8


@plain_style()
def write_class_predictions(folder: str | Path, predictions: pd.Series, probabilities: pd.DataFrame | None) -> None:
    table = numbers = pd.DataFrame({"sample": predictions.index, "prediction": predictions.to_numpy()})
    sizes = predictions.value_counts()
    answer = f"Of {len(table):,} samples, the most common prediction is {sizes.index[0]} ({sizes.iloc[0]:,})."
    if probabilities is not None:
        order = np.argsort(-probabilities.to_numpy(), axis=1, kind="stable")[:, :2]
        top = np.take_along_axis(probabilities.to_numpy(), order, axis=1)
        numbers = pd.concat([table, probabilities.add_prefix("probability of ").reset_index(drop=True)], axis=1)
        table = table.assign(probability=top[:, 0])
        if probabilities.shape[1] > 2:
            table = table.assign(**{"runner-up": probabilities.columns[order[:, 1]], "its probability": top[:, 1]})
        answer += f" {(top[:, 0] < _SURE).sum():,} predictions are uncertain, with a probability under {_SURE}."
    page = Page(folder, "Predicted classes", answer)
    page.figure("classes", _class_sizes(sizes), "Samples by predicted class.")
    if probabilities is not None:
        page.figure("ranked", ranked_predictions(table, "probability", "Probability"), "How sure each prediction is.")
    _finish(page, table, numbers)


@plain_style()
def write_value_predictions(folder: str | Path, predictions: pd.Series, intervals: pd.DataFrame | None) -> None:
    table = pd.DataFrame({"sample": predictions.index, "prediction": predictions.to_numpy()})
    low, high = float(predictions.min()), float(predictions.max())
    answer = f"Predictions for {len(table):,} samples run from {number(low)} to {number(high)}."
    if intervals is not None:
        table = table.assign(lower=intervals["lower"].to_numpy(), upper=intervals["upper"].to_numpy())
        answer += (
            f" A typical interval reaches {number(float((table['upper'] - table['lower']).median() / 2))} either way."
        )
    page = Page(folder, "Predicted values", answer)
    caption = "Each sample's prediction" + ("." if intervals is None else ", inside its interval.")
    page.figure("ranked", ranked_predictions(table, "prediction", "Prediction"), caption)
    _finish(page, table, table)


def _finish(page: Page, table: pd.DataFrame, numbers: pd.DataFrame) -> None:
    page.section("Samples", "Click a heading to sort.")
    page.table("predictions", table, numbers=numbers, search=True)
    page.write()


def _class_sizes(sizes: pd.Series) -> Drawn:
    figure, axes = panels(8, 0.8 + 0.24 * len(sizes))
    axes.bar_label(axes.barh(range(len(sizes)), sizes, color=BLUE), padding=3)
    axes.set_yticks(range(len(sizes)), [short(label, 44) for label in sizes.index])
    axes.set(ylim=(len(sizes) - 0.5, -0.5), xlabel="Samples")
    return figure, pd.DataFrame({"prediction": sizes.index, "samples": sizes.to_numpy()})
