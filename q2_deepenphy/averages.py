"""Averages of scores that may be undefined."""

import numpy as np
from numpy.typing import ArrayLike


def mean_of_known(values: ArrayLike) -> np.ndarray:
    """The mean of the finite values along the first axis; NaN, with no warning, where there are none."""
    return np.ma.masked_invalid(np.array(values, float)).mean(0).filled(np.nan)
