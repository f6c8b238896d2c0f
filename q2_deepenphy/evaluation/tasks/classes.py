"""Scoring predicted classes, with their probabilities or without."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from ...cohort.outcome import ClassOutcome
from ...model.objectives.positive import choose_positive
from ...model.objectives.roc import roc_auc, scored_classes
from ...notes import Note
from .. import intervals, metrics
from ..baseline_names import OURS
from ..records import Study
from ..scored import Estimate, Scored
from ..stack import Stack
from ..truth import true_classes
from . import diagnostics
from .curves import Curves, draw_up

Self = TypeVar("Self", bound="ScoredClasses")


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoredClasses(Scored):
    """``called`` is the position among the ``labels`` of the class that our model gave, and ``positive`` of the class
    to detect."""

    labels: Sequence[str]
    called: np.ndarray
    positive: int | None = None

    @staticmethod
    def known_truth(truth: pd.Series, ids: pd.Index, study: Study) -> tuple[pd.Series, list[Note]]:
        return true_classes(truth, ids, study.labels, all_labels=study.has_probabilities)

    @classmethod
    def of(cls: type[Self], stack: Stack, study: Study) -> Self:
        labels = [*study.labels, *sorted(set(stack.samples["truth"]) - set(study.labels))]
        truth, positive = pd.Index(labels).get_indexer(stack.samples["truth"]), None
        if len(labels) == 2 or study.positive_class is not None:
            positive = choose_positive(labels, np.bincount(truth, minlength=len(labels)), study.positive_class)
        values = np.pad(stack.model(OURS), [(0, 0), (0, len(labels) - len(study.labels))])
        called = stack.gather(lambda fold: fold.called)
        return cls(truth=truth, values=values, labels=labels, called=called, positive=positive, **stack.layout(study))

    @staticmethod
    def association(truth: np.ndarray, values: np.ndarray, strata: np.ndarray) -> float:
        return float(roc_auc(truth, values, np.ones((1, len(truth))), strata)[0])

    def _across_folds(self: Self, *, mixed: bool, named: bool) -> Self:
        """Folds too small to compare within are pooled, as ``planning`` gave their models equal class counts."""
        return self.within(self.fold) if mixed else self

    @property
    def outcome(self) -> ClassOutcome:
        return ClassOutcome("", self.truth, np.array(self.labels))

    @property
    def positive_class(self) -> str | None:
        return None if self.positive is None else self.labels[self.positive]

    @cached_property
    def unexplained(self) -> float:
        skill = np.clip(np.nan_to_num((self.replicates[0] - self.chance) / max(1 - self.chance, 1e-9)), 0, 1)
        # Two cases only ever predict each other, however well.
        rarest = min(len(np.unique(self.groups[self.truth == code])) for code in np.unique(self.truth))
        return float(1 - skill**2 * max(1 - (2 / rarest) ** 2, 0))

    def estimate(self) -> Estimate:
        return intervals.share_above_chance(self)

    def is_below_chance(self, score: Estimate) -> bool:
        return score.high < self.chance

    def chance_terms(self) -> tuple[np.ndarray, np.ndarray, float]:
        codes = scored_classes(len(self.labels))
        outcome = metrics.centred_columns(self.outcome.matrix[:, codes], self.strata)
        pairs = (outcome**2).sum(0)
        if not (present := pairs > 0).any():
            return outcome, outcome, np.inf
        scale, (credits, spread) = present / np.where(present, pairs, 1) / present.sum(), self._credits(codes)
        # Equal predictions cannot vary, yet they make no study larger.
        return metrics.centred_columns(credits, self.strata) * scale, outcome, spread * (scale**2 * pairs).sum()

    @abstractmethod
    def _credits(self, codes: range) -> tuple[np.ndarray, float]:
        """What each row adds to the score if it is of each of these classes, and their least variance."""

    def all_scores(self) -> tuple[dict[str, Estimate], dict[str, float]]:
        scores: dict[str, Estimate] = {self.metric: self.estimate()}
        shares = self.outcome.matrix.mean(0)
        no_skill = self.with_values(np.tile(shares, (len(self), 1))).plain_scores() | {self.metric: self.chance}
        if self.positive is not None:
            scores |= self._detection_scores(self.positive)
            no_skill |= diagnostics.no_skill(shares[self.positive])
        for name, replicates in metrics.label_scores(self.truth, self.called, self.weights).items():
            scores.setdefault(name, intervals.share(self, replicates))
        return scores, no_skill

    def _detection_scores(self, positive: int) -> dict[str, Estimate]:
        return diagnostics.call_scores(self, self.called, positive)

    def plain_scores(self) -> dict[str, float]:
        scores = metrics.label_scores(self.truth, self.values.argmax(1), np.ones((1, len(self))))
        return {name: float(own[0]) for name, own in scores.items()}

    def part_scores(self) -> dict[str, float]:
        if self.positive is None:
            return {}
        is_case, is_called = self.truth == self.positive, pd.Series(self.called == self.positive)
        return {
            "n_positive": round(is_case.sum() / self.n_repeats),
            "sensitivity": is_called[is_case].mean(),
            "specificity": 1 - is_called[~is_case].mean(),
        }

    def predictions(self) -> dict[str, np.ndarray]:
        return {"prediction": np.array(self.labels, object)[self.called]}


class ScoredProbabilities(ScoredClasses):
    metric = "ROC-AUC"
    useful_skill = 0.3

    @property
    def chance(self) -> float:
        return 0.5

    def score(self, weights: np.ndarray) -> np.ndarray:
        return roc_auc(self.truth, self.values, weights, self.strata)

    def _credits(self, codes: range) -> tuple[np.ndarray, float]:
        strata = self.strata[:, None]
        ranks = rankdata(strata * len(self) + rankdata(self.values[:, codes], "min", axis=0), axis=0)
        return ranks / np.bincount(self.strata)[strata], 1 / 12

    def all_scores(self) -> tuple[dict[str, Estimate], dict[str, float]]:
        (scores, no_skill), losses = super().all_scores(), metrics.log_loss(self.truth, self.values, self.weights)
        return scores | {"Log loss": intervals.amount(self, losses, positive=True)}, no_skill

    def _detection_scores(self, positive: int) -> dict[str, Estimate]:
        return super()._detection_scores(positive) | diagnostics.probability_scores(self, positive)

    def plain_scores(self) -> dict[str, float]:
        loss = metrics.log_loss(self.truth, self.values, np.ones((1, len(self))))
        return super().plain_scores() | {"Log loss": float(loss[0])}

    def predictions(self) -> dict[str, np.ndarray]:
        return super().predictions() | {
            f"probability of {name}": self.values[:, k] for k, name in enumerate(self.labels)
        }

    def with_linear(self: Self, means: np.ndarray, deviations: np.ndarray) -> Self:
        values = (self.outcome.matrix.mean(0) + deviations).round(12).clip(1e-3)
        return self.with_values(values / values.sum(1, keepdims=True))

    def curves(self: Self, baselines: dict[str, Self]) -> dict[str, Curves]:
        if np.isnan(self.replicates[0]):
            return {}
        if len(self.labels) == 2 and self.positive is not None:
            return {self.labels[self.positive]: draw_up(self, self.positive, baselines, with_band=True)}
        return {self.labels[k]: draw_up(self, k, {}, with_band=False) for k in np.unique(self.truth)}


class ScoredLabels(ScoredClasses):
    """Its ``values`` are 1 for the class that was called, and otherwise 0."""

    metric = "Balanced accuracy"
    useful_skill = 0.2

    @cached_property
    def chance(self) -> float:
        return 1 / len(np.unique(self.truth))

    def score(self, weights: np.ndarray) -> np.ndarray:
        balance = metrics.balancing_weights(self.truth, self.strata)
        return metrics.balanced_accuracy(self.truth, self.values.argmax(1), weights * balance)

    def _credits(self, codes: range) -> tuple[np.ndarray, float]:
        return self.values[:, codes] / (2 if len(codes) == 1 else 1), 1 / (2 * len(self.labels)) ** 2

    def with_linear(self: Self, means: np.ndarray, deviations: np.ndarray) -> Self:
        return self.with_values(np.eye(len(self.labels))[deviations.round(12).argmax(1)])
