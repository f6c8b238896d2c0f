import numpy as np
import pytest
from sklearn import metrics as reference
from sklearn.linear_model import LogisticRegression
from studies import score

from q2_deepenphy.evaluation import metrics
from q2_deepenphy.model.objectives.roc import roc_auc

RNG = np.random.default_rng(0)
WEIGHTS = RNG.poisson(1, (3, 200)).astype(float)
NOISE, OTHER = RNG.normal(size=(2, 200))


@pytest.mark.parametrize("n_classes", [2, 5])
def test_weighted_class_scores_equal_scikit_learn(n_classes):
    rng = np.random.default_rng(0)
    truth, chances = rng.integers(n_classes, size=200), rng.integers(1, 5, (200, n_classes))
    chances = chances / chances.sum(1, keepdims=True)
    called, for_auc = chances.argmax(1), chances[:, 1] if n_classes == 2 else chances
    ours = metrics.label_scores(truth, called, WEIGHTS)
    ours |= {"ROC-AUC": roc_auc(truth, chances, WEIGHTS), "Log loss": metrics.log_loss(truth, chances, WEIGHTS)}
    for row, weight in enumerate(WEIGHTS):
        assert {name: values[row] for name, values in ours.items()} == pytest.approx(
            {
                "ROC-AUC": reference.roc_auc_score(truth, for_auc, multi_class="ovr", sample_weight=weight),
                "Weighted F1": reference.f1_score(truth, called, average="weighted", sample_weight=weight),
                "Balanced accuracy": reference.balanced_accuracy_score(truth, called, sample_weight=weight),
                "Accuracy": reference.accuracy_score(truth, called, sample_weight=weight),
                "Log loss": reference.log_loss(truth, chances, sample_weight=weight),
            }
        )


def test_the_auc_within_folds_is_a_weighted_mean_of_theirs():
    truth, fold, odds = NOISE > 0.3, np.arange(200) % 3, (NOISE + OTHER).round()
    own = [reference.roc_auc_score(truth[fold == k], odds[fold == k]) for k in range(3)]
    weights = [(fold == k).sum() * truth[fold == k].var() for k in range(3)]
    result = score(truth, odds + 2 * fold, folds=fold)
    assert result.score.value == pytest.approx(np.average(own, weights=weights))
    assert list(result.folds["value"]) == pytest.approx(own)


def test_regression_scores_equal_scikit_learn():
    truth, predicted = 1e6 + NOISE, 1e6 + 0.3 + (NOISE + OTHER) / 3
    values = score(truth, predicted).scores["value"]
    assert values["R²"] == pytest.approx(reference.r2_score(truth, predicted))
    assert values["MSE"] == pytest.approx(reference.mean_squared_error(truth, predicted))
    assert values["MAE"] == pytest.approx(reference.mean_absolute_error(truth, predicted))
    assert values["Correlation"] == pytest.approx(np.corrcoef(truth, predicted)[0, 1])
    assert values["Calibration slope"] == pytest.approx(np.polyfit(predicted - 1e6, NOISE, 1)[0])
    weighted = [reference.r2_score(truth, predicted, sample_weight=weight) for weight in WEIGHTS]
    assert metrics.r_squared(truth, predicted, WEIGHTS) == pytest.approx(weighted)


@pytest.mark.parametrize("positive", [None, "control"])
def test_diagnostic_scores_equal_scikit_learn(positive):
    result = score(NOISE > 0.5, odds := (NOISE + OTHER).round(1) - 0.55, positive_class=positive)
    truth, odds = (NOISE > 0.5, odds) if positive is None else (NOISE <= 0.5, -odds)
    chances, (false, true, thresholds) = (
        1 / (1 + np.exp(-odds)),
        reference.roc_curve(truth, odds, drop_intermediate=False),
    )
    expected = {
        "Sensitivity": reference.recall_score(truth, odds > 0),
        "Specificity": reference.recall_score(~truth, odds < 0),
        "Positive predictive value": reference.precision_score(truth, odds > 0),
        "Negative predictive value": reference.precision_score(~truth, odds < 0),
        "Average precision": reference.average_precision_score(truth, odds),
        "Sensitivity at 90% specificity": true[false <= 0.1].max(),
        "Sensitivity at 95% specificity": true[false <= 0.05].max(),
        "Brier score": reference.brier_score_loss(truth, chances),
        "Calibration slope": LogisticRegression(C=1e9, tol=1e-9).fit(odds[:, None], truth).coef_[0, 0],
    }
    scores = result.scores.loc[list(expected)]
    assert scores["value"].to_dict() == pytest.approx(expected, rel=1e-4)
    assert ((scores["low"] < scores["value"]) & (scores["value"] < scores["high"])).all()
    points = result.curves[positive or "case"].roc
    np.testing.assert_allclose(points[["sensitivity", "specificity"]], np.c_[true, 1 - false], atol=1e-12)
    np.testing.assert_allclose(points["threshold"][1:], 1 / (1 + np.exp(-thresholds[1:])))


def test_the_drawn_curve_has_the_printed_area_and_an_orderly_band():
    truth, fold, odds = NOISE > 0.3, np.arange(200) % 3, (NOISE + OTHER).round()
    result = score(truth, odds + 2 * fold, folds=fold, baselines={"Ridge": OTHER + NOISE - fold})
    curves = result.curves["case"]
    for roc, area in (curves.roc, result.score.value), (curves.baselines["Ridge"], result.comparisons[0].score.value):
        assert reference.auc(1 - roc["specificity"], roc["sensitivity"]) == pytest.approx(area, abs=1e-5)
    assert curves.band["low"].is_monotonic_increasing and curves.band["high"].is_monotonic_increasing
