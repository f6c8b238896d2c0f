"""The paper's inputs."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ...cohort.counts import Counts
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
        # Proportions hint at their reads: the smallest is about one.
        usual = float(np.median(np.where(_are_reads(counts), counts.sample_totals, 1 / counts.detection_limits)))
        return cls(
            tree, covariates, tree.tips, zero_inputs(tree.tips, covariates), zero_inputs(tree.tips, covariates), usual
        )

    def _values(self, counts: Counts) -> tuple[sparse.csr_array, np.ndarray]:
        matrix, factor = counts.matrix, np.where(_are_reads(counts), 1, self.usual_reads / counts.sample_totals)
        data = np.log1p(matrix.data * np.repeat(factor, np.diff(matrix.indptr)))
        logs = sparse.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)
        return logs.astype(np.float32), (logs.sum(axis=1) / logs.shape[1]).astype(np.float32)

    def to_tips(self, by_node: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return by_node.astype(float)

    def store(self) -> Stored:
        return {**super().store(), "usual_reads": self.usual_reads}

    @classmethod
    def _loaded(cls, fields: Fields, common: Common) -> "LogRatios":
        view = cls(*common, fields.number("usual_reads", above=0))
        fields.require(np.array_equal(view.nodes, view.tree.tips), "nodes")
        return view


def _are_reads(counts: Counts) -> np.ndarray:
    """Which samples hold whole numbers of reads, and not proportions or percentages."""
    matrix = counts.matrix
    fractional = np.logical_or.reduceat(matrix.data != np.rint(matrix.data), matrix.indptr[:-1])
    return ~fractional & ~np.isin(counts.sample_totals, (1, 100))
