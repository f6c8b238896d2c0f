"""Pages on predictions and on a model."""

import pandas as pd
import qiime2
from q2_sample_classifier import PredictionsFormat, ProbabilitiesFormat, SampleEstimatorDirFmt
from q2_types.metadata import ImmutableMetadata

from ..evaluation.given import predicted_rows
from ..notes import warn
from ..phylogeny.lineages import feature_lineages
from .artifacts import frame, read_model, read_predictions, read_probabilities
from .provenance import are_classes, read_origin
from .registration import action


@action(
    "Browse predictions and their uncertainty.",
    "A sortable, searchable table of samples. Give a classifier's probabilities or a regressor's intervals.",
    checks=(ImmutableMetadata, "The output of check-samples, to mark the samples whose predictions are in doubt."),
)
def plot_predictions(
    output_dir: str,
    predictions: PredictionsFormat,
    probabilities: ProbabilitiesFormat | None = None,
    intervals: qiime2.Metadata | None = None,
    checks: qiime2.Metadata | None = None,
) -> None:
    from ..reports.predictions import write_class_predictions, write_value_predictions

    labels, chances, bounds = read_predictions(predictions), read_probabilities(probabilities), frame(intervals)
    is_classifier, origin = are_classes(predictions), read_origin(predictions)
    if (bounds if is_classifier else chances) is not None:
        raise ValueError("Intervals go with a regressor's predictions, and probabilities with a classifier's.")
    flags = None if checks is None else predicted_rows(checks.to_dataframe(), labels.index, ["flag"], "checks")["flag"]
    if chances is not None:
        chances = predicted_rows(chances, labels.index, list(labels.unique()), "probabilities")
    if bounds is not None:
        bounds = predicted_rows(bounds, labels.index, ["lower", "upper"], "intervals")
    if is_classifier:
        write_class_predictions(output_dir, labels, chances, origin, flags)
    else:
        write_value_predictions(output_dir, pd.to_numeric(labels).astype(float), bounds, origin, flags)


@action(
    "Show a model's card.",
    "What the model predicts, the taxa that it relies on, all samples and features that were left out, and how it "
    "is built. Give the feature importances of the same fit to see the taxa.",
)
def summarize(
    output_dir: str,
    sample_estimator: SampleEstimatorDirFmt,
    feature_importance: pd.DataFrame | None = None,
    taxonomy: pd.Series | None = None,
) -> None:
    model = read_model(sample_estimator)
    from ..reports.summary import write_summary

    importance = None if feature_importance is None else feature_importance.iloc[:, 0].astype(float)
    try:
        feature_lineages(taxonomy, model.tree.tip_ids, model.composition)
    except ValueError as problem:
        # The card is a pipeline's last step, and a wrong taxonomy must not cost the whole run.
        warn(f"The model's card shows feature ids, not names. {problem}")
        taxonomy = None
    write_summary(output_dir, model, importance, taxonomy)
