"""Figures of predicted numbers against true ones."""

import numpy as np
import pandas as pd

from .drawing import BLUE, GREY, Drawn, dots, panels, short


def predicted_against_true(samples: pd.DataFrame, outcome: str) -> Drawn:
    figure, axes = panels(5, 4.4)
    if "lower" in samples:
        # Bars for every sample would hide the points of a large cohort.
        shown = samples.sort_values("truth").iloc[:: max(1, len(samples) // 150)]
        axes.vlines(shown["truth"], shown["lower"], shown["upper"], color=BLUE, alpha=0.15, linewidth=0.8)
    ends = [samples["truth"].min(), samples["truth"].max()]
    axes.plot(ends, ends, color=GREY, linestyle="--", linewidth=0.8)
    axes.plot(samples["truth"], samples["prediction"], color=BLUE, **dots(len(samples)))
    axes.set(xlabel=f"True {short(outcome)}", ylabel=f"Predicted {short(outcome)}")
    return figure, samples.rename_axis("id").reset_index()


def residuals(samples: pd.DataFrame, outcome: str) -> Drawn:
    figure, axes = panels(5, 4.4)
    residual = samples["truth"] - samples["prediction"]
    axes.axhline(0, color=GREY, linestyle="--", linewidth=0.8)
    axes.plot(samples["prediction"], residual, color=BLUE, **dots(len(samples)))
    axes.set(xlabel=f"Predicted {short(outcome)}", ylabel="True less predicted")
    return figure, samples[["prediction"]].assign(residual=residual).rename_axis("id").reset_index()


def ranked_predictions(frame: pd.DataFrame, value: str, label: str) -> Drawn:
    """Each sample's ``value`` in rising order, inside its interval if it has one."""
    figure, axes = panels(8, 3.4)
    ranked, position = frame.sort_values(value), np.arange(1, len(frame) + 1)
    if "lower" in frame:
        edges, bounds = np.arange(len(frame) + 1) + 0.5, ranked[["lower", "upper"]].to_numpy().T
        axes.stairs(bounds[1], edges, baseline=bounds[0], fill=True, color=BLUE, alpha=0.15)
    axes.plot(position, ranked[value], color=BLUE, **dots(len(frame)))
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.set(xlabel="Samples, in rising order", ylabel=label)
    return figure, ranked
