"""Predict each sample with models that saw neither it nor its group."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..cohort import columns
from ..cohort.training import MIN_SAMPLES, Cohort
from ..compute.devices import Machine
from ..compute.progress import Progress
from ..compute.threads import using_threads
from ..model.fitting import fit_model
from ..model.folds import assign_folds
from ..model.objectives import Numbers
from ..model.options import Options
from ..notes import some
from . import baselines, metrics
from .baseline_names import OURS, TITLES
from .fold_tables import fold_table, read_fold_table
from .popphy import popphy_cnn

MAX_FOLDS = 1000

_BASELINES = {
    "random-forest": baselines.random_forest,
    "ridge": baselines.ridge,
    "covariates": baselines.covariates_alone,
    "gradient-boosting": baselines.gradient_boosting,
    "lasso": baselines.lasso,
    "mlp": baselines.mlp,
    "popphy-cnn": popphy_cnn,
}


def plan_folds(
    cohort: Cohort, *, seed: int, cv: int = 5, test_size: float | None = None, given: pd.Series | None = None
) -> pd.Series:
    """Each sample's test fold by name; None for a sample that only trains."""
    rng, n_groups, ids = np.random.default_rng([seed, 1]), cohort.groups.max() + 1, cohort.samples.ids
    if given is not None and test_size is not None:
        raise ValueError("Give either folds or test_size, not both.")
    if given is not None:
        folds = columns.as_labels(columns.align(given, ids, "folds")[0])
        columns.refuse_case_variants(folds, "folds column")
        split = folds.fillna("").groupby(cohort.groups).transform("nunique") > 1
        if split.any():
            raise ValueError(
                f"The folds split groups of {cohort.group_name!r}, which would leak: see samples "
                f"{some(ids[split][np.argsort(cohort.groups[split], kind='stable')])}. Keep each group in one fold."
            )
    elif test_size is not None:
        tested = assign_folds(cohort.outcome, cohort.groups, np.array([test_size, 1 - test_size]), rng) == 0
        folds = pd.Series(np.where(tested, "test", np.array(None)), ids)
    elif cv > n_groups:
        raise ValueError(f"There are only {n_groups} groups or samples, too few for {cv} folds. Lower cv.")
    else:
        folds = pd.Series((assign_folds(cohort.outcome, cohort.groups, np.ones(cv), rng) + 1).astype(str), ids, object)

    if not 1 <= folds.nunique() <= MAX_FOLDS:
        raise ValueError(f"There are {folds.nunique():,} folds; there must be 1 to {MAX_FOLDS:,}.")
    for name in folds.dropna().unique():
        rest = cohort.groups[(folds != name).to_numpy()]
        if len(rest) < MIN_SAMPLES or len(set(rest)) < 2:
            raise ValueError(
                f"Fold {name!r} leaves {len(rest)} samples in {len(set(rest))} groups to train on; at least "
                f"{MIN_SAMPLES} samples in 2 groups are needed. Use more folds, or a smaller test_size."
            )
    return folds


def predict_fold(
    cohort: Cohort,
    tested: np.ndarray,
    options: Options,
    *,
    seed: int,
    baseline_names: Sequence[str] = (),
    confidence: float = 0.9,
    **machine: Any,
) -> pd.DataFrame:
    """Train on the samples not ``tested``, and give every model's predictions for the rest as a fold table."""
    training, test = cohort.take(np.flatnonzero(~tested)), cohort.samples.take(np.flatnonzero(tested))
    model = fit_model(training, options, seed=seed, progress=Progress(True), machine=Machine(**machine))
    predictions = {OURS: model.predict(test, Machine(**machine))}
    intervals = (
        model.objective.intervals(predictions[OURS], confidence) if isinstance(model.objective, Numbers) else None
    )
    for name in baseline_names:
        if name == "shuffled-tree":
            shuffled = shuffle_tips(training, np.random.default_rng([seed, 2]))
            other = fit_model(shuffled, options, seed=seed, machine=Machine(**machine))
            moved = replace(test, counts=test.counts.with_features(shuffled.tree.tip_ids))
            predictions[TITLES[name]] = other.predict(moved, Machine(**machine))
        else:
            with using_threads(machine.get("n_jobs")) as threads:
                split = baselines.Split(training, test, seed, threads, options.class_weight == "balanced")
                predictions[TITLES[name]] = _BASELINES[name](split)
    return fold_table(test.ids, model.objective.labels, predictions, intervals)


def shuffle_tips(cohort: Cohort, rng: np.random.Generator) -> Cohort:
    """The same tree with the features dealt to its tips at random."""
    tip_ids = [cohort.tree.tip_ids[tip] for tip in rng.permutation(len(cohort.tree.tip_ids))]
    samples = replace(cohort.samples, counts=cohort.samples.counts.with_features(tip_ids))
    return replace(cohort, tree=replace(cohort.tree, tip_ids=tip_ids), samples=samples)


def permute_outcome(cohort: Cohort, rng: np.random.Generator) -> Cohort:
    """Break the outcome's link to the samples, and keep its link to the groups.

    If each group has one outcome, groups trade them. Otherwise groups of equal size trade theirs,
    and each shuffles what it gets.
    """
    groups, values = cohort.groups, cohort.outcome.values
    first, sizes = np.unique(groups, return_index=True, return_counts=True)[1:]
    source = np.empty(len(groups), int)
    if (values == values[first][groups]).all():
        source = rng.permutation(first)[groups]
    else:
        # Both orders list samples by their group's size, and then group by group.
        shuffled = np.lexsort((rng.random(len(groups)), rng.permutation(len(sizes))[groups], sizes[groups]))
        source[np.lexsort((groups, sizes[groups]))] = shuffled
    return replace(cohort, outcome=cohort.outcome.take(source))


def permutation_score(
    cohort: Cohort, options: Options, *, seed: int, number: int, plan: dict[str, Any], **machine: Any
) -> float:
    """The cross-validated ROC-AUC or R² after permutation ``number``, with folds planned anew by ``plan``."""
    cohort = permute_outcome(cohort, np.random.default_rng([seed, 3, number]))
    folds = plan_folds(cohort, seed=seed, **plan)
    tests = [(folds == name).to_numpy() for name in folds.dropna().unique()]
    tables = [predict_fold(cohort, tested, options, seed=seed, **machine) for tested in tests]
    predicted, _ = read_fold_table(pd.concat(tables))
    truth = np.concatenate([cohort.outcome.values[tested] for tested in tests])
    weights, ours = np.ones((1, len(truth))), predicted[OURS].to_numpy()
    if cohort.outcome.classes is None:
        return float(metrics.regression_scores(truth, ours[:, 0], None, weights)["R²"][0])
    return float(metrics.roc_auc(truth, ours, weights)[0])
