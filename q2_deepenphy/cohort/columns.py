"""Metadata columns as people type them: missing terms, labels and numbers."""

import re
import unicodedata
from collections import Counter

import numpy as np
import pandas as pd

from ..notes import some, warn

_MISSING_TERMS = r"|(not[ _]provided|not[ _]applicable|not[ _]collected|missing|restricted[ _]access)(\s*:.*)?"
"""Blanks and the INSDC's terms, which may give a reason after a colon."""

_WRITTEN_GAPS = r"NA|<NA>|N/A|n/a|NaN|nan|#(N/A|DIV/0!|VALUE!|REF!|NUM!|NULL!|NAME\?)"
"""How R, spreadsheets and pandas write a gap, in exactly this case: ``Na`` is sodium."""

_MISSING_NUMBERS = r"na|n/a|nan|null|none|unknown|\.|-"
"""Text that stands for a gap among numbers, but may well be a label elsewhere."""

_WITH_UNIT = re.compile(r"(?P<number>[-+]?\d*\.?\d+)\s*(?P<unit>(%|°|[^\W\d_])[^\d\s]*(/\S+)?)")


def title(column: pd.Series, role: str) -> str:
    """How an error names a column."""
    return f"The {role}" if column.name is None else f"The {role} {str(column.name)!r}"


def is_numeric(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)


def label(value: object) -> str:
    """A value as it was written: QIIME 2 reads ``1`` as 1.0."""
    return str(int(value)) if isinstance(value, float | np.floating) and float(value).is_integer() else str(value)


def matches(column: pd.Series, pattern: str, *, any_case: bool = True) -> pd.Series:
    """Which values, as they are seen, are wholly ``pattern``."""
    whole = re.compile(pattern, re.IGNORECASE if any_case else 0).fullmatch
    texts = [str(value) for value in column.tolist()]
    matching = {text for text in set(texts) if whole(as_seen(text))}
    return pd.Series([text in matching for text in texts], column.index, bool)


def is_missing(column: pd.Series) -> pd.Series:
    """Blanks, missing terms and ``NA``; also ``unknown`` and its like, if all other values are plain numbers."""
    if is_numeric(column):
        return column.isna()
    missing = column.isna() | matches(column, _MISSING_TERMS) | matches(column, _WRITTEN_GAPS, any_case=False)
    gaps = matches(column, _MISSING_NUMBERS)
    return missing | gaps if _are_numbers(column[~missing & ~gaps]) else missing


def _are_numbers(column: pd.Series) -> bool:
    return column.nunique() > 1 and matches(column, r"-?(0|[1-9]\d*)(\.\d+)?").all()


def clean_labels(column: pd.Series) -> pd.Series:
    """A column of labels with every kind of gap as NaN, and one spelling for those that look the same.

    Warns of ``NA`` among words, which can be North America.
    """
    missing = is_missing(column)
    written = column[column.notna() & matches(column, _WRITTEN_GAPS, any_case=False)]
    if len(written) and not _are_numbers(column[~missing]):
        warn(
            f"{title(column, 'column')} has {some(written)} in {len(written):,} samples ({some(written.index, 2)}). "
            "R and spreadsheets write gaps so, and these were taken as gaps. If it is a label, spell it out."
        )
    values = column.astype(object).mask(missing)
    spellings = sorted(Counter(value for value in values if isinstance(value, str)).items(), key=lambda x: x[::-1])
    commonest = {as_seen(text): text for text, _ in spellings}
    respelled = {text: commonest[as_seen(text)] for text, _ in spellings}
    unified = [respelled[value] if isinstance(value, str) else value for value in values]
    return pd.Series(unified, column.index, object, column.name)


def as_labels(column: pd.Series) -> pd.Series:
    """Text labels, with None where missing."""
    labels = [None if pd.isna(value) else label(value) for value in clean_labels(column)]
    return pd.Series(labels, index=column.index, name=column.name, dtype=object)


def parse_numbers(column: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The column as numbers, NaN where it has none; and its values that are neither numbers nor gaps.

    A unit is dropped if every value has the same one, as in ``45%`` or ``20 y``.
    """
    if is_numeric(column):
        numbers = column.astype(float)
        return numbers, column[np.isinf(numbers)]
    gaps = is_missing(column) | matches(column, _MISSING_NUMBERS)
    values = column.astype(object).map(lambda value: as_seen(value) if isinstance(value, str) else value)
    values = values.astype(object).mask(gaps)
    parts = [_WITH_UNIT.fullmatch(str(value)) for value in values[~gaps]]
    if len({part and part["unit"] for part in parts} - {None}) == 1 and all(parts):
        values[~gaps] = [part["number"] for part in parts if part]
    numbers = pd.to_numeric(values, errors="coerce").astype(float)
    return numbers, column[~np.isfinite(numbers) & ~gaps]


def as_numbers(column: pd.Series, role: str) -> pd.Series:
    numbers, stray = parse_numbers(column)
    if len(stray):
        raise ValueError(
            f"{title(column, role)} should hold numbers, but has {some(stray)} (samples {some(stray.index)}). "
            "Write finite numbers, all in one unit, with a decimal point and no commas. Leave unknown values blank."
        )
    return numbers


def as_seen(value: object) -> str:
    """A value's text without what nobody can see: extra spaces, control characters and the encoding of accents."""
    text = " ".join(unicodedata.normalize("NFKC", str(value)).replace("\N{MINUS SIGN}", "-").split())
    return text if text.isprintable() else "".join(filter(str.isprintable, text)).strip()


def folded(text: str) -> str:
    return as_seen(text).casefold()


def refuse_case_variants(labels: pd.Series, role: str) -> None:
    """Refuse ``Healthy`` beside ``healthy``, which may or may not be one thing."""
    distinct = pd.Series(labels.dropna().unique(), dtype=object)
    if len(clashes := distinct[distinct.map(folded).duplicated(keep=False)]):
        raise ValueError(
            f"{title(labels, role)} has labels that differ only in case: "
            f"{some(sorted(clashes, key=str.casefold))}. Spell each one way."
        )
