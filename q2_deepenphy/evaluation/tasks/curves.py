"""The curves of one class against the rest."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...model.objectives.roc import ratio, roc_auc
from .. import intervals
from ..scored import Scored
from .sweeps import Sweep


@dataclass(frozen=True, eq=False)
class Curves:
    """The class has ``n_cases`` of the ``n_samples``.

    Attributes
    ----------
    roc : DataFrame
        By falling ``threshold``: ``sensitivity`` and ``specificity``. It is the mean of the folds' curves, weighted as
        their scores are, so its area is ``area``; and its thresholds are the mean of theirs.
    band : DataFrame, optional
        By ``specificity``: the sensitivity's 95% interval, from ``low`` to ``high``.
    baselines : dict
        Other models' ``roc``.
    precision : DataFrame
        By falling ``threshold``, one for all folds: ``sensitivity`` and ``precision``.
    calibration : DataFrame
        For each tenth of probability with enough ``samples``: the mean ``predicted`` and the ``observed`` share.
    """

    area: float
    n_cases: int
    n_samples: int
    mean_probability: float
    roc: pd.DataFrame
    band: pd.DataFrame | None
    baselines: dict[str, pd.DataFrame]
    precision: pd.DataFrame
    calibration: pd.DataFrame

    @property
    def share(self) -> float:
        return self.n_cases / self.n_samples


def draw_up(scored: Scored, code: int, baselines: Mapping[str, Scored], *, with_band: bool) -> Curves:
    is_case, chances, once, n_repeats = (
        scored.truth == code,
        scored.values[:, code],
        scored.weights[:1],
        scored.n_repeats,
    )
    tenths = pd.DataFrame({"predicted": chances, "observed": is_case}).groupby(np.minimum(chances * 10 // 1, 9))
    sizes, (thresholds, found, false) = tenths.size(), Sweep.across_folds(scored, code, once)
    precision = {"sensitivity": ratio(found, found[-1])[:, 0], "precision": ratio(found, found + false)[:, 0]}
    return Curves(
        area=roc_auc(is_case * 1, np.column_stack([chances, chances]), once, scored.strata)[0],
        n_cases=round(is_case.sum() / n_repeats),
        n_samples=round(len(scored) / n_repeats),
        mean_probability=chances.mean(),
        roc=_roc(scored, code),
        band=_band(scored, code) if with_band else None,
        baselines={name: _roc(other, code) for name, other in baselines.items()},
        precision=pd.DataFrame({"threshold": thresholds} | precision).dropna(),
        calibration=tenths.mean().assign(samples=sizes / n_repeats)[sizes >= min(5 * n_repeats, sizes.max())],
    )


def _by_stratum(scored: Scored, code: int, weights: np.ndarray) -> tuple[list[Sweep], np.ndarray]:
    """A sweep of each stratum that has both cases and others, and how much it counts."""
    is_case, strata = scored.truth == code, (scored.strata == k for k in range(scored.strata.max() + 1))
    mixed = [rows for rows in strata if 0 < is_case[rows].mean() < 1]
    sweeps = [Sweep.of(is_case[rows], scored.values[rows, code], weights[:, rows]) for rows in mixed]
    return sweeps, np.array([rows.sum() * is_case[rows].var() for rows in mixed])


def _roc(scored: Scored, code: int) -> pd.DataFrame:
    sweeps, counts = _by_stratum(scored, code, scored.weights[:1])
    own = [(each.thresholds, each.found[:, 0] / each.found[-1], each.false[:, 0] / each.false[-1]) for each in sweeps]
    thresholds, true, false = own[0] if own else (np.empty(0),) * 3
    if len(own) > 1:
        # A curve may rise straight up, so each rate of false positives is read just before it and just after.
        false = np.repeat(rates := np.unique(np.concatenate([each[2] for each in own]).round(9)), 2)
        beside = false + np.tile([-2e-9, 2e-9], len(rates))
        true = np.average([np.interp(beside, x, y) for _, y, x in own], axis=0, weights=counts).round(6)
        thresholds = np.average([np.interp(beside, x, t.clip(max=1)) for t, _, x in own], axis=0, weights=counts)
    return pd.DataFrame({"threshold": thresholds, "sensitivity": true, "specificity": 1 - false})


def _band(scored: Scored, code: int) -> pd.DataFrame:
    (sweeps, counts), grid = _by_stratum(scored, code, scored.weights), np.linspace(1, 0, 101)
    total = weight = np.zeros((len(grid), len(scored.weights)))
    for sweep, count in zip(sweeps, counts, strict=True):
        own = sweep.sensitivities(grid)
        total, weight = total + count * np.nan_to_num(own), weight + count * np.isfinite(own)
    band = pd.DataFrame([intervals.share(scored, own, scored.truth == code) for own in ratio(total, weight)])
    # Sensitivity can only rise as specificity falls.
    return pd.DataFrame({"specificity": grid, "low": band["low"].cummax(), "high": band["high"][::-1].cummin()[::-1]})
