"""Match a table's features to a tree's tips, or to a model's features."""

from collections.abc import Sequence

import numpy as np

from ..notes import Note, note, some
from ..phylogeny.lineage_tree import tree_of_ids
from ..phylogeny.lineages import is_unclassified
from ..phylogeny.matching import match_tree
from ..phylogeny.newick import TreeLike, as_tree
from ..phylogeny.spellings import model_positions
from ..phylogeny.tree import Tree
from .counts import Counts
from .profiles import unstack


def clean_profile(counts: Counts) -> tuple[Counts, list[Note]]:
    """The table with each read counted once, and only on microbes. No sample's result depends on another."""
    counts, repeats, higher = unstack(counts)
    notes = note("features", "left out: the table stacks ranks, and other rows hold their reads", repeats, "left-out")
    notes += note("features", "higher taxa of a stacked table, kept with only the reads that stop at them", higher)

    ids = counts.feature_ids
    unclassified = np.array([is_unclassified(name) for name in ids])
    if unclassified.all():
        raise ValueError(f"The table holds only {some(ids)}, which is no microbe. Check the profiler's database.")
    if unclassified.any():
        totals = counts.feature_totals
        share = totals[unclassified].sum() / (totals.sum() or 1)
        notes += note("features", f"left out: no microbe; {share:.2%} of all reads", ids[unclassified], "left-out")
        counts = counts.with_features(ids[~unclassified])
    return counts, notes


def match_features(
    counts: Counts, tree: "TreeLike | None", *, unit_lengths: bool = False
) -> tuple[Counts, Tree, list[Note]]:
    """The tree whose tips are the table's features, and the table in their order. Without one, ids must be lineages."""
    ids = tuple(counts.feature_ids)
    source = tree_of_ids(ids) if tree is None else as_tree(tree)
    matched, notes = match_tree(source, ids, counts.feature_totals, unit_lengths=unit_lengths)
    if tree is None:
        notes = [
            Note("branches", "made from the features' lineages, as no tree was given", len(matched) - 1, []),
            *notes,
        ]
    return counts.with_features(matched.tip_ids), matched, notes


def align_features(counts: Counts, feature_ids: Sequence[str]) -> tuple[Counts, list[Note]]:
    """A new table in a model's features, however it spells them. Reads on other features are dropped."""
    ids, totals = counts.feature_ids, counts.feature_totals
    positions = model_positions(ids, feature_ids)
    respelled = (positions >= 0) & ~ids.isin(feature_ids)
    notes = note("features", "read as the model's feature of the same genome or taxon", ids[respelled])
    if (unknown := (positions < 0) & (totals > 0)).any():
        share = totals[unknown].sum() / totals.sum()
        notes += note("features", f"left out: unknown to the model; {share:.2%} of all reads", ids[unknown], "left-out")
    if np.array_equal(positions >= 0, ids.isin(feature_ids)):
        return counts.with_features(feature_ids), notes
    return counts.summed(positions, feature_ids), notes
