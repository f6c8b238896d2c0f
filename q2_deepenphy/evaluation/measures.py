"""The table of scores: the main one, and what else a study of its kind must state."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..model.objectives.roc import ratio
from . import diagnostics, intervals, metrics
from .intervals import Estimate
from .scored import Scored

POOLED = "R², folds pooled"


def score_table(scores: Mapping[str, Estimate], no_skill: Mapping[str, float]) -> pd.DataFrame:
    """By metric: ``value``, its 95% interval from ``low`` to ``high``, and ``no_skill`` where that has a meaning."""
    table = pd.DataFrame.from_dict(dict(scores), orient="index", columns=Estimate._fields)
    return table.assign(no_skill=pd.Series(no_skill, dtype=float)).rename_axis("metric")


def class_scores(scored: Scored, called: np.ndarray, positive: int | None) -> pd.DataFrame:
    truth, weights, with_probabilities = scored.truth, scored.weights, scored.metric == "ROC-AUC"
    scores: dict[str, Estimate] = {scored.metric: intervals.main_score(scored)}
    if positive is not None:
        scores |= diagnostics.call_scores(scored, called, positive)
    if positive is not None and with_probabilities:
        scores |= diagnostics.probability_scores(scored, positive)
    for name, replicates in metrics.label_scores(truth, called, weights).items():
        scores.setdefault(name, intervals.share(scored, replicates))
    if with_probabilities:
        scores["Log loss"] = intervals.amount(scored, metrics.log_loss(truth, scored.values, weights), positive=True)

    shares = np.bincount(truth, minlength=scored.values.shape[1]) / len(truth)
    no_skill = plain_scores(scored.changed(values=np.tile(shares, (len(truth), 1)))) | {scored.metric: scored.chance}
    if positive is not None:
        no_skill |= diagnostics.no_skill(shares[positive])
    return score_table(scores, no_skill)


def value_scores(scored: Scored, bounds: np.ndarray | None) -> pd.DataFrame:
    truth, predicted, weights = scored.truth, scored.values[:, 0], scored.weights
    scores = {"R²": intervals.main_score(scored)}
    if scored.levelled or scored.reference.any():
        pooled = intervals.amount(scored, metrics.r_squared(truth, predicted, weights))
        scores[POOLED] = pooled._replace(high=np.minimum(pooled.high, 1))
    scores["Correlation"] = intervals.correlation(scored)
    scores["Rank correlation"] = intervals.rank_correlation(scored)
    scores |= {name: intervals.amount(scored, own, positive=True) for name, own in _errors(scored, weights).items()}
    scores["Mean error"] = intervals.amount(scored, metrics.mean(predicted - truth, weights))
    slope = metrics.comoment(*scored.numbers, weights, scored.strata)
    slope = ratio(slope, metrics.variation(scored.numbers[1], weights, scored.strata))
    scores["Calibration slope"] = intervals.amount(scored, slope)
    if bounds is not None:
        scores["Interval coverage"] = intervals.share(scored, metrics.mean(is_covered(truth, bounds), weights))
    no_skill = plain_scores(scored.changed(values=np.full((len(truth), 1), truth.mean())))
    return score_table(scores, no_skill | {"R²": 0.0, POOLED: 0.0, "Correlation": 0.0, "Rank correlation": 0.0})


def plain_scores(scored: Scored) -> dict[str, float]:
    """The scores beside the main one that any model has, without intervals."""
    weights = np.ones((1, len(scored)))
    if scored.metric == "R²":
        scores = _errors(scored, weights)
    else:
        scores = metrics.label_scores(scored.truth, scored.values.argmax(1), weights)
    if scored.metric == "ROC-AUC":
        scores["Log loss"] = metrics.log_loss(scored.truth, scored.values, weights)
    return {name: float(values[0]) for name, values in scores.items()}


def is_covered(truth: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    return (bounds[:, 0] <= truth) & (truth <= bounds[:, 1])


def coverage_by_quarter(scored: Scored, bounds: np.ndarray) -> pd.DataFrame:
    """Whether the intervals hold for low and high predictions alike."""
    predicted = scored.values[:, 0]
    frame = pd.DataFrame({"prediction": predicted, "covered": is_covered(scored.truth, bounds)})
    quarter = 1 + 4 * predicted.argsort(kind="stable").argsort() // len(predicted)
    table = frame.assign(width=bounds[:, 1] - bounds[:, 0]).groupby(quarter)
    return table.agg(
        lowest=("prediction", "min"),
        highest=("prediction", "max"),
        coverage=("covered", "mean"),
        width=("width", "median"),
    ).rename_axis("quarter")


def _errors(scored: Scored, weights: np.ndarray) -> dict[str, np.ndarray]:
    errors = scored.truth - scored.values[:, 0]
    squared = metrics.mean(errors**2, weights)
    return {"RMSE": np.sqrt(squared), "MAE": metrics.mean(np.abs(errors), weights), "MSE": squared}
