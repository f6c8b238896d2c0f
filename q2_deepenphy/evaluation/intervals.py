"""95% intervals that hold for few groups, for few cases, and for predictions that depend on each other.

In cross-validation each pair of samples counts twice, as each helps to predict the other. Without signal that doubles
a score's variance, and a bootstrap of the predictions cannot see it. The excess fades as the model gains skill.
"""

import numpy as np
from scipy.special import stdtrit

from .chance import null_variance
from .scored import Estimate, Scored

_Z = 1.959964
_UNKNOWN = Estimate(np.nan, np.nan, np.nan)


def share_above_chance(scored: Scored) -> Estimate:
    """For a main score from 0 to 1. Each end is the further of chance's and the bootstrap's."""
    if np.isnan(value := float(scored.replicates[0])):
        return _UNKNOWN
    spread = null_variance(scored) * _dependence(scored) + _between_repeats(scored, scored.replicates)
    _, low, high = _wilson(value, scored.chance * (1 - scored.chance) / spread)
    reach = _Z * np.sqrt(_variance(scored, scored.replicates, scored.overlap) * _dependence(scored))
    return Estimate(value, float(max(min(low, value - reach), 0)), float(min(max(high, value + reach), 1)))


def correlation(scored: Scored, replicates: np.ndarray) -> Estimate:
    """The same, with Fisher's transformation for chance's part."""
    if np.isnan(value := float(replicates[0])):
        return _UNKNOWN
    size = 1 / null_variance(scored) - 2
    reach = _Z * np.sqrt(_variance(scored, replicates, scored.overlap) * _dependence(scored))
    spread = _dependence(scored) / size + _between_repeats(scored, replicates) if size > 0 else np.inf
    low, high = np.tanh(np.arctanh(np.clip(value, -0.999999, 0.999999)) + _Z * np.sqrt(spread) * np.array([-1, 1]))
    return Estimate(value, float(max(min(low, value - reach), -1)), float(min(max(high, value + reach), 1)))


def percentiles(scored: Scored) -> Estimate:
    """The bootstrap's, for a main score whose spread is lopsided."""
    value, (draws, stretch) = float(scored.replicates[0]), _draws(scored, scored.replicates)
    if np.isinf(stretch):
        return Estimate(value, np.nan, np.nan)
    between = _Z * np.sqrt(_between_repeats(scored, scored.replicates))
    down, up = np.hypot(stretch * (np.quantile(draws, [0.025, 0.975]) - value), between)
    return Estimate(value, float(value - down), float(value + up))


def share(scored: Scored, replicates: np.ndarray, among: np.ndarray | None = None) -> Estimate:
    """Wilson's interval for a share of all rows, or of those ``among``, such as a sensitivity."""
    value, among = float(replicates[0]), np.ones(len(scored), bool) if among is None else among
    if np.isnan(value):
        return _UNKNOWN
    size, spread = among.sum() / scored.n_repeats, _variance(scored, replicates)
    if not 1e-9 < value < 1 - 1e-9:
        # When all are right, the bootstrap cannot tell how alike a group's samples are.
        size = len(np.unique(scored.groups[among]))
    elif spread > 0:
        # Near 0 or 1, the draws lie further inside than the value, and it is there that they vary this much.
        middle = float(np.nanmean(replicates))
        size = min(size, max(value * (1 - value), middle * (1 - middle)) / spread)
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
    return replicates[1 : scored.n_repeats + 1]


def _draws(scored: Scored, replicates: np.ndarray, overlap: float = 0) -> tuple[np.ndarray, float]:
    """The bootstrap's scores, and how far to stretch their spread for few groups, as Student's t does.

    Groups that trained each other's models agree too well, so an ``overlap`` of 1 halves their degrees of freedom.
    """
    draws, n = replicates[scored.n_repeats + 1 :], scored.n_groups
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
    return 1 + scored.overlap * scored.unexplained


def _wilson(value: float, size: float) -> Estimate:
    value = min(max(value, 0.0), 1.0)
    middle = (size * value + _Z**2 / 2) / (size + _Z**2)
    reach = _Z * np.sqrt(size * value * (1 - value) + _Z**2 / 4) / (size + _Z**2)
    return Estimate(value, float(np.clip(middle - reach, 0, value)), float(np.clip(middle + reach, value, 1)))
