"""Predicting a class, by cross-entropy."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ...cohort.columns import label
from ...cohort.outcome import ClassOutcome, Outcome
from ...notes import some
from ...stored import Fields, Stored
from ..options import Options
from ..presets import Preset
from .base import Objective, ordered_mean
from .positive import choose_positive, find_class
from .roc import roc_auc_of_each

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True, eq=False)
class Classes(Objective):
    """Scores are logits: one for each class or, of two classes, the second's against the first.

    Attributes
    ----------
    positive : int, optional
        The position in ``classes`` of the class to detect. Models of format 1 have none.
    balanced : bool
        Whether training treats all classes as equally common.
    specificity, threshold : float, optional
        A sample is called positive above the probability ``threshold``, which keeps that specificity.
    """

    tag = "classes"
    outcome_kind = ClassOutcome
    metric = "ROC-AUC"
    usual_curvature = 0.2
    paper_width, paper_l1, paper_l2 = 5, 0.001, 0.0

    classes: list[str | int | float]
    positive: int | None = None
    balanced: bool = False
    specificity: float | None = None
    threshold: float | None = None

    @classmethod
    def fit(cls, outcome: Outcome, options: Options, preset: Preset) -> "Classes":
        assert isinstance(outcome, ClassOutcome)
        classes = outcome.classes.tolist()
        labels = [label(value) for value in classes]
        if options.specificity is not None and len(classes) != 2:
            raise ValueError(f"specificity needs two classes, but {outcome.name!r} has {some(labels, 20)}.")
        positive = choose_positive(labels, outcome.matrix.sum(0), options.positive_class)
        return cls(outcome.name, classes, positive, options.class_weight == "balanced", options.specificity)

    @property
    def n_outputs(self) -> int:
        return 1 if len(self.classes) == 2 else len(self.classes)

    @property
    def labels(self) -> list[str]:
        return [label(value) for value in self.classes]

    @property
    def positive_label(self) -> str | None:
        return None if self.positive is None else self.labels[self.positive]

    def targets(self, outcome: Outcome) -> np.ndarray:
        """Indicators, times the class weights."""
        indicators = outcome.matrix.T
        sizes = indicators.sum(1, keepdims=True)
        return (
            indicators * sizes.sum() / np.count_nonzero(sizes) / np.maximum(sizes, 1) if self.balanced else indicators
        )

    def expected(self, scores: "Tensor") -> "Tensor":
        return self._logits(scores).softmax(-2)

    def loss(self, scores: "Tensor", targets: "Tensor") -> "Tensor":
        return -(targets * self._logits(scores).log_softmax(-2)).sum(-2).mean(-1)

    def log_likelihood(self, scores: "Tensor", targets: "Tensor") -> "Tensor":
        return -self.loss(scores, targets)

    def derivatives(self, scores: "Tensor", targets: "Tensor") -> tuple["Tensor", "Tensor"]:
        chances, weights = self.expected(scores)[..., -self.n_outputs :, :], targets.sum(0)
        return weights * chances - targets[-self.n_outputs :], weights * (chances * (1 - chances))

    def intercept(self, targets: "Tensor") -> np.ndarray:
        counts = (targets.sum(1) + 0.1).log().numpy()
        return counts[1:] - counts[0] if self.n_outputs == 1 else counts - counts.mean()

    def softened(self, targets: "Tensor", n_groups: int) -> "Tensor":
        """As if there were one more sample, of no known class."""
        return targets.lerp(targets.mean(1, keepdim=True), 1 / (n_groups + 1))

    def score(self, scores: "Tensor", targets: "Tensor") -> np.ndarray:
        return roc_auc_of_each(targets.numpy().argmax(0), self._logits(scores).double().log_softmax(-2).numpy())

    def link(self, scores: "Tensor") -> "Tensor":
        return ordered_mean(self.expected(scores))

    def calibrated(self, scores: "Tensor", outcome: Outcome) -> "Classes":
        """The threshold is a conformal quantile of the held-out negative samples' probabilities."""
        if self.specificity is None:
            return self
        negatives = np.sort(self.link(scores)[self.positive].numpy()[outcome.values != self.positive])
        rank = math.ceil((len(negatives) + 1) * self.specificity - 1e-9)
        if rank > len(negatives):
            raise ValueError(
                f"Only {len(negatives)} samples that are not {self.positive_label!r} validate this model, too few to "
                f"choose a threshold for a specificity of {self.specificity:g}. "
                f"Ask for at most {math.floor(100 * len(negatives) / (len(negatives) + 1)) / 100:g}."
            )
        return replace(self, threshold=float(negatives[rank - 1]))

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Each sample's position in ``classes``, from ``[samples, classes]``: by the threshold, or the likeliest."""
        if self.threshold is None or self.positive is None:
            return probabilities.argmax(1)
        return np.where(probabilities[:, self.positive] > self.threshold, self.positive, 1 - self.positive)

    def explained(self, target_class: object = None) -> tuple[int, str]:
        row = self.positive if target_class is None else find_class(self.labels, target_class)
        row = len(self.classes) - 1 if row is None else row
        return row, f"probability of {self.labels[row]}"

    def conversion_from(self, other: Objective) -> np.ndarray:
        if sorted(other.labels) != sorted(self.labels):
            theirs = f"the classes {some(other.labels, 20)}" if other.labels else f"a number, {other.name!r}"
            raise ValueError(
                f"The prior predicts {theirs}, and this outcome has the classes {some(self.labels, 20)}. "
                "A prior must have the same classes, spelled alike."
            )
        same = np.array([[ours == theirs for theirs in other.labels] for ours in self.labels], float)
        return same[1:, 1:] - same[:1, 1:] if self.n_outputs == 1 else same

    def _logits(self, scores: "Tensor") -> "Tensor":
        return scores * scores.new_tensor([[0], [1]]) if self.n_outputs == 1 else scores

    def store(self) -> Stored:
        return {
            "name": self.name,
            "classes": self.classes,
            "positive": self.positive,
            "balanced": self.balanced,
            "specificity": self.specificity,
            "threshold": self.threshold,
        }

    @classmethod
    def load(cls, fields: Fields) -> "Classes":
        classes = [value for value in fields.items("classes", object) if isinstance(value, str | int | float)]
        fields.require(len(set(classes)) == len(fields.items("classes", object)) > 1, "classes")
        fields.require(not fields.has("threshold") or len(classes) == 2, "threshold")
        return cls(
            name=fields.text("name"),
            classes=classes,
            positive=fields.whole("positive", 0, len(classes) - 1) if fields.has("positive") else None,
            balanced=fields.flag("balanced"),
            specificity=fields.optional_number("specificity"),
            threshold=fields.optional_number("threshold"),
        )
