"""Recognise a model's training samples without keeping them."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from ...cohort.counts import Counts
from ...stored import Fields, Stored

_RANKED = 40
"""A sample is recognised by this many of its most abundant features, which filters of rare ones leave alone."""
_STEP = 0.01
"""Ratios of abundances are rounded to this share, so that counts and rounded proportions agree."""
_SURE_BITS = 42
"""A profile with fewer bits of detail could be another sample's by chance."""
_ECHOES = 8


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """One-way hashes of the training samples. Each list is sorted, so nothing ties an id to a profile.

    Attributes
    ----------
    profiles : ndarray of int
        Hashes of the ratios between each sample's most abundant features.
    names : ndarray of int
        Hashes of the samples' ids.
    echo : ndarray
        ``[sums, markers]``: sums of all samples' marker levels, each sample added or subtracted as
        the hash of its id decides. They tell whether the same ids still hold the same samples
        after these were rarefied or processed again.
    """

    profiles: np.ndarray
    names: np.ndarray
    echo: np.ndarray

    @classmethod
    def fit(cls, counts: Counts, levels: np.ndarray) -> "Fingerprint":
        """``counts`` is in the trained features, and ``levels`` ``[samples, markers]`` are standardised."""
        keys, sure = _profile_keys(counts, counts)
        names = _name_keys(counts.sample_ids)
        n_sums = int(np.clip(len(counts) // 20, 1, _ECHOES))
        echo = (_signs(names, n_sums).T @ levels).astype(np.float32)
        return cls(np.union1d(keys[0], keys[sure]), np.unique(names), echo)

    def store(self) -> Stored:
        return {"profiles": self.profiles, "names": self.names, "echo": self.echo}

    @classmethod
    def load(cls, fields: Fields, n_markers: int) -> "Fingerprint":
        profiles, names = (fields.numbers(name, (None,), np.int64) for name in ("profiles", "names"))
        return cls(profiles, names, fields.numbers("echo", (None, n_markers), np.float32))

    def recognises(self, counts: Counts, known: Counts, levels: np.ndarray) -> np.ndarray:
        """Which samples were trained on. ``known`` is ``counts`` in the trained features."""
        keys, sure = _profile_keys(counts, known)
        seen = np.isin(keys, self.profiles)
        found = (seen & sure).any(axis=0)
        if self._echoes(counts.sample_ids[~found], levels[~found]):
            found |= self.has_names(counts.sample_ids)
        # A very simple profile may match by chance, so it counts only in the company of other training samples.
        if found.any() or len(np.unique(keys[0, seen[0]])) > max(2, len(counts) / 2):
            found |= seen[0]
        return found & (counts.sample_totals > 0)

    def has_names(self, sample_ids: pd.Index) -> np.ndarray:
        return np.isin(_name_keys(sample_ids), self.names)

    def knows_features_of(self, known: Counts, levels: np.ndarray) -> bool:
        """Whether some samples are surely training samples under the same feature ids, which so mean the same."""
        keys, sure = _profile_keys(known, known)
        return bool((np.isin(keys, self.profiles) & sure)[:-1].any()) or self._echoes(known.sample_ids, levels)

    def _echoes(self, sample_ids: pd.Index, levels: np.ndarray) -> bool:
        """Whether samples with the ids of training samples resemble those very samples, far beyond chance."""
        named = self.has_names(sample_ids)
        names, levels = _name_keys(sample_ids[named]), levels[named]
        overlap = levels @ self.echo.T
        total = (_signs(names, len(self.echo)) * overlap).sum()
        if_identical = len(self.echo) * np.square(levels).sum()
        return bool(total > 4.5 * np.linalg.norm(overlap) and total > 0.45 * if_identical)


def _hashes(values: Iterable[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(hashlib.blake2b(value, digest_size=8).digest() for value in values), "<i8")


def _name_keys(sample_ids: pd.Index) -> np.ndarray:
    return _hashes(str(name).encode() for name in sample_ids)


def _signs(names: np.ndarray, count: int) -> np.ndarray:
    """``[samples, count]`` of 1 and -1, from the bits of each id's hash."""
    return (names[:, None] >> np.arange(count) & 1) * 2.0 - 1


def _profile_keys(counts: Counts, known: Counts) -> tuple[np.ndarray, np.ndarray]:
    """Four hashes of each sample ``[4, samples]``, and whether each is detailed enough to be sure of.

    The first is of the top ten features. The next two are of each half of the features, so that one
    outlives the removal of an abundant feature. The last ignores feature ids.
    """
    features, values = _ranked(known.matrix)
    described = [_describe(features[:, :10], values[:, :10])]
    for half in 0, 1:
        inside = (features % 2 == half) & (values > 0)
        order = np.argsort(~inside, axis=1, kind="stable")[:, :10]
        described.append(_describe(*(np.take_along_axis(each * inside, order, 1) for each in (features, values))))
    described.append(_describe(None, (values if counts is known else _ranked(counts.matrix)[1])[:, :24]))
    keys, sure = zip(*described, strict=True)
    return np.array(keys), np.array(sure)


def _describe(features: np.ndarray | None, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The hash of each row's ratios, and of its features if given, and whether it is too detailed for chance."""
    present = values > 0
    logs = np.log(np.where(present, values, 1))
    ratios = np.where(present, np.rint((logs[:, :1] - logs) / _STEP), -1)
    # Small whole numbers of reads repeat, so only a value that differs from the one before adds detail.
    bits = 3 * ((np.diff(ratios) != 0) & present[:, 1:]).sum(axis=1)
    if features is not None:
        ratios, bits = np.hstack([ratios, np.where(present, features, -1)]), bits + 2 * present.sum(axis=1)
    return _hashes(row.tobytes() for row in ratios.astype("<i4")), bits >= _SURE_BITS


def _ranked(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each row's largest values and their columns ``[samples, ranks]``, padded with zeros; ties in column order."""
    features, values = np.zeros((matrix.shape[0], _RANKED), int), np.zeros((matrix.shape[0], _RANKED))
    for row, (start, stop) in enumerate(zip(matrix.indptr[:-1].tolist(), matrix.indptr[1:].tolist(), strict=True)):
        data, columns = matrix.data[start:stop], matrix.indices[start:stop]
        if len(data) > _RANKED:
            large = data >= np.partition(data, -_RANKED)[-_RANKED]
            data, columns = data[large], columns[large]
        order = np.lexsort((columns, -data))[:_RANKED]
        features[row, : len(order)], values[row, : len(order)] = columns[order], data[order]
    return features, values
