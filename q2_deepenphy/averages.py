"""Small summaries of numbers."""

import numpy as np
from numpy.typing import ArrayLike

MAX_SKEWNESS = 2.0
"""Past this, a few large values of an outcome would decide a fit or a test."""


def mean_of_known(values: ArrayLike) -> np.ndarray:
    """The mean of the finite values along the first axis; NaN, with no warning, where there are none."""
    known = np.isfinite(values := np.array(values, float))
    return np.where(known, values, 0).sum(0) / np.where(known.any(0), known.sum(0), np.nan)


def skewness(values: np.ndarray) -> float:
    return float(((values - values.mean()) ** 3).mean() / (values.std() or 1) ** 3)


def evenly_spaced(n_rows: int, most: int) -> np.ndarray:
    """At most ``most`` rows, from the first to the last."""
    return np.unique(np.linspace(0, n_rows - 1, most).round().astype(int))
