"""Collapse a tree to one tip for each taxon."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..notes import some
from .lineages import lineage_texts, split_lineage
from .matching import locate_features, match_tree
from .tree import Tree


def collapse_tree(
    tree: Tree, taxonomy: pd.Series, feature_ids: pd.Index, reads: np.ndarray, level: int, *, unit_lengths: bool = False
) -> tuple[Tree, pd.Series]:
    """The tree with one tip for each taxon at ``level``, and each feature's taxon.

    A taxon takes the tip of its most abundant member in the tree, or hangs from the root if it has
    none. Its id is the one that ``qiime taxa collapse`` gives. A feature that the taxonomy lacks is ``Unassigned``.
    """
    lineages = [split_lineage(text) or ["Unassigned"] for text in lineage_texts(taxonomy, feature_ids, reads)]
    if level > max(map(len, lineages)):
        deepest = max(len(split_lineage(str(text))) for text in taxonomy.unique())
        if level > deepest:
            raise ValueError(f"The taxonomy has {deepest} levels, so it cannot be collapsed at level {level}.")
    taxa = pd.Series([";".join([*ranks, *["__"] * level][:level]) for ranks in lineages], index=feature_ids)
    if taxa.nunique() < 2:
        raise ValueError(f"At level {level} all features are one taxon, {some(taxa)}. Choose a deeper level.")

    unplaced = locate_features(tree, list(feature_ids)) < 0
    tree, _ = match_tree(tree, list(feature_ids), reads, unit_lengths=unit_lengths)
    members = pd.DataFrame({"unplaced": unplaced, "rarity": -reads, "id": feature_ids, "taxon": taxa.to_numpy()})
    chosen = members.sort_values(["unplaced", "rarity", "id"]).drop_duplicates("taxon")["id"]
    collapsed = tree.restrict(tree.spanning_nodes(pd.Index(tree.tip_ids).isin(chosen)))
    return replace(collapsed, tip_ids=taxa[collapsed.tip_ids].tolist()), taxa
