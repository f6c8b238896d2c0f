"""Metadata columns as people type them: missing terms, labels and numbers."""

import unicodedata
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..notes import some

_MISSING_TERMS = r"|(not[ _]provided|not[ _]applicable|not[ _]collected|missing|restricted[ _]access)(\s*:.*)?"
"""Blanks and the INSDC's terms, which may give a reason after a colon."""

_MISSING_NUMBERS = r"na|n/a|#n/a|nan|null|none|unknown|\.|-"
"""Text that stands for a gap among numbers, but may well be a label elsewhere."""


def title(column: pd.Series, role: str) -> str:
    """How an error names a column."""
    return f"The {role}" if column.name is None else f"The {role} {str(column.name)!r}"


def is_numeric(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)


def label(value: Any) -> str:
    """A value as it was written: QIIME 2 reads ``1`` as 1.0."""
    whole = isinstance(value, Real) and not isinstance(value, bool) and float(value).is_integer()
    return str(int(value)) if whole else str(value)


def _matches(column: pd.Series, pattern: str) -> pd.Series:
    return column.astype(str).str.strip().str.fullmatch(pattern, case=False)


def is_missing(column: pd.Series) -> pd.Series:
    """Blanks and missing terms; also ``NA`` and its like, if all other values are plain numbers."""
    if is_numeric(column):
        return column.isna()
    missing = column.isna() | _matches(column, _MISSING_TERMS)
    gaps = _matches(column, _MISSING_NUMBERS)
    rest = column[~missing & ~gaps]
    among_numbers = rest.nunique() > 1 and _matches(rest, r"-?(0|[1-9]\d*)(\.\d+)?").all()
    return missing | gaps if among_numbers else missing


def as_labels(column: pd.Series) -> pd.Series:
    """Text labels, with None where missing."""
    values = column.to_numpy(dtype=object)
    labels = [None if gap else label(value) for value, gap in zip(values, is_missing(column), strict=True)]
    return pd.Series(labels, index=column.index, name=column.name, dtype=object)


def parse_numbers(column: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The column as numbers, NaN where it has none; and its values that are neither numbers nor gaps."""
    numbers = pd.to_numeric(column.astype(object), errors="coerce").astype(float)
    stray = ~np.isfinite(numbers) & ~is_missing(column) & ~_matches(column, _MISSING_NUMBERS)
    return numbers, column[stray]


def as_numbers(column: pd.Series, role: str) -> pd.Series:
    numbers, stray = parse_numbers(column)
    if len(stray):
        raise ValueError(
            f"{title(column, role)} should hold numbers, but has {some(stray)} (samples {some(stray.index)}). "
            "Write finite numbers with a decimal point and no units, and leave unknown values blank."
        )
    return numbers


def refuse_case_variants(labels: pd.Series, role: str) -> None:
    """Refuse ``Healthy`` beside ``healthy``, which may or may not be one thing."""
    distinct = pd.Series(labels.dropna().unique(), dtype=object)
    folded = distinct.map(lambda text: " ".join(unicodedata.normalize("NFKC", text).casefold().split()))
    if len(clashes := distinct[folded.duplicated(keep=False)]):
        raise ValueError(
            f"{title(labels, role)} has labels that differ only in case, spacing or encoding: "
            f"{some(sorted(clashes, key=str.casefold))}. Spell each one way."
        )


def align(values: Any, sample_ids: pd.Index, role: str) -> tuple[Any, np.ndarray, pd.Index]:
    """Give ``values`` a row for each sample; also say which samples had one, and which ids are spare.

    pandas objects keep their ids. Arrays go by position, as does anything numbered 0, 1, 2... on
    one side and named on the other.
    """
    has_ids = isinstance(values, pd.Series | pd.DataFrame)
    if not has_ids:
        array = np.asarray(values) if hasattr(values, "dtype") else np.array(values, dtype=object)
        values = pd.Series(array[:, 0] if array.shape[1:] == (1,) else array).infer_objects()
    if not has_ids or values.index.equals(sample_ids) or _only_one_is_numbered(values.index, sample_ids):
        if len(values) != len(sample_ids):
            raise ValueError(f"The table has {len(sample_ids):,} samples, but there are {len(values):,} in the {role}.")
        return values.set_axis(sample_ids), np.ones(len(values), bool), sample_ids[:0]

    ids, wanted = values.index.astype(str), sample_ids.astype(str)
    if ids.has_duplicates:
        raise ValueError(f"Samples {some(ids[ids.duplicated()])} are in the {role} more than once. Keep one of each.")
    found = wanted.isin(ids)
    if not found.any():
        raise ValueError(
            f"The table and the {role} share no sample. The table has ids such as {some(wanted)}; the {role}, "
            f"such as {some(ids)}. Make the ids match, and check that the table is not transposed."
        )
    return values.set_axis(ids).reindex(wanted).set_axis(sample_ids), found, ids[~ids.isin(wanted)]


def _only_one_is_numbered(a: pd.Index, b: pd.Index) -> bool:
    return any(isinstance(one, pd.RangeIndex) and not is_numeric(other) for one, other in [(a, b), (b, a)])
