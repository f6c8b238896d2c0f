"""Train an ensemble."""

import biom
import pandas as pd
import qiime2
from q2_sample_classifier import SampleEstimatorDirFmt
from q2_types.tree import NewickFormat

from ..cohort.outcome import ClassOutcome, NumberOutcome
from ..cohort.training import Cohort
from ..compute.devices import Machine
from ..compute.progress import Progress
from ..model.options import ClassWeight, Options, PresetName, Transform
from .arguments import CLASSIFIER, REGRESSOR
from .artifacts import as_cohort, as_machine, load_torch, print_notes, read_model
from .registration import action
from .seeds import settled_seed

FIT = (
    "Give the table, the tree and the outcome; and groups (under the additional options in Galaxy) if samples share "
    "a subject, family or cage. The other defaults need no change. "
    "This trains on all samples and does not measure accuracy: for that, use"
)


@action(
    "Train a model of a class, such as disease status.",
    f"{FIT} classify-samples.",
    "sample_estimator feature_importance",
    **CLASSIFIER,
)
def fit_classifier(
    table: biom.Table,
    phylogeny: NewickFormat,
    metadata: qiime2.MetadataColumn,
    groups: qiime2.MetadataColumn | None = None,
    covariates: qiime2.Metadata | None = None,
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
    panel_size: int | None = None,
    prior_estimator: SampleEstimatorDirFmt | None = None,
) -> tuple[SampleEstimatorDirFmt, pd.DataFrame]:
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
    cohort = as_cohort(
        table,
        phylogeny,
        metadata,
        kind=ClassOutcome,
        groups=groups,
        covariates=covariates,
        covariate_columns=covariate_columns,
        unit_lengths=unit_lengths,
    )
    return _fit(cohort, phylogeny, options, prior_estimator, random_state, as_machine(n_jobs, device))


@action(
    "Train a model of a number, such as BMI or age.",
    f"{FIT} regress-samples.",
    "sample_estimator feature_importance",
    **REGRESSOR,
)
def fit_regressor(
    table: biom.Table,
    phylogeny: NewickFormat,
    metadata: qiime2.MetadataColumn,
    groups: qiime2.MetadataColumn | None = None,
    covariates: qiime2.Metadata | None = None,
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
    panel_size: int | None = None,
    prior_estimator: SampleEstimatorDirFmt | None = None,
) -> tuple[SampleEstimatorDirFmt, pd.DataFrame]:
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
    cohort = as_cohort(
        table,
        phylogeny,
        metadata,
        kind=NumberOutcome,
        groups=groups,
        covariates=covariates,
        covariate_columns=covariate_columns,
        unit_lengths=unit_lengths,
        keep_outliers=keep_outliers,
    )
    return _fit(cohort, phylogeny, options, prior_estimator, random_state, as_machine(n_jobs, device))


def _fit(
    cohort: Cohort,
    phylogeny: NewickFormat,
    options: Options,
    prior_estimator: SampleEstimatorDirFmt | None,
    random_state: int | None,
    machine: Machine,
) -> tuple[SampleEstimatorDirFmt, pd.DataFrame]:
    load_torch()
    from ..model.fitting import choose_seed, fit_model
    from ..model.importance import feature_importance
    from ..model.priors import match_prior
    from .stock import write_estimator

    seed = settled_seed(random_state, lambda: choose_seed(None))
    prior = (
        None if prior_estimator is None else match_prior(read_model(prior_estimator), cohort, phylogeny.path, options)
    )
    print_notes(cohort.notes)
    print(f"Training on {len(cohort):,} samples and {len(cohort.tree.tip_ids):,} features, with seed {seed}")
    model = fit_model(cohort, options, seed=seed, machine=machine, progress=Progress(True), prior=prior)
    return write_estimator(model), feature_importance(model, cohort.samples, machine).to_frame()
