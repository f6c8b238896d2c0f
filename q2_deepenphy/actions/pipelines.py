"""From a table to a cross-validated report and a final model."""

from typing import Any

from qiime2.plugin import Choices, Float, Int, List, Range, Str, Visualization

from ..evaluation.baseline_names import CHOICES, choose_baselines
from ..model.options import ClassWeight, Options, PresetName, Transform
from .arguments import CLASSIFIER, REGRESSOR, Argument
from .evaluate import SUBGROUPS
from .folds import FOLDS
from .registration import action
from .running import Inputs, run_pipeline

_PIPELINE: dict[str, Argument] = {
    "folds": FOLDS,
    "cv": (Int % Range(2, 1000, inclusive_end=True), "The number of cross-validation folds."),
    "test_size": (
        Float % Range(0, 1, inclusive_start=False),
        "Test once, on this share of the samples, in place of cv.",
    ),
    "repeats": (
        Int % Range(1, 100, inclusive_end=True),
        "Repeat the cross-validation on new folds. Scores are averaged, and the predictions are the first repeat's.",
    ),
    "subgroups": SUBGROUPS,
    "baselines": (
        List[Str % Choices(CHOICES)],
        "Other models to test on the same folds. By default random-forest, ridge and, if given, covariates alone. "
        "Sequencing depth alone is always tested.",
    ),
    "permutations": (
        Int % Range(0, 10_000, inclusive_end=True),
        "Permutations of the outcome for a p-value; 999 can reach 0.001. They test a ridge regression on the model's "
        "inputs, and take seconds.",
    ),
    "accuracy_results": (Visualization, "How well held-out samples were predicted, beside the baselines."),
    "model_summary": (Visualization, "The final model's card, with all that was left out or repaired."),
}
CROSS_VALIDATION = (
    "Each sample is predicted by a model that saw neither it nor its group, and so are baselines such as a "
    "random forest. A final model is then trained on all samples. IMPORTANT: if any samples share a subject, "
    "family or cage, set 'groups' to that column, or the scores will be too high. Most runs need only the table, the "
    "phylogeny, the metadata column and groups. Next in use are covariates, folds, subgroups and repeats. Leave the "
    "options marked 'Advanced' alone."
)


@action(
    "Test whether the microbiome predicts a class, and train a model.",
    CROSS_VALIDATION,
    "sample_estimator feature_importance predictions probabilities accuracy_results model_summary",
    **CLASSIFIER,
    **_PIPELINE,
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
    preset: PresetName = "auto",
    covariate_columns: list[str] | None = None,
    class_weight: ClassWeight = "none",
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
    transform: Transform | None = None,
    n_trees: int | None = None,
    positive_class: str | None = None,
    specificity: float | None = None,
    repeats: int = 1,
    subgroups: Any = None,
    panel_size: int | None = None,
    prior_estimator: Any = None,
) -> tuple[Any, ...]:
    from ..evaluation.request import Request

    options = Options(
        preset=preset,
        bandwidths=bandwidths,
        width=width,
        n_layers=n_layers,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        l1=l1,
        l2=l2,
        transform=transform,
        n_trees=n_trees,
        panel_size=panel_size,
        class_weight=class_weight,
        positive_class=positive_class,
        specificity=specificity,
    )
    request = Request(
        classify=True,
        options=options,
        baselines=choose_baselines(baselines, classify=True, has_covariates=covariates is not None),
        cv=cv,
        test_size=test_size,
        repeats=repeats,
        covariate_columns=covariate_columns,
        unit_lengths=unit_lengths,
    )
    inputs = Inputs(table, phylogeny, metadata, groups, covariates, folds, prior_estimator, n_jobs, device)
    return run_pipeline(
        ctx,
        inputs,
        request,
        taxonomy=taxonomy,
        subgroups=subgroups,
        permutations=permutations,
        random_state=random_state,
    )


@action(
    "Test whether the microbiome predicts a number, and train a model.",
    CROSS_VALIDATION,
    "sample_estimator feature_importance predictions intervals accuracy_results model_summary",
    **REGRESSOR,
    **_PIPELINE,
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
    preset: PresetName = "auto",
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
    transform: Transform | None = None,
    n_trees: int | None = None,
    keep_outliers: bool = False,
    repeats: int = 1,
    subgroups: Any = None,
    panel_size: int | None = None,
    prior_estimator: Any = None,
) -> tuple[Any, ...]:
    from ..evaluation.request import Request

    options = Options(
        preset=preset,
        bandwidths=bandwidths,
        width=width,
        n_layers=n_layers,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        l1=l1,
        l2=l2,
        transform=transform,
        n_trees=n_trees,
        panel_size=panel_size,
    )
    request = Request(
        classify=False,
        options=options,
        baselines=choose_baselines(baselines, classify=False, has_covariates=covariates is not None),
        cv=cv,
        test_size=test_size,
        repeats=repeats,
        covariate_columns=covariate_columns,
        unit_lengths=unit_lengths,
        confidence=confidence,
        keep_outliers=keep_outliers,
    )
    inputs = Inputs(table, phylogeny, metadata, groups, covariates, folds, prior_estimator, n_jobs, device)
    return run_pipeline(
        ctx,
        inputs,
        request,
        taxonomy=taxonomy,
        subgroups=subgroups,
        permutations=permutations,
        random_state=random_state,
    )
