"""How well one class, the ``positive`` one, is detected."""

import numpy as np
from scipy.special import expit, logit

from ...model.objectives.roc import ratio
from .. import intervals, metrics
from ..scored import Estimate, Scored
from .sweeps import Sweep

SPECIFICITIES = (0.9, 0.95)


def call_scores(scored: Scored, called: np.ndarray, positive: int) -> dict[str, Estimate]:
    """Of the classes that the samples were called, as the confusion matrix shows them."""
    is_case, is_called = scored.truth == positive, called == positive
    among = {
        "Sensitivity": is_case,
        "Specificity": ~is_case,
        "Positive predictive value": is_called,
        "Negative predictive value": ~is_called,
    }
    return {
        name: intervals.share(scored, metrics.mean(is_case == is_called, scored.weights, rows), rows)
        for name, rows in among.items()
    }


def probability_scores(scored: Scored, positive: int) -> dict[str, Estimate]:
    is_case, chances, weights = scored.truth == positive, scored.values[:, positive], scored.weights
    balance = metrics.balancing_weights(scored.truth, scored.strata)
    sweep, scores = Sweep.across_folds(scored, positive, weights), {}
    for specificity, replicates in zip(SPECIFICITIES, sweep.sensitivities(np.array(SPECIFICITIES)), strict=True):
        scores[_at(specificity)] = intervals.share(scored, replicates, is_case)
    precision = np.nan_to_num(ratio(sweep.found, sweep.found + sweep.false))[1:]
    average = ratio((np.diff(sweep.found, axis=0) * precision).sum(0), sweep.found[-1])
    return scores | {
        "Average precision": intervals.share(scored, average, is_case),
        "Brier score": intervals.amount(scored, metrics.mean((chances - is_case) ** 2, weights), positive=True),
        "Calibration slope": intervals.amount(scored, _calibration_slope(is_case, chances, weights * balance)),
        "Mean error": intervals.amount(scored, metrics.mean(chances - is_case, weights)),
    }


def no_skill(share: float) -> dict[str, float]:
    """The scores of a model that gives every sample this ``share`` as its probability."""
    return {_at(specificity): 1 - specificity for specificity in SPECIFICITIES} | {
        "Positive predictive value": share,
        "Negative predictive value": 1 - share,
        "Average precision": share,
        "Brier score": share * (1 - share),
    }


def _at(specificity: float) -> str:
    return f"Sensitivity at {specificity:.0%} specificity"


def _calibration_slope(is_case: np.ndarray, chances: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The logistic slope of the outcome on the log odds. Each replicate takes one Newton step from the estimate."""
    odds = logit(chances.clip(1e-6, 1 - 1e-6))
    cases, others = (odds[which & (weights[0] > 0)] for which in (is_case, ~is_case))
    if not (len(cases) and len(others) and cases.min() < others.max() and others.min() < cases.max()):
        return np.full(len(weights), np.nan)
    x, line = (odds - odds.mean()) / odds.std(), np.zeros(2)

    def step(weights: np.ndarray) -> np.ndarray:
        fitted = expit(line[0] + line[1] * x)
        a, b, c = (weights @ (fitted * (1 - fitted) * x**power) for power in range(3))
        level, slope = weights @ (is_case - fitted), weights @ ((is_case - fitted) * x)
        return ratio(np.array([c * level - b * slope, a * slope - b * level]), a * c - b * b)

    for _ in range(30):
        line += step(weights[:1])[:, 0].clip(-1, 1)
    return (line[1] + step(weights)[1]) / odds.std()
