"""Whether something other than the microbiome, such as sequencing depth or the batch, predicts the outcome."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from ..cohort import columns
from ..cohort.counts import Counts
from ..cohort.pairing import pair
from ..model.folds import assign_folds
from .baseline_names import Role
from .scored import Scored, combined

MAX_SUBGROUPS = 100
_MAX_NUMBERED_SUBGROUPS = 20
_NOT_GIVEN = "not given"


@dataclass(frozen=True, eq=False)
class Confounder:
    """``inputs`` ``[rows, columns]`` to predict from, and ``levels`` within which it hardly varies."""

    name: str
    role: Role
    inputs: np.ndarray
    levels: np.ndarray

    @classmethod
    def of_depths(cls, depths: np.ndarray) -> "Confounder":
        rank = rankdata(depths) / (len(depths) + 1)
        inputs = 3 * np.column_stack([rank - 0.5, (rank - 0.5) ** 2])
        return cls("Sequencing depth", "depth", inputs, (4 * rank).astype(int))

    @classmethod
    def of_subgroups(cls, subgroups: pd.Series) -> "Confounder":
        levels = combined(subgroups.to_numpy())
        return cls(str(subgroups.name), "subgroups", np.eye(levels.max() + 1)[levels], levels)

    def alone(self, ours: Scored) -> Scored:
        """A linear model of only this, cross-validated on our folds if that can be done, else on five new ones."""
        scored, y = ours, ours.outcome.matrix
        if not ours.has_usable_folds:
            fold = assign_folds(ours.outcome, ours.groups, np.ones(min(5, ours.n_groups)), np.random.default_rng(0))
            scored = replace(ours, fold=combined(ours.repeat, fold), overlap=1.0).arranged(named=False)
        means, deviations = np.tile(y.mean(0), (len(y), 1)), np.zeros(y.shape)
        for code in range(scored.fold.max() + 1):
            tested = scored.fold == code
            if (training := ~tested & (ours.repeat == ours.repeat[tested][0])).any():
                x = self.inputs - self.inputs[training].mean(0)
                slopes = np.linalg.solve(x[training].T @ x[training] + np.eye(x.shape[1]), x[training].T @ y[training])
                means[tested], deviations[tested] = y[training].mean(0), x[tested] @ slopes
        return scored.with_linear(means, deviations)


def sequencing_depths(counts: Counts) -> np.ndarray:
    """Each sample's reads or, unless the whole table holds reads, their estimate: all samples are measured alike."""
    is_reads = counts.are_whole.all() and counts.are_reads.any()
    return counts.sample_totals if is_reads else np.rint(1 / counts.detection_limits)


def name_subgroups(column: pd.Series, ids: pd.Index) -> pd.Series:
    """Each sample's subgroup as text. A number with many values, such as age, is cut into quarters."""
    column = pair(column, ids, "subgroups", consequence=" and form a subgroup of their own")[0]
    numbers, stray = columns.parse_numbers(column)
    labels = columns.as_labels(column)
    if stray.empty and numbers.nunique() > _MAX_NUMBERED_SUBGROUPS:
        quarter = numbers.groupby(np.ceil(4 * numbers.rank(pct=True)))
        labels = quarter.transform("min").map("{:g} to ".format) + quarter.transform("max").map("{:g}".format)
        labels = labels.mask(numbers.isna()).rename(column.name)
    columns.refuse_case_variants(labels, "subgroups column")
    if labels.nunique() > MAX_SUBGROUPS:
        raise ValueError(
            f"{columns.title(column, 'subgroups column')} has {labels.nunique():,} values, and the limit is "
            f"{MAX_SUBGROUPS}. Give a column such as site, sex or batch; subjects and cages belong in groups."
        )
    return labels.fillna(_NOT_GIVEN)
