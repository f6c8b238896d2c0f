"""Scoring predicted numbers."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from ...cohort.outcome import NumberOutcome
from ...model.objectives.roc import ratio
from ...notes import Note
from .. import intervals, metrics
from ..baseline_names import OURS
from ..records import Study
from ..scored import Estimate, Scored
from ..stack import Stack
from ..truth import true_numbers

POOLED = "R², folds pooled"


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoredNumbers(Scored):
    """Within ``levels``, R² forgives an error that all of a level's rows share.

    Attributes
    ----------
    reference : ndarray, optional
        The mean outcome of the other folds, from which truth and prediction are then measured.
    bounds : ndarray, optional
        ``[rows, 2]``: our model's prediction intervals.
    """

    metric = "R²"
    useful_skill = 0.1

    reference: np.ndarray | None = None
    bounds: np.ndarray | None = None

    @staticmethod
    def known_truth(truth: pd.Series, ids: pd.Index, study: Study) -> tuple[pd.Series, list[Note]]:
        return true_numbers(truth, ids)

    @classmethod
    def of(cls, stack: Stack, study: Study) -> "ScoredNumbers":
        bounds = None if stack.folds[0].intervals is None else stack.gather(lambda fold: fold.intervals)
        truth = stack.samples["truth"].to_numpy(float)
        return cls(truth=truth, values=stack.model(OURS), bounds=bounds, **stack.layout(study))

    @staticmethod
    def association(truth: np.ndarray, values: np.ndarray, strata: np.ndarray) -> float:
        return float(metrics.correlation(truth, values[:, 0], np.ones((1, len(truth))), strata)[0])

    def _across_folds(self, *, mixed: bool, named: bool) -> "ScoredNumbers":
        if mixed and named:
            return self.within(self.fold)
        sums, sizes = (
            np.bincount(self.repeat, each)[self.repeat] - np.bincount(self.fold, each)[self.fold]
            for each in (self.truth, None)
        )
        return replace(self, reference=sums / sizes)

    @property
    def outcome(self) -> NumberOutcome:
        return NumberOutcome("", self.truth)

    @property
    def chance(self) -> float:
        return 0.0

    @property
    def unexplained(self) -> float:
        return float(1 - np.clip(np.nan_to_num(self.replicates[0]), 0, 1))

    @property
    def has_usable_folds(self) -> bool:
        return self.has_several_folds

    @property
    def _numbers(self) -> tuple[np.ndarray, np.ndarray]:
        reference = 0 if self.reference is None else self.reference
        return self.truth - reference, self.values[:, 0] - reference

    def score(self, weights: np.ndarray) -> np.ndarray:
        return metrics.r_squared(*self._numbers, weights, None if self.levels is None else self.strata)

    def estimate(self) -> Estimate:
        """Chance's part comes from the correlation: R² is its square, less a loss to a wrong scale or level."""
        value, low, high = drawn = intervals.percentiles(self)
        if np.isnan(low):
            return drawn
        own = self.correlation()
        loss = max(own.value, 0) ** 2 - value
        low, high = min(low, own.low * abs(own.low) - max(loss, 0)), max(high, max(own.high, 0) ** 2 - loss)
        if self.reference is not None:
            # Beating the other folds' mean shows nothing if the predictions do not also beat the mean of all.
            low = min(low, metrics.r_squared(self.truth, self.values[:, 0], self.weights[:1])[0])
        return Estimate(value, float(low), float(min(high, 1)))

    def correlation(self) -> Estimate:
        return intervals.correlation(self, metrics.correlation(*self._numbers, self.weights, self.strata))

    def rank_correlation(self) -> Estimate:
        ranks = rankdata(self.truth), rankdata(self.values, axis=0)
        return replace(self, truth=ranks[0], values=ranks[1], reference=None).correlation()

    def tracks_truth(self) -> bool:
        """A wrong level, or a few extreme values, can ruin R²."""
        return self.rank_correlation().low > 0

    def chance_terms(self) -> tuple[np.ndarray, np.ndarray, float]:
        """Of the correlation."""
        truth, predicted = (metrics.centred(own, self.strata)[:, None] for own in self._numbers)
        truth, predicted = (own / (np.linalg.norm(own) or 1) for own in (truth, predicted))
        return predicted, truth, 1 / max(len(self) - self.strata.max() - 1, 1)

    def all_scores(self) -> tuple[dict[str, Estimate], dict[str, float]]:
        truth, predicted, weights, scores = self.truth, self.values[:, 0], self.weights, {"R²": self.estimate()}
        if self.has_several_folds:
            pooled = intervals.amount(self, metrics.r_squared(truth, predicted, weights))
            scores[POOLED] = pooled._replace(high=np.minimum(pooled.high, 1))
        scores |= {"Correlation": self.correlation(), "Rank correlation": self.rank_correlation()}
        no_skill = dict.fromkeys(scores, 0.0) | self.with_values(np.full((len(self), 1), truth.mean())).plain_scores()
        scores |= {name: intervals.amount(self, own, positive=True) for name, own in self._errors(weights).items()}
        scores["Mean error"] = intervals.amount(self, metrics.mean(predicted - truth, weights))
        spread = metrics.variation(self._numbers[1], weights, self.strata)
        slopes = ratio(metrics.comoment(*self._numbers, weights, self.strata), spread)
        scores["Calibration slope"] = intervals.amount(self, slopes)
        if self.bounds is not None:
            scores["Interval coverage"] = intervals.share(self, metrics.mean(self._covered(self.bounds), weights))
        return scores, no_skill

    def plain_scores(self) -> dict[str, float]:
        return {name: float(own[0]) for name, own in self._errors(np.ones((1, len(self)))).items()}

    def part_scores(self) -> dict[str, float]:
        return {"rmse": self.plain_scores()["RMSE"], "mean_error": (self.values[:, 0] - self.truth).mean()}

    def predictions(self) -> dict[str, np.ndarray]:
        bounds = {} if self.bounds is None else {"lower": self.bounds[:, 0], "upper": self.bounds[:, 1]}
        return {"prediction": self.values[:, 0]} | bounds

    def with_linear(self, means: np.ndarray, deviations: np.ndarray) -> "ScoredNumbers":
        return self.with_values(means + deviations)

    def coverage(self) -> pd.DataFrame | None:
        """Whether the intervals hold in each quarter of the predictions."""
        if self.bounds is None:
            return None
        own = self.values[:, 0]
        table = pd.DataFrame({"own": own, "covered": self._covered(self.bounds), "width": np.diff(self.bounds)[:, 0]})
        quarters = table.groupby(pd.Index(1 + 4 * own.argsort(kind="stable").argsort() // len(own), name="quarter"))
        return quarters.agg(
            lowest=("own", "min"), highest=("own", "max"), coverage=("covered", "mean"), width=("width", "median")
        )

    def _covered(self, bounds: np.ndarray) -> np.ndarray:
        return (bounds[:, 0] <= self.truth) & (self.truth <= bounds[:, 1])

    def _errors(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        errors = self.truth - self.values[:, 0]
        squared = metrics.mean(errors**2, weights)
        return {"RMSE": np.sqrt(squared), "MAE": metrics.mean(np.abs(errors), weights), "MSE": squared}
