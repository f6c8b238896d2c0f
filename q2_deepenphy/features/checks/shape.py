"""Depth, richness and evenness: how a table was sequenced and prepared, whichever microbes it holds."""

from dataclasses import asdict, dataclass, fields

import numpy as np

from ...cohort.counts import Counts
from ...cohort.samples import Reading
from ...compute.matrices import for_each_value
from ...stored import Fields, Stored
from .flags import Flag

_ENOUGH_READS = 500


@dataclass(frozen=True)
class Shape:
    """Rounded percentiles of the training samples.

    Attributes
    ----------
    reads : float
        The median of ``Counts.estimated_reads``.
    low_richness, richness, high_richness : float
        The 5th, 50th and 95th percentile of the number of features.
    high_limit : float
        The 95th percentile of the smallest share of reads.
    spread : float
        The median ratio of the largest abundance to the smallest.
    """

    reads: float
    low_richness: float
    richness: float
    high_richness: float
    high_limit: float
    spread: float

    @classmethod
    def fit(cls, counts: Counts) -> "Shape":
        values = (
            np.median(counts.estimated_reads),
            *np.percentile(counts.richness, [5, 50, 95]),
            np.percentile(counts.detection_limits, 95),
            np.median(_spread(counts)),
        )
        return cls(*(float(f"{value:.2g}") for value in values))

    def store(self) -> Stored:
        return asdict(self)

    @classmethod
    def load(cls, stored: Fields) -> "Shape":
        return cls(*(stored.number(field.name, above=0) for field in fields(cls)))

    def faults(self, reading: Reading) -> dict[Flag, np.ndarray]:
        """Which samples have each fault. All have known reads."""
        found, spread = reading.table.richness, _spread(reading.table)
        equal = (found >= 5) & (spread < min(1.001, self.spread / 2))
        return {
            Flag.NO_ZEROS: self._have_pseudocounts(reading.known),
            Flag.FLAT: equal | ((found >= 30) & (spread < min(20, self.spread / 20))),
            Flag.FEW_READS: has_few_reads(reading, min(_ENOUGH_READS, self.reads / 4)),
            Flag.FEW_FEATURES: self._lack_rare_features(reading.table),
        }

    def _have_pseudocounts(self, known: Counts) -> np.ndarray:
        """A sample holds all of its table's features, far more than usual, and many at its very lowest value."""
        data, starts, found = known.matrix.data, known.matrix.indptr[:-1], known.richness
        lowest = np.add.reduceat(
            data == for_each_value(known.matrix, np.minimum.reduceat(data, starts)), starts, dtype=int
        )
        unusual = self.high_richness + min(self.high_richness, abs(len(known.feature_ids) - self.high_richness)) / 4
        full = (found >= 0.99 * np.count_nonzero(known.feature_totals)) & (found > unusual)
        return full & (lowest >= 0.05 * found)

    def _lack_rare_features(self, table: Counts) -> np.ndarray:
        found, limits = table.richness, table.detection_limits
        if len(table) >= 10 and found.max() <= min(50, 0.6 * self.richness):
            return np.ones(len(table), bool)
        cut_off = (limits > max(0.003, 3 * self.high_limit)) & (found < self.low_richness)
        # Where some training samples are poor in features, so is one that a single microbe has taken over.
        taken_over = (limits * _spread(table) > 0.6) & (self.low_richness < 50)
        return (cut_off | (found < min(30, self.low_richness / 4))) & ~taken_over


def has_few_reads(reading: Reading, least: float) -> np.ndarray:
    """Which samples have under ``least`` reads. Proportions of so few show it: they are multiples of one read."""
    counts, totals = reading.table, reading.totals
    whole, like_shares = counts.are_whole, np.isin(totals.round(3), (1, 100))
    # Mapping may split a read, but keeps the totals. Among shares, a sample of one feature is a whole number too.
    all_reads = whole.all() or (reading.is_mapped and not (totals.round(6) % 1).any() and not like_shares.all())
    are_reads = all_reads | (whole & ~like_shares)
    few = are_reads & (totals < least)
    for row in np.flatnonzero(~are_reads & (counts.richness >= 2) & (counts.detection_limits > 1 / least)):
        values = counts.matrix.data[counts.matrix.indptr[row] : counts.matrix.indptr[row + 1]]
        reads = np.arange(1, least)[:, None] * values / totals[row]
        few[row] = (np.abs(reads - np.maximum(np.rint(reads), 1)).max(axis=1, initial=0) < 1e-3).any()
    return few


def _spread(counts: Counts) -> np.ndarray:
    data, starts = counts.matrix.data, counts.matrix.indptr[:-1]
    return np.maximum.reduceat(data, starts) / np.minimum.reduceat(data, starts)
