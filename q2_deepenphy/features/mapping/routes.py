"""Try each route from a feature to a model's features, the surest first."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from ...cohort.counts import Counts
from ...cohort.samples import UNMAPPED
from ...compute.matrices import for_each_value
from ...phylogeny.lineages import Lineage
from ...phylogeny.spellings import model_positions
from ...phylogeny.tree import Tree
from .by_lineage import relatives_by_lineage
from .by_tree import nearest_in_tree

Route = Literal["id", "sequence", "tree", "lineage", "unmapped"]
T = TypeVar("T")

_LEAST_PART = 1 / 300
"""A taxon's reads are not shared with members this much rarer than its commonest."""


@dataclass(frozen=True)
class Both(Generic[T]):
    """A fact on each of a table's features, and on each of a model's. An unknown one is empty."""

    table: Sequence[T]
    model: Sequence[T]


@dataclass(frozen=True, eq=False)
class FeatureMapping:
    """Where each of a table's features goes.

    Attributes
    ----------
    parts : sparse array
        ``[sources, trained]``: the share of each feature's reads that each trained feature gets.
    route : ndarray of str
    distance : ndarray
        Branch length, the share of differing bases, or the number of ranks up to the shared taxon.
    """

    source_ids: Sequence[str]
    trained_ids: Sequence[str]
    parts: sparse.csr_array
    route: np.ndarray
    distance: np.ndarray

    def apply(self, counts: Counts) -> Counts:
        """The table in the trained features, and one more that holds each sample's other reads."""
        lost = sparse.csr_array((self.route == "unmapped")[:, None].astype(float))
        matrix = counts.with_features(self.source_ids).matrix @ sparse.hstack([self.parts, lost], format="csr")
        return Counts(matrix.sorted_indices(), counts.sample_ids, pd.Index([*self.trained_ids, UNMAPPED], dtype=object))

    def describe(self) -> pd.DataFrame:
        """A row for each feature. Where its reads are shared, ``model_feature`` gets the most."""
        n_targets = np.diff(self.parts.indptr).astype(int)
        first = np.full(len(n_targets), -1)
        first[n_targets > 0] = self.parts.indices[self.parts.indptr[:-1][n_targets > 0]]
        columns = {
            "model_feature": np.array([*self.trained_ids, UNMAPPED], dtype=object)[first],
            "route": self.route,
            "distance": self.distance,
            "shared_among": n_targets,
        }
        return pd.DataFrame(columns, pd.Index(self.source_ids, dtype=object))


def map_features(
    feature_ids: Sequence[str],
    trained_ids: Sequence[str],
    *,
    tree: Tree | None = None,
    by_sequence: tuple[np.ndarray, np.ndarray] | None = None,
    lineages: Both[Lineage] | None = None,
    commonness: np.ndarray | None = None,
    trust_id: np.ndarray | bool = True,
) -> FeatureMapping:
    """Map features, each without regard to the others, to ``trained_ids``, which lists the commonest first.

    ``by_sequence`` is the result of ``nearest_by_sequence``. A taxon's reads are shared among its
    members by their ``commonness``. Where ``trust_id`` is false, an equal id is taken for chance.
    """
    n = len(feature_ids)
    target, route, distance = np.full(n, -1), np.full(n, "unmapped", object), np.full(n, np.nan)

    def take(name: Route, found: np.ndarray, far: np.ndarray, where: np.ndarray | bool = True) -> None:
        new = (target < 0) & (found >= 0) & where
        target[new], route[new], distance[new] = found[new], name, far[new]

    same_id = model_positions(feature_ids, trained_ids)
    matched, difference = by_sequence or (np.full(n, -1), np.full(n, np.nan))
    take("id", same_id, np.zeros(n), trust_id)
    take("sequence", matched, difference, difference == 0)
    if tree is not None and (target < 0).any():
        # A tip that has the id of two different features cannot say where either lies.
        take("tree", *nearest_in_tree(tree, feature_ids, trained_ids), same_id < 0)
    take("sequence", matched, difference)

    targets = [np.array([k] if k >= 0 else [], int) for k in target.tolist()]
    weights = np.ones(len(trained_ids)) if commonness is None else commonness.astype(float)
    if lineages is not None:
        rest = np.flatnonzero(target < 0).tolist()
        names, own = [feature_ids[k] for k in rest], [lineages.table[k] for k in rest]
        for k, found in zip(rest, relatives_by_lineage(names, own, lineages.model), strict=True):
            if len(members := found.members):
                targets[k] = members[weights[members] >= _LEAST_PART * weights[members[0]]]
                route[k], distance[k] = "lineage", found.steps
    columns, sizes = np.concatenate(targets), [len(each) for each in targets]
    parts = sparse.csr_array((weights[columns], columns, np.cumsum([0, *sizes])), shape=(n, len(trained_ids)))
    parts.data /= for_each_value(parts, parts.sum(axis=1))
    return FeatureMapping(feature_ids, trained_ids, parts, route, distance)
