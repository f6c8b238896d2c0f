import json

import numpy as np
import pandas as pd
import pytest
from studies import score

from q2_deepenphy.cohort.outcome import ClassOutcome, NumberOutcome
from q2_deepenphy.evaluation import verdicts
from q2_deepenphy.evaluation.baseline_names import OURS, TITLES
from q2_deepenphy.evaluation.given import given_classes
from q2_deepenphy.evaluation.panels import how_often_chosen
from q2_deepenphy.evaluation.planning import plan_folds
from q2_deepenphy.evaluation.records import FoldResult, Member, PermutationTest, Reading, Study, Training
from q2_deepenphy.evaluation.scored import combined
from q2_deepenphy.evaluation.scoring import evaluate
from q2_deepenphy.evaluation.summary import summarise
from q2_deepenphy.evaluation.tasks import kind_of_outcome
from q2_deepenphy.model.options import Options
from q2_deepenphy.notes import DeepEnPhyWarning
from q2_deepenphy.reports.accuracy import answer

A, B, C = np.random.default_rng(0).normal(size=(3, 600))
STUDY, CASE = np.arange(600) % 3, A > 0.2


def cross_validated(rng, n, n_groups, *, classify=True, effect=0.0, penalty=5.0, **plan):
    """The score and verdict of a ridge regression, on groups that share their features and outcome."""
    groups = np.arange(n) % n_groups
    x = rng.normal(size=(n_groups, 10))[groups] + rng.normal(0, 0.3, (n, 10))
    y = rng.normal(size=n_groups)[groups] + effect * x[:n_groups, 0][groups]
    outcome = ClassOutcome("", (y > np.median(y)) * 1, np.arange(2)) if classify else NumberOutcome("", y)
    folds, values = plan_folds(outcome, groups, seed=int(rng.integers(1000)), **plan), []
    for fold in folds:
        own, targets = x - x[fold.training].mean(0), outcome.matrix[fold.training]
        known = own[fold.training]
        values.append(
            targets.mean(0)
            + own[fold.tested] @ np.linalg.solve(known.T @ known + penalty * np.eye(10), known.T @ targets)
        )
    rows = np.concatenate([fold.tested for fold in folds])
    fold = np.repeat(np.arange(len(folds)), [len(fold.tested) for fold in folds])
    layout = {"groups": combined(groups[rows]), "repeat": 0 * rows, "fold": fold, "overlap": len(folds) > 1}
    layout |= {"labels": ["a", "b"], "called": 0 * rows} if classify else {}
    scored = kind_of_outcome(outcome)(truth=outcome.values[rows], values=np.concatenate(values), **layout)
    estimate = (scored := scored.arranged(named=False)).estimate()
    return estimate.value, verdicts.judge(scored, estimate)


@pytest.mark.parametrize("classify", [True, False])
def test_signal_is_rare_on_null_data_and_usual_on_real_signal(classify):
    rng = np.random.default_rng(0)
    designs = [(14, 14, {}), (40, 40, {"test_size": 0.2}), (60, 6, {"cv": 3}), (100, 100, {})]
    null = [cross_validated(rng, n, g, classify=classify, **plan)[1] for n, g, plan in designs for _ in range(40)]
    real = [cross_validated(rng, 80, 80, classify=classify, effect=1.2)[1] for _ in range(20)]
    assert null.count("signal") <= 0.05 * len(null) and real.count("signal") >= 18


@pytest.mark.parametrize(("classify", "chance", "slack"), [(True, 0.5, 0.1), (False, 0, 0.001)])
@pytest.mark.parametrize(("n", "n_groups", "cv"), [(24, 24, 24), (25, 25, 12), (43, 12, 12)])
def test_tiny_folds_score_at_chance_without_signal(classify, chance, slack, n, n_groups, cv):
    """So strong a penalty predicts the training mean, which pooled leave-one-out turns into an AUC of 0."""
    rng = np.random.default_rng(0)
    scores = [cross_validated(rng, n, n_groups, classify=classify, penalty=1e7, cv=cv)[0] for _ in range(20)]
    assert np.mean(scores) == pytest.approx(chance, abs=slack)


