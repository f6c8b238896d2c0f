from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import QUICK
from sklearn.metrics import r2_score, roc_auc_score

from q2_deepenphy import simulate_cohort
from q2_deepenphy.cohort.counts import as_counts
from q2_deepenphy.cohort.outcome import ClassOutcome, NumberOutcome
from q2_deepenphy.cohort.training import build_cohort
from q2_deepenphy.evaluation.baseline_names import OURS, choose_baselines
from q2_deepenphy.evaluation.cross_validation import permute_outcome, plan_folds, predict_fold
from q2_deepenphy.evaluation.fold_tables import read_fold_table
from q2_deepenphy.model.options import Options


def build(simulated, outcome="status", grouped=True, **options):
    table, tree, metadata, _ = simulated
    groups = metadata["subject"] if grouped else None
    kind = NumberOutcome if outcome == "bmi" else ClassOutcome
    return build_cohort(as_counts(table), tree, metadata[outcome], kind=kind, groups=groups, **options)


def test_random_labels_per_subject_score_at_chance_only_when_grouped():
    simulated, scores = simulate_cohort(n_subjects=80, n_features=150, visits=4), {}
    simulated.metadata["status"] = np.repeat(np.random.default_rng(0).permutation(80) % 2, 4)
    for grouped in True, False:
        cohort = build(simulated, grouped=grouped)
        folds = plan_folds(cohort, seed=0, cv=3)
        table = pd.concat(predict_fold(cohort, (folds == k).to_numpy(), Options(), seed=0) for k in "123")
        scores[grouped] = roc_auc_score(simulated.metadata["status"][table.index], table.iloc[:, 1])
    assert abs(scores[True] - 0.5) < 0.15 and scores[False] > 0.9


@pytest.mark.parametrize("outcome", ["status", "bmi"])
def test_a_test_folds_outcomes_reach_no_model(cohort, outcome):
    built = build(cohort, outcome, covariates=cohort.metadata[["age", "site"]])
    tested = (plan_folds(built, seed=0) == "1").to_numpy()
    values = built.outcome.values.copy()
    values[tested] = 1 - values[tested]
    changed = replace(built, outcome=replace(built.outcome, values=values))
    names = choose_baselines(None, classify=outcome == "status", has_covariates=True)
    first, second = (
        predict_fold(own, tested, Options.checked(QUICK), seed=0, baseline_names=names, n_jobs=n_jobs)
        for own, n_jobs in [(built, 1), (changed, 2)]
    )
    pd.testing.assert_frame_equal(first, second, check_exact=True)


@pytest.mark.parametrize("outcome", ["status", "bmi"])
def test_every_baseline_learns(outcome):
    simulated = simulate_cohort(n_subjects=300, n_features=24, visits=1, seed=3)
    built, classify = build(simulated, outcome, covariates=simulated.metadata[["age"]]), outcome == "status"
    tested = (plan_folds(built, seed=0, test_size=0.4) == "test").to_numpy()
    names = choose_baselines(["all"], classify=classify, has_covariates=True)
    models, _ = read_fold_table(predict_fold(built, tested, Options(), seed=0, baseline_names=names))
    score = roc_auc_score if classify else r2_score
    scores = pd.Series({name: score(built.outcome.values[tested], frame.iloc[:, -1]) for name, frame in models.items()})
    assert len(scores) == 8 + classify
    assert scores.pop("Covariates alone") < scores[OURS]
    assert scores.min() > (0.65 if classify else 0.2), scores


def test_a_class_that_only_the_test_fold_has(cohort):
    built = build(cohort, "site")
    tested = built.outcome.classes[built.outcome.values] == "west"
    table = predict_fold(built, tested, Options.checked(QUICK), seed=0, baseline_names=["ridge", "random-forest"])
    assert all(frame["west"].max() < 0.02 for frame in read_fold_table(table)[0].values())


def test_plans(cohort):
    built = build(cohort)
    assert plan_folds(built, seed=0, test_size=0.25).count() == pytest.approx(30, abs=2)
    assert (
        plan_folds(built, seed=0, given=cohort.metadata["site"]) == cohort.metadata["site"][built.samples.ids]
    ).all()
    for plan, message in [
        ({"given": pd.Series(np.arange(120) % 2, cohort.table.index)}, "would leak"),
        ({"given": pd.Series("only", cohort.table.index)}, "leaves 0 samples"),
        ({"cv": 61}, "only 60 groups"),
    ]:
        with pytest.raises(ValueError, match=message):
            plan_folds(built, seed=0, **plan)


@pytest.mark.parametrize("varies_within_groups", [False, True])
def test_permutations_move_whole_groups(cohort, varies_within_groups):
    built = build(cohort, "bmi")
    values = built.groups * 1000.0 + varies_within_groups * np.arange(120)
    permuted = permute_outcome(replace(built, outcome=replace(built.outcome, values=values)), np.random.default_rng(0))
    source = pd.Series(permuted.outcome.values // 1000)
    assert sorted(permuted.outcome.values) == sorted(values)
    assert (source.groupby(built.groups).nunique() == 1).all() and (source != built.groups).mean() > 0.8
