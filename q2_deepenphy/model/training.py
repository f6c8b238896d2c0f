"""One cohort, split into validation folds, as the learners of one fit share it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeVar, cast

import numpy as np

from ..cohort.training import Cohort
from ..compute.progress import Progress
from ..compute.threads import Threads
from ..features.covariates import Covariate
from ..features.inputs import Inputs
from ..features.views import VIEWS, View
from .objectives.targets import Targets
from .settings import Settings

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Fold:
    """The rows that train and that validate, and the seed of this fold's learners."""

    training: np.ndarray
    validation: np.ndarray
    seed: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Training:
    """What is costly is computed when a learner first asks, and kept. ``views`` holds those asked for.

    With a ``panel``, they read only those nodes of the tree.
    """

    cohort: Cohort
    targets: Targets
    covariates: list[Covariate]
    folds: list[Fold]
    settings: Settings
    threads: Threads
    device: str
    progress: Progress
    panel: np.ndarray | None = None
    views: dict[str, View] = field(default_factory=dict, init=False)
    _results: dict[object, object] = field(default_factory=dict, init=False)
    _locks: dict[object, threading.Lock] = field(default_factory=dict, init=False)

    @property
    def held_out(self) -> np.ndarray:
        """Each fold's validation rows in turn."""
        return np.concatenate([fold.validation for fold in self.folds])

    def on_panel(self, panel: np.ndarray, folds: list[Fold], *, share: float) -> "Training":
        """A new training on only the nodes of ``panel``, which is this ``share`` of the work."""
        return replace(self, panel=np.sort(panel), folds=folds, progress=self.progress.part(share))

    def view(self, tag: str) -> View:
        self.inputs(tag)
        return self.views[tag]

    def inputs(self, view: str) -> Inputs:
        """All samples' inputs."""

        def fit() -> Inputs:
            self.views[view], inputs = VIEWS[view].fit(
                self.cohort.tree,
                self.covariates,
                self.cohort.samples,
                centred=self.settings.preset.centre_inputs,
                nodes=self.panel,
            )
            return inputs

        return self._once(("inputs", view), fit)

    def spread(self, view: str) -> np.ndarray:
        """Each input's root mean square."""
        weights = np.full(len(self.cohort), 1 / len(self.cohort))
        return self._once(("spread", view), lambda: np.sqrt(self.inputs(view).squares(weights)))

    def weights(self, fold: Fold) -> np.ndarray:
        """``[samples]``: how much each counts in the fold's training, from 0 for those that validate up to 1.

        A group's samples count as one if they share an outcome, and each fully if their outcomes are unrelated.
        """

        def weigh() -> np.ndarray:
            groups, y = self.cohort.groups[fold.training], self.targets.values.numpy()[:, fold.training].astype(float)
            y -= y.mean(1, keepdims=True)
            others = np.bincount(groups)[groups] - 1
            alike = sum((np.bincount(groups, row) ** 2).sum() for row in y) - (y**2).sum()
            correlation = np.clip(alike / ((y**2).sum(0) @ others + 1e-12), 0, 1)
            weights = np.zeros(len(self.cohort.groups))
            weights[fold.training] = 1 / (1 + correlation * others)
            return weights

        return self._once(("weights", fold), weigh)

    def correlations(self, view: str, fold: Fold) -> np.ndarray:
        """Each input's absolute correlation with the fold's training outcomes; the root mean square over classes."""

        def correlate() -> np.ndarray:
            y, shares = self.targets.values.numpy().astype(float), self.weights(fold) / self.weights(fold).sum()
            y -= y @ shares[:, None]
            y /= np.sqrt(y**2 @ shares[:, None]) + 1e-12
            sums, squares = self.inputs(view).sums(np.vstack([shares, y * shares])), self.inputs(view).squares(shares)
            variance = np.maximum(squares - sums[0] ** 2, 0) + 1e-5 * squares + 1e-12
            return np.sqrt((sums[1:] ** 2).mean(0) / variance) + 1e-6

        return self._once(("correlations", view, fold), correlate)

    def _once(self, key: object, compute: Callable[[], T]) -> T:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._results:
                self._results[key] = compute()
        return cast(T, self._results[key])
