"""Scores of predictions under many sample weights at once, so that a bootstrap costs little.

``weights`` is ``[replicates, samples]``; each score is ``[replicates]``, and equals scikit-learn's
with those ``sample_weight``.
"""

import numpy as np

from ..averages import mean_of_known
from ..model.objectives.roc import ratio, roc_auc, totals


def classification_scores(
    truth: np.ndarray, predicted: np.ndarray, probabilities: np.ndarray | None, weights: np.ndarray
) -> dict[str, np.ndarray]:
    """``truth`` and ``predicted`` number the classes as the columns of ``probabilities`` do."""
    n_classes, everyone = max(truth.max(), predicted.max()) + 1, np.ones(len(truth), bool)
    actual, called = (totals(codes, n_classes, weights, everyone) for codes in (truth, predicted))
    right, total = totals(truth, n_classes, weights, truth == predicted), weights.sum(1)
    scores = {
        "Weighted F1": np.nansum(actual * ratio(2 * right, actual + called), axis=0) / total,
        "Balanced accuracy": mean_of_known(ratio(right, actual)),
        "Accuracy": right.sum(0) / total,
    }
    if probabilities is None:
        return scores
    surprise = -np.log(probabilities[np.arange(len(truth)), truth].clip(np.finfo(float).eps))
    return {"ROC-AUC": roc_auc(truth, probabilities, weights), **scores, "Log loss": weights @ surprise / total}


def regression_scores(
    truth: np.ndarray, predicted: np.ndarray, intervals: np.ndarray | None, weights: np.ndarray
) -> dict[str, np.ndarray]:
    shares, centred = weights / weights.sum(1, keepdims=True), truth - truth.mean()
    mse = shares @ (truth - predicted) ** 2
    variance = shares @ centred**2 - (shares @ centred) ** 2
    scores = {
        "R²": 1 - ratio(mse, np.where(variance > 1e-12 * centred.var(), variance, 0)),
        "MSE": mse,
        "RMSE": np.sqrt(mse),
        "MAE": shares @ np.abs(truth - predicted),
    }
    if intervals is not None:
        scores["Interval coverage"] = shares @ ((intervals[:, 0] <= truth) & (truth <= intervals[:, 1]))
    return scores


def bootstrap_weights(groups: np.ndarray, n_replicates: int) -> np.ndarray:
    """The samples as they are, then ``n_replicates`` draws of whole groups."""
    n_groups = groups.max() + 1
    draws = np.random.default_rng(0).multinomial(n_groups, np.full(n_groups, 1 / n_groups), n_replicates)
    return np.asfortranarray(np.vstack([np.ones(n_groups), draws])[:, groups])
