"""Samples in a model's features, and new samples aligned to them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..notes import some, warn
from . import columns
from .counts import Counts
from .covariates import select_columns
from .matching import align_features, clean_profile


@dataclass(frozen=True, eq=False)
class Samples:
    """Samples that have reads, with their features in the order of a tree's tips."""

    counts: Counts
    covariates: pd.DataFrame

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def ids(self) -> pd.Index:
        return self.counts.sample_ids

    def take(self, rows: np.ndarray) -> "Samples":
        return Samples(self.counts.take(rows), self.covariates.iloc[rows])


def align_samples(
    counts: Counts,
    feature_ids: Sequence[str],
    *,
    covariates: pd.DataFrame | None = None,
    covariate_names: Sequence[str] = (),
    skip_empty: bool = False,
) -> Samples:
    """Align new samples, in their own order, to the features and covariates of a model."""
    counts, _ = clean_profile(counts)
    known, _ = align_features(counts, feature_ids)
    totals, known_totals = counts.sample_totals, known.sample_totals
    if known_totals.sum() < totals.sum() / 2:
        unknown = counts.feature_ids[np.argsort(-counts.feature_totals)]
        raise ValueError(
            f"{1 - known_totals.sum() / totals.sum():.0%} of the reads lie on features that the model's table never "
            f"had, such as {some(unknown[~unknown.isin(feature_ids)])}; it had {some(feature_ids)}. Process both "
            "tables alike, or bring both to one taxonomic level with `qiime deepenphy collapse`."
        )
    empty = known_totals == 0
    if empty.all() or (empty.any() and not skip_empty):
        raise ValueError(
            f"Samples {some(counts.sample_ids[empty])} have no reads on the model's features. "
            "Remove them, or set skip_empty_samples (--p-skip-empty-samples) to predict the others."
        )
    if (strange := ~empty & (known_totals < totals / 2)).any():
        warn(f"Most reads of {some(counts.sample_ids[strange])} lie on unknown features.")

    frame = pd.DataFrame(index=counts.sample_ids)
    if covariate_names:
        frame, found, _ = columns.align(select_columns(covariates, covariate_names), counts.sample_ids, "covariates")
        if (absent := ~found & ~empty).any():
            raise ValueError(
                f"Samples {some(counts.sample_ids[absent])} are not in the covariates. "
                "Add a row for each; unknown values may be blank."
            )
    samples = Samples(known, frame)
    return samples.take(np.flatnonzero(~empty)) if empty.any() else samples
