"""What every view can do. A view is fitted on training samples, without their outcomes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse

from ...cohort.counts import Counts
from ...cohort.samples import Samples
from ...compute.matrices import running_sums
from ...phylogeny.tree import Tree
from ...stored import Fields, Stored
from ..covariates import Covariate, encode_covariates
from ..inputs import Inputs

N_CUTS = 11


@dataclass(frozen=True, eq=False)
class View(ABC):
    """One input for each of the ``tree``'s ``nodes``, then the covariates' inputs.

    Attributes
    ----------
    centre, reference : ndarray
        What is subtracted from each input, and each input's mean after that.
    """

    tag: ClassVar[str]

    tree: Tree
    covariates: list[Covariate]
    nodes: np.ndarray
    centre: np.ndarray
    reference: np.ndarray

    @classmethod
    def fit(
        cls,
        tree: Tree,
        covariates: list[Covariate],
        samples: Samples,
        *,
        centred: bool,
        nodes: np.ndarray | None = None,
    ) -> tuple["View", Inputs]:
        """The view, and the inputs of its training samples.

        Given ``nodes``, it reads nothing but them and each sample's total.
        """
        view = cls._uncentred(tree, covariates, samples.counts, nodes)
        inputs = view.inputs(samples)
        view = replace(view, centre=inputs.mean) if centred else replace(view, reference=inputs.mean)
        return view, replace(inputs, centre=view.centre)

    @property
    def n_inputs(self) -> int:
        return len(self.centre)

    def inputs(self, samples: Samples) -> Inputs:
        values, level = self._values(samples.counts)
        if self.covariates:
            extra = sparse.csr_array(encode_covariates(self.covariates, samples.covariates).T)
            values = sparse.hstack([values, extra], format="csr")
        values.indices = values.indices.astype(np.int32, copy=False)
        return Inputs(values, self.centre, level, len(self.nodes))

    def cuts(self, spread: np.ndarray) -> np.ndarray:
        """``[inputs, N_CUTS]``: ascending values at which to split each centred input, given its ``spread``."""
        return np.outer(spread, np.linspace(-1.6, 2.4, N_CUTS) + 0.01).astype(np.float32)

    def to_features(self, by_input: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Carry ``[inputs, samples]`` to ``[tips + covariates, samples]``. See ``to_tips`` for ``weights``."""
        stops = np.cumsum([len(self.nodes), *(len(covariate.mean) for covariate in self.covariates)])
        microbial, *others = np.split(by_input, stops[:-1])
        return np.vstack([self.to_tips(microbial, weights), *(block.sum(0) for block in others)])

    def to_tips(self, by_node: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Share each node's row among the tips below it, in proportion to their ``weights`` ``[tips, samples]``."""
        if self.tree.is_tip[self.nodes].all():
            by_tip = np.zeros((len(weights), by_node.shape[1]))
            by_tip[self.tree.tip_range[0][self.nodes]] = by_node
            return by_tip
        totals = self.tree.clade_sums(weights, self.nodes)
        rates = np.divide(by_node, totals, out=np.zeros(np.broadcast(by_node, totals).shape), where=totals > 0)
        return running_sums(self._edges @ rates)[1:-1] * weights

    @cached_property
    def _edges(self) -> sparse.csr_array:
        """``[tips + 1, nodes]``: 1 at each node's first tip and -1 past its last, so a running sum covers its tips."""
        start, stop = (bound[self.nodes] for bound in self.tree.tip_range)
        signs, columns = np.repeat([1.0, -1.0], len(start)), np.tile(np.arange(len(start)), 2)
        return sparse.csr_array((signs, (np.append(start, stop), columns)), shape=(len(self.tree.tips) + 1, len(start)))

    def store(self) -> Stored:
        return {"nodes": self.nodes, "centre": self.centre, "reference": self.reference}

    @classmethod
    def load(cls, fields: Fields, tree: Tree, covariates: list[Covariate]) -> "View":
        nodes = fields.indices("nodes", (None,), limit=len(tree))
        fields.require(len(nodes) and (np.diff(nodes) > 0).all(), "nodes")
        shape = zero_inputs(nodes, covariates).shape
        centre, reference = (fields.numbers(name, shape, np.float32) for name in ("centre", "reference"))
        return cls._loaded(fields, (tree, covariates, nodes, centre, reference))

    @classmethod
    @abstractmethod
    def _uncentred(
        cls, tree: Tree, covariates: list[Covariate], counts: Counts, nodes: np.ndarray | None
    ) -> "View": ...

    @classmethod
    @abstractmethod
    def _loaded(cls, fields: Fields, common: "Common") -> "View": ...

    @abstractmethod
    def _values(self, counts: Counts) -> tuple[sparse.csr_array, np.ndarray]:
        """``[samples, nodes]``, and a level ``[samples]`` to take off them, both as float32."""


Common = tuple[Tree, list[Covariate], np.ndarray, np.ndarray, np.ndarray]


def zero_inputs(nodes: np.ndarray, covariates: list[Covariate]) -> np.ndarray:
    return np.zeros(len(nodes) + sum(len(covariate.mean) for covariate in covariates), np.float32)
