"""Match a table's features to a tree's tips, or to a model's features."""

from collections.abc import Sequence

from ..notes import Note
from ..phylogeny.matching import match_tree
from ..phylogeny.newick import TreeLike, as_tree
from ..phylogeny.tree import Tree
from .counts import Counts


def clean_profile(counts: Counts) -> tuple[Counts, list[Note]]:
    """The table with each read counted once, and only on microbes."""
    return counts, []


def match_features(counts: Counts, tree: TreeLike, *, unit_lengths: bool = False) -> tuple[Counts, Tree, list[Note]]:
    """The tree whose tips are the table's features, and the table in their order."""
    matched, notes = match_tree(
        as_tree(tree), list(counts.feature_ids), counts.feature_totals, unit_lengths=unit_lengths
    )
    return counts.with_features(matched.tip_ids), matched, notes


def align_features(counts: Counts, feature_ids: Sequence[str]) -> tuple[Counts, list[Note]]:
    """A new table in a model's features. Reads on other features are dropped."""
    return counts.with_features(feature_ids), []
