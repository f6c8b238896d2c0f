from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import QUICK
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score, roc_auc_score

from q2_deepenphy import simulate_cohort
from q2_deepenphy.cohort.counts import as_counts
from q2_deepenphy.cohort.outcome import ClassOutcome, NumberOutcome
from q2_deepenphy.cohort.training import build_cohort
from q2_deepenphy.compute import threads
from q2_deepenphy.compute.devices import Machine
from q2_deepenphy.compute.progress import Progress
from q2_deepenphy.evaluation.baseline_names import OURS, choose_baselines
from q2_deepenphy.evaluation.baselines import split
from q2_deepenphy.evaluation.confounders import sequencing_depths
from q2_deepenphy.evaluation.cross_validation import CrossValidation
from q2_deepenphy.evaluation.permutations import permutation_test, permute
from q2_deepenphy.evaluation.planning import Fold, name_folds, plan_folds
from q2_deepenphy.evaluation.records import write_results
from q2_deepenphy.evaluation.relatedness import find_twins
from q2_deepenphy.evaluation.request import Request
from q2_deepenphy.evaluation.scoring import evaluate
from q2_deepenphy.model.fitting import Variant, fit_model, fit_variants
from q2_deepenphy.model.options import Options
from q2_deepenphy.model.storage.file import write_model_file

FAST = Options.named({name: value for name, value in QUICK.items() if name != "random_state"})


def build(simulated, outcome="status", grouped=True, **options):
    table, tree, metadata, _ = simulated
    groups, kind = metadata["subject"] if grouped else None, NumberOutcome if outcome == "bmi" else ClassOutcome
    return build_cohort(as_counts(table), tree, metadata[outcome], kind=kind, groups=groups, **options)


def request(cohort, baselines=(), options=FAST, **plan):
    return Request(
        classify=isinstance(cohort.outcome, ClassOutcome), options=options, baselines=list(baselines), **plan
    )


def run(cohort, asked, folds, n_jobs=None):
    return CrossValidation(cohort, asked).run(folds, Machine(n_jobs), Progress())[0]


def test_random_labels_per_subject_score_at_chance_only_when_grouped():
    simulated, results = simulate_cohort(n_subjects=80, n_features=150, visits=4), {}
    simulated.metadata["status"] = np.repeat(np.random.default_rng(0).permutation(80) % 2, 4)
    for grouped in True, False:
        cohort = build(simulated, grouped=grouped)
        asked = request(cohort, options=Options(), cv=3)
        folds = run(cohort, asked, asked.folds(cohort, None))
        results[grouped] = evaluate(folds, asked.study(cohort, None), simulated.metadata["status"])
    assert abs(results[True].score.value - 0.5) < 0.15 and results[True].verdict != "signal"
    assert results[False].score.value > 0.9 and results[False].study.twins.agreement > 0.95


