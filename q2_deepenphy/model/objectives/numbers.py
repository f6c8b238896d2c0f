"""Predicting a number, by squared error."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ...averages import MAX_SKEWNESS, skewness
from ...cohort.outcome import NumberOutcome, Outcome
from ...notes import some
from ...stored import Fields, Stored
from ..options import Options
from ..presets import Preset
from .base import Objective, ordered_mean
from .intervals import Errors, possible_range

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True, eq=False)
class Numbers(Objective):
    """A score is the outcome less ``mean``, over ``sd``; with an ``origin``, the same for the log of its excess.

    Attributes
    ----------
    origin : float, optional
        For a skewed outcome, the value below all others from which its log is taken.
    inflation : float
        The factor from the typical value that the log scale gives to the mean.
    low, high : float, optional
        Scores are held between these.
    errors : Errors, optional
        Held-out errors on the scale of scores, for intervals.
    least, most : float, optional
        What the outcome can be, in its own units. Intervals stay between these.
    """

    tag = "numbers"
    outcome_kind = NumberOutcome
    metric = "R²"
    usual_curvature = 1.0
    paper_width, paper_l1, paper_l2 = 2, 0.0, 0.005

    mean: float
    sd: float
    origin: float | None = None
    inflation: float = 1.0
    low: float | None = None
    high: float | None = None
    errors: Errors | None = None
    least: float | None = None
    most: float | None = None

    @classmethod
    def fit(cls, outcome: Outcome, options: Options, preset: Preset) -> "Numbers":
        for name in "positive_class", "specificity":
            if getattr(options, name) is not None:
                raise ValueError(f"{name} is for classes, and {outcome.name!r} is a number. Leave it unset.")
        origin = _log_origin(outcome.values) if preset.log_skewed_outcomes else None
        values = outcome.values if origin is None else np.log(outcome.values - origin)
        least, most = possible_range(outcome.values)
        fitted = cls(outcome.name, float(values.mean()), float(values.std()) or 1.0, origin, least=least, most=most)
        if not preset.hold_to_range:
            return fitted
        # The bounds average three samples each, so that the model holds no one's outcome.
        ranked = np.sort(fitted._as_scores(outcome.values))
        return replace(fitted, low=float(ranked[:3].mean()), high=float(ranked[-3:].mean()))

    @property
    def n_outputs(self) -> int:
        return 1

    @property
    def labels(self) -> list[str]:
        return []

    def targets(self, outcome: Outcome) -> np.ndarray:
        return self._as_scores(outcome.values)[None]

    def expected(self, scores: "Tensor") -> "Tensor":
        return scores

    def loss(self, scores: "Tensor", targets: "Tensor") -> "Tensor":
        return ((scores - targets) ** 2).sum(-2).mean(-1)

    def log_likelihood(self, scores: "Tensor", targets: "Tensor") -> "Tensor":
        """For normal errors of whatever spread fits best."""
        return -0.5 * (self.loss(scores, targets) + 1e-12).log()

    def derivatives(self, scores: "Tensor", targets: "Tensor") -> tuple["Tensor", "Tensor"]:
        return scores - targets, scores.new_ones(scores.shape)

    def intercept(self, targets: "Tensor") -> np.ndarray:
        return targets.mean(1).numpy()

    def softened(self, targets: "Tensor", n_groups: int) -> "Tensor":
        return targets

    def score(self, scores: "Tensor", targets: "Tensor") -> np.ndarray:
        """Against the variance of all training samples, which is 1."""
        return 1 - self.loss(scores, targets).double().numpy()

    def link(self, scores: "Tensor") -> "Tensor":
        score = ordered_mean(scores) + np.log(self.inflation) / self.sd
        value = self.mean + self.sd * (score if self.low is None else score.clamp(self.low, self.high))
        return value if self.origin is None else self.origin + value.exp()

    def calibrated(self, scores: "Tensor", outcome: Outcome) -> "Numbers":
        fitted = self
        if self.origin is not None:
            # Duan's smearing estimate, with the largest hundredth of the ratios capped, since one would decide it.
            ratios = (outcome.values - self.origin) / (self.link(scores)[0].numpy() - self.origin)
            fitted = replace(self, inflation=float(np.minimum(ratios, np.quantile(ratios, 0.99)).mean()))
        predicted = fitted._as_scores(fitted.link(scores)[0].numpy())
        return replace(fitted, errors=Errors.of(predicted, self._as_scores(outcome.values)))

    def intervals(self, predictions: np.ndarray, confidence: float) -> np.ndarray:
        """Lower and upper bounds ``[samples, 2]`` for ``predictions`` ``[samples, 1]``."""
        assert self.errors is not None
        scores = self._as_scores(predictions)
        bounds = self.mean + self.sd * (scores + self.errors.half_widths(scores, confidence) * np.array([-1, 1]))
        bounds = bounds if self.origin is None else self.origin + np.exp(bounds)
        return bounds.clip(-np.inf if self.least is None else self.least, self.most)

    def explained(self, target_class: object = None) -> tuple[int, str]:
        if target_class is not None:
            raise ValueError("This model is a regressor, so it has no classes. Leave target_class unset.")
        return 0, self.name

    def conversion_from(self, other: Objective) -> np.ndarray:
        """Scores are in standard deviations, so the two studies' units need not agree."""
        if other.labels:
            raise ValueError(
                f"The prior predicts the classes {some(other.labels, 20)}, and {self.name!r} is a number. "
                "A prior must be a model of the same outcome."
            )
        return np.ones((1, 1))

    def _as_scores(self, values: np.ndarray) -> np.ndarray:
        return ((values if self.origin is None else np.log(values - self.origin)) - self.mean) / self.sd

    def store(self) -> Stored:
        assert self.errors is not None
        return {
            "name": self.name,
            "mean": self.mean,
            "sd": self.sd,
            "origin": self.origin,
            "inflation": self.inflation,
            "low": self.low,
            "high": self.high,
            "errors": self.errors.store(),
            "least": self.least,
            "most": self.most,
        }

    @classmethod
    def load(cls, fields: Fields) -> "Numbers":
        fields.require(fields.has("low") == fields.has("high"), "low")
        return cls(
            name=fields.text("name"),
            mean=fields.number("mean"),
            sd=fields.number("sd", above=0),
            origin=fields.optional_number("origin"),
            inflation=fields.number("inflation", above=0),
            low=fields.optional_number("low"),
            high=fields.optional_number("high"),
            errors=Errors.load(fields.section("errors")),
            least=fields.optional_number("least"),
            most=fields.optional_number("most"),
        )


def _log_origin(values: np.ndarray) -> float | None:
    """For a skewed outcome, the nearest origin that leaves its log about symmetric; the furthest is nearly linear."""
    if skewness(values) <= MAX_SKEWNESS:
        return None
    lowest = np.sort(values)[:3].mean()
    spread = np.median(values[values > lowest] - lowest)
    origins = [origin for origin in lowest - spread * 2.0 ** np.arange(4, -4, -1) if origin < values.min()]
    return float(min(origins, key=lambda origin: abs(skewness(np.log(values - origin))))) if origins else None
