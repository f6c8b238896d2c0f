"""Give each feature to its nearest trained relative in a tree that holds both."""

from collections.abc import Sequence

import numpy as np

from ...phylogeny.tree import Tree

MAX_DISTANCE = 0.3
"""In substitutions for each site of the 16S gene, about the width of a family."""


def nearest_in_tree(
    tree: Tree, source_ids: Sequence[str], trained_ids: Sequence[str], *, max_distance: float = MAX_DISTANCE
) -> tuple[np.ndarray, np.ndarray]:
    """Where each of ``source_ids`` goes, as a position in ``trained_ids``, and how far along the branches.

    A feature that the tree lacks, or with no trained feature within ``max_distance``, gets -1 and
    NaN. One that is itself trained stays itself. Of features equally near, the first in
    ``trained_ids`` wins, so list the commonest first.
    """
    node = dict(zip(tree.tip_ids, tree.tips.tolist(), strict=True))
    sources, trained = (np.array([node.get(name, -1) for name in ids], int) for ids in (source_ids, trained_ids))
    nearest, distance = _nearest_to_each_node(tree, trained)
    found = (sources >= 0) & (distance[sources] <= max_distance)
    return np.where(found, nearest[sources], -1), np.where(found, distance[sources], np.nan)


def _nearest_to_each_node(tree: Tree, trained: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One pass towards the root finds the nearest below each node, and one pass back the nearest anywhere."""
    # Whole numbers keep equal paths exactly equal, and their remainder names the trained feature.
    n, unit = len(trained) + 1, 1e-9
    steps = [int(step) * n for step in np.rint(np.nan_to_num(tree.length, posinf=0).clip(0) / unit).tolist()]
    far, parents = sum(steps) + n, tree.parent.tolist()
    placed = np.flatnonzero(trained >= 0)[::-1]
    best = [far] * len(tree)
    for position, node in zip(placed.tolist(), trained[placed].tolist(), strict=True):
        best[node] = position
    for node in range(len(tree) - 1, 0, -1):
        best[parents[node]] = min(best[parents[node]], best[node] + steps[node])
    for node in range(1, len(tree)):
        best[node] = min(best[node], best[parents[node]] + steps[node])
    nearest = np.array([value % n for value in best])
    nearest[trained[placed]] = placed
    return nearest, np.array([value // n * unit if value < far else np.inf for value in best])
