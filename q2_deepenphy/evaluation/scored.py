"""One model's predictions beside the truth, with which of them may be compared. ``tasks`` holds the kinds."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from ..cohort.outcome import Outcome
from ..notes import Note
from . import metrics
from .records import Study

if TYPE_CHECKING:
    from .stack import Stack
    from .tasks.curves import Curves

Metric = Literal["ROC-AUC", "Balanced accuracy", "R²"]
Self = TypeVar("Self", bound="Scored")

_N_REPLICATES, _FEWEST_REPLICATES, _MAX_WEIGHTS = 400, 100, 10**7


class Estimate(NamedTuple):
    """A score and its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Scored(ABC):
    """Each array has a row for each prediction, so one for each sample and repeat. Codes count from 0.

    Attributes
    ----------
    truth, values : ndarray
        Numbers and ``[rows, 1]`` predictions, or positions among the classes and ``[rows, classes]`` probabilities.
    groups, repeat, fold : ndarray
        What is resampled as a whole, and the cross-validation and the model that made the prediction.
    levels : ndarray, optional
        If given, rows are compared only within these, and otherwise within their repeat.
    overlap : float
        1 if the tested samples also trained each other's models, as in cross-validation; 0 for one test set.
    """

    metric: ClassVar[Metric]
    useful_skill: ClassVar[float]
    """The share of the way from chance to a perfect score that a study must rule out, to show that there is none."""

    truth: np.ndarray
    values: np.ndarray
    groups: np.ndarray
    repeat: np.ndarray
    fold: np.ndarray
    levels: np.ndarray | None = None
    overlap: float = 0.0

    def __len__(self) -> int:
        return len(self.truth)

    def arranged(self: Self, *, named: bool) -> Self:
        """Decide which rows to compare, so that what models learned of the other folds' outcomes cannot count."""
        if not self.has_several_folds:
            return self
        mixed = folds_mix_outcomes(self.outcome.matrix, self.fold)
        # A study of cases only is one observation, however many samples it has.
        own = replace(self, groups=self.fold) if named and not mixed else self
        return own._across_folds(mixed=mixed, named=named)

    def take(self: Self, rows: np.ndarray) -> Self:
        arrays: dict = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays = {name: own[rows] for name, own in arrays.items() if isinstance(own, np.ndarray)}
        arrays |= {name: combined(arrays[name]) for name in ("groups", "repeat", "fold")}
        return replace(self, **arrays)

    def within(self: Self, codes: np.ndarray) -> Self:
        """Compare only the rows that also share one of ``codes``."""
        return replace(self, levels=combined(self.strata, codes))

    def with_values(self: Self, values: np.ndarray) -> Self:
        """Another model's predictions for the same rows, with the same bootstrap draws."""
        other = replace(self, values=values)
        vars(other)["weights"] = self.weights
        return other

    @property
    def n_groups(self) -> int:
        return int(self.groups.max()) + 1

    @property
    def n_repeats(self) -> int:
        return int(self.repeat.max()) + 1

    @property
    def has_several_folds(self) -> bool:
        return int(self.fold.max()) + 1 > self.n_repeats

    @property
    def useful(self) -> float:
        return self.chance + self.useful_skill * (1 - self.chance)

    @cached_property
    def strata(self) -> np.ndarray:
        """The sets of rows that may be compared with each other."""
        return self.repeat if self.levels is None else combined(self.levels)

    @cached_property
    def weights(self) -> np.ndarray:
        """``[replicates, rows]``: all rows, then each repeat's alone, then bootstrap draws of whole groups."""
        n, count = self.n_groups, int(np.clip(_MAX_WEIGHTS // len(self), _FEWEST_REPLICATES, _N_REPLICATES))
        draws = np.random.default_rng(0).integers(n, size=(count, n))
        counts = np.bincount((draws * count + np.arange(count)[:, None]).ravel(), minlength=n * count)
        repeats = self.repeat[:, None] == np.arange(self.n_repeats)
        return np.hstack([np.ones((len(self), 1)), repeats, counts.reshape(n, -1)[self.groups]]).T

    @cached_property
    def replicates(self) -> np.ndarray:
        """The main score under each of ``weights``."""
        return self.score(self.weights)

    @staticmethod
    @abstractmethod
    def known_truth(truth: pd.Series, ids: pd.Index, study: Study) -> tuple[pd.Series, list[Note]]:
        """The true outcomes of those ``ids`` that can be scored."""

    @classmethod
    @abstractmethod
    def of(cls: type[Self], stack: "Stack", study: Study) -> Self:
        """Our model's predictions, not yet ``arranged``."""

    @staticmethod
    @abstractmethod
    def association(truth: np.ndarray, values: np.ndarray, strata: np.ndarray) -> float:
        """How well ``values`` follow the truth, whatever their scale."""

    @abstractmethod
    def _across_folds(self: Self, *, mixed: bool, named: bool) -> Self:
        """``mixed`` folds have enough to compare inside them."""

    @property
    @abstractmethod
    def outcome(self) -> Outcome: ...

    @property
    @abstractmethod
    def chance(self) -> float: ...

    @property
    @abstractmethod
    def unexplained(self) -> float:
        """From 1 for a model without skill to 0 for a perfect one."""

    @abstractmethod
    def score(self, weights: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def estimate(self) -> Estimate:
        """Of the main score."""

    @abstractmethod
    def chance_terms(self) -> tuple[np.ndarray, np.ndarray, float]:
        """Terms and outcomes ``[rows, columns]`` whose products sum to the score less chance; its least variance."""

    @abstractmethod
    def all_scores(self) -> tuple[dict[str, Estimate], dict[str, float]]:
        """Every score, the main one first; and what no skill would score."""

    @abstractmethod
    def plain_scores(self) -> dict[str, float]:
        """The scores beside the main one that any model has, without intervals."""

    @abstractmethod
    def part_scores(self) -> dict[str, float]:
        """What a fold's or subgroup's row shows beside the main score."""

    @abstractmethod
    def predictions(self) -> dict[str, np.ndarray]:
        """The columns of the table of samples."""

    @abstractmethod
    def with_linear(self: Self, means: np.ndarray, deviations: np.ndarray) -> Self:
        """A linear model's predictions of ``outcome.matrix``: its training samples' ``means`` plus ``deviations``."""

    @property
    def has_usable_folds(self) -> bool:
        """Whether a model that follows its training samples' mean can be scored fairly on these folds."""
        return self.levels is not None

    @property
    def positive_class(self) -> str | None:
        return None

    def tracks_truth(self) -> bool:
        """Whether something is there that the main score may hide."""
        return False

    def is_below_chance(self, score: Estimate) -> bool:
        return False

    def curves(self: Self, baselines: dict[str, Self]) -> dict[str, "Curves"]:
        return {}

    def coverage(self) -> pd.DataFrame | None:
        return None


def combined(*codes: np.ndarray) -> np.ndarray:
    """One number from 0 for each combination of ``codes``, in the order that they first appear."""
    result = np.zeros(len(codes[0]), int)
    for each in codes:
        own, levels = pd.factorize(each, use_na_sentinel=False)
        result = pd.factorize(result * len(levels) + own)[0]
    return result


def folds_mix_outcomes(outcome: np.ndarray, folds: np.ndarray) -> bool:
    """Whether there is enough of an outcome's matrix to compare inside the folds, as there is not in leave-one-out.

    That is so if half of the samples are in a fold with several outcomes, or half of the variation lies within folds.
    """
    folds = combined(folds)
    inside, total = ((metrics.centred_columns(outcome, strata) ** 2).sum(1) for strata in (folds, 0 * folds))
    return bool((np.bincount(folds, inside) > 0)[folds].mean() >= 0.5 or inside.sum() >= total.sum() / 2)
