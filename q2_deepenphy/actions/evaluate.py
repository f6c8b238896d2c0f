"""Score predictions against the truth."""

from typing import Any

import pandas as pd
import qiime2
from q2_sample_classifier import PredictionsFormat, ProbabilitiesFormat, SampleEstimatorDirFmt

from ..evaluation import scoring
from ..evaluation.baseline_names import OURS
from ..evaluation.fold_tables import read_fold_table
from .arguments import CLASSIFIER, REGRESSOR
from .artifacts import frame, read_model, read_predictions, read_probabilities, series
from .registration import action


@action(
    "Score predicted classes against the truth.",
    "Scores with bootstrap intervals and a confusion matrix; with probabilities, also ROC, precision-recall and "
    "calibration curves. Takes any plugin's predictions, which should be for samples that it did not train on.",
    **CLASSIFIER,
)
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
    result = scoring.evaluate_classes(
        read_predictions(predictions), truth.to_series(), read_probabilities(probabilities), context
    )
    _write_accuracy(output_dir, result, sample_estimator)


@action(
    "Score predicted numbers against the truth.",
    "Scores with bootstrap intervals, predicted against true values, and residuals. Takes any plugin's "
    "predictions, which should be for samples that it did not train on.",
    **REGRESSOR,
)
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
    result = scoring.evaluate_values(
        read_predictions(predictions).astype(float), truth.to_series(), frame(intervals), context
    )
    _write_accuracy(output_dir, result, sample_estimator)


def _context(groups: qiime2.MetadataColumn | None, fold_results: Any, permutation_scores: Any) -> scoring.Context:
    models = read_fold_table(pd.concat(map(frame, fold_results)))[0] if fold_results else {}
    scores = [score for result in permutation_scores or [] for score in result.get_column("score").to_series()]
    return scoring.Context(series(groups), {name: table for name, table in models.items() if name != OURS}, scores)


def _write_accuracy(folder: str, result: scoring.Evaluation, sample_estimator: SampleEstimatorDirFmt | None) -> None:
    from ..reports.accuracy import write_accuracy

    write_accuracy(folder, result, None if sample_estimator is None else read_model(sample_estimator).record.notes)
