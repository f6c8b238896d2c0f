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
from ..compute.threads import using_threads
from ..model.ensemble import Model
from ..model.fitting import fit_model
from ..model.objectives import Classes, Numbers
from ..model.options import Options
from ..model.parts.prior import Prior
from .baseline_names import OURS, PRIOR, TITLES, WITHOUT_PANEL, WITHOUT_PRIOR, cost_of
from .baselines import BASELINES, ClassSplit, NumberSplit
from .planning import Fold
from .records import FoldResult
from .request import Request, class_labels
from .scored import combined


@dataclass(frozen=True, eq=False)
class _Variant:
    """Our model, set up in one way."""

    cohort: Cohort
    options: Options
    prior: Prior | None = None


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """``named`` holds each sample's fold if the user named them; every fit's validation keeps those whole."""

    cohort: Cohort
    request: Request
    named: np.ndarray | None = None
    prior: Prior | None = None

    def run(
        self, folds: Sequence[Fold], machine: Machine, progress: Progress, *, final: bool = False
    ) -> tuple[list[FoldResult], Model | None]:
        """Each fold's predictions and, if ``final``, the model of all samples. They are computed side by side."""
        ours = _Variant(self.cohort, self.request.options_for(self.cohort), self.prior)
        variants = self._variants(ours)
        baselines_cost = sum(map(cost_of, self._other_learners))
        n_fits = len(folds) * (1 + len(variants) + baselines_cost) + final
        with using_threads(machine.n_jobs) as threads, warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            own, share = Machine(threads, machine.device), progress.part(1 / n_fits)
            tasks: dict[object, Callable[[], object]] = {}
            if final:
                tasks["final"] = partial(self._fit, ours, np.arange(len(self.cohort)), own, share)
            for key, variant in {OURS: ours, **variants}.items():
                tasks |= {(fold, key): partial(self._test, variant, fold, own, share) for fold in folds}
            tasks |= {fold: partial(self._baselines, fold, own, share) for fold in folds}
            done: dict = dict(zip(tasks, threads.run(*tasks.values()), strict=True))

        results = []
        for fold in folds:
            result, others = done[fold, OURS], {key: done[fold, key].models[OURS] for key in variants}
            sizes = {key: others.pop(key) for key in variants if isinstance(key, int)}
            sizes |= {ours.options.panel_size: result.models[OURS]} if ours.options.panel_size else {}
            results.append(replace(result, models=result.models | done[fold] | others, by_panel_size=sizes))
        return results, done.get("final")

    @property
    def _other_learners(self) -> list[str]:
        """The baselines that are not variants of our model."""
        return [name for name in self.request.baselines if name in BASELINES]

    def _variants(self, ours: _Variant) -> dict[str | int, _Variant]:
        """What our model is compared with, by its name or by the size of its panel."""
        variants: dict[str | int, _Variant] = {}
        if "shuffled-tree" in self.request.baselines:
            shuffled = shuffle_tips(self.cohort, np.random.default_rng([self.request.seed, 2]))
            variants[TITLES["shuffled-tree"]] = _Variant(shuffled, ours.options)
        if self.prior is not None:
            variants[WITHOUT_PRIOR] = replace(ours, prior=None)
        if ours.options.panel_size is not None:
            variants[WITHOUT_PANEL] = replace(ours, options=replace(ours.options, panel_size=None))
        for size in self.request.other_panel_sizes:
            variants[size] = replace(ours, options=replace(ours.options, panel_size=size))
        return variants

    def _fit(self, variant: _Variant, rows: np.ndarray, machine: Machine, progress: Progress) -> Model:
        return fit_model(
            variant.cohort.take(rows),
            variant.options,
            seed=self.request.seed,
            machine=machine,
            progress=progress,
            blocks=None if self.named is None else combined(self.named[rows]),
            prior=variant.prior,
            describe=len(rows) == len(self.cohort),
        )

    def _test(self, variant: _Variant, fold: Fold, machine: Machine, progress: Progress) -> FoldResult:
        model, test = self._fit(variant, fold.training, machine, progress), variant.cohort.samples.take(fold.tested)
        result = fold_result(model, test, fold.name, confidence=self.request.confidence, machine=machine)
        return replace(result, repeat=fold.repeat, panel=[] if model.panel is None else model.panel.tolist())

    def _baselines(self, fold: Fold, machine: Machine, progress: Progress) -> dict[str, np.ndarray]:
        request, test = self.request, self.cohort.samples.take(fold.tested)
        with using_threads(machine.n_jobs) as threads:
            balanced = request.options.class_weight == "balanced"
            kind = ClassSplit if request.classify else NumberSplit
            split = kind(self.cohort.take(fold.training), test, request.seed, threads, balanced)
            predictions = {}
            for name in self._other_learners:
                predictions[TITLES[name]] = BASELINES[name](split)
                progress.advance(cost_of(name))
        if self.prior is not None:
            order = [self.prior.model.objective.labels.index(label) for label in class_labels(self.cohort)]
            predictions[PRIOR] = self.prior.predict(test, machine)[:, order or [0]]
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
