"""Scores of predictions under many sample weights at once, so that a bootstrap costs little.

``weights`` is ``[replicates, samples]``; each score is ``[replicates]``, and equals scikit-learn's
with those ``sample_weight``. ``strata`` number, from 0, the sets of samples that may be compared with each other.
"""

import numpy as np

from ..averages import mean_of_known
from ..model.objectives.roc import ratio, totals


def balancing_weights(truth: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """A weight for each sample that gives every stratum the same class shares, and keeps each class's total.

    So weighted, one model's higher probabilities for everyone say nothing about anyone's class.
    """
    counts = np.zeros((strata.max() + 1, truth.max() + 1))
    np.add.at(counts, (strata, truth), 1)
    weights = (1 - counts / np.maximum(counts.sum(1, keepdims=True), 1))[strata, truth]
    return weights * np.nan_to_num(ratio(counts.sum(0), np.bincount(truth, weights)))[truth]


def balanced_accuracy(truth: np.ndarray, called: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return mean_of_known(ratio(totals(truth, weights, truth == called), totals(truth, weights)))


def label_scores(truth: np.ndarray, called: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    n_classes, total = max(truth.max(), called.max()) + 1, weights.sum(1)
    actual, named = totals(truth, weights, 1, n_classes), totals(called, weights, 1, n_classes)
    right = totals(truth, weights, truth == called, n_classes)
    return {
        "Balanced accuracy": balanced_accuracy(truth, called, weights),
        "Accuracy": right.sum(0) / total,
        "Weighted F1": np.nansum(actual * ratio(2 * right, actual + named), axis=0) / total,
    }


def log_loss(truth: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return mean(-np.log(probabilities[np.arange(len(truth)), truth].clip(np.finfo(float).eps)), weights)


def mean(values: np.ndarray, weights: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
    """The weighted mean of ``values``, over all samples or those ``among``."""
    among = np.ones(len(values)) if among is None else among.astype(float)
    return ratio(weights @ (values * among), weights @ among)


def comoment(a: np.ndarray, b: np.ndarray, weights: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """The sum of the products of ``a`` and ``b``, each less its stratum's mean."""
    a, b = centred(a, strata), centred(b, strata)
    sizes = np.maximum(totals(strata, weights), 1e-12)
    return weights @ (a * b) - (totals(strata, weights, a) * totals(strata, weights, b) / sizes).sum(0)


def centred(values: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """``values`` less their stratum's mean; exactly 0 in a stratum where they are all equal."""
    some_row = np.zeros(strata.max() + 1, int)
    some_row[strata] = np.arange(len(strata))
    values = values - values[some_row[strata]]
    return values - (np.bincount(strata, values) / np.maximum(np.bincount(strata), 1))[strata]


def centred_columns(values: np.ndarray, strata: np.ndarray) -> np.ndarray:
    return np.column_stack([centred(column, strata) for column in values.T])


def variation(values: np.ndarray, weights: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """The sum of squares within strata; 0 where it is only rounding."""
    squares = comoment(values, values, weights, strata)
    return np.where(squares > 1e-10 * (centred(values, strata) ** 2).sum(), squares, 0)


def correlation(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Pearson's, within strata. Constant predictions have 0."""
    spread, own = variation(truth, weights, strata), variation(predicted, weights, strata)
    product = np.where(own > 0, comoment(truth, predicted, weights, strata), 0)
    return ratio(product, np.sqrt(spread * np.where(own > 0, own, 1))).clip(-1, 1)


def r_squared(
    truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray, strata: np.ndarray | None = None
) -> np.ndarray:
    """With ``strata``, an error that all of a stratum's samples share does not count."""
    errors = truth - predicted
    if strata is None:
        return 1 - ratio(weights @ errors**2, variation(truth, weights, np.zeros(len(truth), int)))
    return 1 - ratio(comoment(errors, errors, weights, strata), variation(truth, weights, strata))
