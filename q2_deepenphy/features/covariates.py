"""Covariates as numeric inputs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..cohort import columns
from ..cohort.covariates import MIN_CATEGORY_SIZE
from ..cohort.outliers import find_outliers
from ..cohort.pairing import is_many
from ..notes import some, warn

_MAX_SDS = 5
_MIN_TO_JUDGE = 5
"""Fewer new samples than this cannot show that a covariate is in another unit."""


@dataclass(frozen=True, eq=False)
class Covariate:
    """One covariate's inputs: a standardised number, or a centred indicator for each category.

    A gap or an unseen category takes the training samples' mean, which is 0.
    """

    name: str
    categories: list[str] | None
    mean: np.ndarray
    sd: float

    @classmethod
    def fit(cls, column: pd.Series) -> "Covariate":
        """A constant gets no inputs, since no weight could be learned for it. Outliers do not set the scale."""
        name = str(column.name)
        if column.nunique() < 2:
            return cls(name, [], np.empty(0), 1.0)
        if columns.is_numeric(column):
            usual = column[~find_outliers(column.to_numpy(float))]
            return cls(
                name, None, np.array([usual.mean()]), float(usual.std() if usual.nunique() > 1 else column.std())
            )
        sizes = column.value_counts().sort_index()
        common = sizes[sizes >= MIN_CATEGORY_SIZE]
        return cls(name, list(common.index), common.to_numpy() / sizes.sum(), 0.5)

    def encode(self, column: pd.Series) -> np.ndarray:
        """``[inputs, samples]``."""
        return np.nan_to_num(self._standardised(column)).clip(-_MAX_SDS, _MAX_SDS)

    def doubts(self, column: pd.Series) -> np.ndarray:
        """Which samples' values are blank, unseen, or too far out to be used as they are."""
        return ~(np.abs(self._standardised(column)) <= _MAX_SDS).all(axis=0)

    def check(self, column: pd.Series) -> None:
        """Warn of new samples' values that the model cannot use, and refuse numbers in another unit."""
        if not len(self.mean):
            return
        title, values = columns.title(column, "covariate"), self._standardised(column)[0]
        unused = np.isnan(values)
        unseen = unused & ~columns.is_missing(column).to_numpy() & (self.categories is not None)
        if unseen.any():
            warn(
                f"{title} is {some(column[unseen].map(columns.label))} in {unseen.sum():,} of {len(column):,} samples, "
                f"but the model knows only {some(self.categories or [], 12)}. They were given the training mean, so "
                "their predictions are less sure than they look. If a known category is meant, spell it that way."
            )
        if is_many((blank := unused & ~unseen).sum(), len(column)):
            warn(
                f"{title} is blank in {blank.sum():,} of {len(column):,} samples ({some(column.index[blank], 2)}). "
                "They were given the training mean, so their predictions are less sure than they look."
            )
        if self.categories is None and not unused.all():
            self._check_scale(title, pd.Series(values, column.index).dropna())

    def _check_scale(self, title: str, sds: pd.Series) -> None:
        trained = f"in training it had mean {self.mean[0]:.4g} and standard deviation {self.sd:.3g}"
        typical = f"{title} is typically {self.mean[0] + sds.median() * self.sd:.4g} here, but {trained}."
        far, shift, enough = sds.abs() > _MAX_SDS, abs(sds.median()), len(sds) >= _MIN_TO_JUDGE
        if enough and far.mean() > 0.5:
            raise ValueError(f"{typical} Give it in the same unit, or leave it blank to predict without it.")
        if enough and (shift > 2 or (shift > 1 and sds.std() < 0.2)):
            warn(f"{typical} Check that it is in the same unit.")
        elif far.any():
            warn(f"{title} is far out in samples {some(sds.index[far])}: {trained}. Check their values and unit.")

    def _standardised(self, column: pd.Series) -> np.ndarray:
        """NaN for a gap or an unseen category."""
        if self.categories is None:
            values = columns.as_numbers(column, "covariate").to_numpy()[None]
        else:
            codes = _positions(column, self.categories)
            values = np.where(codes >= 0, codes == np.arange(len(self.categories))[:, None], np.nan)
        return (values - self.mean[:, None]) / self.sd


def _positions(column: pd.Series, categories: list[str]) -> np.ndarray:
    """Each value's place among ``categories``, or -1. ``South`` is ``south``, and 1 is ``01``, where no other is."""
    exact = {name: position for position, name in enumerate(categories)}
    keys = [_loosely(name) for name in categories]
    loose = {key: position for position, key in enumerate(keys) if keys.count(key) == 1}
    labels = [None if pd.isna(value) else columns.label(value) for value in column]
    return np.array([-1 if x is None else exact.get(x, loose.get(_loosely(x), -1)) for x in labels], int)


def _loosely(label: str) -> str:
    return re.sub(r"^0+(?=\d)|(?<=\d)\.0$", "", columns.folded(label.replace("_", " ")))


def fit_covariates(frame: pd.DataFrame) -> list[Covariate]:
    return [Covariate.fit(column) for _, column in frame.items()]


def check_covariates(covariates: Sequence[Covariate], frame: pd.DataFrame) -> None:
    """Hold new samples' covariates to those that a model was trained on."""
    for covariate in covariates:
        covariate.check(frame[covariate.name])


def encode_covariates(covariates: Sequence[Covariate], frame: pd.DataFrame) -> np.ndarray:
    """``[inputs, samples]`` for all covariates."""
    blocks = [covariate.encode(frame[covariate.name]) for covariate in covariates]
    return np.concatenate([np.empty((0, len(frame))), *blocks]).astype(np.float32)
