"""Taxonomic lineages: collapsing a tree by them, and naming clades with them."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from ..notes import some
from .lineages import lineage_texts, split_lineage
from .matching import locate_features, match_tree
from .tree import Tree

_UNNAMED = re.compile(r"(\w+__|__)?(|unassigned|unclassified|uncultured.*|unidentified|metagenome)", re.IGNORECASE)


def lineages_of(taxonomy: pd.Series, feature_ids: pd.Index, reads: np.ndarray) -> list[list[str]]:
    """Each feature's ranks. A feature that the taxonomy lacks is ``Unassigned``."""
    return [split_lineage(text) or ["Unassigned"] for text in lineage_texts(taxonomy, feature_ids, reads)]


def collapse_tree(
    tree: Tree, taxonomy: pd.Series, feature_ids: pd.Index, reads: np.ndarray, level: int, *, unit_lengths: bool = False
) -> tuple[Tree, pd.Series]:
    """The tree with one tip for each taxon at ``level``, and each feature's taxon.

    A taxon takes the tip of its most abundant member in the tree, or hangs from the root if it has
    none. Its id is the one that ``qiime taxa collapse`` gives.
    """
    lineages = lineages_of(taxonomy, feature_ids, reads)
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


def name_clade(lineages: list[list[str]], weights: np.ndarray) -> str:
    """The lowest named taxon that holds four fifths of a clade's ``weights``; a species with its genus."""
    names: list[str] = []
    weights = weights + 1e-12
    inside = np.ones(len(lineages), bool)
    for level in range(max(map(len, lineages))):
        ranks = np.array([lineage[level] if level < len(lineage) else "" for lineage in lineages], dtype=object)
        shares = pd.Series(weights[inside]).groupby(ranks[inside]).sum() / weights.sum()
        if shares.max() < 0.8:
            break
        inside &= ranks == (rank := str(shares.idxmax()))
        if not _UNNAMED.fullmatch(rank):
            genus = names[-1] if names and rank.startswith("s__") else ""
            names.append(rank if genus.removeprefix("g__") in rank else f"{genus} {rank}")
    return names[-1] if names else "Unassigned"
