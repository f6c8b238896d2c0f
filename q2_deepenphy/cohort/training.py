"""A table, a tree and metadata, aligned and checked for training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..notes import Note, note, some
from ..phylogeny.tree import Tree
from . import columns
from .counts import Counts
from .covariates import clean_covariates, select_columns
from .matching import clean_profile, match_features
from .outcome import Outcome
from .samples import Samples

MIN_SAMPLES = 10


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
    kind: type[Outcome],
    groups: Any = None,
    covariates: pd.DataFrame | None = None,
    covariate_columns: Sequence[str] | None = None,
    unit_lengths: bool = False,
    keep_outliers: bool = False,
) -> Cohort:
    """Align a table, a tree and metadata. What cannot be used is left out and noted, or refused."""
    counts, profile_notes = clean_profile(counts)
    ids = counts.sample_ids
    column, found, spare = columns.align(outcome, ids, "metadata")
    column = kind.read(column)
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
        notes += note("samples", f"left out: {reason}", ids[keep & np.asarray(which)], "left-out")
        keep &= ~np.asarray(which)
    notes += note("samples", "left out: only in the metadata", spare, "left-out")
    if keep.sum() < MIN_SAMPLES:
        causes = "".join(f" {n.count:,} were {n.reason} ({some(n.ids, 2)})." for n in notes)
        raise ValueError(f"Only {keep.sum()} samples can be used, and at least {MIN_SAMPLES} are needed.{causes}")

    rows = np.flatnonzero(keep)
    counts, tree, tree_notes = match_features(counts.take(rows), tree, unit_lengths=unit_lengths)
    group_codes = pd.factorize(group_labels[rows])[0]
    checked = kind.checked(column.iloc[rows], group_codes, keep_outliers=keep_outliers)

    frame = pd.DataFrame(index=counts.sample_ids)
    if (covariates := select_columns(covariates, covariate_columns)) is not None:
        frame = clean_covariates(columns.align(covariates, ids, "covariates")[0].iloc[rows], checked, column.name)
        for name, values in frame.items():
            notes += note(
                "samples", f"given the mean of covariate {name!r}, which they lack", values.index[values.isna()]
            )

    cohort = Cohort(Samples(counts, frame), tree, checked, group_codes, group_name, notes + profile_notes + tree_notes)
    return cohort.take(_canonical_order(cohort))


def _canonical_order(cohort: Cohort) -> np.ndarray:
    """Sort by a fingerprint of each sample's composition, which needs no ids and ignores depth."""
    proportions = cohort.samples.counts.proportions()
    fingerprint = proportions @ np.cos(np.arange(proportions.shape[1]) ** 2.0)
    ids = np.array(cohort.samples.ids.astype(str), dtype=str)
    return np.lexsort((ids, cohort.outcome.values, fingerprint.round(10)))
