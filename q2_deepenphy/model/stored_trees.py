"""A phylogeny in a stored model."""

import numpy as np

from ..phylogeny.tree import Tree
from ..stored import Fields, Stored


def store_tree(tree: Tree) -> Stored:
    return {"parent": tree.parent, "length": tree.length, "tip_ids": tree.tip_ids}


def load_tree(fields: Fields) -> Tree:
    length = fields.numbers("length", (None,))
    parent = fields.indices("parent", length.shape, low=-1, limit=len(length))
    fields.require(parent[0] == -1 and ((parent[1:] >= 0) & (parent[1:] < np.arange(1, len(parent)))).all(), "parent")
    tree = Tree(parent, length, fields.items("tip_ids", str))
    fields.require(len(tree.tips) == len(tree.tip_ids) == len(set(tree.tip_ids)), "tip_ids")
    return tree
