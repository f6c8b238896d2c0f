"""The ways in which profilers, their trees and their users spell one feature's id."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache

import numpy as np

from .lineages import Lineage, Taxon, is_lineage, last_rank, read_lineage, split_lineage, step_names

_ASSEMBLY = re.compile(r"(?:^|\||t__)(?:RS_|GB_)?(?:GC[AF]_|G)(\d{9})(?!\d)")
_ASSEMBLY_STEP = re.compile(r"^GC[AF]_[\d.]+\||\|GC[AF]_[\d.]+$")
_SGB = re.compile(r"(?:^|t__)(?:SGB(\d+)|(EUK\d+))(?:_group)?$")
_SERIAL = re.compile(r"[^\W_]+([\W_]\d+)?")
_FROM_R = re.compile(r"X\d[\da-f]*")  # R puts an X before an OTU's number, or a hash that starts with a digit.
_BINOMIAL = re.compile(r"\[?([A-Z][a-z]{2,})\]?[ _][a-z]{2}")
_PUNCTUATION = re.compile(r"[\W_]+")


def spellings(name: str) -> list[Hashable]:
    """What an id has in common with other ids of the same feature, the most exact first.

    Examples
    --------
    >>> def alike(first, second):
    ...     return bool({*spellings(first)} & {*spellings(second)})
    >>> alike("GCA_000005845|k__Bacteria|s__Escherichia_coli", "Escherichia coli")
    True
    >>> alike("k__Bacteria|t__SGB10068_group", "10068"), alike("RS_GCF_000005845.2", "GCF_000005845.2")
    (True, True)
    """
    keys: list[Hashable] = [name]
    if assembly := _ASSEMBLY.search(name):
        keys.append(("assembly", assembly[1]))
    elif number := genome_bin(name):
        keys.append(number)
    elif _FROM_R.fullmatch(name):
        return [*keys, name[1:]]
    elif not is_lineage(name):
        return keys if _SERIAL.fullmatch(name) else [*keys, ("species", plain(name))]
    if is_lineage(text := _ASSEMBLY_STEP.sub("", name)):
        keys.append(path := _path(text))
        lineage = read_lineage(text)
        if lineage and lineage[-1].rank == "species" and plain(lineage[-1].name).endswith(path[-1] or "?"):
            if last_rank(text) != "strain":
                keys.append(("species", plain(lineage[-1].name)))
        elif last_rank(text) == "species" and path[-1].endswith((" unclassified", " sp")):
            keys.append(("species", path[-1]))
    return keys


def coarser(name: str) -> list[str]:
    """The ids of the ranks above a lineage's last, the nearest first."""
    steps = split_lineage(name) if is_lineage(name) else []
    return [";".join(steps[:level]) for level in range(len(steps) - 1, 0, -1)]


def genome_bin(name: str) -> str:
    """The number of a MetaPhlAn 4 species-level genome bin, as its tree spells it; empty for any other id."""
    return (found[1] or found[2]) if (found := _SGB.search(name)) else ""


def is_strain(name: str) -> bool:
    """Whether a lineage ends in a strain, as some of MetaPhlAn 2's do, rather than in a species or a genome bin."""
    return is_lineage(name) and last_rank(name) == "strain" and not genome_bin(name) and bool(coarser(name))


def implied_lineage(name: str) -> Lineage:
    """What an id says about its own lineage. ``Escherichia_coli`` gives its genus, and ``ASV1`` nothing."""
    if is_lineage(name):
        return read_lineage(_ASSEMBLY_STEP.sub("", name))
    found = _BINOMIAL.match(name)
    return (Taxon(found[1], "genus"), Taxon(plain(name), "species")) if found else ()


@lru_cache(maxsize=100_000)
def plain(name: str) -> str:
    """A name without punctuation, which MetaPhlAn replaces by underscores and R by dots."""
    return _PUNCTUATION.sub(" ", name).strip()


def index_spellings(names: Iterable[str]) -> dict[Hashable, list[int]]:
    """The positions in ``names`` that each spelling can mean."""
    index = defaultdict(list)
    for position, name in enumerate(names):
        for key in spellings(name):
            index[key].append(position)
    return dict(index)


def look_up(name: str, index: dict[Hashable, list[int]]) -> list[int]:
    """The positions that an id's most exact known spelling can mean."""
    return next((index[key] for key in spellings(name) if key in index), [])


def model_positions(feature_ids: Sequence[str], model_ids: Sequence[str]) -> np.ndarray:
    """Which of a model's features each feature is, under any spelling; -1 for none, or for more than one.

    A finer taxon counts towards the model's taxon that holds it, unless the model itself divides that taxon.
    A divided taxon stands only for the reads that stop at it, so a table that stops there altogether cannot give it.

    Examples
    --------
    >>> model_positions(["k__B|s__Dorea_longicatena|t__SGB4581", "Blautia obeum"], ["Dorea_longicatena"]).tolist()
    [0, -1]
    """
    return _model_positions(tuple(feature_ids), tuple(model_ids)).copy()


@lru_cache(maxsize=2)
def _model_positions(feature_ids: tuple[str, ...], model_ids: tuple[str, ...]) -> np.ndarray:
    exact = {name: position for position, name in enumerate(model_ids)}
    positions = np.array([exact.get(name, -1) for name in feature_ids], dtype=int)
    divided, finest = _levels(model_ids)
    if (positions < 0).any():
        # A stacked table gives the species where the model has its one strain.
        species = [coarser(name)[0] if is_strain(name) else "" for name in model_ids]
        index = index_spellings(species) | index_spellings(model_ids)
        for feature in np.flatnonzero(positions < 0):
            found = look_up(name := feature_ids[feature], index)
            if not found:
                above = next(filter(None, (look_up(taxon, index) for taxon in coarser(name))), [])
                found = [position for position in above if position not in divided]
            if len(found) == 1:
                positions[feature] = found[0]
    if divided and finest.isdisjoint(positions.tolist()):
        positions[np.isin(positions, list(divided))] = -1
    return positions


def divided_taxa(ids: Sequence[str]) -> list[int]:
    """The positions of the lineages that others lie below. Each stands for the reads that stop at it."""
    return sorted(_levels(ids)[0])


def _levels(ids: Sequence[str]) -> tuple[set[int], set[int]]:
    """The positions of the lineages that others lie below, and of those at the commonest rank among the rest."""
    paths = {position: _path(name) for position, name in enumerate(ids) if is_lineage(name)}
    above = {path[:level] for path in paths.values() for level in range(1, len(path))}
    ranks = {position: last_rank(ids[position]) or len(path) for position, path in paths.items() if path not in above}
    usual = [rank for rank, _ in Counter(ranks.values()).most_common(1)]
    return paths.keys() - ranks.keys(), {position for position, rank in ranks.items() if rank in usual}


def _path(text: str) -> tuple[str, ...]:
    return tuple(map(plain, step_names(text)))
