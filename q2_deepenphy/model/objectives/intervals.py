"""Conformal intervals, as wide as the errors of samples with like predictions."""

import math
from dataclasses import dataclass

import numpy as np

from ...stored import Fields, Stored

_LEVELS = np.linspace(0, 1, 201)
_N_KNOTS = 7
_MIN_WINDOW = 60


@dataclass(frozen=True, eq=False)
class Errors:
    """The sizes of held-out errors, as evenly spaced quantiles.

    ``overall`` describes all ``count`` errors. Each row of ``local`` describes the ``window`` errors
    whose predictions lie around one of the ascending ``knots``.
    """

    overall: np.ndarray
    count: int
    knots: np.ndarray
    local: np.ndarray
    window: int

    @classmethod
    def of(cls, predicted: np.ndarray, truth: np.ndarray) -> "Errors":
        order = np.argsort(predicted, kind="stable")
        sizes, count = np.abs(truth - predicted)[order], len(order)
        window = min(count, max(_MIN_WINDOW, count // 6))
        starts = np.unique(np.linspace(0, count - window, _N_KNOTS).astype(int))
        rows = starts[:, None] + np.arange(window)
        local = np.quantile(sizes[rows], _LEVELS, axis=1).T
        return cls(np.quantile(sizes, _LEVELS), count, predicted[order][rows].mean(1), local, window)

    def half_widths(self, predicted: np.ndarray, confidence: float) -> np.ndarray:
        if not 0 < confidence < 1:
            raise ValueError(f"confidence must lie between 0 and 1, such as 0.9, not {confidence!r}.")
        if confidence > (highest := self.count / (self.count + 1)):
            raise ValueError(
                f"This model was validated on {self.count:,} samples, too few for a confidence of {confidence:g}. "
                f"Set confidence (--p-confidence) to at most {math.floor(highest * 1e4) / 1e4:g}."
            )
        widths = np.array([_conformal(quantiles, self.window, confidence) for quantiles in self.local])
        if confidence > self.window / (self.window + 1):
            widths = np.maximum(widths, _conformal(self.overall, self.count, confidence))
        return np.interp(predicted, self.knots, widths)

    def store(self) -> Stored:
        return {
            "overall": self.overall,
            "count": self.count,
            "knots": self.knots,
            "local": self.local,
            "window": self.window,
        }

    @classmethod
    def load(cls, fields: Fields) -> "Errors":
        fields.require(len(knots := fields.numbers("knots", (None,))), "knots")
        return cls(
            overall=fields.numbers("overall", _LEVELS.shape),
            count=fields.whole("count", 1),
            knots=knots,
            local=fields.numbers("local", (len(knots), len(_LEVELS))),
            window=fields.whole("window", 1),
        )


def _conformal(quantiles: np.ndarray, count: int, confidence: float) -> float:
    """The error of rank ``ceil((count + 1) * confidence)``."""
    level = (math.ceil((count + 1) * confidence - 1e-9) - 1) / max(count - 1, 1)
    return float(np.interp(level, _LEVELS, quantiles))


def possible_range(values: np.ndarray) -> tuple[float | None, float | None]:
    """What an outcome can be, as far as its values show.

    An end at which three samples pile up is the end of its scale. Otherwise it keeps its sign, and
    a share or a percentage that uses the upper half of its scale stays within it.

    Examples
    --------
    >>> possible_range(np.array([2.0, 5, 10, 10, 10])), possible_range(np.array([-1.5, 0.2, 3]))
    ((0.0, 10.0), (None, None))
    """
    low, high = float(values.min()), float(values.max())
    least = 0.0 if low >= 0 else None
    most = next((end for end in (1.0, 100.0) if low >= 0 and end / 2 < high <= end), 0.0 if high <= 0 else None)
    return (low if (values == low).sum() >= 3 else least), (high if (values == high).sum() >= 3 else most)
