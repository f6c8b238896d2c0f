"""Feature tables of every accepted kind, as one checked sparse matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from ..compute.matrices import for_each_value, holding, moves
from ..notes import some

if TYPE_CHECKING:
    import biom

MAX_FEATURES = 1_000_000

Table: TypeAlias = "Counts | pd.DataFrame | biom.Table | sparse.sparray | ArrayLike | Sequence[Mapping[str, float]]"


@dataclass(frozen=True, eq=False)
class Counts:
    """Abundances ``[samples, features]``: counts, proportions or percentages."""

    matrix: sparse.csr_array
    sample_ids: pd.Index
    feature_ids: pd.Index

    def __len__(self) -> int:
        return len(self.sample_ids)

    @cached_property
    def sample_totals(self) -> np.ndarray:
        return self.matrix.sum(axis=1)

    @property
    def feature_totals(self) -> np.ndarray:
        return self.matrix.sum(axis=0)

    @property
    def detection_limits(self) -> np.ndarray:
        """Each sample's smallest share of reads. Every sample must have reads."""
        return np.minimum.reduceat(self.matrix.data, self.matrix.indptr[:-1]) / self.sample_totals

    @property
    def richness(self) -> np.ndarray:
        """How many features each sample holds."""
        return np.diff(self.matrix.indptr)

    @property
    def prevalence(self) -> np.ndarray:
        """How many samples hold each feature."""
        return np.bincount(self.matrix.indices, minlength=len(self.feature_ids))

    @property
    def composition(self) -> np.ndarray:
        """Each feature's mean share of a sample's reads."""
        return self.proportions().sum(axis=0) / len(self)

    @property
    def are_whole(self) -> np.ndarray:
        """Which samples hold only whole numbers. Every sample must have reads."""
        return np.logical_and.reduceat(self.matrix.data == np.rint(self.matrix.data), self.matrix.indptr[:-1])

    @property
    def are_reads(self) -> np.ndarray:
        """Which samples hold numbers of reads, and not proportions or percentages."""
        return self.are_whole & ~np.isin(self.sample_totals, (1, 100))

    @property
    def estimated_reads(self) -> np.ndarray:
        """Each sample's reads. Proportions hint at them, since their smallest is about one read."""
        return np.where(self.are_reads, self.sample_totals, 1 / self.detection_limits)

    def take(self, rows: np.ndarray | slice) -> "Counts":
        return Counts(self.matrix[rows, :], self.sample_ids[rows], self.feature_ids)

    def with_features(self, feature_ids: Sequence[str]) -> "Counts":
        """These features in this order: others are dropped, and absent ones are 0."""
        wanted = pd.Index(feature_ids, dtype=object)
        return self if wanted.equals(self.feature_ids) else self.summed(wanted.get_indexer(self.feature_ids), wanted)

    def summed(self, positions: np.ndarray, feature_ids: Sequence[str]) -> "Counts":
        """Add each feature's reads to its position in ``feature_ids``; those at -1 are dropped."""
        # Two transpositions sort each row's indices in linear time.
        matrix = (self.matrix @ moves(positions, len(feature_ids))).tocsc().tocsr()
        return Counts(matrix, self.sample_ids, pd.Index(feature_ids, dtype=object))

    def proportions(self) -> sparse.csr_array:
        return holding(self.matrix, self.matrix.data / for_each_value(self.matrix, self.sample_totals))


def has_sample_ids(table: Table) -> bool:
    return isinstance(table, Counts | pd.DataFrame) or hasattr(table, "matrix_data")


def as_counts(table: Table, feature_ids: Sequence[str] | None = None) -> Counts:
    """Read a DataFrame, a biom table, rows of ``{feature: count}``, or a matrix with ``feature_ids``."""
    if isinstance(table, Counts):
        return table
    values, sample_ids, columns = _unpack(table, feature_ids)
    if values.ndim != 2:
        raise ValueError(f"The table has shape {values.shape}. Reshape your data to samples by features.")
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported: give counts or relative frequencies.")
    matrix = sparse.csr_array(values.astype(float))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    counts = Counts(
        matrix,
        pd.RangeIndex(matrix.shape[0]) if sample_ids is None else sample_ids,
        pd.Index([str(name) for name in columns], dtype=object),
    )
    _check(counts)
    return counts


