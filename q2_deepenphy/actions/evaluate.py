"""Score predictions, or a stored model, against the truth."""

from dataclasses import replace

import biom
import pandas as pd
import qiime2
from q2_sample_classifier import PredictionsFormat, ProbabilitiesFormat, SampleEstimatorDirFmt
from q2_types.metadata import ImmutableMetadata
from qiime2.plugin import Categorical, List, MetadataColumn, Numeric

from ..cohort.counts import as_counts
from ..evaluation.records import FoldResult, PermutationTest, Study
from .arguments import CLASSIFIER, REGRESSOR, Argument
from .artifacts import as_machine, as_metadata, frame, read_model, read_predictions, read_probabilities, series
from .fold_results import FoldResults, FoldResultsDirFmt, read_fold_results
from .provenance import read_origin, read_split
from .registration import action

_COLUMN = MetadataColumn[Categorical | Numeric]
SUBGROUPS: Argument = (
    _COLUMN,
    "A column such as site, sex or batch. Each of its values is scored on its own, and the report says whether the "
    "column alone predicts the outcome.",
)
_GROUPS = (_COLUMN, "What makes samples related, such as subject, family or cage. Intervals count groups, not samples.")
_EVALUATE: dict[str, Argument] = {
    "groups": _GROUPS,
    "subgroups": SUBGROUPS,
    "folds": (_COLUMN, "For cross-validated predictions: each sample's fold, so that folds are not compared."),
    "fold_results": (List[FoldResults], "Internal: the pipelines pass their folds and baselines here."),
    "permutation_scores": (List[ImmutableMetadata], "Internal: the pipelines pass their permutation test here."),
}
_ESTIMATOR = "The model that made the predictions. Samples that it was trained on are not scored."
_ANY_PLUGIN = "Takes any plugin's predictions, which should be for samples that it did not train on."


@action(
    "Score predicted classes against the truth.",
    f"A verdict, scores with intervals and a confusion matrix; with probabilities, also curves. {_ANY_PLUGIN}",
    predictions=CLASSIFIER["predictions"],
    sample_estimator=(CLASSIFIER["sample_estimator"][0], _ESTIMATOR),
    **_EVALUATE,
)
def evaluate_classifier(
    output_dir: str,
    predictions: PredictionsFormat,
    truth: qiime2.MetadataColumn,
    probabilities: ProbabilitiesFormat | None = None,
    sample_estimator: SampleEstimatorDirFmt | None = None,
    fold_results: list[FoldResultsDirFmt] | None = None,
    permutation_scores: list[qiime2.Metadata] | None = None,
    groups: qiime2.MetadataColumn | None = None,
    positive_class: str | None = None,
    subgroups: qiime2.MetadataColumn | None = None,
    folds: qiime2.MetadataColumn | None = None,
) -> None:
    from ..evaluation.given import given_classes

    if fold_results:
        results, study = _from_pipeline(fold_results)
    else:
        given, study = given_classes(read_predictions(predictions), read_probabilities(probabilities))
        study = replace(study, positive_class=positive_class)
        results, study = _in_context(given, study, predictions, sample_estimator, groups, folds)
    _report(output_dir, results, study, truth, subgroups, _read_permutations(permutation_scores))


@action(
    "Score predicted numbers against the truth.",
    f"A verdict, scores with intervals, predicted against true values, and residuals. {_ANY_PLUGIN}",
    predictions=REGRESSOR["predictions"],
    sample_estimator=(REGRESSOR["sample_estimator"][0], _ESTIMATOR),
    **_EVALUATE,
)
def evaluate_regressor(
    output_dir: str,
    predictions: PredictionsFormat,
    truth: qiime2.MetadataColumn,
    intervals: qiime2.Metadata | None = None,
    sample_estimator: SampleEstimatorDirFmt | None = None,
    fold_results: list[FoldResultsDirFmt] | None = None,
    permutation_scores: list[qiime2.Metadata] | None = None,
    groups: qiime2.MetadataColumn | None = None,
    subgroups: qiime2.MetadataColumn | None = None,
    folds: qiime2.MetadataColumn | None = None,
) -> None:
    from ..evaluation.given import given_values

    if fold_results:
        results, study = _from_pipeline(fold_results)
    else:
        given, study = given_values(pd.to_numeric(read_predictions(predictions), errors="coerce"), frame(intervals))
        results, study = _in_context(given, study, predictions, sample_estimator, groups, folds)
    _report(output_dir, results, study, truth, subgroups, _read_permutations(permutation_scores))


