"""The one place where inputs are aligned and checked, for training and for prediction."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..notes import Note, note, some
from ..phylogeny.matching import match_tree
from ..phylogeny.newick import as_tree
from ..phylogeny.tree import Tree
from . import columns
from .counts import Counts
from .covariates import clean_covariates, select_columns
from .outcome import Outcome, check_outcome, clean_outcome

MIN_SAMPLES = 10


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


@dataclass(frozen=True, eq=False)
class Cohort:
    """Samples to learn from, in an order that does not depend on the inputs' order.

    ``groups`` numbers each sample's group. Without a ``group_name``, each sample is its own.
    """

    samples: Samples
    tree: Tree
    outcome: Outcome
    groups: np.ndarray
    group_name: str | None
    notes: list[Note]

    def __len__(self) -> int:
        return len(self.samples)

    def take(self, rows: np.ndarray) -> "Cohort":
        groups = pd.factorize(self.groups[rows])[0]
        return replace(self, samples=self.samples.take(rows), outcome=self.outcome.take(rows), groups=groups)


def build_cohort(
    counts: Counts,
    tree: Any,
    outcome: Any,
    *,
    classify: bool,
    groups: Any = None,
    covariates: pd.DataFrame | None = None,
    covariate_columns: Sequence[str] | None = None,
    unit_lengths: bool = False,
) -> Cohort:
    """Align a table, a tree and metadata. What cannot be used is left out and noted, or refused."""
    ids = counts.sample_ids
    column, found, spare = columns.align(outcome, ids, "metadata")
    column = clean_outcome(column, classify=classify)
    unusable = {
        "only in the table": ~found,
        "with no outcome": column.isna(),
        "with no reads": counts.sample_totals == 0,
    }

    group_name, group_labels = None, np.arange(len(ids))
    if groups is not None:
        groups = columns.align(groups, ids, "groups")[0]
        group_name, groups = str(groups.name or "group"), columns.as_labels(groups)
        columns.refuse_case_variants(groups, "group column")
        group_labels = groups.to_numpy()
        unusable["with no group, so they might leak into validation"] = groups.isna()

    keep, notes = np.ones(len(ids), bool), []
    for reason, which in unusable.items():
        notes += note("samples", f"left out: {reason}", ids[keep & np.asarray(which)])
        keep &= ~np.asarray(which)
    notes += note("samples", "left out: only in the metadata", spare)
    if keep.sum() < MIN_SAMPLES:
        causes = "".join(f" {n.count:,} were {n.reason} ({some(n.ids, 2)})." for n in notes)
        raise ValueError(f"Only {keep.sum()} samples can be used, and at least {MIN_SAMPLES} are needed.{causes}")

    rows = np.flatnonzero(keep)
    counts = counts.take(rows)
    tree, tree_notes = match_tree(
        as_tree(tree), list(counts.feature_ids), counts.feature_totals, unit_lengths=unit_lengths
    )
    counts = counts.with_features(tree.tip_ids)
    group_codes = pd.factorize(group_labels[rows])[0]
    checked = check_outcome(column.iloc[rows], group_codes, classify=classify)

    frame = pd.DataFrame(index=counts.sample_ids)
    if (covariates := select_columns(covariates, covariate_columns)) is not None:
        frame = clean_covariates(columns.align(covariates, ids, "covariates")[0].iloc[rows], checked, column.name)
        for name, values in frame.items():
            notes += note(
                "samples", f"given the mean of covariate {name!r}, which they lack", values.index[values.isna()]
            )

    cohort = Cohort(Samples(counts, frame), tree, checked, group_codes, group_name, notes + tree_notes)
    return cohort.take(_canonical_order(cohort))


def _canonical_order(cohort: Cohort) -> np.ndarray:
    """Sort by a fingerprint of each sample's composition, which needs no ids and ignores depth."""
    proportions = cohort.samples.counts.proportions()
    fingerprint = proportions @ np.cos(np.arange(proportions.shape[1]) ** 2.0)
    ids = np.array(cohort.samples.ids.astype(str), dtype=str)
    return np.lexsort((ids, cohort.outcome.values, fingerprint.round(10)))


def align_samples(
    counts: Counts,
    feature_ids: Sequence[str],
    *,
    covariates: pd.DataFrame | None = None,
    covariate_names: Sequence[str] = (),
    skip_empty: bool = False,
) -> Samples:
    """Align new samples, in their own order, to the features and covariates of a model."""
    known = counts.with_features(feature_ids)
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
        warnings.warn(f"Most reads of {some(counts.sample_ids[strange])} lie on unknown features.", stacklevel=2)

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