def test_studies_with_other_class_shares_are_not_compared():
    truth = A > np.array([1.2, 0.45, -0.6])[STUDY]
    odds = (A + 2 * B) / 20 + np.array([0.1, -0.3, -1.1])[STUDY]
    result, pooled = score(truth, odds, folds=STUDY, baselines={"Ridge": odds}), score(truth, odds, kind="unknown")
    assert result.verdict == "signal" and result.folds["value"].min() < result.score.value < result.folds["value"].max()
    assert result.comparisons[0].score.value == result.score.value and "By study, scores run from" in answer(result)
    assert pooled.score.high < 0.5 and pooled.verdict == "inconclusive" and "pooling the folds" in answer(pooled)


def test_studies_with_other_means_are_not_compared():
    result = score(A + 3 * STUDY, (A + B) / 2 - STUDY, folds=STUDY)
    assert result.verdict == "signal" and result.score.value == pytest.approx(0.5, abs=0.07)
    assert result.scores.at["R², folds pooled", "value"] < 0 and "counting those, it is -" in answer(result)


@pytest.mark.parametrize(
    ("truth", "ours", "known", "verdict", "said"),
    [
        (CASE, A + B, {}, "signal", "predicts status better than chance"),
        (CASE, A + B, {}, "signal", "The positive class is case"),
        (CASE, B, {}, "none", "no better than chance"),
        (CASE[:20], A[:20] / 3 + C[:20], {}, "inconclusive", "more samples"),
        (np.arange(8) == 7, np.arange(8.0), {}, "inconclusive", "ROC-AUC is 1.000"),
        (STUDY == 0, 1.0 - STUDY, {"groups": STUDY, "group_name": "cage"}, "inconclusive", "more groups"),
        (CASE[CASE], A[CASE], {}, "inconclusive", "undefined"),
        (A, (A + B) / 2, {}, "signal", "assumed independent"),
        (A, B / 10, {}, "none", "no better than chance"),
        (A, A + 5, {}, "inconclusive", "do follow the truth"),
        (CASE, A + B, {"baselines": {"Ridge": A}}, "signal", "A baseline did clearly better: Ridge"),
        (CASE, A + B, {"baselines": {"Ridge": B}}, "signal", "clearly beat every baseline"),
        (CASE, A + B, {"baselines": {"Ridge": A + C}}, "signal", "which is a tie"),
        (CASE, A + B, {"baselines": {TITLES["covariates"]: A + C}}, "signal", "adds nothing clear"),
        (CASE, A + B, {"baselines": {TITLES["covariates"]: A + 4 * C}}, "signal", "the microbiome adds 0."),
        (CASE, A + B, {"permutations": PermutationTest(0.8, np.zeros(99))}, "signal", "p = 0.01"),
        (CASE, A + B, {"permutations": PermutationTest(0.8, np.r_[0, 1, 0])}, "inconclusive", "does not confirm"),
        (CASE, CASE + B, {"depths": 300 + 1200 * CASE}, "inconclusive", "Sequencing depth alone predicts"),
        (A + B > 0, A + C / 3, {"subgroups": np.sign(B)}, "signal", "batch alone predicts"),
        (A + B > 0, np.sign(B) + C, {"subgroups": np.sign(B)}, "inconclusive", "may have learned nothing else"),
        (A, np.sign(A) / 2 + B / 9, {"subgroups": np.sign(A), "folds": STUDY}, "inconclusive", "batch alone predicts"),
    ],
)
def test_the_verdict_and_its_words(truth, ours, known, verdict, said):
    result = score(truth, ours, **known)
    assert result.verdict == verdict and said in answer(result), answer(result)
    assert json.loads(json.dumps(summarise(result), allow_nan=False))["n_samples"] == len(truth)


