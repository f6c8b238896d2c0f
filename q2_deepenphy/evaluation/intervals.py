"""95% intervals that hold for few groups, for few cases, and for predictions that depend on each other.

In cross-validation each pair of samples counts twice, as each helps to predict the other. Without signal that doubles
a score's variance, and a bootstrap of the predictions cannot see it. The excess fades as the model gains skill.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit
from scipy.stats import rankdata

from . import metrics
from .chance import null_variance
from .scored import Scored

_Z = 1.959964


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


UNKNOWN = Estimate(np.nan, np.nan, np.nan)


def main_score(scored: Scored) -> Estimate:
    """Each end is the further of two: one from how far chance moves the score, and one from the bootstrap."""
    value = float(scored.replicates[0])
    if np.isnan(value):
        return UNKNOWN
    if scored.metric == "R²":
        return _r_squared(scored)
    spread = null_variance(scored) * _dependence(scored) + _between_repeats(scored, scored.replicates)
    _, low, high = _wilson(value, scored.chance * (1 - scored.chance) / spread)
    reach = _Z * np.sqrt(_variance(scored, scored.replicates, scored.overlap) * _dependence(scored))
    return Estimate(value, float(max(min(low, value - reach), 0)), float(min(max(high, value + reach), 1)))


def correlation(scored: Scored) -> Estimate:
    """Of a regression's predictions with the truth; as the main score, with Fisher's transformation for chance."""
    replicates = metrics.correlation(*scored.numbers, scored.weights, scored.strata)
    if np.isnan(value := float(replicates[0])):
        return UNKNOWN
    size = 1 / null_variance(scored) - 2
    reach = _Z * np.sqrt(_variance(scored, replicates, scored.overlap) * _dependence(scored))
    spread = _dependence(scored) / size + _between_repeats(scored, replicates) if size > 0 else np.inf
    low, high = np.tanh(np.arctanh(np.clip(value, -0.999999, 0.999999)) + _Z * np.sqrt(spread) * np.array([-1, 1]))
    return Estimate(value, float(max(min(low, value - reach), -1)), float(min(max(high, value + reach), 1)))


def rank_correlation(scored: Scored) -> Estimate:
    """Spearman's, which a few extreme values cannot hide."""
    ranks = {"truth": rankdata(scored.truth), "values": rankdata(scored.values, axis=0)}
    return correlation(scored.changed(**ranks, reference=np.zeros(len(scored))))


def share(scored: Scored, replicates: np.ndarray, among: np.ndarray | None = None) -> Estimate:
    """Wilson's interval for a share of all rows, or of those ``among``, such as a sensitivity."""
    value, among = float(replicates[0]), np.ones(len(scored), bool) if among is None else among
    if np.isnan(value):
        return UNKNOWN
    size, spread = among.sum() / (scored.repeat.max() + 1), _variance(scored, replicates)
    if not 1e-9 < value < 1 - 1e-9:
        # When all are right, the bootstrap cannot tell how alike a group's samples are.
        size = len(np.unique(scored.groups[among]))
    elif spread > 0:
        size = min(size, value * (1 - value) / spread)
    return _wilson(value, size / _dependence(scored))


def amount(scored: Scored, replicates: np.ndarray, *, positive: bool = False) -> Estimate:
    """For any other score; for a ``positive`` one, such as an error, on the log scale."""
    value, reach = float(replicates[0]), float(_Z * np.sqrt(_variance(scored, replicates) * _dependence(scored)))
    if not np.isfinite(reach):
        return Estimate(value, np.nan, np.nan)
    if positive and value > 0:
        factor = float(np.exp(min(reach / value, 50)))
        return Estimate(value, value / factor, value * factor)
    return Estimate(value, value - reach, value + reach)


def repeat_scores(scored: Scored, replicates: np.ndarray) -> np.ndarray:
    return replicates[1 : scored.repeat.max() + 2]


def _draws(scored: Scored, replicates: np.ndarray, overlap: float = 0) -> tuple[np.ndarray, float]:
    """The bootstrap's scores, and how far to stretch their spread for few groups, as Student's t does.

    Groups that trained each other's models agree too well, so an ``overlap`` of 1 halves their degrees of freedom.
    """
    draws, n = replicates[scored.repeat.max() + 2 :], scored.n_groups
    draws = draws[np.isfinite(draws)]
    if len(draws) < 2 or (freedom := (n - 1) / (1 + overlap)) < 1:
        return draws, np.inf
    return draws, float(np.sqrt(n / (n - 1)) * stdtrit(freedom, 0.975) / _Z)


def _variance(scored: Scored, replicates: np.ndarray, overlap: float = 0) -> float:
    draws, stretch = _draws(scored, replicates, overlap)
    return np.inf if np.isinf(stretch) else float(draws.var() * stretch**2 + _between_repeats(scored, replicates))


def _between_repeats(scored: Scored, replicates: np.ndarray) -> float:
    scores = repeat_scores(scored, replicates)
    return float(np.nanvar(scores, ddof=1)) if np.isfinite(scores).sum() > 1 else 0.0


def _dependence(scored: Scored) -> float:
    """How many times larger the variance is than for independent predictions."""
    score, chance = scored.replicates[0], scored.chance
    skill = np.clip(np.nan_to_num((score - chance) / (1 - chance)), 0, 1) if chance < 1 else 0
    if scored.metric != "R²":
        # Two cases only ever predict each other, however well.
        skill = skill**2 * max(1 - (2 / scored.n_rarest) ** 2, 0)
    return float(1 + scored.overlap * (1 - skill))


def _wilson(value: float, size: float) -> Estimate:
    value = min(max(value, 0.0), 1.0)
    middle = (size * value + _Z**2 / 2) / (size + _Z**2)
    reach = _Z * np.sqrt(size * value * (1 - value) + _Z**2 / 4) / (size + _Z**2)
    return Estimate(value, float(np.clip(middle - reach, 0, value)), float(np.clip(middle + reach, value, 1)))


def _r_squared(scored: Scored) -> Estimate:
    """Chance's part comes from the correlation: R² is its square, less a loss to a wrong scale or level."""
    value, (draws, stretch) = float(scored.replicates[0]), _draws(scored, scored.replicates)
    if np.isinf(stretch):
        return Estimate(value, np.nan, np.nan)
    between = _Z * np.sqrt(_between_repeats(scored, scored.replicates))
    down, up = np.hypot(stretch * (np.quantile(draws, [0.025, 0.975]) - value), between)
    own = correlation(scored)
    loss = max(own.value, 0) ** 2 - value
    low, high = min(value - down, own.low * abs(own.low) - max(loss, 0)), max(value + up, max(own.high, 0) ** 2 - loss)
    if scored.reference.any():
        # Beating the other folds' mean shows nothing if the predictions do not also beat the mean of all.
        low = min(low, metrics.r_squared(scored.truth, scored.values[:, 0], scored.weights[:1])[0])
    return Estimate(value, float(low), float(min(high, 1)))
