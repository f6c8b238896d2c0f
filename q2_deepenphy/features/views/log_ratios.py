"""The paper's inputs."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ...cohort.counts import Counts
from ...compute.matrices import for_each_value, holding
from ...phylogeny.tree import Tree
from ...stored import Fields, Stored
from ..covariates import Covariate
from .base import Common, View, zero_inputs


@dataclass(frozen=True, eq=False)
class LogRatios(View):
    """Each tip's centred log ratio, with a pseudocount of 1 read.

    A sample given as proportions is taken to have ``usual_reads``.
    """

    tag = "clr"

    usual_reads: float

    @classmethod
    def _uncentred(
        cls, tree: Tree, covariates: list[Covariate], counts: Counts, nodes: np.ndarray | None
    ) -> "LogRatios":
        if nodes is not None:
            raise ValueError(
                "Centred log ratios read every feature, so they allow no panel. Use transform 'clade-totals'."
            )
        zeros = zero_inputs(tree.tips, covariates)
        return cls(tree, covariates, tree.tips, zeros, zeros, float(np.median(counts.estimated_reads)))

    def _values(self, counts: Counts) -> tuple[sparse.csr_array, np.ndarray]:
        matrix, factor = counts.matrix, np.where(counts.are_reads, 1, self.usual_reads / counts.sample_totals)
        logs = holding(matrix, np.log1p(matrix.data * for_each_value(matrix, factor)))
        return logs.astype(np.float32), (logs.sum(axis=1) / logs.shape[1]).astype(np.float32)

    def store(self) -> Stored:
        return {**super().store(), "usual_reads": self.usual_reads}

    @classmethod
    def _loaded(cls, fields: Fields, common: Common) -> "LogRatios":
        view = cls(*common, fields.number("usual_reads", above=0))
        fields.require(np.array_equal(view.nodes, view.tree.tips), "nodes")
        return view
