"""Predict each sample with models that saw neither it nor its group."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..cohort.samples import Samples
from ..cohort.training import Cohort
from ..compute.devices import Machine
from ..compute.progress import Progress
from ..compute.threads import Threads, using_threads
from ..model.ensemble import Model
from ..model.fitting import described, fit_model
from ..model.objectives import Classes, Numbers
from . import baselines
from .baseline_names import OURS, TITLES
from .planning import Fold
from .popphy import popphy_cnn
from .records import FoldResult
from .request import Request
from .scored import combined

_BASELINES = {
    "random-forest": baselines.random_forest,
    "ridge": baselines.ridge,
    "covariates": baselines.covariates_alone,
    "gradient-boosting": baselines.gradient_boosting,
    "lasso": baselines.lasso,
    "mlp": baselines.mlp,
    "popphy-cnn": popphy_cnn,
}


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """``named`` holds each sample's fold if the user named them; every fit's validation keeps those whole."""

    cohort: Cohort
    request: Request
    named: np.ndarray | None = None
    prior: Model | None = None

    def run(
        self, folds: Sequence[Fold], machine: Machine, progress: Progress, *, final: bool = False
    ) -> tuple[list[FoldResult], Model | None]:
        """Each fold's predictions and, if ``final``, the model of all samples. They are computed side by side."""
        n_fits = len(folds) + final
        with using_threads(machine.n_jobs) as threads, warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            own, share = threads.part(n_fits), progress.part(1 / n_fits)
            tasks: list[Callable[[], object]] = [partial(self._final, Machine(own, machine.device), share)] * final
            tasks += [partial(self._ours, fold, Machine(own, machine.device), share) for fold in folds]
            tasks += [partial(self._baselines, fold, own, machine.device) for fold in folds]
            done: list = threads.map(lambda task: task(), tasks)
        model = done.pop(0) if final else None
        pairs = zip(done[: len(folds)], done[len(folds) :], strict=True)
        return [replace(ours, models=ours.models | others) for ours, others in pairs], model

    def _fit(
        self, cohort: Cohort, rows: np.ndarray, machine: Machine, progress: Progress, prior: Model | None
    ) -> Model:
        return fit_model(
            cohort.take(rows),
            self.request.options_for(cohort),
            seed=self.request.seed,
            machine=machine,
            progress=progress,
            blocks=None if self.named is None else combined(self.named[rows]),
            prior=prior,
        )

    def _final(self, machine: Machine, progress: Progress) -> Model:
        return described(
            self._fit(self.cohort, np.arange(len(self.cohort)), machine, progress, self.prior), self.cohort
        )

    def _ours(self, fold: Fold, machine: Machine, progress: Progress) -> FoldResult:
        model = self._fit(self.cohort, fold.training, machine, progress, self.prior)
        test = self.cohort.samples.take(fold.tested)
        result = fold_result(model, test, fold.name, confidence=self.request.confidence, machine=machine)
        return replace(result, repeat=fold.repeat)

    def _baselines(self, fold: Fold, threads: Threads, device: str) -> dict[str, np.ndarray]:
        request, machine, predictions = self.request, Machine(threads, device), {}
        training, test = self.cohort.take(fold.training), self.cohort.samples.take(fold.tested)
        split = baselines.Split(training, test, request.seed, threads, request.options.class_weight == "balanced")
        for name in request.baselines:
            if name == "shuffled-tree":
                shuffled = shuffle_tips(self.cohort, np.random.default_rng([request.seed, 2]))
                model = self._fit(shuffled, fold.training, machine, Progress(), None)
                predictions[TITLES[name]] = model.predict(shuffled.samples.take(fold.tested), machine)
            else:
                predictions[TITLES[name]] = _BASELINES[name](split)
        return predictions


def fold_result(model: Model, samples: Samples, name: str, *, confidence: float, machine: Machine) -> FoldResult:
    """What ``model`` says of ``samples``."""
    values, objective = model.predict(samples, machine), model.objective
    result = FoldResult(name, list(samples.ids), {OURS: values})
    if isinstance(objective, Numbers):
        return replace(result, intervals=objective.intervals(values, confidence))
    assert isinstance(objective, Classes)
    return replace(result, called=objective.decide(values), threshold=objective.threshold)


def shuffle_tips(cohort: Cohort, rng: np.random.Generator) -> Cohort:
    """The same tree with the features dealt to its tips at random."""
    tip_ids = [cohort.tree.tip_ids[tip] for tip in rng.permutation(len(cohort.tree.tip_ids))]
    samples = replace(cohort.samples, counts=cohort.samples.counts.with_features(tip_ids))
    return replace(cohort, tree=replace(cohort.tree, tip_ids=tip_ids), samples=samples)
