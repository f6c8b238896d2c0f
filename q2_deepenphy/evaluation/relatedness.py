"""Find samples that look like repeats of one subject, cage or family, where no groups were given."""

import numpy as np
from scipy.stats import rankdata

from ..cohort.outcome import ClassOutcome
from ..cohort.training import Cohort
from .records import Twins

_MAX_SAMPLES, _MAX_FEATURES = 1500, 3000
_TWIN_DISTANCE = 0.6
"""A near twin is at most this share as far away as a sample's wider neighbourhood."""


def find_twins(cohort: Cohort) -> Twins | None:
    """Whether near twins share their outcomes far more often than other neighbours do.

    A real signal makes all of a sample's neighbourhood agree with it. Relatedness makes only its nearest agree.
    """
    twins, z = twin_agreement(cohort)
    often = twins.n_samples >= max(8, len(cohort) / 10)
    return twins if often and z > 3 and twins.agreement - twins.expected > (1 - twins.expected) / 2 else None


def twin_agreement(cohort: Cohort) -> tuple[Twins, float]:
    """The twins' agreement, and by how many standard errors it exceeds the neighbours'."""
    n, outcome = len(cohort), cohort.outcome
    rows = np.arange(0, n, -(-n // _MAX_SAMPLES))
    profiles = _profiles(cohort)
    distances = 1 - profiles[rows] @ profiles.T
    distances[cohort.groups[rows, None] == cohort.groups] = np.inf
    width = int(np.clip(n // 4, 2, 30))
    near = np.argpartition(distances, 2 * width, axis=1)[:, : 2 * width]
    order = np.take_along_axis(distances, near, axis=1).argsort(axis=1, kind="stable")
    near = np.take_along_axis(near, order[:, [0, *range(width, 2 * width)]], axis=1)
    apart = np.take_along_axis(distances, near[:, :2], axis=1)
    twin = (apart[:, 0] < _TWIN_DISTANCE * apart[:, 1]) & np.isfinite(apart[:, 1])
    if not twin.any():
        return Twins(0, 0.0, 0.0), 0.0
    if isinstance(outcome, ClassOutcome):
        agree = outcome.values[near[twin]] == outcome.values[rows[twin], None]
    else:
        rank = rankdata(outcome.values) / n
        agree = np.abs(rank[near[twin]] - rank[rows[twin], None]) < 0.1
    agreement, expected = float(agree[:, 0].mean()), float(agree[:, 1:].mean())
    n_pairs = len(np.unique(np.sort([rows[twin], near[twin, 0]], axis=0), axis=1).T)
    z = (agreement - expected) * np.sqrt(n_pairs / max(expected * (1 - expected), 0.01))
    return Twins(round(twin.mean() * n), agreement, expected), float(z)


def _profiles(cohort: Cohort) -> np.ndarray:
    """Log abundances of the commonest features, centred and of length 1: their products are correlations."""
    counts = cohort.samples.counts
    common = np.argsort(-counts.prevalence, kind="stable")
    shares = counts.proportions()[:, common[:_MAX_FEATURES]].astype(np.float32).toarray()
    profiles = np.log1p(shares / np.float32(np.median(counts.detection_limits)))
    profiles -= profiles.mean(0)
    return profiles / np.maximum(np.linalg.norm(profiles, axis=1, keepdims=True), 1e-9)
