"""Samples in a model's features, and new samples aligned to them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..notes import Note, note, some
from ..phylogeny.mismatch import nearest_miss
from ..phylogeny.spellings import model_positions
from .counts import Counts
from .covariates import select_columns
from .matching import align_features, clean_profile
from .pairing import pair

UNMAPPED = "not-in-model"
"""The feature in which a mapped table keeps the reads that have no place in the model."""


@dataclass(frozen=True, eq=False)
class Samples:
    """Samples that have reads, with their features in the order of a tree's tips.

    For new samples, ``notes`` tells what was left out of their table or read under another spelling.
    """

    counts: Counts
    covariates: pd.DataFrame
    notes: list[Note] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def ids(self) -> pd.Index:
        return self.counts.sample_ids

    def take(self, rows: np.ndarray) -> "Samples":
        return Samples(self.counts.take(rows), self.covariates.iloc[rows])


@dataclass(frozen=True, eq=False)
class Reading:
    """How much of a new table some features can read.

    Attributes
    ----------
    table : Counts
        The table's microbes, each read counted once, without the unmapped reads.
    known : Counts
        The same in the given features.
    totals : ndarray
        Each sample's microbial reads, known or not.
    is_mapped : bool
        Whether the table comes from ``map-features``.
    notes : list of Note
        The features that were left out or read under another spelling.
    """

    table: Counts
    known: Counts
    totals: np.ndarray
    is_mapped: bool
    notes: list[Note]

    @classmethod
    def of(cls, counts: Counts, feature_ids: Sequence[str]) -> "Reading":
        is_mapped = UNMAPPED in counts.feature_ids and UNMAPPED not in feature_ids
        table, notes = (
            (counts.with_features(counts.feature_ids.drop(UNMAPPED)), []) if is_mapped else clean_profile(counts)
        )
        known, more = align_features(table, feature_ids)
        return cls(table, known, (counts if is_mapped else table).sample_totals, is_mapped, notes + more)

    @property
    def known_share(self) -> np.ndarray:
        """Each sample's share of reads on the features; 0 if it has no reads."""
        return np.minimum(self.known.sample_totals / np.where(self.totals > 0, self.totals, 1), 1)

    def take(self, rows: np.ndarray) -> "Reading":
        return replace(self, table=self.table.take(rows), known=self.known.take(rows), totals=self.totals[rows])

    def refuse_if_unknown(self, least: float = 0.5) -> None:
        """Refuse a table with under ``least`` of its reads on the features. Mapped reads have had their chance."""
        known = self.known.sample_totals.sum()
        lost = (self.table.sample_totals.sum() if self.is_mapped else self.totals.sum()) - known
        if known < least * (known + lost):
            ids, model_ids = (
                self.table.feature_ids[np.argsort(-self.table.feature_totals)],
                list(self.known.feature_ids),
            )
            unknown = list(ids[model_positions(ids, model_ids) < 0])
            raise ValueError(
                f"{lost / (known + lost):.0%} of the reads lie on features that the model's table never had, such as "
                f"{some(unknown)}; it had {some(model_ids)}.{nearest_miss(unknown[0], model_ids)} "
                "If the samples are from another body site or host, the model cannot judge them. Otherwise rewrite "
                "the table in this model's features with `qiime deepenphy map-features` (map_features), "
                "or bring both tables to one taxonomic level with `qiime deepenphy collapse`."
            )


def align_samples(
    counts: Counts,
    feature_ids: Sequence[str],
    *,
    covariates: pd.DataFrame | None = None,
    covariate_names: Sequence[str] = (),
    skip_empty: bool = False,
) -> Samples:
    """Align new samples, in their own order, to the features and covariates of a model."""
    reading = Reading.of(counts, feature_ids)
    reading.refuse_if_unknown()
    known, empty = reading.known, reading.known.sample_totals == 0
    if empty.all() or (empty.any() and not skip_empty):
        raise ValueError(
            f"Samples {some(counts.sample_ids[empty])} have no reads on the model's features. "
            "Remove them, or set skip_empty_samples (--p-skip-empty-samples) to predict the others."
        )

    frame = pd.DataFrame(index=counts.sample_ids)
    if covariate_names:
        frame, found, _ = pair(
            select_columns(covariates, covariate_names), counts.sample_ids, "covariates", among=False
        )
        if (absent := ~found & ~empty).any():
            raise ValueError(
                f"Samples {some(counts.sample_ids[absent])} are not in the covariates. "
                "Add a row for each; unknown values may be blank."
            )
    samples = Samples(known, frame)
    if empty.any():
        samples = samples.take(np.flatnonzero(~empty))
    return replace(samples, notes=note("samples", "skipped: with no reads", counts.sample_ids[empty]) + reading.notes)
