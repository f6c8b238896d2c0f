"""The one rule by which outcomes, groups, covariates, folds and true values are paired with samples.

Ids on both sides are matched as text. A side that has none goes by position. Whole numbers in an
unnamed index may be either ids or row numbers: where that makes a difference, the pairing is refused.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..notes import some, warn

Column: TypeAlias = pd.Series | pd.DataFrame | Mapping[str, object] | ArrayLike
"""One value for each sample, in any form that ``as_column`` reads."""

_TYPES = "#q2:types"
"""The row of a QIIME 2 metadata file that declares each column's type. pandas takes it for a sample."""


class Paired(NamedTuple):
    """``values`` has a row for each sample, blank unless ``found``. ``spare`` ids belong to no sample."""

    values: pd.Series | pd.DataFrame
    found: np.ndarray
    spare: pd.Index


def as_text(ids: pd.Index) -> pd.Index:
    """Ids as they were written: pandas turns ``101`` into 101.0 beside a blank."""
    text = pd.Index([str(name) for name in ids], dtype=object)
    return text.str.removesuffix(".0").astype(object) if ids.dtype.kind == "f" and len(ids) else text


def is_many(n_lost: int, n_samples: int) -> bool:
    """Whether losing this many samples is more than a study should pass over in silence."""
    return n_lost > min(3, n_samples / 20)


def as_column(values: Column, sample_ids: pd.Index, role: str) -> pd.Series:
    """``values`` as a Series. An array or list takes the samples' ids, in order."""
    if isinstance(values, pd.Series | Mapping):
        return pd.Series(values)
    if isinstance(values, pd.DataFrame):
        if (frame := index_by_ids(values, sample_ids)).shape[1] != 1:
            raise ValueError(
                f"The {role} must be one column, but has {frame.shape[1]:,}: {some(frame.columns)}. "
                "Pick one, as in metadata['status']."
            )
        return frame.iloc[:, 0]
    array = np.asarray(values) if hasattr(values, "__array__") else np.array(values, dtype=object)
    if array.ndim == 0:
        given = repr(values) if values is None or isinstance(values, str) else f"a {type(values).__name__}"
        raise ValueError(f"The {role} must be a pandas Series or an array, such as metadata['status'], not {given}.")
    if array.shape[1:] not in ((), (1,)):
        raise ValueError(f"The {role} must be one column, but has shape {array.shape}.")
    return by_position(pd.Series(array.ravel()).infer_objects(), sample_ids, role)


def by_position(values: pd.Series | pd.DataFrame, sample_ids: pd.Index, role: str) -> pd.Series | pd.DataFrame:
    if len(values) != len(sample_ids):
        raise ValueError(
            f"The table has {len(sample_ids):,} samples, but there are {len(values):,} in the {role}. "
            "Without sample ids on both sides they are paired by position, so there must be as many of each."
        )
    return values.set_axis(sample_ids)


def index_by_ids(frame: pd.DataFrame, sample_ids: pd.Index) -> pd.DataFrame:
    """``frame`` indexed by its column of sample ids, if it was read without ``index_col``."""
    if may_be_row_numbers(sample_ids) or not may_be_row_numbers(frame.index):
        return frame
    wanted = as_text(sample_ids)
    shared = {
        position: wanted.isin(as_text(pd.Index(column))).sum()
        for position, (_, column) in enumerate(frame.items())
        if column.nunique() > 0.9 * len(frame)
    }
    holders = [position for position, n in shared.items() if n > min(len(frame), len(wanted)) * 0.9]
    if len(holders) > 1:
        raise ValueError(
            f"Any of the columns {some(frame.columns[holders])} could hold the sample ids. "
            "Make the right one the index, with set_index or read_csv's index_col."
        )
    return frame.set_index(frame.columns[holders[0]]) if holders else frame


def may_be_row_numbers(ids: pd.Index) -> bool:
    """pandas numbers the rows of anything that has no ids, and keeps those numbers through a shuffle or a split."""
    return ids.name is None and pd.api.types.is_integer_dtype(ids)