def test_innocent_depths_and_subgroups_are_tested_and_pass_unremarked():
    result = score(CASE, A + B, folds=STUDY, depths=np.exp(C), subgroups=np.roll(C, 1))
    assert [each.name for each in result.comparisons] == ["Sequencing depth alone", "batch alone"]
    assert "Beware" not in answer(result) and list(result.subgroups["n_samples"]) == [150] * 4


def test_intervals_widen_when_samples_repeat():
    truth, ours = np.repeat(A[:20], 10), np.repeat((A + B)[:20] / 2, 10)
    plain, grouped = (score(truth, ours, **known).scores for known in ({}, {"groups": np.arange(200) // 10}))
    assert ((grouped["high"] - grouped["low"]) > 2.5 * (plain["high"] - plain["low"])).all()


def test_the_spread_between_repeats_is_in_the_interval():
    ids = [f"s{k}" for k in range(600)]

    def repeated(*predictions):
        folds = [FoldResult("test", ids, {OURS: own[:, None]}, repeat + 1) for repeat, own in enumerate(predictions)]
        return evaluate(folds, Study(kind="test-set"), pd.Series(A, ids))

    same, varied = repeated(A / 2, A / 2), repeated(0.3 * A, 0.9 * A)
    assert varied.n_samples == 600 and varied.score.value == pytest.approx(varied.repeat_scores.mean())
    assert varied.score.low < varied.repeat_scores.min() < same.score.low


@pytest.mark.parametrize("with_probabilities", [False, True])
def test_labels_must_correspond(with_probabilities):
    chances = pd.DataFrame({"case": CASE * 0.6 + 0.2, "control": 0.8 - CASE * 0.6}).rename(index=str)
    given, study = given_classes(chances.idxmax(axis=1), chances if with_probabilities else None)
    truth = chances.idxmax(axis=1).rename("status")
    with pytest.raises(ValueError, match=r"'CRC'.*lacks the predicted 'case'"):
        evaluate([given], study, truth.replace("case", "CRC"))
    if with_probabilities:
        with pytest.warns(DeepEnPhyWarning, match="does not know the classes 'adenoma'"):
            result = evaluate([given], study, truth.mask(STUDY == 0, "adenoma"))
        assert (result.n_samples, result.score.value, result.notes[0].count) == (400, pytest.approx(1), 200)


def test_labels_alone_that_are_all_one_class_score_at_chance():
    given, study = given_classes(pd.Series("control", range(600)).rename(index=str), None)
    result = evaluate([given], study, pd.Series(np.where(CASE, "case", "control")).rename(index=str))
    assert (result.metric, result.score.value, result.verdict) == ("Balanced accuracy", 0.5, "none")


@pytest.mark.parametrize("shift", [0, 2])
def test_a_study_that_loses_the_wanted_specificity_is_named(shift):
    training = Training.of(Options(specificity=0.9), 0, 600, 10, [])
    odds = 3 * CASE + B - 1.4 + shift * (STUDY == 1)
    text = answer(score(CASE, odds, folds=STUDY, threshold=0.5, training=training))
    assert "set for a specificity of 90%" in text and ("in every study" in text and " in 1." in text) == bool(shift)


def test_validation_says_that_a_table_was_mapped_and_predictions_too_sure():
    text = answer(score(CASE, 3 * (A + 2 * B), reading=Reading(1.0, {}, True, is_mapped=True)))
    assert "was mapped" in text and "could read" not in text and "too sure" in text


def test_nearly_the_same_clade_is_one_member_of_a_panel():
    members = [Member(k, name, list(name), k == 0) for k, name in enumerate(["abcde", "abcd", "ab", "x"])]
    folds = [FoldResult("", [], {}, panel=panel) for panel in ([1, 3], [0], [2], [1])]
    chosen = how_often_chosen(folds, members).set_index("member")["share_of_folds"]
    assert chosen.to_dict() == {"abcde": 0.75, "ab": 0.25, "x": 0.25}
