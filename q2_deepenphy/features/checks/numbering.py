"""Whether ids such as ASV1, ASV2... still mean what they meant in training.

Pipelines number features by abundance, so a second run's ASV7 is about as abundant as the first
run's, though it is another microbe. What it does not share is the company that it keeps.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ...cohort.counts import Counts
from ...compute.matrices import column_means, holding
from ...stored import Fields, Stored

_N_MARKERS = 200
_MAX_PATTERNS = 12
_MAX_COMPARED = 1000
_ENOUGH_SUBJECTS = 25
_NUMBERED = re.compile(r"(\D*)(\d{1,9})")
_RUN_PREFIX = re.compile(r"(z?otu|[ae]?sv|denovo|seq|feature|cluster)[\W_]*", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Markers:
    """The features that varied most in training, and the patterns in which they varied together.

    Attributes
    ----------
    features : ndarray of int
    mean, sd : ndarray
        Of the fourth root of each one's share of reads.
    patterns : ndarray
        ``[markers, patterns]``: principal axes, at most one for every ten samples.
    expected : float
        How well held-out training samples follow such patterns, where 1 is chance.
    """

    features: np.ndarray
    mean: np.ndarray
    sd: np.ndarray
    patterns: np.ndarray
    expected: float

    @classmethod
    def fit(cls, shares: sparse.csr_array, groups: np.ndarray) -> "Markers":
        roots = holding(shares, np.sqrt(squares := np.sqrt(shares.data)))
        variance = column_means(holding(shares, squares)) - column_means(roots) ** 2
        features = np.sort(np.argsort(-variance, kind="stable")[:_N_MARKERS])
        values = roots[:, features].toarray()
        mean, sd = values.mean(axis=0).astype(np.float32), np.maximum(values.std(axis=0), 1e-6).astype(np.float32)
        levels, step = (values - mean) / sd, 1 + len(values) // _MAX_COMPARED
        count = max(1, min(_MAX_PATTERNS, len(values) // 10, len(features) // 8))
        expected = _held_out_agreement(levels[::step], groups[::step], count)
        return cls(features, mean, sd, _principal_axes(_directions(levels), count), round(expected, 1))

    def store(self) -> Stored:
        arrays = {"features": self.features, "mean": self.mean, "sd": self.sd, "patterns": self.patterns}
        return {**arrays, "expected": self.expected}

    @classmethod
    def load(cls, fields: Fields, n_features: int) -> "Markers":
        features = fields.indices("features", (None,), limit=n_features)
        mean, sd = (fields.numbers(name, features.shape, np.float32) for name in ("mean", "sd"))
        fields.require((sd > 0).all(), "sd")
        patterns = fields.numbers("patterns", (len(features), None), np.float32)
        return cls(features, mean, sd, patterns, fields.number("expected"))

    def levels(self, shares: sparse.csr_array) -> np.ndarray:
        """``[samples, markers]``, standardised."""
        return (shares[:, self.features].sqrt().sqrt().toarray() - self.mean) / self.sd

    def are_scrambled(self, levels: np.ndarray) -> bool:
        """Whether enough different samples show that clear patterns of the training samples are gone."""
        if self.expected < 2.5 or len(levels) < 10:
            return False
        directions = _directions(levels)
        n_different = len(levels) ** 2 / max(np.square(directions.T @ directions).sum(), 1e-9)
        return bool(n_different >= 6.5 and _agreement(levels, self.patterns) < min(1.5, 1 + (self.expected - 1) / 4))


def serial_numbers(feature_ids: pd.Index) -> np.ndarray | None:
    """Each id's number, if the ids were counted off within one run, unlike names, hashes or a database's ids."""
    parts = [_NUMBERED.fullmatch(name) for name in feature_ids]
    if not all(parts) or len(prefixes := {part[1] for part in parts if part}) != 1:
        return None
    numbers = np.array([int(part[2]) for part in parts if part])
    return numbers if _RUN_PREFIX.fullmatch(prefixes.pop()) or np.median(numbers) <= 5 * len(numbers) else None


def is_numbered_by_abundance(counts: Counts) -> bool:
    """Whether lower numbers mostly have more reads."""
    ranks = pd.DataFrame({"number": serial_numbers(counts.feature_ids), "reads": counts.feature_totals}).rank()
    return bool(ranks.corr().iloc[0, 1] < -0.4)


def is_numbered_by_own_reads(table: Counts) -> bool:
    """Whether the numbers follow this table's totals so exactly that they were given from it alone."""
    if (numbers := serial_numbers(table.feature_ids)) is None:
        return False
    steps = np.diff(table.feature_totals[np.argsort(numbers)])
    return bool((steps < 0).sum() >= 25 and (steps > 0).sum() <= 0.02 * (steps < 0).sum())


def _directions(levels: np.ndarray) -> np.ndarray:
    """Rows of length 1, without what all of a sample's markers share, which is mostly its depth."""
    levels = levels.clip(-2.5, 2.5)
    levels = levels - levels.mean(axis=1, keepdims=True)
    return levels / np.maximum(np.linalg.norm(levels, axis=1, keepdims=True), 1e-9)


def _principal_axes(directions: np.ndarray, count: int) -> np.ndarray:
    return np.linalg.eigh(directions.T @ directions)[1][:, -count:].astype(np.float32)


def _agreement(levels: np.ndarray, patterns: np.ndarray) -> float:
    """The usual share of the samples' differences that lies along the patterns, as a multiple of chance."""
    along = np.square(_directions(levels - levels.mean(axis=0)) @ patterns).sum(axis=1)
    return float(np.median(along) * len(patterns) / patterns.shape[1])


def _held_out_agreement(levels: np.ndarray, groups: np.ndarray, count: int) -> float:
    """Samples that look alike stay together, named as a group or not: one subject's habits are no pattern."""
    directions = _directions(levels)
    related = (directions @ directions.T > 0.55) | (groups[:, None] == groups)
    n_sets, family = connected_components(sparse.csr_array(related), directed=False)
    if n_sets < _ENOUGH_SUBJECTS:  # Likeness chains them all together. Named groups can still keep subjects apart.
        family, names = pd.factorize(groups)
        if not _ENOUGH_SUBJECTS <= len(names) < len(groups):
            return 1.0
    parts = (family % 3 == k for k in range(3))
    return float(np.median([_agreement(levels[part], _principal_axes(directions[~part], count)) for part in parts]))
