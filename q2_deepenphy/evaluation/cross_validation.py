"""Predict each sample with models that saw neither it nor its group."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..cohort.samples import Samples
from ..cohort.training import Cohort
from ..compute.devices import Machine
from ..compute.progress import Progress
from ..compute.threads import using_threads
from ..model.ensemble import Model
from ..model.fitting import Variant, fit_model, fit_variants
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
        request, options = self.request, self.request.options_for(self.cohort)
        variants, shuffled = self._variants(options), {}
        if "shuffled-tree" in request.baselines:
            shuffled = {TITLES["shuffled-tree"]: shuffle_tips(self.cohort, np.random.default_rng([request.seed, 2]))}
        n_sizes = len({variant.panel_size for variant in variants.values()})
        n_fits = len(folds) * (n_sizes + len(shuffled) + sum(map(cost_of, self._other_learners))) + final
        with using_threads(machine.n_jobs) as threads, warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            own, share = Machine(threads, machine.device), progress.part(1 / n_fits)
            tasks: dict[object, Callable[[], object]] = {}
            if final:
                settings = self._settings(slice(None), own, share)
                tasks["final"] = partial(fit_model, self.cohort, options, prior=self.prior, **settings)
            for fold in folds:
                tasks[fold, OURS] = partial(self._test, self.cohort, options, variants, fold, own, share.part(n_sizes))
            for title, cohort in shuffled.items():
                alone = {title: Variant(options.panel_size, None)}
                tasks |= {
                    (fold, title): partial(self._test, cohort, options, alone, fold, own, share) for fold in folds
                }
            tasks |= {fold: partial(self._baselines, fold, own, share) for fold in folds}
            done: dict = dict(zip(tasks, threads.run(*tasks.values()), strict=True))

        results = []
        for fold in folds:
            tested = {key: each for title in (*shuffled, OURS) for key, each in done[fold, title].items()}
            result = tested.pop(OURS)
            others = {key: each.models[OURS] for key, each in tested.items()}
            sizes = {key: others.pop(key) for key in variants if isinstance(key, int)}
            sizes |= {options.panel_size: result.models[OURS]} if options.panel_size else {}
            results.append(replace(result, models=result.models | done[fold] | others, by_panel_size=sizes))
        return results, done.get("final")

    @property
    def _other_learners(self) -> list[str]:
        """The baselines that are not variants of our model."""
        return [name for name in self.request.baselines if name in BASELINES]

    def _variants(self, options: Options) -> dict[str | int, Variant]:
        """Our model and the forms of it that it is compared with, by name or by the size of the panel."""
        variants: dict[str | int, Variant] = {OURS: Variant(options.panel_size, self.prior)}
        if self.prior is not None:
            variants[WITHOUT_PRIOR] = Variant(options.panel_size, None)
        if options.panel_size is not None:
            variants[WITHOUT_PANEL] = Variant(None, self.prior)
        return variants | {size: Variant(size, self.prior) for size in self.request.other_panel_sizes}

    def _settings(self, rows: np.ndarray | slice, machine: Machine, progress: Progress) -> dict[str, Any]:
        """For a fit on these ``rows``."""
        blocks = None if self.named is None else combined(self.named[rows])
        return {"seed": self.request.seed, "machine": machine, "progress": progress, "blocks": blocks}

    def _test(
        self,
        cohort: Cohort,
        options: Options,
        variants: Mapping[Any, Variant],
        fold: Fold,
        machine: Machine,
        progress: Progress,
    ) -> dict[str | int, FoldResult]:
        settings, test = self._settings(fold.training, machine, progress), cohort.samples.take(fold.tested)
        models, results = fit_variants(cohort.take(fold.training), options, list(variants.values()), **settings), {}
        for key, model in zip(variants, models, strict=True):
            result = fold_result(model, test, fold.name, confidence=self.request.confidence, machine=machine)
            results[key] = replace(
                result, repeat=fold.repeat, panel=[] if model.panel is None else model.panel.tolist()
            )
        return results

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
