"""Fit a user's tree to a table's features."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..notes import Note, note, some
from .tree import Tree

_UNIT_LENGTHS = "To count every branch as 1, set unit_lengths (--p-unit-lengths)."


def match_tree(
    tree: Tree, feature_ids: Sequence[str], reads: np.ndarray, *, unit_lengths: bool = False
) -> tuple[Tree, list[Note]]:
    """The tree whose tips are exactly ``feature_ids``, in an order that depends on neither input's.

    Other tips and any stem are pruned, features that the tree lacks hang from the root, and absent
    or negative lengths become 0. ``reads`` holds each feature's total.
    """
    names = _as_in_table(tree.tip_ids, feature_ids)
    features, tips = set(feature_ids), Counter(names)
    if twice := [name for name in feature_ids if tips[name] > 1]:
        raise ValueError(f"The tree has more than one tip named {some(twice)}. Give each feature one tip.")

    absent = np.array([name not in tips for name in feature_ids])
    absent_ids = sorted(name for name in feature_ids if name not in tips)
    share = reads[absent].sum() / reads.sum()
    if share > 0.5:
        raise ValueError(
            f"{share:.0%} of the reads lie on features that the tree lacks. The table has ids such as "
            f"{some(absent_ids)}; the tree has tips such as {some(tree.tip_ids)}. Use the tree that was built "
            "for this table. For taxon-level tables, make the table and its tree with `qiime deepenphy collapse`."
        )
    keep = np.array([name in features for name in names])
    if keep.sum() < 2:
        raise ValueError(f"The table and the tree share only {some(features & set(tips))}; at least 2 are needed.")

    notes = note("features", f"not in the tree, so attached at its root; {share:.2%} of all reads", absent_ids)
    nodes = tree.spanning_nodes(keep)
    length = np.zeros(len(tree))
    if not unit_lengths:
        below = tree.clade_sums(keep)
        used = (below > 0) & (below < keep.sum())
        length[used], repairs = _repair(tree.length[used])
        notes += repairs
    pruned = Tree(tree.parent, length, names).restrict(nodes)
    if unit_lengths:
        pruned = replace(pruned, length=(pruned.parent >= 0).astype(float))
        notes.append(Note("branches", "given length 1, as requested", len(pruned) - 1, []))
    if pruned.height == 0:
        raise ValueError(f"The tree has height 0: no branch to the table's features has any length. {_UNIT_LENGTHS}")
    return pruned.with_tips_at_root(absent_ids).in_name_order(), notes


def _as_in_table(tip_ids: list[str], feature_ids: Sequence[str]) -> list[str]:
    """Tip names as the table spells them: Newick writers and readers swap spaces and underscores."""
    features = set(feature_ids)
    unmatched = features.difference(tip_ids)
    spellings = Counter(name.replace(" ", "_") for name in unmatched)
    respelled = {key: name for name in unmatched if spellings[key := name.replace(" ", "_")] == 1}
    return [name if name in features else respelled.get(name.replace(" ", "_"), name) for name in tip_ids]


def _repair(length: np.ndarray) -> tuple[np.ndarray, list[Note]]:
    if broken := np.isinf(length).sum():
        raise ValueError(f"The tree has {broken:,} branch lengths that are NaN or infinite. {_UNIT_LENGTHS}")
    absent = np.isnan(length)
    if absent.mean() > 0.5:
        raise ValueError(f"{absent.sum():,} of the tree's {len(length):,} branches have no length. {_UNIT_LENGTHS}")
    repairs = {
        "without a length, taken as 0": absent,
        "of negative length, taken as 0": length < 0,
        "of length 0, kept so": length == 0,
    }
    notes = [Note("branches", reason, int(which.sum()), []) for reason, which in repairs.items() if which.any()]
    return np.fmax(length, 0), notes
