"""Keep predictions from drifting with sequencing depth.

Shallow samples miss rare features, which moves a model's scores. The drift is measured by
subsampling training samples' reads, and taken off. Depth is read from the shares of a sample's
rarest features, its detection limit, so counts and proportions give the same answer.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..cohort.counts import Counts
from ..cohort.samples import Samples
from ..compute.matrices import for_each_value, offsets, spans
from ..stored import Fields, Stored

_POWER = 0.4
"""Drift follows the detection limit to this power, so it fades as samples get deeper."""
_RAREST = 0.2
_MIN_TIED = 0.06
_KEPT_READS = 0.2
_MAX_SAMPLES = 128


@dataclass(frozen=True, eq=False)
class DepthCorrection:
    """Adds ``slope * (level - usual_level)`` to the scores, where a sample's level grows with its limit.

    The limit is read from the ``rarest`` share of a sample's features. Models of format 1 read only the very rarest.
    """

    usual_limit: float
    usual_level: float
    slope: np.ndarray
    rarest: float | None

    def __call__(self, counts: Counts) -> np.ndarray:
        """``[outputs, samples]``."""
        limits = counts.detection_limits if self.rarest is None else _limits(counts, self.rarest)
        return self.slope[:, None] * (_level(counts, limits / self.usual_limit) - self.usual_level)

    @classmethod
    def fit(
        cls, samples: Samples, score: Callable[[Samples], np.ndarray], rng: np.random.Generator
    ) -> "DepthCorrection":
        """``score`` gives uncorrected scores ``[outputs, samples]``."""
        usual = float(np.median(limits := _limits(samples.counts, _RAREST)))
        levels, rows = _level(samples.counts, limits / usual), rng.permutation(len(samples))[:_MAX_SAMPLES]
        full = samples.take(rows)
        before = score(full)
        if not _come_from_reads(full.counts):
            return cls(usual, 0.0, np.zeros(len(before)), _RAREST)
        thin = replace(full, counts=_subsample(full.counts, limits[rows], rng))
        rise = _level(thin.counts, _limits(thin.counts, _RAREST) / usual) - levels[rows]
        slope = (before - score(thin)) @ rise / (rise @ rise + 1)
        return cls(usual, float(levels.mean()), slope, _RAREST)

    def store(self) -> Stored:
        return {
            "usual_limit": self.usual_limit,
            "usual_level": self.usual_level,
            "slope": self.slope,
            "rarest": self.rarest,
        }

    @classmethod
    def load(cls, fields: Fields, *, n_outputs: int) -> "DepthCorrection":
        limit, level = fields.number("usual_limit", above=0), fields.number("usual_level")
        rarest = fields.optional_number("rarest")
        fields.require(rarest is None or 0 <= rarest <= 1, "rarest")
        return cls(limit, level, fields.numbers("slope", (n_outputs,)), rarest)


def _rarest_logs(counts: Counts, rarest: float) -> tuple[np.ndarray, np.ndarray]:
    """The ascending log shares of each sample's ``rarest`` features, but for the very rarest: one read sets nothing.

    They come in one array, with each sample's count of them.
    """
    values, bounds, richness = counts.matrix.data.copy(), counts.matrix.indptr, counts.richness
    for start, stop in pairwise(bounds.tolist()):
        values[start:stop].sort()
    first = np.minimum(1, richness - 1)
    sizes = np.minimum(2 + (rarest * richness).astype(int), richness) - first
    return np.log(values[spans(bounds[:-1] + first, sizes)] / np.repeat(counts.sample_totals, sizes)), sizes


def _limits(counts: Counts, rarest: float) -> np.ndarray:
    logs, sizes = _rarest_logs(counts, rarest)
    return np.exp(np.add.reduceat(logs, offsets(sizes)) / sizes)


def _come_from_reads(counts: Counts) -> bool:
    """Rare features often have equally many reads. A profiler's estimates hardly ever tie, and do not show depth."""
    logs, sizes = _rarest_logs(counts, _RAREST)
    gaps = np.delete(np.diff(logs), offsets(sizes)[1:] - 1)
    return bool((gaps < 1e-6).sum() > _MIN_TIED * len(gaps))


def _level(counts: Counts, relative_limits: np.ndarray) -> np.ndarray:
    # A sample of a few features says little about its depth, and has few to lose.
    return (np.minimum(relative_limits, 20) ** _POWER - 1) * counts.richness / (counts.richness + 20)


def _subsample(counts: Counts, limits: np.ndarray, rng: np.random.Generator) -> Counts:
    """Keep a share of the reads, taking a sample's limit as one read. No sample ends up empty."""
    matrix = counts.proportions()
    reads = np.clip(matrix.data / for_each_value(matrix, limits), 1, 1e12)
    kept = rng.binomial(np.rint(reads + 1e-6).astype(int), _KEPT_READS).astype(float)
    matrix = matrix.copy()
    matrix.data = np.where(for_each_value(matrix, np.add.reduceat(kept, matrix.indptr[:-1])) > 0, kept, reads)
    matrix.eliminate_zeros()
    return replace(counts, matrix=matrix)
