"""Feature tables of every accepted kind, as one checked sparse matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..notes import some

MAX_FEATURES = 1_000_000


@dataclass(frozen=True, eq=False)
class Counts:
    """Abundances ``[samples, features]``: counts, proportions or percentages."""

    matrix: sparse.csr_array
    sample_ids: pd.Index
    feature_ids: pd.Index

    def __len__(self) -> int:
        return len(self.sample_ids)

    @property
    def sample_totals(self) -> np.ndarray:
        return self.matrix.sum(axis=1)

    @property
    def feature_totals(self) -> np.ndarray:
        return self.matrix.sum(axis=0)

    @property
    def detection_limits(self) -> np.ndarray:
        """Each sample's smallest share of reads. Every sample must have reads."""
        return np.minimum.reduceat(self.matrix.data, self.matrix.indptr[:-1]) / self.sample_totals

    def take(self, rows: np.ndarray | slice) -> "Counts":
        return Counts(self.matrix[rows, :], self.sample_ids[rows], self.feature_ids)

    def with_features(self, feature_ids: Sequence[str]) -> "Counts":
        """These features in this order: others are dropped, and absent ones are 0."""
        wanted = pd.Index(feature_ids, dtype=object)
        if wanted.equals(self.feature_ids):
            return self
        target = wanted.get_indexer(self.feature_ids)
        kept = np.flatnonzero(target >= 0)
        move = sparse.csr_array((np.ones(len(kept)), (kept, target[kept])), shape=(len(target), len(wanted)))
        # Two transpositions sort each row's indices in linear time.
        return Counts((self.matrix @ move).tocsc().tocsr(), self.sample_ids, wanted)

    def proportions(self) -> sparse.csr_array:
        matrix = self.matrix
        data = matrix.data / np.repeat(self.sample_totals, np.diff(matrix.indptr))
        return sparse.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def as_counts(table: Any, feature_ids: Sequence[str] | None = None) -> Counts:
    """Read a DataFrame, a biom table, rows of ``{feature: count}``, or a matrix with ``feature_ids``."""
    if isinstance(table, Counts):
        return table
    sample_ids, columns = None, feature_ids
    if isinstance(table, pd.DataFrame):
        sample_ids, columns, table = table.index, table.columns, _frame_values(table)
    elif hasattr(table, "matrix_data"):
        sample_ids, columns, table = pd.Index(table.ids(), object), table.ids("observation"), table.matrix_data.T
    elif not sparse.issparse(table) and len(table) and isinstance(table[0], Mapping):
        from sklearn.feature_extraction import DictVectorizer

        vectorizer = DictVectorizer()
        table, columns = vectorizer.fit_transform(table), vectorizer.feature_names_
    if columns is None:
        raise ValueError("A matrix has no feature ids to match to the tree. Set feature_ids, or pass a DataFrame.")

    matrix = sparse.csr_array(table if sparse.issparse(table) else np.asarray(table, float), dtype=float, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    counts = Counts(
        matrix,
        pd.RangeIndex(matrix.shape[0]) if sample_ids is None else sample_ids,
        pd.Index([str(name) for name in columns], dtype=object),
    )
    _check(counts)
    return counts


def _frame_values(frame: pd.DataFrame) -> Any:
    kinds = set(frame.dtypes)
    if kinds and all(isinstance(kind, pd.SparseDtype) and kind.fill_value == 0 for kind in kinds):
        return frame.sparse.to_coo()
    try:
        return frame.to_numpy(dtype=float, na_value=np.nan)
    except ValueError:
        text = [name for name, kind in frame.dtypes.items() if not pd.api.types.is_numeric_dtype(kind)]
        raise ValueError(
            f"The table's columns {some(text)} hold text. Remove them, or name them in covariate_columns."
        ) from None


def _check(counts: Counts) -> None:
    matrix, ids = counts.matrix, counts.feature_ids
    if matrix.ndim != 2 or matrix.shape[1] != len(ids):
        raise ValueError(f"The table has shape {matrix.shape}, but there are {len(ids):,} feature ids for its columns.")
    if 0 in matrix.shape:
        raise ValueError("The table is empty: it has no samples or no features.")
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
