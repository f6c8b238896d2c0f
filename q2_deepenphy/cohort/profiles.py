"""Profiles that stack all ranks, as MetaPhlAn's and Kraken's do, so that each read is counted several times."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..phylogeny.lineages import is_lineage, split_lineage
from ..phylogeny.spellings import is_strain
from .counts import Counts

_LAST_DIGIT = (1e-6, 1e-4)
"""The range, as a share of the sample, in which a profile's last printed digit is taken to lie."""
_FLOAT_ERROR = 1e-12
_SLACK = 0.1
"""The share of a stacked sample's finest reads that may break the pattern, as after rescaling rows."""


class _Nesting(NamedTuple):
    """For each feature: the nearest feature above it (-1 for none), its number of ranks, and whether it is a strain."""

    parent: np.ndarray
    level: np.ndarray
    strain: np.ndarray


def unstack(counts: Counts) -> tuple[Counts, list[str], list[str]]:
    """Count each read once, at the finest rank that it reaches. Each sample is judged on its own.

    Returns the table, the ids of the rows that only repeated others, and the ids of the higher taxa that keep
    the reads which stop at them.

    Examples
    --------
    >>> from q2_deepenphy.cohort.counts import as_counts
    >>> table = as_counts([[10, 10, 4, 3]], ["f__F", "f__F|g__G", "f__F|g__G|s__G_a", "f__F|g__G|s__G_b"])
    >>> table, repeats, higher = unstack(table)
    >>> table.matrix.toarray().tolist(), repeats, higher
    ([[3.0, 4.0, 3.0]], ['f__F'], ['f__F|g__G'])
    """
    parent, level, strain = _nesting(tuple(counts.feature_ids))
    if (parent < 0).all():
        return counts, [], []
    is_parent = np.isin(np.arange(len(parent)), parent[~strain])
    matrix = counts.matrix.copy()
    stacked = False
    for sample in range(len(counts)):
        cells = slice(*matrix.indptr[sample : sample + 2])
        values = np.zeros(len(parent))
        values[matrix.indices[cells]] = matrix.data[cells]
        if _is_stacked(values, parent, level):
            stacked = True
            # Only some species are divided into strains, so species are the finest complete rank.
            values[strain] = 0
            matrix.data[cells] = _remainders(values, parent)[matrix.indices[cells]]
    if not stacked:
        return counts, [], []

    matrix.eliminate_zeros()
    result = Counts(matrix, counts.sample_ids, counts.feature_ids)
    repeats = (is_parent | strain) & (result.feature_totals == 0)
    ids = counts.feature_ids
    return result.with_features(ids[~repeats]), ids[repeats].tolist(), ids[is_parent & ~repeats].tolist()


def _sum_of_children(values: np.ndarray, parent: np.ndarray) -> np.ndarray:
    return np.bincount(parent + 1, values, minlength=len(parent) + 1)[1:]


def _is_stacked(values: np.ndarray, parent: np.ndarray, level: np.ndarray) -> bool:
    """Whether taxa hold the reads of those below them, rather than only the reads that stop at them.

    Then no taxon has less than its parts, and each of the finest taxa has a row for the rank just above it, or a
    row further up that is the sum of its parts.
    """
    below = _sum_of_children(values, parent)
    finest = (below == 0) & (level > level.min())
    if np.maximum(below - values, 0).sum() > _SLACK * values[finest].sum():
        return False
    summed = (level[parent] == level - 1) | np.isclose(below, values, rtol=1e-3, atol=0)[parent]
    return bool(values[finest & (parent >= 0) & summed].sum() > (1 - _SLACK) * values[finest].sum())


def _remainders(values: np.ndarray, parent: np.ndarray) -> np.ndarray:
    """What each taxon holds beyond its parts, unless that is only their rounding."""
    total = values[parent < 0].sum()
    remainder = values - _sum_of_children(values, parent)
    parts = _sum_of_children(values > 0, parent)
    # A taxon can have less than its parts only through rounding, so a shortfall shows the last digit after rescaling.
    shortfalls = -remainder[remainder < -_FLOAT_ERROR * total]
    printed = next((10.0**-digits for digits in range(7) if (values.round(digits) == values).all()), 0)
    step = np.clip(max(printed, shortfalls.min() if len(shortfalls) else 0), *total * np.array(_LAST_DIGIT))
    if printed == 1 and len(shortfalls):
        step = max(step, 1)
    rounding = (parts > 0) & (remainder <= step * (parts + 1) / 2)
    exact_counts = printed == 1 and not len(shortfalls) and not rounding[parts > 0].all()
    return remainder if exact_counts else np.where(rounding, 0, remainder)


@lru_cache(maxsize=2)
def _nesting(feature_ids: tuple[str, ...]) -> _Nesting:
    paths = [tuple(split_lineage(name)) if is_lineage(name) else (name,) for name in feature_ids]
    row = {path: feature for feature, path in enumerate(paths)}
    parent = [next((row[path[:k]] for k in range(len(path) - 1, 0, -1) if path[:k] in row), -1) for path in paths]
    strain = [path[:-1] in row and is_strain(name) for name, path in zip(feature_ids, paths, strict=True)]
    return _Nesting(np.array(parent), np.array([len(path) for path in paths]), np.array(strain))
