"""A score with its interval, in words."""

import numpy as np

from ...evaluation.scored import Estimate
from ...wording import number


def with_interval(estimate: Estimate, words: str = "") -> str:
    if np.isnan(estimate.low):
        return number(estimate.value)
    return f"{number(estimate.value)} ({words}{number(estimate.low)} to {number(estimate.high)})"