@action(
    "Test a stored model on another study.",
    "The accuracy report for new samples whose outcome is known, with how much of the table the model could read and "
    "how far its calibration drifted. Samples that it was trained on are left out. If the study has other feature "
    "ids, run map-features first.",
    groups=_GROUPS,
    subgroups=SUBGROUPS,
)
def validate(
    output_dir: str,
    table: biom.Table,
    sample_estimator: SampleEstimatorDirFmt,
    truth: qiime2.MetadataColumn,
    groups: qiime2.MetadataColumn | None = None,
    covariates: qiime2.Metadata | None = None,
    subgroups: qiime2.MetadataColumn | None = None,
    positive_class: str | None = None,
    confidence: float = 0.9,
    n_jobs: int | str = 0,
    device: str = "auto",
) -> None:
    model = read_model(sample_estimator)
    from ..evaluation.validation import predict_study

    result, study = predict_study(
        model,
        as_counts(table),
        truth.to_series(),
        groups=series(groups),
        covariates=frame(covariates),
        positive_class=positive_class,
        confidence=confidence,
        machine=as_machine(n_jobs, device),
    )
    _report(output_dir, [result], study, truth, subgroups, None)


def write_permutations(test: PermutationTest) -> qiime2.Metadata:
    """The real score first. Scores are text, which keeps all their digits."""
    scores = [repr(float(score)) for score in (test.real, *test.permuted)]
    return as_metadata(pd.DataFrame({"score": scores}, [f"permutation-{k}" for k in range(len(scores))], dtype=object))


def _read_permutations(artifacts: list[qiime2.Metadata] | None) -> PermutationTest | None:
    if not artifacts:
        return None
    scores = artifacts[0].get_column("score").to_series().to_numpy(float)
    return PermutationTest(scores[0], scores[1:])


def _from_pipeline(artifacts: list[FoldResultsDirFmt]) -> tuple[list[FoldResult], Study]:
    results, study = read_fold_results(artifacts)
    if study is None:
        raise ValueError("fold_results are for classify-samples and regress-samples to pass. Leave them out.")
    return results, study


def _in_context(
    given: FoldResult,
    study: Study,
    predictions: PredictionsFormat,
    sample_estimator: SampleEstimatorDirFmt | None,
    groups: qiime2.MetadataColumn | None,
    folds: qiime2.MetadataColumn | None,
) -> tuple[list[FoldResult], Study]:
    """What the user does not give is taken from the predictions' provenance, if a pipeline of ours made them."""
    from ..evaluation.given import in_context

    origin, (own_folds, own_groups, one_test_set) = read_origin(predictions), read_split(predictions)
    return in_context(
        given,
        replace(study, confidence=origin.confidence),
        held_out=origin.held_out,
        one_test_set=one_test_set,
        folds=own_folds if folds is None else folds.to_series(),
        groups=own_groups if groups is None else groups.to_series(),
        model=None if sample_estimator is None else read_model(sample_estimator),
    )


def _report(
    folder: str,
    results: list[FoldResult],
    study: Study,
    truth: qiime2.MetadataColumn,
    subgroups: qiime2.MetadataColumn | None,
    permutations: PermutationTest | None,
) -> None:
    from ..evaluation.scoring import evaluate
    from ..reports.accuracy import write_accuracy

    result = evaluate(results, study, truth.to_series(), subgroups=series(subgroups), permutations=permutations)
    write_accuracy(folder, result)
