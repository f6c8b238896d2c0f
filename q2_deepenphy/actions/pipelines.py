"""From a table to a cross-validated report. Each fold and permutation is its own action."""

import json
from dataclasses import asdict
from typing import Any

import pandas as pd
import qiime2
from qiime2.plugin import Visualization

from ..evaluation.baseline_names import OURS, choose_baselines
from ..evaluation.fold_tables import read_fold_table
from ..model.options import Options
from .arguments import CLASSIFIER, REGRESSOR
from .artifacts import class_outputs, value_outputs
from .registration import action

REPORTS = {
    "accuracy_results": (Visualization, "How well held-out samples were predicted, beside the baselines."),
    "model_summary": (Visualization, "The final model's card, with all that was left out or repaired."),
}
CROSS_VALIDATION = (
    "Each sample is predicted by a model that saw neither it nor its group, and so are baselines such as a "
    "random forest. A final model is then trained on all samples. Give groups if any samples are related."
)


@action(
    "Test whether the microbiome predicts a class, and train a model.",
    CROSS_VALIDATION,
    "sample_estimator feature_importance predictions probabilities accuracy_results model_summary",
    **CLASSIFIER,
    **REPORTS,
)
def classify_samples(
    ctx: Any,
    table: Any,
    phylogeny: Any,
    metadata: Any,
    taxonomy: Any = None,
    groups: Any = None,
    covariates: Any = None,
    folds: Any = None,
    cv: int = 5,
    test_size: float | None = None,
    baselines: list[str] | None = None,
    permutations: int = 0,
    preset: str = "auto",
    covariate_columns: list[str] | None = None,
    class_weight: str = "none",
    random_state: int | None = None,
    n_jobs: int | str = 0,
    device: str = "auto",
    unit_lengths: bool = False,
    bandwidths: list[float] | None = None,
    width: int | None = None,
    n_layers: int | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    l1: float | None = None,
    l2: float | None = None,
    transform: str | None = None,
    n_trees: int | None = None,
) -> tuple[Any, ...]:
    return _run(locals(), classify=True)


@action(
    "Test whether the microbiome predicts a number, and train a model.",
    CROSS_VALIDATION,
    "sample_estimator feature_importance predictions intervals accuracy_results model_summary",
    **REGRESSOR,
    **REPORTS,
)
def regress_samples(
    ctx: Any,
    table: Any,
    phylogeny: Any,
    metadata: Any,
    taxonomy: Any = None,
    groups: Any = None,
    covariates: Any = None,
    folds: Any = None,
    cv: int = 5,
    test_size: float | None = None,
    baselines: list[str] | None = None,
    permutations: int = 0,
    confidence: float = 0.9,
    preset: str = "auto",
    covariate_columns: list[str] | None = None,
    random_state: int | None = None,
    n_jobs: int | str = 0,
    device: str = "auto",
    unit_lengths: bool = False,
    bandwidths: list[float] | None = None,
    width: int | None = None,
    n_layers: int | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    l1: float | None = None,
    l2: float | None = None,
    transform: str | None = None,
    n_trees: int | None = None,
) -> tuple[Any, ...]:
    return _run(locals(), classify=False)


def _run(arguments: dict[str, Any], *, classify: bool) -> tuple[Any, ...]:
    def action(name: str) -> Any:
        return arguments["ctx"].get_action("deepenphy", name)

    def pick(*names: str) -> dict[str, Any]:
        return {name: arguments[name] for name in names if name in arguments}

    options = asdict(Options.checked(arguments))
    baselines = choose_baselines(
        arguments["baselines"], classify=classify, has_covariates=arguments["covariates"] is not None
    )
    cohort = pick("table", "phylogeny", "metadata", "groups", "covariates", "covariate_columns", "unit_lengths")
    task = {**cohort, "task": "classification" if classify else "regression"}
    plan, machine = pick("folds", "cv", "test_size"), pick("n_jobs", "device")

    # The seed comes out of an action, so that a resumed run recycles it along with the folds.
    (assignments,) = action("assign_folds")(**task, **plan, **pick("random_state"))
    assigned = assignments.view(qiime2.Metadata).to_dataframe()
    seed = int(assigned["seed"].iloc[0])
    run = {**task, **machine, "settings": json.dumps(options), "random_state": seed}
    fold_results = [
        action("predict_fold")(
            **run, assignments=assignments, fold=fold, baselines=baselines or ["none"], **pick("confidence")
        )[0]
        for fold in sorted(assigned["fold"].dropna().unique())
    ]
    permutation_scores = [
        action("score_permutation")(**run, **plan, permutation=number + 1)[0]
        for number in range(arguments["permutations"])
    ]
    estimator, importance = action("fit_classifier" if classify else "fit_regressor")(
        **cohort, **machine, **pick(*options), random_state=seed
    )
    (summary,) = action("summarize")(estimator, importance, arguments["taxonomy"])

    tables = pd.concat([result.view(qiime2.Metadata).to_dataframe() for result in fold_results])
    models, intervals = read_fold_table(tables.sort_index())
    if classify:
        views = class_outputs(models[OURS])
        kinds = "SampleData[ClassifierPredictions]", "SampleData[Probabilities]"
    else:
        views = value_outputs(models[OURS]["prediction"], intervals)
        kinds = "SampleData[RegressorPredictions]", "ImmutableMetadata"
    predictions, uncertainty = map(arguments["ctx"].make_artifact, kinds, views)
    (accuracy,) = action("evaluate_classifier" if classify else "evaluate_regressor")(
        predictions=predictions,
        truth=arguments["metadata"],
        groups=arguments["groups"],
        sample_estimator=estimator,
        fold_results=fold_results,
        permutation_scores=permutation_scores or None,
        **{"probabilities" if classify else "intervals": uncertainty},
    )
    return estimator, importance, predictions, uncertainty, accuracy, summary
