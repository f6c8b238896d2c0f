"""Where features lie in a tree: found by their ids, or else hung from their nearest named relatives."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from ..compute.memory import collector_paused
from ..notes import some
from .lineages import Lineage, last_rank
from .spellings import coarser, implied_lineage, index_spellings, look_up, plain, spellings
from .tree import Tree

Route = Literal["id", "spelling", "inner node", "taxon", "relatives", "none"]
"""``taxon`` is a feature whose own taxon has several tips; ``relatives``, one of which only a higher taxon has any."""

_SUPPORT = re.compile(r"[\d./eE+-]+")


class Place(NamedTuple):
    """A feature lies ``length`` below ``node``, or at it if that is a tip. Without a place, the node is -1."""

    route: Route
    node: int = -1
    length: float = 0.0


def place_features(
    tree: Tree, feature_ids: Sequence[str], lineages: Mapping[str, Lineage] | None = None
) -> list[Place]:
    """Each feature's place. ``lineages`` are those of features and tips whose ids do not state their own."""
    with collector_paused():
        places = _by_id(tree, feature_ids)
        given = lineages or {}
        lost = {
            feature: lineage
            for feature, name in enumerate(feature_ids)
            if places[feature].node < 0 and (lineage := given.get(name) or implied_lineage(name))
        }
        if not lost:
            return places
        named = [*zip(_as_in_table(tree.tip_ids, list(given)), tree.tips.tolist(), strict=True)]
        named += [(name, place.node) for name, place in zip(feature_ids, places, strict=True) if place.node >= 0]
        relatives = _Relatives(tree, ((given.get(name) or implied_lineage(name), node) for name, node in named))
        for feature, lineage in lost.items():
            places[feature] = relatives.place(lineage)
    return places


def with_features(tree: Tree, feature_ids: Sequence[str], places: Sequence[Place]) -> Tree:
    """The tree with a tip named after each feature that has a place. A tip that is one feature takes its id."""
    tips, tip_ids, added = tree.tips.tolist(), list(tree.tip_ids), []
    claims = Counter(place.node for place in places if place.route in ("id", "spelling"))
    for name, place in zip(feature_ids, places, strict=True):
        if place.route == "id" or (place.route == "spelling" and claims[place.node] == 1):
            tip_ids[bisect_left(tips, place.node)] = name
        elif place.node >= 0:
            added.append((place.node, place.length, name))
    tree = replace(tree, tip_ids=tip_ids)
    if not added:
        return tree
    nodes, lengths, names = zip(*added, strict=True)
    return tree.with_tips(np.array(nodes), np.array(lengths), names)


def _by_id(tree: Tree, feature_ids: Sequence[str]) -> list[Place]:
    tips = tree.tips.tolist()
    names = _as_in_table(tree.tip_ids, feature_ids)
    exact = dict(zip(names, tips, strict=True))
    if len(exact) < len(names):
        times = Counter(names)
        if twice := [name for name in feature_ids if times[name] > 1]:
            raise ValueError(f"The tree has more than one tip named {some(twice)}. Give each feature one tip.")
    places = [Place("id", exact[name]) if name in exact else Place("none") for name in feature_ids]
    lost = {name: feature for feature, name in enumerate(feature_ids) if name not in exact}
    if not lost:
        return places

    # A label that is a number is a branch's support, even if an OTU has the same number.
    inner = _as_in_table(list(tree.labels.values()), list(lost))
    times = Counter(inner)
    for node, label in zip(tree.labels, inner, strict=True):
        if label in lost and times[label] == 1 and not _SUPPORT.fullmatch(label):
            places[lost.pop(label)] = Place("inner node", node)

    if any(len(spellings(name)) > 1 for name in lost):
        index, clades = index_spellings(tree.tip_ids), _Clades(tree, tips)
        for name, feature in lost.items():
            found = look_up(name, index)
            if not found and last_rank(name) == "strain":
                found = next((look_up(species, index) for species in coarser(name)), [])
            if len(found) == 1:
                places[feature] = Place("spelling", tips[found[0]])
            elif found:
                places[feature] = Place("taxon", *clades.of([tips[position] for position in found]))
    return places


def _as_in_table(names: list[str], feature_ids: Sequence[str]) -> list[str]:
    """Names as the table spells them: Newick writers and readers swap spaces and underscores."""
    features = set(feature_ids)
    unmatched = features.difference(names)
    if not unmatched:
        return names
    times = Counter(name.replace(" ", "_") for name in unmatched)
    respelled = {key: name for name in unmatched if times[key := name.replace(" ", "_")] == 1}
    return [name if name in features else respelled.get(name.replace(" ", "_"), name) for name in names]


@dataclass
class _Clades:
    """Finds the clade of a taxon, among the nodes (ascending) whose taxa are ``known``."""

    tree: Tree
    known: list[int]

    @cached_property
    def depth(self) -> np.ndarray:
        return self.tree.with_usable_lengths().depth

    def of(self, members: list[int]) -> tuple[int, float]:
        """The node that best holds ``members`` (ascending) and no others, and their mean distance from it.

        That is their common ancestor, unless a few lie far from the rest, as mislabelled genomes do. Of the
        clades that hold most members, the one with the highest F-measure is chosen.
        """
        node, best, chosen, held = members[len(members) // 2], 0.0, 0, slice(0)
        while node >= 0:
            stop = int(self.tree.stop[node])
            first, last = bisect_left(members, node), bisect_left(members, stop)
            score = (last - first) / (len(members) + bisect_left(self.known, stop) - bisect_left(self.known, node))
            if 2 * (last - first) > len(members) and score > best:
                best, chosen, held = score, node, slice(first, last)
            node = -1 if last - first == len(members) else int(self.tree.parent[node])
        # Rounded, so that the order of the file's tips cannot change the last digit.
        return chosen, round(float(np.mean(self.depth[members[held]] - self.depth[chosen])), 10)


class _Relatives:
    """The nodes that belong to each taxon."""

    def __init__(self, tree: Tree, known: Iterable[tuple[Lineage, int]]) -> None:
        nodes = defaultdict(list)
        for lineage, node in known:
            if lineage:
                nodes[lineage].append(node)
        self._members: dict[Hashable, list[list[int]]] = defaultdict(list)
        for lineage, group in nodes.items():
            names = tuple(plain(taxon.name) for taxon in lineage)
            for level, name in enumerate(names, 1):
                for key in {names[:level], names[level - 2 : level], (name,)}:
                    self._members[key].append(group)
        self._clades = _Clades(tree, _union(nodes.values()))
        self._found: dict[Hashable, tuple[int, float]] = {}

    def place(self, lineage: Lineage) -> Place:
        for level, key in self._keys(lineage):
            if key in self._members:
                if key not in self._found:
                    self._found[key] = self._clades.of(_union(self._members[key]))
                return Place("taxon" if level == len(lineage) > 1 else "relatives", *self._found[key])
        return Place("none")

    @staticmethod
    def _keys(lineage: Lineage) -> Iterator[tuple[int, Hashable]]:
        """A lineage's taxa, lowest first. Only a species is known by its name alone; others need their parent's."""
        names = tuple(plain(taxon.name) for taxon in lineage)
        for level in range(len(names), 0, -1):
            yield level, names[:level]
            yield level, names[max(level - 2, 0) : level]
            if lineage[level - 1].rank == "species":
                yield level, names[level - 1 : level]


def _union(groups: Iterable[list[int]]) -> list[int]:
    return sorted({node for group in groups for node in group})