@pytest.mark.parametrize("outcome", ["status", "bmi"])
def test_only_repeated_subjects_look_related(outcome):
    for visits in 1, 3:
        cohort = build(simulate_cohort(n_subjects=150 // visits, n_features=150, visits=visits), outcome, grouped=False)
        assert (find_twins(cohort) is not None) == (visits > 1)


@pytest.mark.parametrize("outcome", ["status", "bmi"])
def test_a_test_folds_outcomes_reach_no_model(cohort, outcome):
    built = build(cohort, outcome, covariates=cohort.metadata[["age", "site"]])
    asked = request(built, choose_baselines(None, classify=outcome == "status", has_covariates=True))
    fold, values = asked.folds(built, None)[0], built.outcome.values.copy()
    values[fold.tested] = 1 - values[fold.tested]
    changed = replace(built, outcome=replace(built.outcome, values=values))
    assert write_results(run(built, asked, [fold], 1), None) == write_results(run(changed, asked, [fold], 2), None)


@pytest.mark.parametrize("outcome", ["status", "bmi"])
def test_every_baseline_learns(outcome):
    simulated = simulate_cohort(n_subjects=300, n_features=24, visits=1, seed=3)
    built, classify = build(simulated, outcome, covariates=simulated.metadata[["age"]]), outcome == "status"
    asked = request(built, choose_baselines(["all"], classify=classify, has_covariates=True), Options(), test_size=0.4)
    (fold,), score = asked.folds(built, None), roc_auc_score if classify else r2_score
    models = run(built, asked, [fold])[0].models
    scores = pd.Series({name: score(built.outcome.values[fold.tested], own[:, -1]) for name, own in models.items()})
    assert len(scores) == 8 + classify
    assert scores.pop("Covariates alone") < scores[OURS]
    assert scores.min() > (0.65 if classify else 0.2), scores


@pytest.mark.parametrize("outcome", ["status", "bmi"])
def test_the_forest_reads_a_large_table_sparse_with_the_same_result(cohort, outcome, monkeypatch):
    built = build(cohort, outcome)
    asked = request(built, ["random-forest"], cv=2)
    dense = run(built, asked, folds := asked.folds(built, None)[:1])[0].models["Random forest"]
    monkeypatch.setattr(split, "_MAX_DENSE_CELLS", 0)
    assert np.corrcoef(run(built, asked, folds)[0].models["Random forest"][:, 0], dense[:, 0])[0, 1] > 0.9


def test_a_class_that_only_the_test_fold_has(cohort):
    built = build(cohort, "site")
    tested = built.outcome.classes[built.outcome.values] == "west"
    fold = Fold(1, "west", np.flatnonzero(~tested), np.flatnonzero(tested))
    (result,) = run(built, request(built, ["ridge", "random-forest"]), [fold])
    assert all(chances[:, 2].max() < 0.02 for chances in result.models.values())


def test_plans(cohort):
    built = build(cohort)

    def plan(given=None, **options):
        named = None if given is None else name_folds(built, given)
        return plan_folds(built.outcome, built.groups, seed=0, named=named, **options)

    assert len(plan(test_size=0.25)[0].tested) == pytest.approx(30, abs=2)
    for fold in plan(cohort.metadata["site"]):
        assert set(built.samples.ids[fold.tested]) == set(cohort.metadata.query("site == @fold.name").index)
    repeated = plan(repeats=2)
    assert len({tuple(fold.tested) for fold in repeated}) == 10
    assert all(len(fold.training) + len(fold.tested) == 120 for fold in repeated)
    single = plan(cv=60)
    assert len({tuple(np.bincount(built.outcome.values[fold.training])) for fold in single}) == 1
    assert all(len(fold.training) == 116 for fold in single)
    assert not any(set(built.groups[fold.training]) & set(built.groups[fold.tested]) for fold in repeated + single)
    for options, message in [
        ({"given": pd.Series(np.arange(120) % 2, cohort.table.index)}, "would leak"),
        ({"given": pd.Series("only", cohort.table.index)}, "leaves 0 samples"),
        ({"given": cohort.metadata["site"], "repeats": 2}, "cannot be repeated"),
        ({"cv": 61}, "only 60 groups"),
    ]:
        with pytest.raises(ValueError, match=message):
            plan(**options)


def test_groups_of_any_sizes_trade_outcomes_within_their_stratum():
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat(np.arange(12), np.arange(1, 13)))
    donors = np.array([groups[permute(groups, groups % 2, rng)] for _ in range(200)])
    assert (pd.DataFrame(donors.T).groupby(groups).nunique() == 1).all(axis=None) and (donors % 2 == groups % 2).all()
    assert (donors == groups).mean() == pytest.approx(1 / 6, abs=0.03)
    assert sorted(permute(np.arange(12) // 3, np.zeros(12, int), rng)) == list(range(12))


@pytest.mark.parametrize(("outcome", "chance"), [("status", 0.5), ("bmi", 0)])
def test_the_permutation_test_finds_signal_and_keeps_its_level(cohort, outcome, chance):
    built, rng = build(cohort, outcome), np.random.default_rng(0)
    for named in None, name_folds(built, cohort.metadata["site"]):
        test = permutation_test(built, 99, seed=0, machine=Machine(), named=named)
        assert test.p_value <= 0.02 and test.permuted.mean() == pytest.approx(chance, abs=0.06)
    nulls = [
        replace(built, outcome=built.outcome.take(permute(built.groups, 0 * built.groups, rng))) for _ in range(20)
    ]
    assert 0.3 < np.mean([permutation_test(null, 19, seed=0, machine=Machine()).p_value for null in nulls]) < 0.7


def test_proportions_still_show_their_depth(cohort):
    rng, shares = np.random.default_rng(0), cohort.table.div(cohort.table.sum(axis=1), axis=0)
    depths = np.resize([300, 1500], 120)
    counts = pd.DataFrame(rng.multinomial(depths, shares), shares.index, shares.columns)
    assert (sequencing_depths(as_counts(counts)) == depths).all()
    assert np.mean(sequencing_depths(as_counts(counts / depths[:, None])) == depths) > 0.85


@pytest.mark.parametrize("n_inputs", [5, 50])
def test_the_ridge_baseline_is_scikit_learns(n_inputs):
    rng = np.random.default_rng(0)
    x, y, test = rng.normal(1, 1, (20, n_inputs)), rng.normal(3, 1, 20), rng.normal(size=(4, n_inputs))
    np.testing.assert_allclose(split._Ridge(0.5).fit(x, y).predict(test), Ridge(0.5).fit(x, y).predict(test))


def test_variants_that_share_a_fit_equal_those_fitted_alone(cohort):
    built, sizes = build(cohort), [2, None, 5]
    shared = fit_variants(built, FAST, [Variant(size, None) for size in sizes], seed=0, machine=Machine(2))
    for size, model in zip(sizes, shared, strict=True):
        alone = fit_model(built, replace(FAST, panel_size=size), seed=0, machine=Machine(1))
        assert model.panel_members == alone.panel_members and len(model.panel_members) == (size or 0)
        np.testing.assert_array_equal(*(each.predict(built.samples, Machine(1)) for each in (model, alone)))


def test_progress_counts_the_whole_run_once(cohort):
    built, shares = build(cohort), []

    class Recorded(Progress):
        def advance(self, share):
            shares.append(self.share * share)

    asked = request(built, ["ridge", "lasso", "shuffled-tree"], replace(FAST, panel_size=2), cv=2)
    CrossValidation(built, asked).run(asked.folds(built, None), Machine(1), Recorded(), final=True)
    assert sum(shares) == pytest.approx(1) and shares[-1] > 0


@pytest.mark.parametrize("options", [{}, {"panel_size": 2}, {"preset": "paper", "n_trees": None}], ids=str)
def test_sixteen_threads_give_the_bytes_of_one(cohort, options, monkeypatch, tmp_path):
    monkeypatch.setattr(threads, "_cores", lambda: 16)
    built, results = build(cohort), []
    asked = request(built, ["random-forest", "ridge"], replace(FAST, batch_size=150, **options), cv=2)
    for n_jobs in 1, 16:
        folds, model = CrossValidation(built, asked).run(
            asked.folds(built, None), Machine(n_jobs), Progress(), final=True
        )
        write_model_file(model, tmp_path / "model")
        results.append((write_results(folds, None), (tmp_path / "model").read_bytes()))
    assert results[0] == results[1]
