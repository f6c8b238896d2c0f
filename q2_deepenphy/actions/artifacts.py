"""QIIME 2's views as the package's own objects, and back."""

import atexit
import gc
import importlib
import sys
from collections.abc import Collection
from functools import cache
from typing import TYPE_CHECKING

import biom
import pandas as pd
import qiime2
from q2_sample_classifier import PredictionsFormat, ProbabilitiesFormat, SampleEstimatorDirFmt
from q2_types.tree import NewickFormat

from ..cohort.counts import as_counts
from ..cohort.outcome import Outcome
from ..cohort.samples import Samples
from ..cohort.training import Cohort, build_cohort
from ..compute.devices import Machine
from ..compute.memory import collector_paused
from ..features.checks.flags import Flag
from ..notes import Note, some
from .alerts import is_command_line

if TYPE_CHECKING:
    from ..model.ensemble import Model


def series(column: qiime2.MetadataColumn | None) -> pd.Series | None:
    return None if column is None else column.to_series()


def frame(metadata: qiime2.Metadata | None) -> pd.DataFrame | None:
    return None if metadata is None else metadata.to_dataframe()


def as_metadata(table: pd.DataFrame) -> qiime2.Metadata:
    return qiime2.Metadata(table.rename_axis("id"))


@cache
def load_torch() -> None:
    """Import torch and numba, and spare a command the second that the collector would spend on their objects."""
    with collector_paused():
        importlib.import_module("q2_deepenphy.model.ensemble")
        if is_command_line():  # In a user's own program, this would keep their objects from being collected.
            gc.freeze()
    atexit.register(gc.freeze)


def as_cohort(
    table: biom.Table,
    phylogeny: NewickFormat | None,
    metadata: qiime2.MetadataColumn,
    *,
    kind: type[Outcome],
    groups: qiime2.MetadataColumn | None,
    covariates: qiime2.Metadata | None,
    covariate_columns: list[str] | None,
    unit_lengths: bool,
    keep_outliers: bool = False,
) -> Cohort:
    """An action's inputs, aligned and checked for training."""
    return build_cohort(
        as_counts(table),
        None if phylogeny is None else phylogeny.path,
        metadata.to_series(),
        kind=kind,
        groups=series(groups),
        covariates=frame(covariates),
        covariate_columns=covariate_columns,
        unit_lengths=unit_lengths,
        keep_outliers=keep_outliers,
    )


def as_samples(
    model: "Model",
    table: biom.Table,
    *,
    covariates: qiime2.Metadata | None,
    skip_empty: bool,
    expected: Collection[Flag] = (),
) -> Samples:
    """An action's new samples, as ``model`` reads them. Warns of each doubt that is not ``expected``."""
    samples = model.align(as_counts(table), frame(covariates), skip_empty=skip_empty, expected=expected)
    print_notes(samples.notes)
    return samples


def as_machine(n_jobs: int | str, device: str) -> Machine:
    """Where an action runs. QIIME 2 spells "all cores" as 0 or ``auto``."""
    return Machine(0 if n_jobs == "auto" else int(n_jobs), device)


def read_model(sample_estimator: SampleEstimatorDirFmt) -> "Model":
    load_torch()
    from ..model.storage.file import read_model_file

    return read_model_file(sample_estimator.path / "sklearn_pipeline.tar")


def read_text_table(file: PredictionsFormat | ProbabilitiesFormat) -> pd.DataFrame:
    """Predictions or probabilities as written. The stock reader turns ``01`` into 1 and ``NA`` into a gap."""
    table = pd.read_csv(str(file), sep="\t", dtype=str, na_filter=False)
    table = table.set_index(table.columns[0])
    if table.index.has_duplicates:
        raise ValueError(f"Samples {some(table.index[table.index.duplicated()])} are predicted more than once.")
    return table


def read_predictions(predictions: PredictionsFormat) -> pd.Series:
    return read_text_table(predictions).iloc[:, 0]


def read_probabilities(probabilities: ProbabilitiesFormat | None) -> pd.DataFrame | None:
    return None if probabilities is None else read_text_table(probabilities).astype(float)


def class_outputs(probabilities: pd.DataFrame) -> tuple[pd.Series, pd.DataFrame]:
    probabilities = probabilities.rename_axis("SampleID")
    return probabilities.idxmax(axis=1).rename("prediction"), probabilities


def value_outputs(predictions: pd.Series, intervals: pd.DataFrame) -> tuple[pd.Series, qiime2.Metadata]:
    return predictions.rename("prediction").rename_axis("SampleID"), as_metadata(intervals)


def print_notes(notes: list[Note]) -> None:
    """An id that the terminal or log cannot spell is escaped, so that a note never ends a run."""
    encoding = sys.stdout.encoding or "utf-8"
    for each in notes:
        examples = f" ({some(each.ids)})" if each.ids else ""
        line = f"{each.subject.capitalize()} {each.reason}: {each.count:,}{examples}"
        print(line.encode(encoding, "backslashreplace").decode(encoding))
