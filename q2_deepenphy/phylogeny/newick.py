"""Newick files and scikit-bio trees, to and from arrays."""

import io
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from ..compute.memory import collector_paused
from .tree import Tree

if TYPE_CHECKING:
    from skbio import TreeNode


TreeLike: TypeAlias = "Tree | TreeNode | str | PathLike[str]"


def as_tree(tree: TreeLike) -> Tree:
    """Take a scikit-bio tree, Newick text, or the path of a Newick file."""
    if isinstance(tree, Tree):
        return tree
    if isinstance(tree, str) and tree.rstrip().endswith(";"):
        return parse_newick(tree)
    if isinstance(tree, str | PathLike):
        return read_newick(tree)
    if not hasattr(tree, "children"):
        raise ValueError(f"The tree must be a skbio.TreeNode, Newick text or a path, not {type(tree).__name__}.")
    return from_tree_node(tree)


def read_newick(path: str | PathLike[str]) -> Tree:
    return parse_newick(Path(path).read_text(encoding="utf-8-sig"))


@lru_cache(maxsize=1)  # Each fold of a cross-validation reads the same tree.
def parse_newick(text: str) -> Tree:
    """Read a tree, with tip names exactly as written."""
    from skbio import TreeNode

    with collector_paused():
        return from_tree_node(TreeNode.read(io.StringIO(text), "newick", convert_underscores=False, verify=False))


def from_tree_node(root: "TreeNode") -> Tree:
    """Convert a tree. An absent length becomes NaN, and one that is given but not finite, infinity."""
    parent: list[int] = []
    lengths, tip_ids = [], []
    pending = [(root, -1)]
    while pending:
        node, above = pending.pop()
        if node.children:
            pending += [(child, len(parent)) for child in reversed(node.children)]
        else:
            tip_ids.append("" if node.name is None else str(node.name))
        parent.append(above)
        lengths.append(node.length)
    lengths[0] = 0.0
    length = np.nan_to_num(np.array(lengths, dtype=float), nan=np.inf, posinf=np.inf, neginf=np.inf)
    length[[value is None for value in lengths]] = np.nan
    return Tree(np.array(parent), length, tip_ids)


def to_tree_node(tree: Tree) -> "TreeNode":
    from skbio import TreeNode

    names = dict(zip(tree.tips.tolist(), tree.tip_ids, strict=True))
    children: list[list[TreeNode]] = [[] for _ in range(len(tree))]
    for node in range(len(tree) - 1, 0, -1):
        built = TreeNode(names.get(node), float(tree.length[node]), children=children[node][::-1])
        children[tree.parent[node]].append(built)
    return TreeNode(names.get(0), children=children[0][::-1])
