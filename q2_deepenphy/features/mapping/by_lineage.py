"""Find the trained features of the same taxon, however two databases name it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ...phylogeny.lineages import Lineage, is_lineage, last_rank

_FINE = ("genus", "species")

# Many genera have a species of these names, so sharing one does not show that a species was moved.
_COMMON_EPITHET = re.compile(r"bacteri|intestin|homin|fa?ec|cacc|stercor|massiliens|timonens|or|vagin|col|gallinar")
_LATIN_ENDING = re.compile(r"(al)?(us|um|is|ii|ae|a|e|i)$")


class Relatives(NamedTuple):
    """The positions of the trained features in one taxon, and how many named ranks above the feature's own it is."""

    members: np.ndarray
    steps: int


_NONE = Relatives(np.empty(0, int), 0)


class _Name(NamedTuple):
    rank: str
    kind: str
    text: str


def relatives_by_lineage(
    feature_ids: Sequence[str], lineages: Sequence[Lineage], trained: Sequence[Lineage]
) -> list[Relatives]:
    """For each of ``lineages``, the trained features that it could be, in their own order.

    They are those of its species, else of its genus. A lineage that stops above the genus matches
    only others that stop at the same taxon: reads given to a named genus of their family mislead.
    A feature whose id ends in a named taxon holds all of that taxon, not only its unnamed members.
    """
    features: dict[Lineage, list[int]] = defaultdict(list)
    for position, lineage in enumerate(trained):
        features[lineage].append(position)
    holders: dict[_Name, list[Lineage]] = defaultdict(list)
    for lineage in features:
        for name, _ in _names(lineage):
            holders[name].append(lineage)

    divided = {(taxon.rank, taxon.key) for lineage in features for taxon in lineage[:-1]}

    @cache
    def relatives(lineage: Lineage, whole: bool) -> Relatives:
        if whole and lineage[-1].rank not in _FINE and (lineage[-1].rank, lineage[-1].key) in divided:
            return _NONE
        for name, steps in _names(lineage):
            found = holders.get(name, [])
            if name.kind == "epithet":
                found = [other for other in found if _shared(lineage, other, ("class", "order", "family"))]
            if found:
                # One name can lie under two families, and a member that is named no further is the likelier.
                merits = [
                    (_shared(lineage, other), (steps > 0 or not whole) and other[-1].rank == name.rank)
                    for other in found
                ]
                most = max(merits)
                best = [other for other, merit in zip(found, merits, strict=True) if merit == most]
                return Relatives(np.sort([k for other in best for k in features[other]]), steps)
        return _NONE

    return [
        relatives(lineage, bool(lineage) and is_lineage(name) and last_rank(name) == lineage[-1].rank)
        for name, lineage in zip(feature_ids, lineages, strict=True)
    ]


def _shared(one: Lineage, other: Lineage, ranks: Sequence[str] = ("order", "family")) -> int:
    """How many names of these ranks two lineages share."""
    return len({taxon.key for taxon in one if taxon.rank in ranks} & {taxon.key for taxon in other})


def _names(lineage: Lineage) -> Iterator[tuple[_Name, int]]:
    """What a lineage can be recognised by, the most telling first, with the steps up to each."""
    for steps, taxon in enumerate(reversed(lineage)):
        if steps and taxon.rank not in _FINE:
            return
        yield _Name(taxon.rank, "whole", taxon.key), steps
        words = taxon.key.split()
        if taxon.rank == "species" and len(words) == 2 and words[1].isalpha() and len(words[1]) > 3:
            # A species that is moved to another genus keeps its epithet, but for the ending.
            if not _COMMON_EPITHET.fullmatch(stem := _LATIN_ENDING.sub("", words[1])):
                yield _Name("species", "epithet", stem), steps
        if taxon.rank == "genus" and words:  # As in SILVA's Prevotella_9 and Escherichia-Shigella.
            yield _Name("genus", "first word", words[0]), steps
