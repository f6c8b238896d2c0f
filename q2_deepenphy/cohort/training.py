"""A table, a tree and metadata, aligned and checked for training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..notes import Note, note, some, warn
from ..phylogeny.newick import TreeLike
from ..phylogeny.tree import Tree
from . import columns
from .copies import fingerprints, group_copies
from .counts import Counts
from .covariates import clean_covariates, select_columns
from .matching import clean_profile, match_features
from .outcome import Outcome
from .pairing import Column, as_column, as_text, is_many, may_be_row_numbers, pair
from .samples import Samples
from .strays import refuse_strays, warn_of_strays

MIN_SAMPLES = 10


@dataclass(frozen=True, eq=False)
class Cohort:
    """Samples to learn from, in an order that does not depend on the inputs' order.

    ``groups`` numbers each sample's group. Samples with identical profiles always share one; otherwise,
    without a ``group_name``, each sample is its own.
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
    tree: "TreeLike | None",
    outcome: Column,
    *,
    kind: type[Outcome],
    groups: Column | None = None,
    covariates: pd.DataFrame | None = None,
    covariate_columns: Sequence[str] | None = None,
    unit_lengths: bool = False,
    keep_outliers: bool = False,
) -> Cohort:
    """Align a table, a tree and metadata. What cannot be used is left out and noted, or refused."""
    outcome = as_column(outcome, counts.sample_ids, "outcome")
    _refuse_transposed(counts, outcome.index)
    counts, profile_notes = clean_profile(counts)
    ids = counts.sample_ids
    column, found, spare = pair(outcome, ids, "metadata", consequence=" and were left out")
    column = kind.read(column)
    unusable = {"with no outcome": column.isna().to_numpy(), "with no reads": counts.sample_totals == 0}
    group_name, group_labels = None, np.arange(len(ids))
    if groups is not None:
        labels = columns.as_labels(pair(as_column(groups, ids, "groups"), ids, "groups", among=found).values)
        columns.refuse_case_variants(labels, "group column")
        group_name, group_labels = str(labels.name or "group"), labels.to_numpy()
        unusable["with no group, so they might leak into validation"] = pd.isna(group_labels)
    rows, notes = _usable_rows(ids, found, spare, unusable)

    counts = counts.take(rows)
    refuse_strays(counts, column.iloc[rows])
    counts, tree, tree_notes = match_features(counts, tree, unit_lengths=unit_lengths)
    warn_of_strays(counts, tree)
    group_codes, copy_notes = group_copies(counts, pd.factorize(group_labels[rows])[0])
    checked = kind.checked(column.iloc[rows], group_codes, keep_outliers=keep_outliers)
    notes += copy_notes + checked.notes(counts.sample_ids)

    frame = pd.DataFrame(index=counts.sample_ids)
    if (covariates := select_columns(covariates, covariate_columns)) is not None:
        paired = pair(covariates, ids, "covariates", among=found).values.iloc[rows]
        frame, covariate_notes = clean_covariates(paired, checked, column.name)
        notes += covariate_notes

    cohort = Cohort(Samples(counts, frame), tree, checked, group_codes, group_name, notes + profile_notes + tree_notes)
    return cohort.take(_canonical_order(cohort))


def _refuse_transposed(counts: Counts, named: pd.Index) -> None:
    ids = as_text(named)
    as_features, as_samples = ids.isin(counts.feature_ids).sum(), ids.isin(as_text(counts.sample_ids)).sum()
    if not may_be_row_numbers(named) and as_features > max(as_samples, min(len(ids), len(counts.feature_ids)) / 2):
        raise ValueError(
            f"The table is transposed: its features, such as {some(counts.feature_ids, 2)}, are the metadata's "
            "samples. Turn it with `table.T`, or with `qiime feature-table transpose`."
        )


def _usable_rows(
    ids: pd.Index, found: np.ndarray, spare: pd.Index, unusable: dict[str, np.ndarray]
) -> tuple[np.ndarray, list[Note]]:
    """The samples that are ``found`` in the metadata and not ``unusable`` for some reason; and notes on all others."""
    keep, dropped = found.copy(), []
    for reason, which in unusable.items():
        dropped += note("samples", f"left out: {reason}", ids[keep & which], "left-out")
        keep &= ~which
    notes = note("samples", "left out: only in the table", ids[~found], "left-out") + dropped
    notes += note("samples", "left out: only in the metadata", spare, "spare")
    if keep.sum() < MIN_SAMPLES:
        raise ValueError(f"Only {keep.sum()} samples can be used, and at least {MIN_SAMPLES} are needed.{_told(notes)}")
    if is_many(found.sum() - keep.sum(), len(ids)):
        warn(f"Only {keep.sum():,} of {len(ids):,} samples can be used.{_told(dropped)}")
    return np.flatnonzero(keep), notes


def _told(notes: list[Note]) -> str:
    return "".join(f" {each.count:,} were {each.reason} ({some(each.ids, 2)})." for each in notes)


def _canonical_order(cohort: Cohort) -> np.ndarray:
    """Sort by each sample's composition, which needs no ids and ignores depth."""
    ids = np.array(as_text(cohort.samples.ids), dtype=str)
    return np.lexsort((ids, cohort.outcome.values, fingerprints(cohort.samples.counts).round(10)))
