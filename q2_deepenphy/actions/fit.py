"""Train an ensemble."""

from typing import Any

import biom
import pandas as pd
import qiime2
from q2_sample_classifier import SampleEstimatorDirFmt
from q2_types.tree import NewickFormat

from .arguments import CLASSIFIER, REGRESSOR
from .artifacts import machine, print_notes, read_cohort
from .registration import action

FIT = (
    "The tree is cut into bands, each clade gets a small neural network, and these are wired from tips to root. "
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
) -> tuple[SampleEstimatorDirFmt, pd.DataFrame]:
    return _fit(locals(), classify=True)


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
) -> tuple[SampleEstimatorDirFmt, pd.DataFrame]:
    return _fit(locals(), classify=False)


def _fit(arguments: dict[str, Any], *, classify: bool) -> tuple[SampleEstimatorDirFmt, pd.DataFrame]:
    from ..explanation.attribution import feature_importance
    from ..model.fitting import choose_seed, fit_model
    from ..model.settings import Options
    from .stock import write_estimator

    options, seed, where = Options.checked(arguments), choose_seed(arguments["random_state"]), machine(arguments)
    cohort = read_cohort(arguments, classify=classify)
    print_notes(cohort.notes)
    print(f"Training on {len(cohort):,} samples and {len(cohort.tree.tip_ids):,} features, with seed {seed}")
    model = fit_model(cohort, options, seed=seed, verbose=True, **where)
    return write_estimator(model), feature_importance(model, cohort.samples, **where).to_frame()
