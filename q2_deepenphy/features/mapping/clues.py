"""Read the sequences and lineages that a user gives for a table and for a model."""

import re
from collections.abc import Callable, Mapping
from typing import TypeAlias, TypeVar

import pandas as pd

from ...notes import some
from ...phylogeny.lineages import Lineage, read_lineage
from ...phylogeny.mismatch import is_sequence
from ...phylogeny.spellings import implied_lineage
from .routes import Both

T = TypeVar("T")
ById: TypeAlias = pd.Series | Mapping[str, object]


def read_sequences(ids: Both[str], table: ById | None, model: ById | None, *, serial: bool) -> Both[str] | None:
    """An id that is a sequence, as Deblur and R's DADA2 give them, needs no other."""

    def read(text: str) -> str:
        return re.sub(r"[-.\s]+", "", text).upper().replace("U", "T")

    return _read(ids, table, model, "sequences", read, lambda name: name.upper() * is_sequence(name), serial)


def read_lineages(ids: Both[str], table: ById | None, model: ById | None, *, serial: bool) -> Both[Lineage] | None:
    """An id that is a lineage or a species' name needs no other."""
    return _read(ids, table, model, "taxonomy", read_lineage, implied_lineage, serial)


def _read(
    ids: Both[str],
    table: ById | None,
    model: ById | None,
    role: str,
    read: Callable[[str], T],
    implied: Callable[[str], T],
    serial: bool,
) -> Both[T] | None:
    """One input may describe both sides, unless ``serial`` ids that both share could mean different microbes."""
    sides = []
    for names, own, other, argument in (ids.table, table, model, role), (ids.model, model, table, f"model_{role}"):
        given = _by_id(own if own is not None or serial else other, argument)
        values = [read(given[name]) if name in given else implied(name) for name in names]
        if own is not None and not any(name in given for name in names):
            raise ValueError(
                f"The input {argument} has none of the features that it should describe, such as {some(names)}; "
                f"it has {some(list(given))}. Give the new table's as {role}, and the model's as model_{role}."
            )
        if own is None and other is not None and sum(map(bool, values)) < len(values) / 2:
            raise ValueError(
                f"Mapping by {role} needs both the new table's and the model's. Give {argument} "
                f"(--i-{argument.replace('_', '-')}) too."
            )
        sides.append(values)
    return Both(*sides) if all(map(any, sides)) else None


def _by_id(values: ById | None, argument: str) -> dict[str, str]:
    if values is None:
        return {}
    pairs = {
        (str(name), str(value))
        for name, value in values.items()
        if not (pd.api.types.is_scalar(value) and pd.isna(value))
    }
    if len(texts := dict(pairs)) < len(pairs):
        twice = sorted(name for name, value in pairs if texts[name] != value)
        raise ValueError(f"The input {argument} gives features {some(twice)} twice, and differently. Give each once.")
    return dict(sorted(texts.items()))
