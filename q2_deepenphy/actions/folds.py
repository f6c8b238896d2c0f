"""The steps of a long or parallel cross-validation, as actions that QIIME 2 can spread over a cluster and recycle."""

import secrets
from contextvars import ContextVar
from typing import TYPE_CHECKING

import biom
import numpy as np
import pandas as pd
import qiime2
from q2_sample_classifier import SampleEstimatorDirFmt
from q2_types.feature_table import BIOMV210DirFmt
from q2_types.metadata import ImmutableMetadata
from q2_types.tree import NewickFormat
from qiime2.plugin import Categorical, Int, MetadataColumn, Numeric, Range, Str

from ..cohort.outcome import ClassOutcome, NumberOutcome
from ..cohort.training import Cohort
from ..compute.progress import Progress
from .artifacts import as_cohort, as_machine, as_metadata, read_model
from .fold_results import FoldResults, FoldResultsDirFmt, write_fold_results
from .registration import action

if TYPE_CHECKING:
    from ..evaluation.request import Request

STEP = "An internal step of classify-samples and regress-samples, which call it for you. It may change in any release."
FOLDS = (
    MetadataColumn[Categorical | Numeric],
    "Your own test folds, such as the study, in place of cv. Samples left blank only train.",
)

step_progress = ContextVar("step_progress", default=Progress())  # noqa: B039 (it is never shown)
"""The next step's share of a serial run. It cannot be an argument, which would keep the step from being recycled."""


@action(
    "Internal: draw a run's seed.",
    STEP,
    "seed",
    seed=(ImmutableMetadata, "The seed, which a resumed run recycles along with its finished folds."),
)
def draw_seed(table: BIOMV210DirFmt) -> qiime2.Metadata:
    return as_metadata(pd.DataFrame({"seed": [float(secrets.randbelow(2**31))]}, ["run"]))


@action(
    "Internal: train without some folds, and predict them.",
    STEP,
    "fold_results",
    request=(Str, "The run's settings, as JSON."),
    first=(Int % Range(0, None), "The position of the first fold to predict. After the last comes the final model."),
    count=(Int % Range(1, None), "How many folds to predict."),
    folds=FOLDS,
    fold_results=(FoldResults, "Every model's predictions for the folds' samples."),
)
def predict_fold(
    table: biom.Table,
    phylogeny: NewickFormat,
    metadata: qiime2.MetadataColumn,
    request: str,
    first: int = 0,
    count: int = 1,
    groups: qiime2.MetadataColumn | None = None,
    covariates: qiime2.Metadata | None = None,
    folds: qiime2.MetadataColumn | None = None,
    prior_estimator: SampleEstimatorDirFmt | None = None,
    n_jobs: int | str = 0,
    device: str = "auto",
) -> FoldResultsDirFmt:
    from ..evaluation.cross_validation import CrossValidation
    from ..evaluation.request import Request

    asked = Request.from_json(request)
    cohort, named = read_inputs(asked, table, phylogeny, metadata, groups=groups, covariates=covariates, folds=folds)
    planned, prior = asked.folds(cohort, named), None if prior_estimator is None else read_model(prior_estimator)
    results, final = CrossValidation(cohort, asked, named, prior).run(
        planned[first : first + count],
        as_machine(n_jobs, device),
        step_progress.get(),
        final=first + count > len(planned),
    )
    return write_fold_results(results, final=final)


def read_inputs(
    request: "Request",
    table: biom.Table,
    phylogeny: NewickFormat,
    metadata: qiime2.MetadataColumn,
    *,
    groups: qiime2.MetadataColumn | None,
    covariates: qiime2.Metadata | None,
    folds: qiime2.MetadataColumn | None,
) -> tuple[Cohort, np.ndarray | None]:
    """The checked cohort, and each of its samples' fold if the user named them."""
    from ..evaluation.planning import name_folds

    cohort = as_cohort(
        table,
        phylogeny,
        metadata,
        kind=ClassOutcome if request.classify else NumberOutcome,
        groups=groups,
        covariates=covariates,
        covariate_columns=request.covariate_columns,
        unit_lengths=request.unit_lengths,
        keep_outliers=request.keep_outliers,
    )
    return cohort, None if folds is None else name_folds(cohort, folds.to_series())
