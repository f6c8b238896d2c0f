"""The steps of a long or parallel cross-validation, as actions that QIIME 2 can spread over a cluster and recycle."""

import secrets
from contextvars import ContextVar
from typing import TYPE_CHECKING

import biom
import pandas as pd
import qiime2
from q2_sample_classifier import SampleEstimatorDirFmt
from q2_types.feature_table import BIOMV210DirFmt
from q2_types.metadata import ImmutableMetadata
from q2_types.tree import NewickFormat
from qiime2.plugin import Categorical, Int, MetadataColumn, Numeric, Range, Str

from ..cohort.outcome import ClassOutcome, NumberOutcome
from ..compute.progress import Progress
from .artifacts import as_cohort, as_machine, as_metadata, load_torch, read_model
from .fold_results import FoldResults, FoldResultsDirFmt, write_fold_results
from .registration import action

if TYPE_CHECKING:
    from ..evaluation.cross_validation import CrossValidation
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
def _draw_seed(table: BIOMV210DirFmt) -> qiime2.Metadata:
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
def _predict_fold(
    table: biom.Table,
    phylogeny: NewickFormat,
    prior_estimator: SampleEstimatorDirFmt | None = None,
    metadata: qiime2.MetadataColumn | None = None,
    request: str | None = None,
    first: int = 0,
    count: int = 1,
    groups: qiime2.MetadataColumn | None = None,
    covariates: qiime2.Metadata | None = None,
    folds: qiime2.MetadataColumn | None = None,
    n_jobs: int | str = 0,
    device: str = "auto",
) -> FoldResultsDirFmt:
    """QIIME 2 recycles an action only if its inputs come before its parameters, so those must all have defaults."""
    from ..evaluation.request import Request

    if metadata is None or request is None:
        raise ValueError(f"This action needs metadata and a request. {STEP}")
    asked = Request.from_json(request)
    validation = prepare(
        asked, table, phylogeny, metadata, groups=groups, covariates=covariates, folds=folds, prior=prior_estimator
    )
    planned, machine = asked.folds(validation.cohort, validation.named), as_machine(n_jobs, device)
    is_last = first + count > len(planned)
    results, final = validation.run(planned[first : first + count], machine, step_progress.get(), final=is_last)
    return write_fold_results(results, final=final)


def prepare(
    request: "Request",
    table: biom.Table,
    phylogeny: NewickFormat,
    metadata: qiime2.MetadataColumn,
    *,
    groups: qiime2.MetadataColumn | None,
    covariates: qiime2.Metadata | None,
    folds: qiime2.MetadataColumn | None,
    prior: SampleEstimatorDirFmt | None,
) -> "CrossValidation":
    """Read and check all inputs."""
    load_torch()
    from ..evaluation.cross_validation import CrossValidation
    from ..evaluation.planning import name_folds
    from ..model.priors import match_prior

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
    named = None if folds is None else name_folds(cohort, folds.to_series())
    matched = None if prior is None else match_prior(read_model(prior), cohort, phylogeny.path, request.options)
    return CrossValidation(cohort, request, named, matched)
