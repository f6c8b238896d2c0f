"""Fit a user's tree to a table's features."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..notes import Note, note, some
from .mismatch import nearest_miss, way_out
from .placement import Place, Route, place_features, with_features
from .tree import Tree

_UNIT_LENGTHS = "To count every branch as 1, set unit_lengths (--p-unit-lengths)."
_NOTED: dict[Route, str] = {
    "spelling": "matched to a tip that spells their id differently",
    "inner node": "attached at the inner node that has their name",
    "taxon": "attached among the tips of their taxon",
    "relatives": "not in the tree, so attached among their nearest named relatives",
    "none": "not in the tree, so attached at its root",
}
_LACKING = ("relatives", "none")


def match_tree(
    tree: Tree, feature_ids: Sequence[str], reads: np.ndarray, *, unit_lengths: bool = False
) -> tuple[Tree, list[Note]]:
    """The tree whose tips are exactly ``feature_ids``, in an order that depends on neither input's.

    Other tips and any stem are pruned, features that the tree lacks hang from their relatives or the root,
    and absent or negative lengths become 0. ``reads`` holds each feature's total.
    """
    names = tuple(feature_ids)
    ids, places = np.array(names, dtype=object), _places(tree, names)
    routes = np.array([place.route for place in places])
    absent = np.isin(routes, _LACKING)
    if (share := reads[absent].sum() / reads.sum()) > 0.5:
        absent_ids = ids[absent][np.argsort(-reads[absent], kind="stable")].tolist()
        raise ValueError(
            f"{share:.0%} of the reads lie on features that the tree lacks. The table has ids such as "
            f"{some(absent_ids, 3)}; the tree has tips such as {some(tree.tip_ids, 3)}."
            f"{nearest_miss(absent_ids[0], tree.tip_ids)} {way_out(absent_ids, tree.tip_ids)}"
        )
    if len({place.node for place in places} - {-1}) < 2:
        raise ValueError(f"The table and the tree share only {some(ids[~absent])}; at least 2 are needed.")

    notes = []
    for route, reason in _NOTED.items():
        which = routes == route
        notes += note("features", f"{reason}; {reads[which].sum() / reads.sum():.2%} of all reads", ids[which])
    matched, repairs = _prune(tree, names, unit_lengths)
    return matched, notes + repairs


def locate_features(tree: Tree, feature_ids: Sequence[str]) -> np.ndarray:
    """Each feature's node, under any spelling of its id; -1 if the tree lacks it."""
    return np.array([-1 if place.route in _LACKING else place.node for place in _places(tree, tuple(feature_ids))], int)


# Each fold of a cross-validation matches the same tree to the same features.
@lru_cache(maxsize=2)
def _places(tree: Tree, feature_ids: tuple[str, ...]) -> list[Place]:
    return place_features(tree, feature_ids)


@lru_cache(maxsize=2)
def _prune(tree: Tree, feature_ids: tuple[str, ...], unit_lengths: bool) -> tuple[Tree, list[Note]]:
    places = _places(tree, feature_ids)
    nodes = np.array([place.node for place in places if place.node >= 0])
    running = np.append(0, np.cumsum(np.bincount(nodes, minlength=len(tree))))
    below = running[tree.stop] - running[:-1]

    length = np.zeros(len(tree))
    notes: list[Note] = []
    if not unit_lengths:
        used = (below > 0) & (below < len(nodes))
        length[used], notes = _repair(tree.length[used])

    # Go on with only the paths to the features. An inner node keeps a child, so that it stays one.
    kept = below > 0
    kept[nodes[~tree.is_tip[nodes]] + 1] = True
    position = np.cumsum(kept) - 1
    paths = Tree(np.append(-1, position[tree.parent[kept][1:]]), length[kept], [])
    paths = replace(paths, tip_ids=[""] * len(paths.tips))
    moved = [place._replace(node=int(position[place.node])) if place.node >= 0 else place for place in places]
    named = with_features(paths, feature_ids, moved)
    pruned = named.restrict(named.spanning_nodes(np.array([name != "" for name in named.tip_ids])))

    if unit_lengths:
        pruned = replace(pruned, length=(pruned.parent >= 0).astype(float))
        notes.append(Note("branches", "given length 1, as requested", len(pruned) - 1, []))
    if pruned.height == 0:
        raise ValueError(f"The tree has height 0: no branch to the table's features has any length. {_UNIT_LENGTHS}")
    unplaced = [name for name, place in zip(feature_ids, places, strict=True) if place.node < 0]
    return pruned.with_tips(np.zeros(len(unplaced), int), np.zeros(len(unplaced)), unplaced).in_name_order(), notes


def _repair(length: np.ndarray) -> tuple[np.ndarray, list[Note]]:
    if broken := np.isinf(length).sum():
        raise ValueError(f"The tree has {broken:,} branch lengths that are NaN or infinite. {_UNIT_LENGTHS}")
    absent = np.isnan(length)
    if absent.mean() > 0.5:
        raise ValueError(f"{absent.sum():,} of the tree's {len(length):,} branches have no length. {_UNIT_LENGTHS}")
    repairs = {
        "without a length, taken as 0": absent,
        "of negative length, taken as 0": length < 0,
        "of length 0, which need no repair and were used as they are": length == 0,
    }
    notes = [Note("branches", reason, int(which.sum()), []) for reason, which in repairs.items() if which.any()]
    return np.fmax(length, 0), notes
