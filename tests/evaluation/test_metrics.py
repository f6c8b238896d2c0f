import numpy as np
import pytest
from sklearn import metrics as reference

from q2_deepenphy.evaluation import metrics


@pytest.mark.parametrize("n_classes", [2, 5])
def test_classification_scores_equal_scikit_learn(n_classes):
    rng = np.random.default_rng(0)
    truth, chances = rng.integers(n_classes, size=200), rng.integers(1, 5, (200, n_classes))
    chances = chances / chances.sum(1, keepdims=True)
    called, weights = chances.argmax(1), metrics.bootstrap_weights(np.arange(200) // 2, 3)
    ours = metrics.classification_scores(truth, called, chances, weights)
    for row, weight in enumerate(weights):
        for_auc = chances[:, 1] if n_classes == 2 else chances
        assert {name: values[row] for name, values in ours.items()} == pytest.approx(
            {
                "ROC-AUC": reference.roc_auc_score(truth, for_auc, multi_class="ovr", sample_weight=weight),
                "Weighted F1": reference.f1_score(truth, called, average="weighted", sample_weight=weight),
                "Balanced accuracy": reference.balanced_accuracy_score(truth, called, sample_weight=weight),
                "Accuracy": reference.accuracy_score(truth, called, sample_weight=weight),
                "Log loss": reference.log_loss(truth, chances, sample_weight=weight),
            }
        )


def test_regression_scores_equal_scikit_learn():
    truth, predicted = np.random.default_rng(0).normal(1e6, 1, (2, 100))
    weights = metrics.bootstrap_weights(np.arange(100), 3)
    ours = metrics.regression_scores(truth, predicted, predicted[:, None] + [-1, 1], weights)
    for row, weight in enumerate(weights):
        assert {name: values[row] for name, values in ours.items()} == pytest.approx(
            {
                "R²": reference.r2_score(truth, predicted, sample_weight=weight),
                "MSE": reference.mean_squared_error(truth, predicted, sample_weight=weight),
                "RMSE": reference.root_mean_squared_error(truth, predicted, sample_weight=weight),
                "MAE": reference.mean_absolute_error(truth, predicted, sample_weight=weight),
                "Interval coverage": np.average(np.abs(truth - predicted) <= 1, weights=weight),
            }
        )


def test_the_bootstrap_draws_whole_groups():
    weights = metrics.bootstrap_weights(np.array([0, 0, 1, 2, 1]), 20)
    assert (weights[0] == 1).all() and (weights[:, [0, 2, 3]].sum(1) == 3).all()
    np.testing.assert_array_equal(weights[:, [0, 2]], weights[:, [1, 4]])
