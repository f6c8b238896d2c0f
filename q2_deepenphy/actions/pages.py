"""Pages on predictions and on a model."""

import pandas as pd
import qiime2
from q2_sample_classifier import PredictionsFormat, ProbabilitiesFormat, SampleEstimatorDirFmt

from ..evaluation import scoring
from .artifacts import frame, read_model, read_predictions, read_probabilities
from .registration import action


@action(
    "Browse predictions and their uncertainty.",
    "A sortable, searchable table of samples. Give a classifier's probabilities or a regressor's intervals.",
)
def plot_predictions(
    output_dir: str,
    predictions: PredictionsFormat,
    probabilities: ProbabilitiesFormat | None = None,
    intervals: qiime2.Metadata | None = None,
) -> None:
    from ..reports.predictions import write_class_predictions, write_value_predictions

    labels = read_predictions(predictions)
    numbers = pd.to_numeric(labels, errors="coerce")
    # The file does not say which kind of model wrote it. A regressor's values are not all whole.
    are_values = numbers.notna().all() and (intervals is not None or (numbers % 1 != 0).any())
    if intervals is not None and (probabilities is not None or not are_values):
        raise ValueError(
            "Intervals go with a regressor's predictions, and probabilities with a classifier's. Give one."
        )
    if are_values and probabilities is None:
        write_value_predictions(output_dir, numbers, scoring.interval_rows(frame(intervals), labels.index))
    else:
        chances = read_probabilities(probabilities)
        write_class_predictions(
            output_dir, labels, None if chances is None else scoring.rows(chances, labels.index, "probabilities")
        )


@action(
    "Show a model's card.",
    "The tree and its bands, each member's size and validation score, learning curves, settings, and all "
    "samples and features that were left out.",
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
