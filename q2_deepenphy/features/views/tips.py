"""Views of single features, rare ones included, for what clade totals dilute.

Each sample's inputs are scaled to one length, so a deep sample, which finds more features, counts no more than a
shallow one.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ...cohort.counts import Counts
from ...compute.matrices import for_each_value, holding
from ...phylogeny.tree import Tree
from ...stored import Fields, Stored
from ..clades import clade_shares
from ..covariates import Covariate
from .base import Common, View, zero_inputs

_MIN_SAMPLES = 2
"""The weight of a feature that only one sample holds would tell that sample's outcome."""


@dataclass(frozen=True, eq=False)
class Presence(View):
    """Each feature's ``weight`` where it is found, which scales it halfway to unit variance."""

    tag = "presence"

    weight: np.ndarray

    @classmethod
    def _uncentred(
        cls, tree: Tree, covariates: list[Covariate], counts: Counts, nodes: np.ndarray | None
    ) -> "Presence":
        nodes, found = _found(tree, counts, nodes)
        share, zeros = found / len(counts), zero_inputs(nodes, covariates)
        weight = (share * (1 - share) + 1 / len(counts)) ** -0.25
        return cls(tree, covariates, nodes, zeros, zeros, weight.astype(np.float32))

    def _values(self, counts: Counts) -> tuple[sparse.csr_array, np.ndarray]:
        values = clade_shares(self.tree, self.nodes, counts)
        values.data = self.weight[values.indices]
        return _of_one_length(values)

    def store(self) -> Stored:
        return {**super().store(), "weight": self.weight}

    @classmethod
    def _loaded(cls, fields: Fields, common: Common) -> "Presence":
        return cls(*common, fields.numbers("weight", common[2].shape, np.float32))


@dataclass(frozen=True, eq=False)
class LogShares(View):
    """``log(1 + p / limit)`` for each feature's share of reads ``p``; the ``limit`` is the usual smallest share."""

    tag = "log-shares"

    limit: float

    @classmethod
    def _uncentred(
        cls, tree: Tree, covariates: list[Covariate], counts: Counts, nodes: np.ndarray | None
    ) -> "LogShares":
        nodes, _ = _found(tree, counts, nodes)
        zeros = zero_inputs(nodes, covariates)
        return cls(tree, covariates, nodes, zeros, zeros, max(float(np.median(counts.detection_limits)), 1e-12))

    def _values(self, counts: Counts) -> tuple[sparse.csr_array, np.ndarray]:
        values = clade_shares(self.tree, self.nodes, counts)
        values.data = np.log1p(values.data / np.float32(self.limit))
        return _of_one_length(values)

    def store(self) -> Stored:
        return {**super().store(), "limit": self.limit}

    @classmethod
    def _loaded(cls, fields: Fields, common: Common) -> "LogShares":
        return cls(*common, fields.number("limit", above=1e-13))


def _found(tree: Tree, counts: Counts, nodes: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The given ``nodes``, or else the tips that enough samples hold; and how many samples hold each."""
    if nodes is not None:
        return nodes, np.bincount(clade_shares(tree, nodes, counts).indices, minlength=len(nodes))
    found = counts.prevalence
    kept = found >= min(_MIN_SAMPLES, found.max())
    return tree.tips[kept], found[kept]


def _of_one_length(values: sparse.csr_array) -> tuple[sparse.csr_array, np.ndarray]:
    """Scale each row, as if it held one more input of 1: an empty row stays empty. No level is taken off."""
    values.data /= for_each_value(values, np.sqrt(holding(values, values.data**2).sum(axis=1) + 1))
    return values, np.zeros(values.shape[0], np.float32)
