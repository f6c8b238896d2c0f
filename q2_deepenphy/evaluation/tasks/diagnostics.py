"""How well one class, the ``positive`` one, is detected.

A curve moves one threshold over all folds' probabilities. Its samples are weighted so that every fold has the same
class shares: otherwise a model that learned a higher share of cases would seem to take controls for cases.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from ...model.objectives.roc import ratio, roc_auc, totals
from .. import intervals, metrics
from ..scored import Estimate, Scored

SPECIFICITIES = (0.9, 0.95)


@dataclass(frozen=True, eq=False)
class Curves:
    """One class against the rest.

    Attributes
    ----------
    points : DataFrame
        By falling ``threshold``: ``sensitivity``, ``specificity`` and ``precision``.
    band : DataFrame, optional
        By ``specificity``: the sensitivity's 95% interval, from ``low`` to ``high``.
    baselines : dict
        Other models' ``points``.
    calibration : DataFrame
        For each tenth of probability with enough ``samples``: the mean ``predicted`` and the ``observed`` share.
    """

    area: float
    n_samples: int
    share: float
    mean_probability: float
    points: pd.DataFrame
    band: pd.DataFrame | None
    baselines: dict[str, pd.DataFrame]
    calibration: pd.DataFrame


class _Sweep(NamedTuple):
    """The weights ``[thresholds, replicates]`` of the cases and of the others that reach each threshold."""

    thresholds: np.ndarray
    found: np.ndarray
    false: np.ndarray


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
    sweep, scores = _sweep(scored, positive, weights), {}
    for specificity, replicates in zip(SPECIFICITIES, _sensitivities(sweep, np.array(SPECIFICITIES)), strict=True):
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


def curves(scored: Scored, code: int, baselines: Mapping[str, Scored], *, with_band: bool) -> Curves:
    is_case, chances, band = scored.truth == code, scored.values[:, code], None
    if with_band:
        grid = np.linspace(1, 0, 101)
        replicates = _sensitivities(_sweep(scored, code, scored.weights), grid)
        band = pd.DataFrame([intervals.share(scored, own, is_case) for own in replicates]).assign(specificity=grid)
        # Sensitivity can only rise as specificity falls.
        band = band.assign(low=band["low"].cummax(), high=band["high"][::-1].cummin())
    tenths = pd.DataFrame({"predicted": chances, "observed": is_case}).groupby(np.minimum(chances * 10 // 1, 9))
    sizes, n_repeats = tenths.size(), scored.n_repeats
    calibration = tenths.mean().assign(samples=sizes / n_repeats)[sizes >= min(5 * n_repeats, sizes.max())]
    area = roc_auc(is_case * 1, np.column_stack([chances, chances]), scored.weights[:1], scored.strata)[0]
    others = {name: _points(other, code) for name, other in baselines.items()}
    n_samples = round(is_case.sum() / n_repeats)
    return Curves(area, n_samples, is_case.mean(), chances.mean(), _points(scored, code), band, others, calibration)


def _at(specificity: float) -> str:
    return f"Sensitivity at {specificity:.0%} specificity"


def _points(scored: Scored, code: int) -> pd.DataFrame:
    thresholds, found, false = _sweep(scored, code, np.ones((1, len(scored))))
    columns = {
        "sensitivity": ratio(found, found[-1]),
        "specificity": 1 - ratio(false, false[-1]),
        "precision": ratio(found, found + false),
    }
    return pd.DataFrame({"threshold": thresholds} | {name: values[:, 0] for name, values in columns.items()})


def _sweep(scored: Scored, code: int, weights: np.ndarray) -> _Sweep:
    is_case = scored.truth == code
    balance = metrics.balancing_weights(is_case * 1, scored.strata)
    levels, level = np.unique(-scored.values[:, code], return_inverse=True)
    found, false = (totals(level + 1, weights, balance * which).cumsum(0) for which in (is_case, ~is_case))
    return _Sweep(np.append(np.inf, -levels), found, false)


def _sensitivities(sweep: _Sweep, specificities: np.ndarray) -> np.ndarray:
    """``[specificities, replicates]``: at the lowest threshold that keeps each."""
    last = [np.searchsorted(own, (1 - specificities + 1e-9) * own[-1], "right") - 1 for own in sweep.false.T]
    found = np.take_along_axis(sweep.found, np.transpose(last), axis=0)
    return ratio(found, sweep.found[-1] * (sweep.false[-1] > 0))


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