def _unpack(
    table: Table, feature_ids: Sequence[str] | None
) -> tuple[np.ndarray | sparse.sparray, pd.Index | None, Sequence[str]]:
    """A table's values, its sample ids if it has any, and its feature ids."""
    if isinstance(table, pd.DataFrame):
        return _frame_values(table), table.index, table.columns
    if has_sample_ids(table):
        biom_table = cast("biom.Table", table)
        return biom_table.matrix_data.T, pd.Index(biom_table.ids(), object), biom_table.ids("observation")
    if isinstance(table, pd.Series):
        raise ValueError("The table is a Series. For one sample, keep it a DataFrame, as in table.loc[[sample_id]].")
    if isinstance(table, str) or not (hasattr(table, "__array__") or hasattr(table, "__len__")):
        raise ValueError(
            "The table must be a DataFrame of samples by features, a biom.Table or a matrix, not a "
            f"{type(table).__name__}. Read a file with biom.load_table, or an artifact with .view(biom.Table)."
        )
    if isinstance(table, Sequence | np.ndarray) and len(table) and isinstance(table[0], Mapping):
        from sklearn.feature_extraction import DictVectorizer

        vectorizer = DictVectorizer()
        return vectorizer.fit_transform(table), None, vectorizer.feature_names_
    if feature_ids is None:
        raise ValueError("A matrix has no feature ids to match to the tree. Set feature_ids, or pass a DataFrame.")
    return table if sparse.issparse(table) else np.asarray(table), None, feature_ids


def _frame_values(frame: pd.DataFrame) -> np.ndarray | sparse.coo_matrix:
    kinds = set(frame.dtypes)
    if kinds and all(isinstance(kind, pd.SparseDtype) and kind.fill_value == 0 for kind in kinds):
        return frame.sparse.to_coo()
    try:
        return frame.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        raise ValueError(_about_text(frame)) from None


def _about_text(frame: pd.DataFrame) -> str:
    """Say where a table holds text, and what that most likely is."""
    cells = frame.select_dtypes(exclude="number").astype(object)
    numbers = pd.to_numeric(cells.to_numpy().ravel(), errors="coerce").reshape(cells.shape)
    is_text = pd.isna(numbers) & cells.notna().to_numpy()
    rows, names = cells.index[is_text.any(axis=1)], cells.columns[is_text.any(axis=0)]
    text = cells.to_numpy()[is_text]
    if len(rows) < len(frame) / 2 and len(names) > frame.shape[1] / 2:
        return (
            f"The table's rows {some(rows)} hold text, such as {some(text, 1)}. They are probably lineages, "
            "taxon ids or a header, left in when the table was read or transposed. Drop them."
        )
    if len(rows) < len(frame) / 2:
        return f"The table has {some(text)} in samples {some(rows)} and features {some(names)}. Give only numbers."
    if any(";" in str(value) or "__" in str(value) for value in text[:100]):
        return (
            f"The table's columns {some(names)} hold lineages, so its rows are probably features. "
            "Drop those columns and transpose it, so that each row is a sample."
        )
    return (
        f"The table's columns {some(names)} hold text, such as {some(text, 1)}. Remove them, name them in "
        "covariate_columns, or, if they are the ids, make them the index."
    )


def _check(counts: Counts) -> None:
    matrix, ids = counts.matrix, counts.feature_ids
    if 0 in matrix.shape:
        raise ValueError("The table is empty: it has no samples or no features.")
    if matrix.shape[1] != len(ids):
        turned = " Transpose it, so that each row is a sample." if matrix.shape[0] == len(ids) else ""
        raise ValueError(f"The table has {matrix.shape[1]:,} columns, but there are {len(ids):,} feature ids.{turned}")
    if len(ids) > MAX_FEATURES:
        raise ValueError(f"The table has {len(ids):,} features; the limit is {MAX_FEATURES:,}. Filter out rare ones.")
    if ids.has_duplicates:
        raise ValueError(f"The table has more than one feature named {some(ids[ids.duplicated()])}. Merge them.")
    for kind, bad in ("NaN or infinite", ~np.isfinite(matrix.data)), ("negative", matrix.data < 0):
        if bad.any():
            rows = np.searchsorted(matrix.indptr, np.flatnonzero(bad), side="right") - 1
            raise ValueError(
                f"The table has {kind} values, in samples {some(counts.sample_ids[np.unique(rows)])} and features "
                f"{some(ids[np.unique(matrix.indices[bad])])}. Give counts or relative frequencies, untransformed, "
                "with 0 for an absent feature."
            )
