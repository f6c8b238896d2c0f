"""The column to predict, read and checked."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..notes import some
from . import columns

MAX_CLASSES = 100

_ROLE = "outcome"


@dataclass(frozen=True, eq=False)
class Outcome:
    """Each sample's number or, for a classifier, its position in ``classes``."""

    name: str
    values: np.ndarray
    classes: np.ndarray | None

    def take(self, rows: np.ndarray) -> "Outcome":
        return replace(self, values=self.values[rows])

    @property
    def n_classes(self) -> int:
        """0 for a numeric outcome."""
        return 0 if self.classes is None else len(self.classes)

    @property
    def matrix(self) -> np.ndarray:
        """``[samples, 1]`` numbers, or ``[samples, classes]`` indicators."""
        return self.values[:, None] if self.classes is None else np.eye(len(self.classes))[self.values]


def clean_outcome(column: pd.Series, *, classify: bool) -> pd.Series:
    """The column with every kind of gap as NaN."""
    return column.mask(columns.is_missing(column)) if classify else columns.as_numbers(column, _ROLE)


def check_outcome(column: pd.Series, groups: np.ndarray, *, classify: bool) -> Outcome:
    """Refuse an outcome that cannot be learned. ``column`` has no gaps."""
    name, title = "outcome" if column.name is None else str(column.name), columns.title(column, _ROLE)
    labels = column.map(columns.label)
    if labels.nunique() == 1:
        raise ValueError(f"{title} is {some(labels)} in every sample, so there is nothing to predict.")
    if not classify:
        return Outcome(name, column.to_numpy(float), None)

    sizes = labels.value_counts().sort_index()
    numbers, stray = columns.parse_numbers(column)
    if stray.empty and (columns.is_numeric(column) or sizes.min() == 1):
        if (numbers.dropna() % 1 != 0).any() or (len(sizes) > 20 and sizes.min() < 3):
            raise ValueError(
                f"{title} looks continuous, with the values {some(sizes.index)}. Use fit-regressor, "
                "regress-samples or DeepEnPhyRegressor; or, if these are classes, give them as text."
            )
    columns.refuse_case_variants(labels, _ROLE)
    if len(sizes) > MAX_CLASSES:
        raise ValueError(f"{title} has {len(sizes):,} classes; the limit is {MAX_CLASSES}. Merge or drop some.")
    for unit, count in ("sample", sizes), ("group", pd.Series(groups).groupby(labels.to_numpy()).nunique()):
        if len(lonely := count.index[count == 1]):
            raise ValueError(
                f"{title} has only one {unit} of class {some(lonely)}, too few to both learn and validate. "
                "Merge such a class with another, or blank it."
            )
    values = column.astype(object).infer_objects()
    if not (columns.is_numeric(values) or values.dtype == bool):
        values = labels
    classes, codes = np.unique(values.to_numpy(), return_inverse=True)
    return Outcome(name, codes, classes)
