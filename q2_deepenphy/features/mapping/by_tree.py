"""Give each feature to its nearest trained relative in a tree that holds both."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...phylogeny.matching import locate_features
from ...phylogeny.tree import Tree

MAX_DISTANCE = 0.3
"""In substitutions for each site of the 16S gene, about the width of a family."""


def nearest_in_tree(tree: Tree, source_ids: Sequence[str], trained_ids: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Where each of ``source_ids`` goes, as a position in ``trained_ids``, and how far along the branches.

    A feature that the tree lacks, or with no trained feature near, gets -1 and NaN. One that is
    itself trained stays itself. Of features equally near, the first in ``trained_ids`` wins, so
    list the commonest first.

    Examples
    --------
    >>> from q2_deepenphy.phylogeny.newick import parse_newick
    >>> tree = parse_newick("(((new:0.01,a:0.02):0.1,b:0.1):0.1,far:0.9);")
    >>> nearest_in_tree(tree, ["new", "b", "far"], ["a", "b"])
    (array([ 0,  1, -1]), array([0.03, 0.  ,  nan]))
    """
    sources, trained = locate_features(tree, source_ids), locate_features(tree, trained_ids)
    if (trained < 0).all():
        return np.full(len(sources), -1), np.full(len(sources), np.nan)
    if not (tree := tree.with_usable_lengths()).length.any():
        tree = replace(tree, length=np.ones(len(tree)))
    nearest, distance = _nearest_to_each_node(tree, trained)
    found = (sources >= 0) & (distance[sources] <= _reach(tree, trained[trained >= 0]))
    return np.where(found, nearest[sources], -1), np.where(found, distance[sources], np.nan)


def _reach(tree: Tree, trained: np.ndarray) -> float:
    """How far reads are moved: further in a tree of longer branches, such as one of genomes or of lineages."""
    ancestor = np.flatnonzero(tree.stop[: trained.min() + 1] > trained.max())[-1]
    return max(MAX_DISTANCE, float(np.median(tree.depth[trained]) - tree.depth[ancestor]) / 2)


def _nearest_to_each_node(tree: Tree, trained: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One pass towards the root finds the nearest below each node, and one pass back the nearest anywhere."""
    # Whole numbers keep equal paths exactly equal, and their remainder names the trained feature.
    n, scale = len(trained) + 1, 1e9
    steps = [int(step) * n for step in np.rint(tree.length * scale).tolist()]
    parents = tree.parent.tolist()
    placed = np.flatnonzero(trained >= 0)[::-1]
    best = [sum(steps) + n] * len(tree)
    for position, node in zip(placed.tolist(), trained[placed].tolist(), strict=True):
        best[node] = position
    for node in range(len(tree) - 1, 0, -1):
        best[parents[node]] = min(best[parents[node]], best[node] + steps[node])
    for node in range(1, len(tree)):
        best[node] = min(best[node], best[parents[node]] + steps[node])
    nearest = np.array([value % n for value in best])
    nearest[trained[placed]] = placed
    return nearest, np.array([value // n / scale for value in best])
