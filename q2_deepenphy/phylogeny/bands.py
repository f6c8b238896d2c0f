"""Cut a tree into bands and place the MLPs of one PhyNN."""

from dataclasses import dataclass

import numpy as np

from .tree import Tree

_TIE = 1e-9
"""A node within this share of a bandwidth from a cut lies on it, so rounding moves no MLP."""


@dataclass(frozen=True, eq=False)
class Wiring:
    """The MLPs of one PhyNN, each numbered after those that it reads; the last is the root's.

    Attributes
    ----------
    reader : ndarray of int
        For each MLP, the MLP that reads its output; -1 for the root's.
    owner : ndarray of int
        For each node of the tree, the lowest MLP that covers it. That MLP reads the node's value.
    """

    reader: np.ndarray
    owner: np.ndarray


def cut_depths(tree: Tree, bandwidth: float) -> np.ndarray:
    """Where the cuts lie, deepest first."""
    return tree.height - bandwidth * np.arange(1, np.ceil(tree.height / bandwidth - _TIE))


def count_mlps(tree: Tree, bandwidth: float) -> float:
    """The number of MLPs that ``cut_bands`` would place, without building them."""
    return float(_mlps_by_node(tree, bandwidth).sum())


def cut_bands(tree: Tree, bandwidth: float) -> Wiring:
    """Place MLPs on ``tree`` for cuts ``bandwidth`` apart, counted from its deepest tip.

    Examples
    --------
    >>> from q2_deepenphy.phylogeny.newick import parse_newick
    >>> tree = parse_newick("((a:0.7,b:0.3):0.15,(c:0.4,(d:0.45,e:0.1):0.1):0.45);")
    >>> cut_bands(tree, 0.6).reader.tolist()
    [2, 2, -1]
    """
    # Number the MLPs from the root down, then reverse. Those of one node form a chain.
    counts = _mlps_by_node(tree, bandwidth).astype(int)
    stops = np.cumsum(counts)
    owner = (stops - 1)[tree.nearest_marked(counts > 0)]
    reader = np.arange(stops[-1]) - 1
    chains = np.flatnonzero(counts)[1:]
    reader[stops[chains] - counts[chains]] = owner[tree.parent[chains]]
    last = stops[-1] - 1
    return Wiring(reader=np.append(last - reader[:0:-1], -1), owner=last - owner)


def _mlps_by_node(tree: Tree, bandwidth: float) -> np.ndarray:
    """How many MLPs lie on the branch above each node or at the node itself.

    Cuts are numbered from 1, deepest first. A node's band is the number of cuts below it, so the
    branch above it crosses the cuts after its own band, up to its parent's. The counts are floats,
    which a tiny bandwidth cannot overflow.
    """
    band = np.maximum(np.ceil((tree.height - tree.depth) / bandwidth - _TIE) - 1, 0)
    parent = tree.parent[1:]
    highest_child = np.full(len(tree), -1.0)
    np.maximum.at(highest_child, parent, band[1:])

    # Where all child branches cross a cut, one MLP at the node stands in for theirs: at the cut
    # just below the node or, at depth 0, at the first cut that they all cross.
    merges = ~tree.is_tip & (highest_child < band)
    last_cut = np.where(merges, np.where(tree.depth == 0, highest_child, band - 1), band)

    counts = merges.astype(float)
    counts[1:] += last_cut[parent] - band[1:]
    counts[0] = 1
    return counts
