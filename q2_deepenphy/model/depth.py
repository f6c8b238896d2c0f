"""Keep predictions from drifting with sequencing depth.

Shallow samples miss rare features, which moves a model's scores. The drift is measured by
subsampling training samples' reads, and taken off. Depth is read from a sample's smallest share of
reads, its detection limit, so counts and proportions give the same answer.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..cohort.counts import Counts
from ..cohort.samples import Samples
from ..stored import Fields, Stored

_POWER = 0.4
"""Drift follows the detection limit to this power, so it fades as samples get deeper."""
_KEPT_READS = 0.2
_MAX_SAMPLES = 128


@dataclass(frozen=True, eq=False)
class DepthCorrection:
    """Adds ``slope * (level - usual_level)`` to the scores, where a sample's level grows with its limit."""

    usual_limit: float
    usual_level: float
    slope: np.ndarray

    def __call__(self, counts: Counts) -> np.ndarray:
        """``[outputs, samples]``."""
        return self.slope[:, None] * (_level(counts, self.usual_limit) - self.usual_level)

    @classmethod
    def fit(
        cls, samples: Samples, score: Callable[[Samples], np.ndarray], rng: np.random.Generator
    ) -> "DepthCorrection":
        """``score`` gives uncorrected scores ``[outputs, samples]``."""
        usual = float(np.median(samples.counts.detection_limits))
        full = samples.take(rng.permutation(len(samples))[:_MAX_SAMPLES])
        thin = replace(full, counts=_subsample(full.counts, rng))
        rise = _level(thin.counts, usual) - _level(full.counts, usual)
        slope = (score(full) - score(thin)) @ rise / (rise @ rise + 1)
        return cls(usual, float(_level(samples.counts, usual).mean()), slope)

    def store(self) -> Stored:
        return {"usual_limit": self.usual_limit, "usual_level": self.usual_level, "slope": self.slope}

    @classmethod
    def load(cls, fields: Fields, *, n_outputs: int) -> "DepthCorrection":
        limit, level = fields.number("usual_limit", above=0), fields.number("usual_level")
        return cls(limit, level, fields.numbers("slope", (n_outputs,)))


def _level(counts: Counts, usual_limit: float) -> np.ndarray:
    # A sample of a few features says little about its depth, and has few to lose.
    richness = np.diff(counts.matrix.indptr)
    return (np.minimum(counts.detection_limits / usual_limit, 20) ** _POWER - 1) * richness / (richness + 20)


def _subsample(counts: Counts, rng: np.random.Generator) -> Counts:
    """Keep a share of the reads, taking a sample's smallest value as one read. No sample ends up empty."""
    matrix = counts.proportions()
    sizes = np.diff(matrix.indptr)
    reads = np.minimum(matrix.data / np.repeat(counts.detection_limits, sizes), 1e12)
    kept = rng.binomial(np.rint(reads + 1e-6).astype(int), _KEPT_READS).astype(float)
    matrix = matrix.copy()
    matrix.data = np.where(np.repeat(np.add.reduceat(kept, matrix.indptr[:-1]), sizes) > 0, kept, reads)
    matrix.eliminate_zeros()
    return replace(counts, matrix=matrix)
