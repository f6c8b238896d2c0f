"""Find numbers that dwarf the rest of a column, such as a lost decimal point or ``-999`` for a gap."""

import numpy as np
import pandas as pd

from ..notes import some

_REACH = 6
"""A suspect lies this many times farther from the middle than any other value on its side."""

_CHANCE = 0.005
"""How often a power law's own tail may make a jump that counts as a slip. Log-normal tails do so far less often."""

_NINES = 10.0 ** np.arange(1, 10) - 1


def find_outliers(values: np.ndarray) -> np.ndarray:
    """Which of ``values`` dwarf the rest, both as they stand and on a log scale, or are codes for a gap.

    Examples
    --------
    >>> ph = np.r_[np.linspace(4, 7, 30), 45, -999]
    >>> ph[find_outliers(ph)].tolist()
    [45.0, -999.0]
    >>> bool(find_outliers(10.0 ** np.arange(12)).any())
    False
    """
    known = values[np.isfinite(values)]
    return (values > _ceiling(known)) | (-values > _ceiling(-known)) | np.isin(values, _codes(known))


def describe_outliers(column: pd.Series, outliers: np.ndarray) -> str:
    """The middle of a sentence that begins with the column's name."""
    rest = column[~outliers]
    return (
        f"is {some(f'{value:g}' for value in column[outliers])} in samples {some(column.index[outliers])}, "
        f"far from all other values ({rest.min():g} to {rest.max():g})"
    )


def _codes(values: np.ndarray) -> list[float]:
    """Nines that stand for a gap: -9 or -99 as the only negative value, and 99 or 999 at twice any other."""
    distinct = np.unique(values)
    if len(distinct) < 3:
        return []
    low = distinct[0] in -_NINES and distinct[1] >= 0
    high = distinct[-1] in _NINES[1:] and distinct[-1] > 2 * distinct[-2]
    return list(distinct[[0, -1]][[low, high]])


def _ceiling(values: np.ndarray) -> float:
    """The largest value that is no outlier. Up to a tenth of the distinct values may lie above it."""
    distinct, sizes = np.unique(values, return_counts=True)
    for n in range(max(3, len(distinct) - max(3, len(distinct) // 10)), len(distinct)):
        rest, top, suspect = distinct[:n], distinct[n - 1], distinct[n]
        middle = rest[(n - 1) // 2]
        is_far = suspect - middle > _REACH * (top - middle)
        if is_far and sizes[n:].sum() < len(values) / 2 and not _continues_tail(rest, sizes[:n], suspect):
            return top
    return np.inf


def _continues_tail(rest: np.ndarray, sizes: np.ndarray, suspect: float) -> bool:
    """Whether the step up to ``suspect`` is, on a log scale, like those in the upper half of ``rest``."""
    logs = np.log(rest[rest > 0])
    upper = logs[(len(logs) - 1) // 2 :]
    if len(upper) < 2:
        return False
    n_above = sizes[-len(upper) + 1 :].sum()
    limit = n_above * (_CHANCE ** (-1 / n_above) - 1)
    return bool(np.log(suspect) - upper[-1] < limit * (upper[1:] - upper[0]).mean())
