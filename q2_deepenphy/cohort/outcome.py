"""The column to predict. Each kind of outcome reads and checks its own."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pandas as pd

from ..notes import Note, note, some
from . import columns
from .outliers import describe_outliers, find_outliers

MAX_CLASSES = 100

_ROLE = "outcome"

Self = TypeVar("Self", bound="Outcome")


@dataclass(frozen=True, eq=False)
class Outcome(ABC):
    """What is predicted, with one of ``values`` for each sample."""

    name: str
    values: np.ndarray

    def take(self: Self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows])

    @property
    @abstractmethod
    def matrix(self) -> np.ndarray:
        """The outcome as numbers, ``[samples, columns]``."""

    @property
    @abstractmethod
    def strata(self) -> np.ndarray:
        """A small whole number for each sample, by which folds are balanced."""

    @staticmethod
    @abstractmethod
    def read(column: pd.Series) -> pd.Series:
        """The column with every kind of gap as NaN."""

    @classmethod
    @abstractmethod
    def checked(cls, column: pd.Series, groups: np.ndarray, *, keep_outliers: bool = False) -> "Outcome":
        """Refuse an outcome that cannot be learned. ``column`` comes from ``read``, without its gaps."""

    def notes(self, sample_ids: pd.Index) -> list[Note]:
        """What a model should record about these values."""
        return []


@dataclass(frozen=True, eq=False)
class NumberOutcome(Outcome):
    """A number for each sample."""

    @property
    def matrix(self) -> np.ndarray:
        return self.values[:, None]

    @property
    def strata(self) -> np.ndarray:
        """Quintiles."""
        return np.searchsorted(np.quantile(self.values, [0.2, 0.4, 0.6, 0.8], method="lower"), self.values)

    @staticmethod
    def read(column: pd.Series) -> pd.Series:
        return columns.as_numbers(column, _ROLE)

    @classmethod
    def checked(cls, column: pd.Series, groups: np.ndarray, *, keep_outliers: bool = False) -> "NumberOutcome":
        _refuse_constant(column)
        values = column.to_numpy(float)
        if not keep_outliers and (outliers := find_outliers(values)).any():
            raise ValueError(
                f"{columns.title(column, _ROLE)} {describe_outliers(column, outliers)}. A typing slip or a code for "
                "a gap would spoil the whole model: correct it or leave it blank. If it is true, set keep_outliers "
                "(--p-keep-outliers)."
            )
        return cls(_name(column), values)

    def notes(self, sample_ids: pd.Index) -> list[Note]:
        kept = sample_ids[find_outliers(self.values)]
        return note("samples", "kept, though their outcome dwarfs the rest", kept, "doubt")


@dataclass(frozen=True, eq=False)
class ClassOutcome(Outcome):
    """A class for each sample: ``values`` are positions in ``classes``."""

    classes: np.ndarray

    @property
    def matrix(self) -> np.ndarray:
        """An indicator for each class."""
        return np.eye(len(self.classes))[self.values]

    @property
    def strata(self) -> np.ndarray:
        return self.values

    @staticmethod
    def read(column: pd.Series) -> pd.Series:
        return columns.clean_labels(column)

    @classmethod
    def checked(cls, column: pd.Series, groups: np.ndarray, *, keep_outliers: bool = False) -> "ClassOutcome":
        _refuse_constant(column)
        labels, values = column.map(columns.label), column.astype(object).infer_objects()
        _refuse_continuous(values, labels)
        columns.refuse_case_variants(labels, _ROLE)
        _refuse_unlearnable_classes(labels, groups)
        if not (columns.is_numeric(values) or values.dtype == bool):
            values = labels
        classes, codes = np.unique(values.to_numpy(), return_inverse=True)
        return cls(_name(column), codes, classes)


def _name(column: pd.Series) -> str:
    return "outcome" if column.name is None else str(column.name)


def _refuse_constant(column: pd.Series) -> None:
    if (labels := column.map(columns.label)).nunique() == 1:
        raise ValueError(
            f"{columns.title(column, _ROLE)} is {some(labels)} in every sample, so there is nothing to predict."
        )


def _refuse_continuous(column: pd.Series, labels: pd.Series) -> None:
    sizes = labels.value_counts().sort_index()
    numbers, stray = columns.parse_numbers(column.drop_duplicates())
    if stray.empty and (columns.is_numeric(column) or sizes.min() == 1):
        if (numbers.dropna() % 1 != 0).any() or (len(sizes) > 20 and sizes.min() < 3):
            raise ValueError(
                f"{columns.title(column, _ROLE)} looks continuous, with the values {some(sizes.index)}. Use "
                "fit-regressor, regress-samples or DeepEnPhyRegressor; or, if these are classes, give them as text."
            )


def _refuse_unlearnable_classes(labels: pd.Series, groups: np.ndarray) -> None:
    title, sizes = columns.title(labels, _ROLE), labels.value_counts().sort_index()
    if len(sizes) > MAX_CLASSES:
        raise ValueError(f"{title} has {len(sizes):,} classes; the limit is {MAX_CLASSES}. Merge or drop some.")
    for unit, count in ("sample", sizes), ("group", pd.Series(groups).groupby(labels.to_numpy()).nunique()):
        if len(lonely := count.index[count == 1]):
            raise ValueError(
                f"{title} has only one {unit} of class {some(lonely)}, too few to both learn and validate. "
                "Merge such a class with another, or blank it."
            )
