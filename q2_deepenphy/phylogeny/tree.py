"""A rooted tree as arrays in preorder."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..compute.matrices import running_sums


@dataclass(frozen=True, eq=False)
class Tree:
    """A rooted tree whose nodes are numbered in preorder, so that a clade is a range of nodes.

    Attributes
    ----------
    parent : ndarray of int
        Each node's parent; -1 for the root, which is node 0.
    length : ndarray of float
        The length of the branch above each node.
    tip_ids : list of str
        The tips' names, in preorder.
    labels : dict of int to str
        The inner nodes' labels, where they have one. Pruning and reordering drop them.
    """

    parent: np.ndarray
    length: np.ndarray
    tip_ids: list[str]
    labels: dict[int, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.parent)

    @cached_property
    def is_tip(self) -> np.ndarray:
        return np.bincount(self.parent[1:], minlength=len(self)) == 0

    @cached_property
    def tips(self) -> np.ndarray:
        """The node of each tip."""
        return np.flatnonzero(self.is_tip)

    @cached_property
    def depth(self) -> np.ndarray:
        """Each node's distance from the root."""
        depth = [0.0, *self.length[1:].tolist()]
        for node, parent in enumerate(self.parent[1:].tolist(), 1):
            depth[node] += depth[parent]
        return np.array(depth)

    @property
    def height(self) -> float:
        return float(self.depth.max())

    @cached_property
    def stop(self) -> np.ndarray:
        """One past each node's last descendant."""
        stop, parents = list(range(1, len(self) + 1)), self.parent.tolist()
        for node in range(len(self) - 1, 0, -1):
            if stop[node] > stop[parents[node]]:
                stop[parents[node]] = stop[node]
        return np.array(stop)

    @cached_property
    def tip_range(self) -> tuple[np.ndarray, np.ndarray]:
        """Each node's tips, as start and stop positions in ``tip_ids``."""
        return np.searchsorted(self.tips, np.arange(len(self))), np.searchsorted(self.tips, self.stop)

    @property
    def n_tips(self) -> np.ndarray:
        """The number of tips in each node's clade."""
        start, stop = self.tip_range
        return stop - start

    def tips_below(self, nodes: Iterable[int]) -> list[range]:
        """Each node's tips, as positions in ``tip_ids``."""
        start, stop = self.tip_range
        return [range(start[node], stop[node]) for node in nodes]

    def clade_sums(self, values: np.ndarray, nodes: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Sum ``values`` ``[tips, ...]`` over each clade, giving ``[nodes, ...]``."""
        running, (start, stop) = running_sums(values), self.tip_range
        return running[stop[nodes]] - running[start[nodes]]

    def nearest_marked(self, marked: np.ndarray) -> np.ndarray:
        """For each node, itself if marked, else its lowest marked ancestor, else the root."""
        target = np.where(marked, np.arange(len(self)), self.parent)
        target[0] = 0
        while not np.array_equal(target, jumped := target[target]):
            target = jumped
        return target

    def spanning_nodes(self, keep: np.ndarray) -> np.ndarray:
        """The tips marked in ``keep`` ``[tips]`` and the nodes at which their lineages meet."""
        used = self.clade_sums(keep) > 0
        forks = np.bincount(self.parent[1:], weights=used[1:], minlength=len(self)) > 1
        return np.flatnonzero(used & (forks | self.is_tip))

    def restrict(self, nodes: np.ndarray) -> "Tree":
        """The tree on ``nodes`` (ascending, the first above all others), with distances kept.

        A node that loses all its descendants becomes a tip, named after its first tip.
        """
        position = np.full(len(self), -1)
        position[nodes] = np.arange(len(nodes))
        above = self.nearest_marked(position >= 0)[self.parent[nodes]]
        parent, length = position[above], self.depth[nodes] - self.depth[above]
        parent[0], length[0] = -1, 0.0
        shape = Tree(parent, length, [])
        return replace(shape, tip_ids=[self.tip_ids[i] for i in self.tip_range[0][nodes[shape.tips]]])

    def with_usable_lengths(self) -> "Tree":
        """Absent, infinite and negative lengths become 0."""
        return replace(self, length=np.nan_to_num(self.length, posinf=0, neginf=0).clip(min=0))

    def with_tips(self, nodes: np.ndarray, lengths: np.ndarray, tip_ids: Sequence[str]) -> "Tree":
        """Hang new tips from ``nodes``. Where that is a tip, they fork from the middle of its branch instead."""
        forked = np.unique(nodes[self.is_tip[nodes]])
        old = self.length.copy()
        old[forked] /= 2
        length = np.concatenate([old, old[forked], np.where(self.is_tip[nodes], old[nodes], lengths)])
        parent = np.concatenate([self.parent, forked, nodes])
        names = np.full(len(self), "", dtype=object)
        names[self.tips] = self.tip_ids
        names = np.concatenate([names, names[forked], np.array(tip_ids, dtype=object)])

        # Preorder holds if each new node comes straight after its parent.
        order = np.argsort(np.concatenate([np.arange(len(self)), forked, nodes]), kind="stable")
        position = np.argsort(order)
        shape = Tree(np.append(-1, position[parent[order[1:]]]), length[order], [])
        labels = dict(zip(position[list(self.labels)].tolist(), self.labels.values(), strict=True))
        return replace(shape, tip_ids=names[order[shape.tips]].tolist(), labels=labels)

    def in_name_order(self) -> "Tree":
        """Order each node's children by their first tip name, whatever order the file had."""
        first = np.full(len(self), len(self))
        first[self.tips[np.argsort(np.array(self.tip_ids, dtype=object))]] = np.arange(len(self.tips))
        lowest, parents = first.tolist(), self.parent.tolist()
        for node in range(len(self) - 1, 0, -1):
            lowest[parents[node]] = min(lowest[parents[node]], lowest[node])
        # In this order a node comes after its parent and after its earlier siblings.
        order = np.argsort(lowest, kind="stable")[1:].tolist()
        size = (self.stop - np.arange(len(self))).tolist()
        position, free = [0] * len(self), [1] * len(self)
        for node in order:
            position[node] = free[parents[node]]
            free[parents[node]] += size[node]
            free[node] = position[node] + 1
        moved = np.array(position)
        old = np.argsort(moved)
        parent = np.concatenate([[-1], moved[self.parent[old[1:]]]])
        return Tree(parent, self.length[old], [self.tip_ids[i] for i in np.argsort(moved[self.tips])])

    def with_long_branches_capped(self) -> "Tree":
        """Cap each branch at twice the usual depth of a tip, so that no contaminant sets the height.

        That depth is measured from the lowest node above three quarters of the tips, because
        midpoint rooting puts half of a contaminant's branch above all the others.
        """
        bulk = np.flatnonzero(self.n_tips >= 0.75 * len(self.tips))[-1]
        start, stop = self.tip_range
        usual = np.median(self.depth[self.tips[start[bulk] : stop[bulk]]]) - self.depth[bulk]
        return replace(self, length=np.minimum(self.length, 2 * usual)) if usual > 0 else self
