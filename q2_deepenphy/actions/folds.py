"""The steps of a cross-validation, as actions that QIIME 2 can spread over a cluster and recycle."""

import json
from typing import Any

import biom
import pandas as pd
import qiime2
from q2_types.tree import NewickFormat

from ..evaluation.baseline_names import choose_baselines
from ..model.options import Options
from ..notes import some
from .artifacts import as_metadata, machine, read_cohort, series
from .registration import action

STEP = "A step of classify-samples and regress-samples, which call it for you."


@action(
    "Check the inputs and assign samples to folds.",
    STEP,
    "assignments",
)
def assign_folds(
    table: biom.Table,
    phylogeny: NewickFormat,
    metadata: qiime2.MetadataColumn,
    task: str,
    groups: qiime2.MetadataColumn | None = None,
    covariates: qiime2.Metadata | None = None,
    covariate_columns: list[str] | None = None,
    unit_lengths: bool = False,
    folds: qiime2.MetadataColumn | None = None,
    cv: int = 5,
    test_size: float | None = None,
    random_state: int | None = None,
) -> qiime2.Metadata:
    arguments = dict(locals())
    from ..evaluation.cross_validation import plan_folds
    from ..model.fitting import choose_seed

    seed = choose_seed(random_state)
    assigned = plan_folds(read_cohort(arguments, classify=task == "classification"), seed=seed, **_plan(arguments))
    return as_metadata(pd.DataFrame({"fold": assigned.where(assigned.notna(), float("nan")), "seed": str(seed)}))


@action(
    "Train on all folds but one, and predict that one.",
    STEP,
    "fold_result",
)
def predict_fold(
    table: biom.Table,
    phylogeny: NewickFormat,
    assignments: qiime2.Metadata,
    metadata: qiime2.MetadataColumn,
    task: str,
    fold: str,
    groups: qiime2.MetadataColumn | None = None,
    covariates: qiime2.Metadata | None = None,
    covariate_columns: list[str] | None = None,
    unit_lengths: bool = False,
    baselines: list[str] | None = None,
    confidence: float = 0.9,
    settings: str = "{}",
    random_state: int = 0,
    n_jobs: int | str = 0,
    device: str = "auto",
) -> qiime2.Metadata:
    arguments, classify = dict(locals()), task == "classification"
    from ..evaluation import cross_validation

    cohort, assigned = read_cohort(arguments, classify=classify), assignments.to_dataframe()
    if "fold" not in assigned or set(assigned.index) != set(cohort.samples.ids):
        raise ValueError("These assignments are not for this table and metadata. Make them with `assign-folds`.")
    planned = cross_validation.plan_folds(cohort, seed=random_state, given=assigned["fold"])
    if not (tested := (planned == fold).to_numpy()).any():
        raise ValueError(f"There is no fold {fold!r}. The folds are {some(sorted(planned.dropna()))}.")
    print(f"Fold {fold}: testing {tested.sum():,} of {len(cohort):,} samples")
    return as_metadata(
        cross_validation.predict_fold(
            cohort,
            tested,
            Options.checked(json.loads(settings)),
            seed=random_state,
            baseline_names=choose_baselines(baselines, classify=classify, has_covariates=covariates is not None),
            confidence=confidence,
            **machine(arguments),
        )
    )


@action(
    "Cross-validate on permuted labels.",
    STEP,
    "permutation_score",
)
def score_permutation(
    table: biom.Table,
    phylogeny: NewickFormat,
    metadata: qiime2.MetadataColumn,
    task: str,
    permutation: int,
    groups: qiime2.MetadataColumn | None = None,
    covariates: qiime2.Metadata | None = None,
    covariate_columns: list[str] | None = None,
    unit_lengths: bool = False,
    folds: qiime2.MetadataColumn | None = None,
    cv: int = 5,
    test_size: float | None = None,
    settings: str = "{}",
    random_state: int = 0,
    n_jobs: int | str = 0,
    device: str = "auto",
) -> qiime2.Metadata:
    arguments = dict(locals())
    from ..evaluation.cross_validation import permutation_score

    score = permutation_score(
        read_cohort(arguments, classify=task == "classification"),
        Options.checked(json.loads(settings)),
        seed=random_state,
        number=permutation,
        plan=_plan(arguments),
        **machine(arguments),
    )
    print(f"Permutation {permutation}: {score:.3f}")
    return as_metadata(pd.DataFrame({"score": [score]}, [f"permutation-{permutation}"]))


def _plan(arguments: dict[str, Any]) -> dict[str, Any]:
    return {"cv": arguments["cv"], "test_size": arguments["test_size"], "given": series(arguments["folds"])}
