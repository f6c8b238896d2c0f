"""Samples with identical profiles, which would leak if one trained and the other were tested."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..notes import Note, note, some, warn
from .counts import Counts
from .pairing import may_be_row_numbers

_MIN_FEATURES = 3
"""Samples of fewer features are alike by nature: many hold nothing but one *Lactobacillus*."""


def group_copies(counts: Counts, groups: np.ndarray) -> tuple[np.ndarray, list[Note]]:
    """``groups``, merged wherever two of them hold the same profile. Warns of those samples."""
    copies, ids = find_copies(counts), counts.sample_ids
    _refuse_namesakes(ids, copies)
    apart = pd.Series(groups).groupby(copies).transform("nunique").to_numpy() > 1
    if apart.any():
        warn(
            f"{apart.sum():,} samples have exactly the same profile as another sample, such as "
            f"{some(ids[copies == copies[apart][0]])}. Copies are kept in one group, so that none is used to test "
            "another. Check whether samples were entered twice."
        )
    reason = "kept in one group with another sample that has the same profile"
    return join_groups(groups, copies), note("samples", reason, ids[apart], "doubt")


def _refuse_namesakes(ids: pd.Index, copies: np.ndarray) -> None:
    """A resampled table repeats whole samples, and a stacked one its row numbers. Any other repeated id is a slip."""
    if ids.has_duplicates and not may_be_row_numbers(ids):
        distinct = ids[~pd.MultiIndex.from_arrays([ids, copies]).duplicated()]
        if distinct.has_duplicates:
            raise ValueError(
                f"Samples {some(distinct[distinct.duplicated()])} are in the table more than once, with different "
                "reads. Give each its own id, and name those of one subject in groups."
            )


def fingerprints(counts: Counts) -> np.ndarray:
    """A number for each sample that depends on its composition, and not on its id or depth."""
    return counts.proportions() @ np.cos(np.arange(len(counts.feature_ids)) ** 2.0)


def find_copies(counts: Counts) -> np.ndarray:
    """Number the samples so that those with the same proportions, and only those, share a number."""
    prints = fingerprints(counts)
    order = np.argsort(prints)
    alike = (np.diff(prints[order]) < 1e-12) & (counts.richness[order[1:]] >= _MIN_FEATURES)
    first, second = order[:-1][alike], order[1:][alike]
    same = abs(counts.take(first).proportions() - counts.take(second).proportions()).sum(axis=1) < 1e-9
    return _components(len(counts), first[same], second[same])


def join_groups(groups: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Number the samples so that two share a number if they do in either of two such numberings.

    Examples
    --------
    >>> join_groups(np.array([0, 0, 1, 2]), np.array([0, 1, 1, 2])).tolist()
    [0, 0, 0, 1]
    """
    offset = groups.max() + 1
    return pd.factorize(_components(offset + others.max() + 1, groups, offset + others)[groups])[0]


def _components(n: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    links = sparse.csr_matrix((np.ones(len(first)), (first, second)), shape=(n, n))
    return connected_components(links, directed=False)[1]
