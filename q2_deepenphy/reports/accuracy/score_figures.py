"""Figures of the main score: by fold or subgroup, by panel size, and under permutation."""

import numpy as np
import pandas as pd

from ...evaluation.records import PermutationTest
from ...evaluation.scored import Estimate
from ..drawing import BLUE, FULL_WIDTH, GREY, Drawn, panels, short


def forest(table: pd.DataFrame, metric: str, overall: Estimate, chance: float) -> Drawn:
    figure, axes = panels(FULL_WIDTH - 1, 0.9 + 0.22 * len(table))
    rows, names = np.arange(len(table)), table["name"].map(short)
    if "repeat" in table:
        names = "Repeat " + table["repeat"].astype(str) + ": " + names
    axes.axvline(chance, color=GREY, linestyle="--", linewidth=0.8)
    axes.axvline(overall.value, color="black", linewidth=0.8)
    axes.hlines(rows, table["low"], table["high"], color=BLUE)
    axes.scatter(table["value"], rows, 12 + 36 * table["n_samples"] / table["n_samples"].max(), BLUE, marker="s")
    axes.hlines(len(table), overall.low, overall.high, color="black")
    axes.scatter(overall.value, len(table), 40, "black", marker="D")
    axes.set_yticks([*rows, len(table)], [*names, "All"])
    # An R² has no lower limit, and one long interval would squash the rest.
    left = max(axes.get_xlim()[0], min(table["value"].min() - 0.1, -1))
    axes.set(ylim=(len(table) + 0.6, -0.6), xlim=(left, 1.01), xlabel=metric)
    return figure, table


def panel_sizes(table: pd.DataFrame, metric: str) -> Drawn:
    figure, axes = panels(5, 2.8)
    axes.fill_between(table.index, table["low"], table["high"], color=BLUE, alpha=0.15, linewidth=0)
    axes.plot(table.index, table["value"], color=BLUE, marker="o", markersize=4)
    axes.set(xscale="log", xlabel="Taxa or clades in the panel", ylabel=metric)
    axes.set_xticks(table.index, [f"{size:,}" for size in table.index])
    axes.minorticks_off()
    return figure, table.reset_index()


def permutations(test: PermutationTest, metric: str) -> Drawn:
    figure, axes = panels(5, 2.4)
    axes.hist(test.permuted[np.isfinite(test.permuted)], bins=20, color=GREY)
    axes.axvline(test.real, color=BLUE)
    axes.yaxis.get_major_locator().set_params(integer=True)
    axes.set(xlabel=metric, ylabel="Permutations")
    return figure, pd.DataFrame({metric: test.permuted})
