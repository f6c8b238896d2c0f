"""Covariates as numeric inputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..cohort import columns
from ..cohort.covariates import MIN_CATEGORY_SIZE

_MAX_SDS = 5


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
        if columns.is_numeric(column):
            mean, sd = np.nan_to_num([column.mean(), column.std()]) if column.count() > 1 else (0.0, 0.0)
            return cls(str(column.name), None, np.array([mean]), float(sd) or 1.0)
        sizes = column.value_counts().sort_index()
        common = sizes[sizes >= MIN_CATEGORY_SIZE]
        return cls(str(column.name), list(common.index), common.to_numpy() / max(sizes.sum(), 1), 0.5)

    def encode(self, column: pd.Series) -> np.ndarray:
        """``[inputs, samples]``."""
        if self.categories is None:
            values = columns.as_numbers(column, "covariate").to_numpy()[None]
        else:
            codes = pd.Index(self.categories, dtype=object).get_indexer(columns.as_labels(column))
            values = np.where(codes >= 0, codes == np.arange(len(self.categories))[:, None], np.nan)
        return np.nan_to_num((values - self.mean[:, None]) / self.sd).clip(-_MAX_SDS, _MAX_SDS)


def encode_covariates(covariates: Sequence[Covariate], frame: pd.DataFrame) -> np.ndarray:
    """``[inputs, samples]`` for all covariates."""
    blocks = [covariate.encode(frame[covariate.name]) for covariate in covariates]
    return np.concatenate([np.empty((0, len(frame))), *blocks]).astype(np.float32)
