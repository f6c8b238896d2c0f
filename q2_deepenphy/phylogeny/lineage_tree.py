"""A tree made from lineages, or a given tree completed by them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..notes import some, warn
from .lineages import RANKS, Lineage, is_lineage, is_unclassified, read_lineage
from .mismatch import FROM_TAXONOMY
from .newick import TreeLike, as_tree, to_tree_node
from .placement import place_features, with_features
from .tree import Tree

if TYPE_CHECKING:
    from skbio import TreeNode


def tree_from_taxonomy(
    lineages: "pd.Series | pd.DataFrame | Mapping[str, str] | Iterable[str]", phylogeny: "TreeLike | None" = None
) -> "TreeNode":
    """Make a tree from lineages, or complete a tree that lacks some features.

    Parameters
    ----------
    lineages : Series, dict, list of str or DataFrame
        Each feature's lineage, by feature id; or feature ids that are lineages themselves. A DataFrame is a
        taxonomy with a ``Taxon`` or ``Taxonomy`` column or a column for each rank, or else a table whose columns
        are such ids.
    phylogeny : skbio.TreeNode, Newick text or path, optional
        A tree to complete: the features that it lacks are hung from their nearest named relatives.

    Returns
    -------
    skbio.TreeNode
        A tree with a tip for each feature. Without a ``phylogeny``, every branch is 1 long.

    Examples
    --------
    >>> tree = tree_from_taxonomy({"a": "p__Firmicutes; g__Dorea", "b": "p__Firmicutes; g__", "c": "p__Chlorobi"})
    >>> print(str(tree).strip())
    ((c:1.0)Chlorobi:1.0,(b:1.0,(a:1.0)Dorea:1.0)Firmicutes:1.0);
    """
    if isinstance(lineages, str):
        raise ValueError("Give the lineages as a Series, a dict or a list. To read a file, use pandas.read_csv first.")
    if isinstance(lineages, pd.DataFrame):
        lineages = _lineages_in(lineages)
    taxonomy = None
    if isinstance(lineages, pd.Series | Mapping):
        taxonomy = pd.Series(lineages, dtype=object)
        lineages = taxonomy.index
    feature_ids = [name for name in dict.fromkeys(map(str, lineages)) if not is_unclassified(name)]
    return to_tree_node(lineage_tree(feature_ids, taxonomy, None if phylogeny is None else as_tree(phylogeny)))


def _lineages_in(frame: pd.DataFrame) -> pd.Series | pd.Index:
    for headings in ("taxon", "taxonomy"), ("kingdom", *RANKS):
        if columns := [name for name in frame if str(name).casefold() in headings]:
            return frame[columns].astype(object).fillna("").astype(str).agg(";".join, axis=1)
    return frame.columns


def lineage_tree(feature_ids: Sequence[str], taxonomy: pd.Series | None = None, phylogeny: Tree | None = None) -> Tree:
    """A tree that has a tip for each feature. A feature's lineage is the taxonomy's, or else its own id."""
    lineages = {name: read_lineage(name) for name in feature_ids if is_lineage(name)}
    if taxonomy is not None:
        texts = taxonomy.dropna()
        lineages |= zip(map(str, texts.index), map(read_lineage, map(str, texts.tolist())), strict=True)
    if phylogeny is not None:
        return _complete(phylogeny, feature_ids, lineages)

    paths = [tuple(taxon.name for taxon in lineages.get(name, ())) for name in feature_ids]
    if taxonomy is None and 2 * sum(len(path) > 1 for path in paths) < len(paths):
        short = [name for name, path in zip(feature_ids, paths, strict=True) if len(path) < 2]
        raise ValueError(
            f"There is no tree, and feature ids such as {some(short, 3)} are not lineages of several ranks to make "
            f"one from. Give a tree, or make one from the features' taxonomy with {FROM_TAXONOMY}."
        )
    if len(set(paths)) < 2:
        raise ValueError("The lineages name fewer than two taxa, so they give no tree. Assign them to a deeper rank.")
    return _nest(paths, feature_ids)


@lru_cache(maxsize=1)  # Each fold of a cross-validation has the same features.
def tree_of_ids(feature_ids: tuple[str, ...]) -> Tree:
    return lineage_tree(feature_ids)


def _nest(paths: list[tuple[str, ...]], feature_ids: Sequence[str]) -> Tree:
    """A node for each taxon, and below a feature's last taxon its tip. Sorted paths come in preorder."""
    parent, tip_ids, labels = [-1], [], {}
    nodes: dict[tuple[str, ...], int] = {(): 0}
    for path, name in sorted(zip(paths, feature_ids, strict=True)):
        if path not in nodes:
            for level in range(1, len(path) + 1):
                if path[:level] not in nodes:
                    nodes[path[:level]], labels[len(parent)] = len(parent), path[level - 1]
                    parent.append(nodes[path[: level - 1]])
        parent.append(nodes[path])
        tip_ids.append(name)
    return Tree(np.array(parent), np.append(0.0, np.ones(len(parent) - 1)), tip_ids, labels)


def _complete(tree: Tree, feature_ids: Sequence[str], lineages: Mapping[str, Lineage]) -> Tree:
    places = place_features(tree, feature_ids, lineages)
    unplaced = [name for name, place in zip(feature_ids, places, strict=True) if place.node < 0]
    if 2 * len(unplaced) > len(feature_ids):
        raise ValueError(
            f"Most features, such as {some(unplaced, 3)}, are not in the tree and have no named relative in it. Its "
            f"tips are {some(tree.tip_ids, 3)}. Give a taxonomy that has the lineages of both the features and the "
            "tips, or leave out the phylogeny to make a tree from the lineages alone."
        )
    if unplaced:
        warn(f"Features {some(unplaced, 3)} have no named relative in the tree, so they hang from its root.")
    return with_features(tree, feature_ids, places).with_tips(
        np.zeros(len(unplaced), int), np.zeros(len(unplaced)), unplaced
    )
