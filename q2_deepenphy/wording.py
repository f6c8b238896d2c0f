"""Numbers and lists as people write them."""

import math
from collections.abc import Sequence
from numbers import Integral, Real

import numpy as np


def number(value: object) -> str:
    """Three significant digits at least, without an exponent at everyday sizes. Text stays as it is."""
    if value is None or (isinstance(value, Real) and math.isnan(value)):
        return "–"
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value)
    if isinstance(value, Integral):
        return f"{value:,}"
    size = abs(float(value))
    if size and not 1e-3 <= size < 1e12:
        return f"{value:.2e}"
    return f"{value:,.{3 if size < 10 else 2 if size < 100 else 1 if size < 1000 else 0}f}"


def span(low: float, high: float) -> str:
    """An interval, with both ends in the decimals of the upper one. Its spaces do not break a line."""
    decimals = len(number(high).partition(".")[2])
    return "\xa0to\xa0".join([number(low) if "e" in number(high) else f"{low:,.{decimals}f}", number(high)])


def percent(share: float) -> str:
    """Two significant digits, down to shares that no sequencing can tell from 0.

    >>> percent(0.5412), percent(1), percent(0.000031), percent(7e-300)
    ('54%', '100%', '0.0031%', '0%')
    """
    if math.isnan(share):
        return "–"
    return np.format_float_positional(round(100 * float(share), 9), precision=2, fractional=False, trim="-") + "%"


def counted(count: int, noun: str) -> str:
    """``1 sample``, ``1,200 samples``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], word: str = "and") -> str:
    """``a``, ``a and b``, ``a, b and c``."""
    return f" {word} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
