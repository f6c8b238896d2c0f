"""Reports on predictions, models and explanations."""

from typing import Any

import biom
import pandas as pd
import qiime2
from q2_sample_classifier import PredictionsFormat, ProbabilitiesFormat, SampleEstimatorDirFmt

from ..analysis import evaluation
from ..analysis.baseline_names import OURS
from ..analysis.fold_tables import read_fold_table
from .artifacts import frame, read_model, read_text_table, series


def evaluate_classifier(
    output_dir: str,
    predictions: PredictionsFormat,
    truth: qiime2.MetadataColumn,
    probabilities: ProbabilitiesFormat | None = None,
    sample_estimator: SampleEstimatorDirFmt | None = None,
    fold_results: qiime2.Metadata | None = None,
    permutation_scores: qiime2.Metadata | None = None,
    groups: qiime2.MetadataColumn | None = None,
) -> None:
    context = _context(groups, fold_results, permutation_scores)
    result = evaluation.evaluate_classes(_labels(predictions), truth.to_series(), _chances(probabilities), context)
    _write_accuracy(output_dir, result, sample_estimator)


def evaluate_regressor(
    output_dir: str,
    predictions: PredictionsFormat,
    truth: qiime2.MetadataColumn,
    intervals: qiime2.Metadata | None = None,
    sample_estimator: SampleEstimatorDirFmt | None = None,
    fold_results: qiime2.Metadata | None = None,
    permutation_scores: qiime2.Metadata | None = None,
    groups: qiime2.MetadataColumn | None = None,
) -> None:
    context = _context(groups, fold_results, permutation_scores)
    result = evaluation.evaluate_values(
        _labels(predictions).astype(float), truth.to_series(), frame(intervals), context
    )
    _write_accuracy(output_dir, result, sample_estimator)


def plot_predictions(
    output_dir: str,
    predictions: PredictionsFormat,
    probabilities: ProbabilitiesFormat | None = None,
    intervals: qiime2.Metadata | None = None,
) -> None:
    from ..reports.predictions import write_class_predictions, write_value_predictions

    labels = _labels(predictions)
    numbers = pd.to_numeric(labels, errors="coerce")
    # The file does not say which kind of model wrote it. A regressor's values are not all whole.
    are_values = numbers.notna().all() and (intervals is not None or (numbers % 1 != 0).any())
    if intervals is not None and (probabilities is not None or not are_values):
        raise ValueError(
            "Intervals go with a regressor's predictions, and probabilities with a classifier's. Give one."
        )
    if are_values and probabilities is None:
        write_value_predictions(output_dir, numbers, evaluation.interval_rows(frame(intervals), labels.index))
    else:
        chances = _chances(probabilities)
        write_class_predictions(
            output_dir, labels, None if chances is None else evaluation.rows(chances, labels.index, "probabilities")
        )


def summarize(
    output_dir: str,
    sample_estimator: SampleEstimatorDirFmt,
    feature_importance: pd.DataFrame | None = None,
    taxonomy: pd.Series | None = None,
) -> None:
    from ..reports.summary import write_summary

    importance = None if feature_importance is None else feature_importance.iloc[:, 0].astype(float)
    write_summary(output_dir, read_model(sample_estimator), importance, taxonomy)


def plot_clades(
    output_dir: str,
    attributions: biom.Table,
    clades: qiime2.Metadata,
    sample_estimator: SampleEstimatorDirFmt,
    top: int = 10,
    sample: str | None = None,
) -> None:
    from ..reports.clades import write_clades

    if not {"rank", "node", "tips"} <= set(clades.columns):
        raise ValueError("These are not clades. Give the clades output of `qiime deepenphy explain`.")
    values = pd.DataFrame(attributions.matrix_data.toarray().T, attributions.ids(), attributions.ids("observation"))
    write_clades(output_dir, read_model(sample_estimator).tree, values, clades.to_dataframe(), top=top, sample=sample)


def _labels(predictions: PredictionsFormat) -> pd.Series:
    return read_text_table(predictions).iloc[:, 0]


def _chances(probabilities: ProbabilitiesFormat | None) -> pd.DataFrame | None:
    return None if probabilities is None else read_text_table(probabilities).astype(float)


def _context(groups: qiime2.MetadataColumn | None, fold_results: Any, permutation_scores: Any) -> evaluation.Context:
    models = read_fold_table(pd.concat(map(frame, fold_results)))[0] if fold_results else {}
    scores = [score for result in permutation_scores or [] for score in result.get_column("score").to_series()]
    return evaluation.Context(series(groups), {name: table for name, table in models.items() if name != OURS}, scores)


def _write_accuracy(folder: str, result: evaluation.Evaluation, sample_estimator: SampleEstimatorDirFmt | None) -> None:
    from ..reports.accuracy import write_accuracy

    write_accuracy(folder, result, None if sample_estimator is None else read_model(sample_estimator).record.notes)
