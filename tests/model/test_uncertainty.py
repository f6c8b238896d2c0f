import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from q2_deepenphy import DeepEnPhyClassifier, DeepEnPhyRegressor
from q2_deepenphy.cohort.outcome import ClassOutcome
from q2_deepenphy.model.folds import assign_folds
from q2_deepenphy.model.objectives.intervals import Errors


def test_intervals_cover_new_subjects(large_cohort):
    table, tree, metadata, _ = large_cohort
    model = DeepEnPhyRegressor(tree, random_state=0).fit(table[:300], metadata["bmi"], metadata["subject"])
    for confidence in 0.6, 0.9:
        lower, upper = model.predict_interval(table[300:], confidence=confidence).T
        assert metadata["bmi"][300:].between(lower, upper).mean() == pytest.approx(confidence, abs=0.09)


def test_the_conformal_rank():
    errors = Errors.of(np.zeros(39), -np.arange(1.0, 40))
    assert errors.half_widths(np.zeros(1), 0.9) == pytest.approx(36)
    with pytest.raises(ValueError, match="39 samples.*at most 0.975"):
        errors.half_widths(np.zeros(1), 0.99)


def test_random_labels_give_the_class_shares(large_cohort):
    table, tree, metadata, _ = large_cohort
    y = pd.Series(np.repeat(np.random.default_rng(0).random(300) < 0.3, 2), table.index)
    model = DeepEnPhyClassifier(tree, random_state=0).fit(table[:450], y, metadata["subject"])
    assert np.abs(model.predict_proba(table[450:])[:, 1] - y[:450].mean()).mean() < 0.06


def test_a_rare_class(large_cohort):
    table, tree, metadata, _ = large_cohort
    y, chances = metadata["bmi"] > metadata["bmi"].quantile(0.95), {}
    for weight in None, "balanced":
        model = DeepEnPhyClassifier(tree, class_weight=weight, random_state=0).fit(table[:400], y, metadata["subject"])
        chances[weight] = model.predict_proba(table[400:])[:, 1]
        assert roc_auc_score(y[400:], chances[weight]) > 0.7
    assert 0.02 < chances[None].mean() < 0.1 < 0.2 < chances["balanced"].mean()


@pytest.mark.parametrize("seed", range(5))
def test_folds_keep_groups_whole_and_classes_spread(seed):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(60), rng.integers(1, 6, 60))
    outcome = ClassOutcome("y", (groups % 10 == 0).astype(int), np.array(["a", "b"]))
    folds = pd.Series(assign_folds(outcome, groups, np.ones(6), rng))
    assert (folds.groupby(groups).nunique() == 1).all()
    assert folds[outcome.values == 1].nunique() == 6
    assert np.ptp(folds.value_counts()) <= 8


def test_depth_shifts_predictions_little(large_cohort):
    table, tree, metadata, _ = large_cohort
    richness = (table > 0).sum(axis=1) + metadata["bmi"]  # an outcome that invites a shift
    model = DeepEnPhyRegressor(tree, random_state=0).fit(table[:450], richness, metadata["subject"])
    test = table[450:]
    thin = pd.DataFrame(np.random.default_rng(0).binomial(test, 0.1), test.index, test.columns)
    lost = (test > 0).sum(axis=1).mean() - (thin > 0).sum(axis=1).mean()
    assert abs((model.predict(thin) - model.predict(test)).mean()) < 0.15 * lost
    np.testing.assert_allclose(model.predict(test.div(test.sum(axis=1), axis=0)), model.predict(test), rtol=1e-5)
    np.testing.assert_allclose(model.predict(test * 10), model.predict(test), rtol=1e-5)


def test_one_stray_read_does_not_change_the_depth(large_cohort):
    table, tree, metadata, _ = large_cohort
    table = 20 * table  # As after denoising, no feature has only a few reads.
    model = DeepEnPhyRegressor(tree, random_state=0).fit(table[:450], metadata["bmi"], metadata["subject"])
    test = table[450:][(table[450:] == 0).any(axis=1)]
    stray = test + np.eye(test.shape[1])[(test == 0).to_numpy().argmax(1)]
    correction = model.model_.depth_correction
    before, after = (correction(model.align(own).counts) for own in (test, stray))
    assert np.abs(after - before).mean() < 0.3 * before.std()
    assert np.abs(model.predict(stray) - model.predict(test)).mean() < 0.02 * metadata["bmi"].std()


def test_a_profilers_percentages_are_not_corrected_for_depth(cohort, regressor):
    estimates = cohort.table * np.random.default_rng(0).lognormal(0, 0.2, cohort.table.shape)
    percentages = (100 * estimates.div(estimates.sum(axis=1), axis=0)).round(5)
    model = DeepEnPhyRegressor(cohort.tree, epochs=1, random_state=0).fit(percentages, cohort.metadata["bmi"])
    assert not model.model_.depth_correction.slope.any()
    assert regressor.model_.depth_correction.slope.all()
