"""Figures of predicted numbers against true ones."""

import pandas as pd

from ..drawing import BLUE, GREY, HALF_WIDTH, Drawn, dots, panels, short


def predicted_against_true(samples: pd.DataFrame, outcome: str) -> Drawn:
    figure, axes = panels(HALF_WIDTH, 3.6)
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
    figure, axes = panels(HALF_WIDTH, 3.6)
    residual = samples["truth"] - samples["prediction"]
    axes.axhline(0, color=GREY, linestyle="--", linewidth=0.8)
    axes.plot(samples["prediction"], residual, color=BLUE, **dots(len(samples)))
    axes.set(xlabel=f"Predicted {short(outcome)}", ylabel="True less predicted")
    return figure, samples[["prediction"]].assign(residual=residual).rename_axis("id").reset_index()