def pair(
    values: Column, sample_ids: pd.Index, role: str, *, consequence: str = "", among: np.ndarray | bool = True
) -> Paired:
    """Give each sample its row of ``values``. A DataFrame stays one; anything else becomes a Series.

    Warns if more than a few samples have none, adding ``consequence`` and the likely cause. Only those
    marked in ``among`` count. ``role`` names the values in messages.

    Examples
    --------
    >>> pair(pd.Series({2: "ill", 1: "well"}), pd.Index(["1", "2"]), "outcome").values.tolist()
    ['well', 'ill']
    """
    rows = index_by_ids(values, sample_ids) if isinstance(values, pd.DataFrame) else as_column(values, sample_ids, role)
    if _TYPES in rows.index:
        rows = rows.apply(_as_declared) if isinstance(rows, pd.DataFrame) else _as_declared(rows)
    ids, wanted = as_text(rows.index), as_text(sample_ids)
    if ids.equals(wanted) or _goes_by_position(rows.index, sample_ids, role):
        return Paired(rows.set_axis(sample_ids), np.ones(len(rows), bool), ids[:0])

    found, is_wanted = wanted.isin(ids), ids.isin(wanted)
    for place, own in (role, ids[is_wanted]), ("table", wanted):
        if own.has_duplicates:
            raise ValueError(
                f"Samples {some(own[own.duplicated()])} are in the {place} more than once, so they cannot be "
                "paired. Keep one of each, or give each its own id."
            )
    lost, spare = wanted[~found & among], ids[~is_wanted]
    misspelt = _misspelling(lost, spare, role)
    if not found.any():
        raise ValueError(
            f"The table and the {role} share no sample. The table has ids such as {some(wanted)}; the {role}, "
            f"such as {some(ids)}. {misspelt or 'Make the ids match.'}"
            + (" If those are row numbers, read the file with index_col." if may_be_row_numbers(rows.index) else "")
        )
    if misspelt or is_many(len(lost), len(wanted)):
        warn(
            f"{len(lost):,} of {len(wanted):,} samples are not in the {role}{consequence}: {some(lost)}. "
            f"{misspelt or _other_cause(lost, spare, role)}"
        )
    return Paired(rows[is_wanted].set_axis(ids[is_wanted]).reindex(wanted).set_axis(sample_ids), found, spare)


def _as_declared(column: pd.Series) -> pd.Series:
    """A column without its declared type, which made pandas read its numbers as text."""
    values = column.drop(_TYPES)
    if str(column[_TYPES]).casefold() != "numeric":
        return values
    numbers = pd.to_numeric(values, errors="coerce")
    return numbers if numbers.count() == values.count() else values


def _goes_by_position(own: pd.Index, sample_ids: pd.Index, role: str) -> bool:
    """For indexes that differ: whether one is row numbers. Refuses if it may as well be ids."""
    if not (may_be_row_numbers(own) or may_be_row_numbers(sample_ids)):
        return False
    ids, wanted, same_length = as_text(own), as_text(sample_ids), len(own) == len(sample_ids)
    if not wanted.isin(ids).any():
        if not same_length or _misspelling(wanted, ids, role):
            return False
        if may_be_row_numbers(own):
            warn(
                f"The table has sample ids and the {role} only row numbers, so they were paired by position. That "
                "is wrong unless their rows are in the same order. Read the metadata with index_col to pair by id, "
                "or pass an array to confirm the order."
            )
        return True
    shorter, longer = sorted([own, sample_ids], key=len)
    if same_length:
        doubtful = _counts_from_zero(own) or _counts_from_zero(sample_ids) or set(ids) != set(wanted)
    else:
        doubtful = _counts_from_zero(shorter) or (_counts_from_zero(longer) and not may_be_row_numbers(shorter))
    if doubtful:
        raise ValueError(
            f"The table is indexed {some(wanted)} and the {role} {some(ids)}. These may be sample ids or only row "
            "numbers, and the samples pair differently each way. If they are ids, make them text on both sides "
            "(index.astype(str)). If the rows are in the same order, pass an array (to_numpy())."
        )
    return False


def _counts_from_zero(ids: pd.Index) -> bool:
    return may_be_row_numbers(ids) and ids.equals(pd.RangeIndex(len(ids)))


_SPELLINGS = {
    "R puts an X before an id that starts with a digit, unless it reads with check.names = FALSE": r"^X(?=\d)",
    "A spreadsheet or pandas may have read the ids as numbers": r"^0+(?=\d)|\.0$",
    "They differ in punctuation or spaces, as when R turns a dash into a dot": r"[\W_]",
    "They differ in case, punctuation or leading zeros": r"(?i)^x(?=\d)|[\W_]|(?<!\d)0+(?=\d)",
}


def _misspelling(lost: pd.Index, spare: pd.Index, role: str) -> str:
    """A sentence on how unmatched ids are spelt differently on the two sides, if they are."""
    for cause, noise in _SPELLINGS.items():
        fold = str.casefold if noise.startswith("(?i)") else str
        theirs = {fold(re.sub(noise, "", name)): name for name in spare}
        for name in lost:
            if twin := theirs.get(fold(re.sub(noise, "", name))):
                return f"{name!r} in the table looks like {twin!r} in the {role}. {cause}. Spell the ids one way."
    return ""


def _other_cause(lost: pd.Index, spare: pd.Index, role: str) -> str:
    if not len(spare):
        return f"The {role} may be of an earlier or smaller batch of samples."
    cause = f"{len(spare):,} ids of the {role} match no sample either, such as {some(spare, 2)}: compare the two."
    if len(spare) == len(lost):
        cause += " If both were split by position, as scikit-learn does, put them in the same order first."
    return cause
