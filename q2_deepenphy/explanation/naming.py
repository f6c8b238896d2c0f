"""Names for clades that say which microbes they are."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..phylogeny.lineages import RANKS, Lineage, Taxon, feature_lineages, is_lineage
from ..phylogeny.tree import Tree
from ..wording import counted, listed, percent

_MOST = 0.8
_NEIGHBOURHOOD = 100
"""Features are near each other in a clade of at most this many."""
_ABOVE_GENUS = RANKS[: RANKS.index("genus")]
_NAMED_MEMBERS, _LEADING_MEMBERS, _OTHER_MEMBERS = 3, 8, 200
_LONGEST_CODE, _LONGEST_ID = 24, 80
"""Longer ids lose their middle. A code, such as a hash or a sequence, is one unbroken word."""


class Member(NamedTuple):
    """A clade's features that share a name, heaviest first, and their share of its weight."""

    name: str
    tips: list[int]
    share: float


class _Title(NamedTuple):
    """The ``words`` that a name lists, and the ``taxa`` that they stand for, or None if they claim no limit."""

    words: list[str]
    taxa: list[str] | None = None
    aside: str = ""
    needs_id: bool = False


class Namer:
    """Names sets of tips after those that weigh most.

    ``reads`` is each feature's usual abundance, and ``weights`` how much it matters to the model.

    Examples
    --------
    >>> tree = Tree(np.array([-1, 0, 0, 2, 2]), np.ones(5), ["1", "2", "3"])  # (1,(2,3))
    >>> taxonomy = pd.Series({"1": "g__Atopobium", "2": "f__Veillonellaceae; g__Dialister", "3": "f__Veillonellaceae"})
    >>> Namer(tree, taxonomy, reads=np.ones(3), weights=np.array([2.0, 3.0, 1.0])).names([[0, 1], [2]])
    ['Dialister and Atopobium', 'unclassified Veillonellaceae near Dialister (feature 3)']
    """

    def __init__(self, tree: Tree, taxonomy: pd.Series | None, *, reads: np.ndarray, weights: np.ndarray) -> None:
        self._tree, self._ids, self._weights = tree, tree.tip_ids, weights.astype(float) + 1e-300
        self._lineages = feature_lineages(taxonomy, tree.tip_ids, reads)
        self._sizes = np.column_stack([self._weights, reads])
        self._whole = self._totals(range(len(self._ids)))

    def names(self, clades: Sequence[Sequence[int]]) -> list[str]:
        """A different name for each of these ``clades``."""
        names = [self._name(tips) for tips in clades]
        repeats = Counter(names)
        return [
            name if repeats[name] == 1 else self._name(tips, is_repeated=True)
            for name, tips in zip(names, clades, strict=True)
        ]

    def taxa(self, limit: int) -> list[Member]:
        """The heaviest species and genera. Features with neither stand alone, as "unclassified" is no one microbe."""
        members, total = self._members(range(len(self._ids))), self._weights.sum()
        named = [member for member in members if self._is_specific(member.tips[0])]
        others = [tip for tip in np.argsort(-self._weights, kind="stable").tolist() if not self._is_specific(tip)]
        alone = [[tip] for tip in others[:limit]]
        named += [
            Member(name, own, self._weights[own].sum() / total)
            for name, own in zip(self.names(alone), alone, strict=True)
        ]
        return sorted(named, key=lambda member: -member.share)[:limit]

    def describe(self, tips: Sequence[int]) -> str:
        """The leading members with their shares of the weight, then the others' names, separated by ``"; "``."""
        members = leading = self._members(tips)
        if len(members) == 1:
            name, own, _ = members[0]
            leading = [Member(name, [k], self._weights[k] / self._weights[own].sum()) for k in own[:_LEADING_MEMBERS]]
        entries = []
        for member in leading[:_LEADING_MEMBERS]:
            features = "" if self._id_is_name(member.tips[0]) else f" ({self._features(member.tips, whole_id=True)})"
            entries.append(f"{member.name}{features}: {percent(member.share)}")
        if others := [member.name for member in members[_LEADING_MEMBERS:]]:
            more = [f"{len(others) - _OTHER_MEMBERS:,} more"] if len(others) > _OTHER_MEMBERS else []
            entries.append(f"also {listed(others[:_OTHER_MEMBERS] + more)}")
        return "; ".join(entry.replace("; ", ";") for entry in entries)

    def _name(self, tips: Sequence[int], *, is_repeated: bool = False) -> str:
        """The clade's title. If it holds other features than that names, the name speaks of relatives."""
        title = self._title(tips)
        if not title.words:
            return self._features(tips, whole_id=is_repeated)
        if title.needs_id or is_repeated:
            return f"{listed(title.words)} ({self._features(tips, whole_id=is_repeated)})"
        own_names = ({self._label(tip), *(taxon.name for taxon in self._lineages[tip])} for tip in tips)
        has_more = title.taxa is not None and any(names.isdisjoint(title.taxa) for names in own_names)
        return listed(title.words + ["relatives"] * has_more) + title.aside

    def _title(self, tips: Sequence[int]) -> _Title:
        """A taxon's name if the clade is mostly that taxon, and is most of that taxon. Else its main members."""
        if not (totals := self._totals(tips)):
            return _Title([])
        weight = self._weights[list(tips)].sum()
        common = max((taxon for taxon in totals if totals[taxon][0] >= _MOST * weight), key=len, default=())
        name, rank = common[-1] if common else Taxon("", "domain")
        is_whole = common and (totals[common] >= _MOST * self._whole[common]).all()
        if is_whole and rank not in _ABOVE_GENUS:
            return _Title([name], [name])

        members = self._members(tips, by_genus=rank in _ABOVE_GENUS)
        enough = int(np.searchsorted(np.cumsum([member.share for member in members]), _MOST)) + 1
        main = members[: min(enough, _NAMED_MEMBERS)]
        if is_whole and rank in ("order", "family") and len(tips) > 1:
            genera = [self._label(own.tips[0], by_genus=True) for own in main[:2] if self._is_specific(own.tips[0])]
            return _Title([name], [name], f" (with {listed(genera)})" if genera else "")
        if enough == 1:
            lead = main[0].tips[0]
            near = "" if self._is_specific(lead) else self._near(lead)
            is_enough = self._id_is_name(lead) or (near and len(tips) > 1)
            return _Title([main[0].name + near], [main[0].name], needs_id=not is_enough)
        if rank in _ABOVE_GENUS:
            genera = [self._label(member.tips[0], by_genus=True) for member in main]
            return _Title([*genera, "others"]) if enough > _NAMED_MEMBERS else _Title(genera, genera)
        first, second = (member.name for member in main[:2])
        if enough == 2 and name not in (first, second):
            return _Title([first, second.replace(f"{name} ", f"{name[0]}. ", 1)], [first, second])
        return _Title([name], needs_id=True) if first == name else _Title([first, f"other {name}"], [name])

    def _members(self, tips: Sequence[int], *, by_genus: bool = False) -> list[Member]:
        """The features by their lowest name, heaviest first. ``by_genus`` joins species, unless one outweighs all."""
        groups: dict[str, list[int]] = {}
        for tip in sorted(tips, key=lambda tip: -self._weights[tip]):
            groups.setdefault(self._label(tip, by_genus), []).append(tip)
        members, total = [], self._weights[list(tips)].sum()
        for name, own in groups.items():
            if by_genus and (lead := self._members(own)[0]).share >= _MOST:
                name = lead.name
            members.append(Member(name, own, self._weights[own].sum() / total))
        return sorted(members, key=lambda member: -member.share)

    def _near(self, tip: int) -> str:
        """`` near Blautia``: the commonest genus among a feature's closest named relatives within its own taxon."""
        tree, lineage, (start, stop) = self._tree, self._lineages[tip], self._tree.tip_range
        node = tree.tips[tip]
        while lineage and node > 0 and stop[node := tree.parent[node]] - start[node] <= _NEIGHBOURHOOD:
            relatives = (k for k in range(start[node], stop[node]) if self._lineages[k][: len(lineage)] == lineage)
            if genera := Counter(self._label(k, by_genus=True) for k in relatives if self._is_specific(k)):
                return f" near {genera.most_common(1)[0][0]}"
        return ""

    def _totals(self, tips: Sequence[int]) -> dict[Lineage, np.ndarray]:
        """The weight and the reads of these tips in each of their taxa, at every rank."""
        lowest: dict[Lineage, list[int]] = {}
        for tip in tips:
            lowest.setdefault(self._lineages[tip], []).append(tip)
        totals: dict[Lineage, np.ndarray] = {}
        for lineage, own in lowest.items():
            sizes = self._sizes[own].sum(0)
            for depth in range(1, len(lineage) + 1):
                totals[lineage[:depth]] = totals.get(lineage[:depth], 0) + sizes
        return totals

    def _is_specific(self, tip: int) -> bool:
        return bool(self._lineages[tip]) and self._lineages[tip][-1].rank not in _ABOVE_GENUS

    def _id_is_name(self, tip: int) -> bool:
        name = self._ids[tip]
        return is_lineage(name) or self._label(tip) in (name, name.replace("_", " "))

    def _label(self, tip: int, by_genus: bool = False) -> str:
        if not (lineage := self._lineages[tip]):
            return self._ids[tip]
        if not self._is_specific(tip):
            return f"unclassified {lineage[-1].name}"
        return next((taxon for taxon in lineage if by_genus and taxon.rank == "genus"), lineage[-1]).name

    def _features(self, tips: Sequence[int], *, whole_id: bool = False) -> str:
        """``feature 12``, or ``feature 12 and 3 relatives``, after the one that weighs most."""
        name = self._ids[max(tips, key=lambda tip: self._weights[tip])]
        if not whole_id and len(name) > (_LONGEST_CODE if name.isalnum() else _LONGEST_ID):
            name = f"{name[:8]}…{name[-8:]}"
        return f"feature {name}" + (f" and {counted(len(tips) - 1, 'relative')}" if len(tips) > 1 else "")
