"""What both pipelines do, in as few nested actions as the run needs: each costs more than a small fit."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import biom
import numpy as np
import pandas as pd
import qiime2
from q2_sample_classifier import SampleEstimatorDirFmt
from q2_types.tree import NewickFormat

from ..compute.progress import Progress
from ..evaluation.baseline_names import OURS
from ..evaluation.records import FoldResult
from ..wording import counted
from .artifacts import as_machine, print_notes, value_outputs
from .evaluate import write_permutations
from .fold_results import FoldResults, FoldResultsDirFmt, read_final_model, read_fold_results, write_fold_results
from .folds import prepare, step_progress
from .seeds import settled_seed

if TYPE_CHECKING:
    from ..evaluation.request import Request
    from ..model.ensemble import Model


@dataclass(frozen=True)
class Inputs:
    """A pipeline's artifacts and metadata, as QIIME 2 passes them."""

    table: Any
    phylogeny: Any
    metadata: Any
    groups: Any
    covariates: Any
    folds: Any
    prior_estimator: Any
    n_jobs: int | str
    device: str


def run_pipeline(
    ctx: Any,
    inputs: Inputs,
    request: "Request",
    *,
    taxonomy: Any,
    subgroups: Any,
    permutations: int,
    random_state: Any,
) -> tuple[Any, ...]:
    validation = prepare(
        request,
        inputs.table.view(biom.Table),
        inputs.phylogeny.view(NewickFormat),
        inputs.metadata,
        groups=inputs.groups,
        covariates=inputs.covariates,
        folds=inputs.folds,
        prior=None if inputs.prior_estimator is None else inputs.prior_estimator.view(SampleEstimatorDirFmt),
    )
    from ..evaluation.confounders import name_subgroups
    from ..evaluation.panels import name_members
    from ..evaluation.permutations import permutation_test
    from ..model.fitting import choose_seed
    from ..model.importance import feature_importance
    from .stock import write_estimator

    cohort, named, machine = validation.cohort, validation.named, as_machine(inputs.n_jobs, inputs.device)
    if subgroups is not None:
        name_subgroups(subgroups.to_series(), cohort.samples.ids)  # Refuse a wrong column before the training.
    per_step = 1 if _is_parallel(ctx) else request.folds_in_a_step(cohort, len(request.folds(cohort, named)))
    seed = settled_seed(random_state, lambda: choose_seed(None) if per_step is None else _draw_seed(ctx, inputs))
    request = replace(request, seed=seed)
    planned, study = request.folds(cohort, named), request.study(cohort, inputs.folds and inputs.folds.name)
    print_notes(cohort.notes)
    print(f"Testing on {counted(len(planned), 'fold')} of {len(cohort):,} samples, with seed {request.seed}")

    steps: list[Any] = []
    if per_step is None:
        folds, model = replace(validation, request=request).run(planned, machine, Progress(True), final=True)
    else:
        steps, folds, model = _run_steps(ctx, inputs, request, len(planned), per_step)
    assert model is not None
    if model.panel is not None:
        lineages = None if taxonomy is None else taxonomy.view(pd.Series)
        study = replace(study, members=name_members(model, folds, lineages))
    recorded = write_fold_results([] if steps else folds, study=study)
    tests = None
    if permutations:
        test = permutation_test(cohort, permutations, seed=request.seed, named=named, machine=machine)
        tests = [ctx.make_artifact("ImmutableMetadata", write_permutations(test))]

    kind = "Classifier" if request.classify else "Regressor"
    estimator = ctx.make_artifact(f"SampleEstimator[{kind}]", write_estimator(model))
    importance = feature_importance(model, cohort.samples, machine).to_frame()
    importance = ctx.make_artifact("FeatureData[Importance]", importance)
    types = f"SampleData[{kind}Predictions]", "SampleData[Probabilities]" if request.classify else "ImmutableMetadata"
    predictions, uncertainty = map(ctx.make_artifact, types, _first_repeat(folds, study.labels))
    (accuracy,) = ctx.get_action("deepenphy", f"evaluate_{kind.lower()}")(
        predictions=predictions,
        truth=inputs.metadata,
        subgroups=subgroups,
        fold_results=[*steps, ctx.make_artifact(FoldResults, recorded)],
        permutation_scores=tests,
    )
    (summary,) = ctx.get_action("deepenphy", "summarize")(estimator, importance, taxonomy)
    return estimator, importance, predictions, uncertainty, accuracy, summary


def _is_parallel(ctx: Any) -> bool:
    """QIIME 2 2024.5 has a flag, and later releases a kind of context that knows its executors."""
    return bool(getattr(ctx, "parallel", hasattr(ctx, "action_executor_mapping")))


def _draw_seed(ctx: Any, inputs: Inputs) -> int:
    """In an action, so that a resumed run recycles the seed along with its finished folds."""
    (drawn,) = ctx.get_action("deepenphy", "_draw_seed")(inputs.table)
    return int(drawn.view(qiime2.Metadata).to_dataframe().iloc[0, 0])


def _run_steps(
    ctx: Any, inputs: Inputs, request: "Request", n_folds: int, per_step: int
) -> tuple[list[Any], list[FoldResult], "Model"]:
    """The steps' artifacts, their predictions, and the final model, which the last of them trains."""
    progress, steps = Progress(not _is_parallel(ctx)), []
    for first in range(0, n_folds + 1, per_step):
        count = min(per_step, n_folds + 1 - first)
        before = step_progress.set(progress.part(count / (n_folds + 1)))
        try:
            step = ctx.get_action("deepenphy", "_predict_fold")
            steps.append(step(**vars(inputs), request=request.as_json(), first=first, count=count)[0])
        finally:
            step_progress.reset(before)
    steps = [step.result() for step in steps]  # QIIME 2 2024.5 takes no list of both promised and finished artifacts.
    views = [step.view(FoldResultsDirFmt) for step in steps]
    return steps, read_fold_results(views)[0], read_final_model(views[-1])


def _first_repeat(folds: list[FoldResult], labels: list[str]) -> tuple[pd.Series, Any]:
    """Our model's predictions, with their probabilities or intervals."""
    folds = [fold for fold in folds if fold.repeat == 1]
    ids = pd.Index([name for fold in folds for name in fold.ids], name="SampleID")

    def table(parts: list[Any], columns: list[str]) -> pd.DataFrame:
        return pd.DataFrame(np.concatenate(parts), ids, columns).sort_index()

    values = table([fold.models[OURS] for fold in folds], labels or ["prediction"])
    if not labels:
        return value_outputs(values["prediction"], table([fold.intervals for fold in folds], ["lower", "upper"]))
    return table([np.array(labels, object)[fold.called] for fold in folds], ["prediction"])["prediction"], values
