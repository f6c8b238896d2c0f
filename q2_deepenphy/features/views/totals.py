"""Saturating inputs for common tips and clades."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ...cohort.counts import Counts
from ...phylogeny.tree import Tree
from ...stored import Fields, Stored
from ..clades import clade_shares, common_clades, usual_shares
from ..covariates import Covariate
from .base import Common, View, zero_inputs

_CUT_RATIOS = np.exp(np.array([-12, -3, -2, -1.2, -0.6, 0, 0.6, 1.2, 2, 3, 4]) + 0.01)
"""Shares at which to split, as multiples of the midpoint. The first asks for presence, and none is a round number."""


@dataclass(frozen=True, eq=False)
class CladeTotals(View):
    """``p / (p + midpoint)`` for the share of reads ``p`` in each common tip and clade.

    A ``midpoint`` is the geometric mean of that share where it is present.
    """

    tag = "clade-totals"

    midpoint: np.ndarray

    @classmethod
    def _uncentred(
        cls, tree: Tree, covariates: list[Covariate], counts: Counts, nodes: np.ndarray | None
    ) -> "CladeTotals":
        nodes, midpoint = (
            common_clades(tree, counts) if nodes is None else (nodes, usual_shares(tree, nodes, counts)[1])
        )
        return cls(tree, covariates, nodes, zero_inputs(nodes, covariates), zero_inputs(nodes, covariates), midpoint)

    def _values(self, counts: Counts) -> tuple[sparse.csr_array, np.ndarray]:
        shares = clade_shares(self.tree, self.nodes, counts)
        shares.data /= shares.data + self.midpoint[shares.indices]
        return shares, np.zeros(len(counts), np.float32)

    def cuts(self, spread: np.ndarray) -> np.ndarray:
        cuts, n_nodes = super().cuts(spread), len(self.nodes)
        cuts[:n_nodes] = _CUT_RATIOS / (1 + _CUT_RATIOS) - self.centre[:n_nodes, None]
        return cuts

    def store(self) -> Stored:
        return {**super().store(), "midpoint": self.midpoint}

    @classmethod
    def _loaded(cls, fields: Fields, common: Common) -> "CladeTotals":
        view = cls(*common, fields.numbers("midpoint", (None,), np.float32))
        fields.require(view.midpoint.shape == view.nodes.shape and (view.midpoint > 0).all(), "midpoint")
        return view
