"""How each clade's abundance went with the outcome in training. It holds averages over samples, and no one's values."""

from dataclasses import dataclass, fields

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from ..averages import MAX_SKEWNESS, skewness
from ..cohort.counts import Counts
from ..cohort.outcome import ClassOutcome, Outcome
from ..cohort.training import Cohort
from ..compute.matrices import holding
from ..phylogeny.tree import Tree
from ..stored import Fields, Stored
from .clades import clade_shares
from .sums import weighted_sums

MIN_SAMPLES = 3
"""No average is kept of fewer samples."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """Summaries of the clades that are found in enough samples, for each class or each third of a number.

    Attributes
    ----------
    nodes : ndarray
        The clades, ascending.
    sizes : ndarray
        ``[strata]``: the samples of each class, or in the low, middle and high outcomes. Ties can empty a third.
    levels : ndarray
        ``[strata]``: a number's mean in each third. For classes, their positions.
    prevalence, typical : ndarray
        ``[strata + 1, nodes]``, the last row for all samples: the share of samples in which a clade is found, and
        the geometric mean of its share of reads in those. NaN where too few samples would be averaged.
    correlation, z : ndarray
        ``[classes or 1, nodes]``: the correlation of log abundance with being in the class, or with the number;
        and the same in standard errors, which count a group of samples as one.
    """

    nodes: np.ndarray
    sizes: np.ndarray
    levels: np.ndarray
    prevalence: np.ndarray
    typical: np.ndarray
    correlation: np.ndarray
    z: np.ndarray

    @classmethod
    def fit(cls, cohort: Cohort) -> "Evidence":
        return cls.of(cohort.tree, cohort.samples.counts, cohort.outcome, cohort.groups)

    @classmethod
    def of(cls, tree: Tree, counts: Counts, outcome: Outcome, groups: np.ndarray) -> "Evidence":
        shares = clade_shares(tree, np.arange(len(tree)), counts)
        strata = _strata(outcome)
        members = np.vstack([strata.T, np.ones(len(counts))])
        found, sizes = weighted_sums(members, holding(shares, np.ones_like(shares.data))), members.sum(1, keepdims=True)
        typical = np.exp(_means(weighted_sums(members, holding(shares, np.log(shares.data))), found))
        abundance = holding(shares, np.log1p(shares.data / np.float32(max(np.median(counts.detection_limits), 1e-30))))
        correlation, z = _associations(abundance, _evened(outcome), groups)

        nodes = np.flatnonzero(found[-1, 1:] >= MIN_SAMPLES) + 1
        tables = (table[:, nodes].astype(np.float32) for table in (_means(found, sizes), typical, correlation, z))
        return cls(nodes, sizes[:-1, 0].astype(np.int64), _means(outcome.values @ strata, sizes[:-1, 0]), *tables)

    def store(self) -> Stored:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def load(cls, stored: Fields, *, n_nodes: int, n_classes: int) -> "Evidence":
        """``n_classes`` is 0 for a number."""
        nodes, n_strata = stored.indices("nodes", (None,), limit=n_nodes, low=1), n_classes or 3
        return cls(
            nodes,
            stored.indices("sizes", (n_strata,), limit=2**53),
            stored.numbers("levels", (n_strata,), gaps=True),
            stored.numbers("prevalence", (n_strata + 1, len(nodes)), np.float32, gaps=True),
            stored.numbers("typical", (n_strata + 1, len(nodes)), np.float32, gaps=True),
            stored.numbers("correlation", (n_classes or 1, len(nodes)), np.float32),
            stored.numbers("z", (n_classes or 1, len(nodes)), np.float32),
        )


def _strata(outcome: Outcome) -> np.ndarray:
    """``[samples, strata]`` indicators. Equal numbers stay in one third."""
    if isinstance(outcome, ClassOutcome):
        return outcome.matrix
    return np.eye(3)[(3 * (rankdata(outcome.values) - 0.5) / len(outcome.values)).astype(int)]


def _evened(outcome: Outcome) -> np.ndarray:
    """``[samples, classes or 1]``. A very skewed number becomes its ranks, lest a few samples decide every test."""
    is_skewed = not isinstance(outcome, ClassOutcome) and abs(skewness(outcome.values)) > MAX_SKEWNESS
    return rankdata(outcome.matrix, axis=0) if is_skewed else outcome.matrix


def _means(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return sums / np.where(counts >= MIN_SAMPLES, counts, np.nan)


def _associations(x: sparse.csr_array, y: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Correlations and score tests ``[outcomes, clades]`` of ``x`` ``[samples, clades]`` with ``y``.

    The test's variance is the larger of two: the one seen between groups, which a rare clade can understate, and
    the one from shuffling outcomes between groups.
    """
    n, y = len(y), y - y.mean(0)
    mean = weighted_sums(np.ones((1, n)), x)[0] / n

    def squares(weights: np.ndarray, units: np.ndarray) -> np.ndarray:
        """Over ``units``, the summed squares of each one's weighted sum of centred ``x``."""
        sums, totals, scale = x, np.ones_like(weights), weights**2
        if units.max() + 1 < n:
            summing = sparse.csr_array((weights, (units, np.arange(n))))
            sums, totals, scale = summing @ x, summing.sum(axis=1), np.ones(summing.shape[0])
        squared, crossed = weighted_sums(scale[None], sums, squared=True), weighted_sums((scale * totals)[None], sums)
        return np.maximum(squared[0] - 2 * mean * crossed[0] + mean**2 * (scale @ totals**2), 0)

    products, tiny = weighted_sums(y.T, x), 1e-6
    spread = squares(np.ones(n), np.arange(n))
    correlation = products / np.sqrt(np.outer((y**2).sum(0), spread + tiny) + 1e-300)
    group_means = np.array([np.bincount(groups, column) for column in y.T]) / np.bincount(groups).clip(1)
    between = squares(np.ones(n), groups) if groups.max() + 1 < n else spread
    shuffled = np.outer((group_means**2).mean(1), between + tiny)
    seen = np.array([squares(column, groups) for column in y.T])
    return correlation, products / np.sqrt(np.maximum(seen, shuffled) + 1e-300)
