"""Train an ensemble on a cohort."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from ..cohort.samples import Samples
from ..cohort.training import MIN_SAMPLES, Cohort
from ..compute.devices import Machine, choose_device
from ..compute.progress import Progress
from ..compute.threads import using_threads
from ..features.covariates import fit_covariates
from ..features.evidence import Evidence
from ..features.familiarity import Familiarity
from .depth import DepthCorrection
from .ensemble import Model
from .folds import assign_folds
from .objectives import objective_for
from .objectives.targets import Targets
from .options import Options
from .panel import choose_panels
from .parts import LEARNERS
from .parts.base import Part
from .parts.prior import Prior
from .presets import PRESETS
from .priors import with_prior
from .record import Record
from .settings import Settings
from .stage import Blend
from .storage.schema import FORMAT_VERSION
from .training import Fold, Training

_NETWORKS_SHARE = 0.8
"""The share of a fit's progress that the networks' steps count for."""


def choose_seed(random_state: object) -> int:
    """The given seed, one drawn from the given generator, or a fresh one."""
    if random_state is None:
        return secrets.randbelow(2**31)
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4), "little") // 2
    if not isinstance(random_state, int | np.integer) or random_state < 0:
        raise ValueError(f"random_state must be a whole number from 0 up, not {random_state!r}.")
    return int(random_state)


class Variant(NamedTuple):
    """One of several models that share a fit's work."""

    panel_size: int | None
    prior: Prior | None


def fit_model(
    cohort: Cohort,
    options: Options,
    *,
    seed: int,
    machine: Machine,
    progress: Progress | None = None,
    blocks: np.ndarray | None = None,
    prior: Prior | None = None,
) -> Model:
    """Train each part once for each validation fold, and the rest on their out-of-fold scores.

    Parameters
    ----------
    blocks : ndarray of int, optional
        Each sample's study or other named fold. Validation keeps these whole, where there are enough.
    prior : Prior, optional
        From ``match_prior``, on this cohort or one that it was taken from.
    """
    with using_threads(machine.n_jobs) as threads:
        own, variants = Machine(threads, machine.device), [Variant(options.panel_size, prior)]
        (model,), familiarity, evidence = threads.run(
            partial(fit_variants, cohort, options, variants, seed=seed, machine=own, progress=progress, blocks=blocks),
            partial(Familiarity.fit, cohort),
            partial(Evidence.fit, cohort),
        )
    return replace(model, familiarity=familiarity, evidence=evidence)


def fit_variants(
    cohort: Cohort,
    options: Options,
    variants: Sequence[Variant],
    *,
    seed: int,
    machine: Machine,
    progress: Progress | None = None,
    blocks: np.ndarray | None = None,
) -> list[Model]:
    """The model that ``fit_model`` gives for each variant, without what only a user's checks and explanations need.

    Panels of all sizes come from one choice, and variants that differ only in their prior from one training.
    """
    preset, rng = PRESETS[options.preset], np.random.default_rng(seed)
    objective = objective_for(cohort.outcome).fit(cohort.outcome, options, preset)
    sizes, progress = list(dict.fromkeys(variant.panel_size for variant in variants)), progress or Progress()
    folds = _validation_folds(cohort, preset.n_validation_folds, blocks, rng)
    n_training = len(cohort) - sum(len(fold.validation) for fold in folds) // len(folds)
    with using_threads(machine.n_jobs) as threads, torch.enable_grad():
        machine = Machine(threads, choose_device(machine.device))
        training = Training(
            cohort=cohort,
            targets=Targets.of(objective, cohort.outcome),
            covariates=fit_covariates(cohort.samples.covariates),
            folds=folds,
            settings=Settings.resolve(options, objective, n_training=n_training),
            threads=threads,
            device=machine.device,
            progress=progress.part(_NETWORKS_SHARE / len(sizes)),
        )
        panels = choose_panels(training, max(size or 0 for size in sizes))
        validation, n_groups = cohort.take(training.held_out), int(cohort.groups.max()) + 1
        truth, composition = training.targets.take(training.held_out), cohort.samples.counts.composition

        def train(size: int | None) -> tuple[Model, torch.Tensor]:
            """A model with no prior or calibration yet, and its out-of-fold scores."""
            if size is None:
                own, panel = training, None
                parts, held_out = _train(training)
            else:
                *by_fold, panel = (chosen[:size] for chosen in panels)
                own = training.on_panel(panel, folds, share=0.5)
                (parts, _), held_out = threads.run(partial(_train, own), partial(_fair_scores, training, by_fold))
            asked = replace(options, panel_size=size)
            model = Model(
                objective=objective,
                tree=cohort.tree,
                composition=composition,
                covariates=own.covariates,
                views=dict(sorted(own.views.items())),
                parts=parts,
                panel=panel,
                blend=Blend.fit(held_out, truth, n_groups=n_groups) if preset.blend else None,
                depth_correction=None,
                record=Record(asked, seed, len(cohort), n_groups, cohort.group_name, cohort.notes, 0.0, FORMAT_VERSION),
            )
            scores = model.combined(held_out)
            if preset.correct_depth and size is None:  # It would read the features outside a panel.
                correction = _depth_correction(model, cohort.samples, machine, rng)
                model = replace(model, depth_correction=correction)
                scores = scores + torch.from_numpy(correction(validation.samples.counts))
            return model, scores

        trained, models = dict(zip(sizes, threads.map(train, sizes), strict=True)), []
        for size, prior in variants:
            model, scores = trained[size]
            if prior is not None:
                prior = prior.centred_on(cohort.samples, model.views)
                model, scores = with_prior(model, prior, scores, validation, machine)
            record = replace(model.record, skill=float(truth.skill(scores.mean(0, keepdim=True), validation.groups)[0]))
            models.append(replace(model, objective=objective.calibrated(scores, validation.outcome), record=record))
    progress.advance(1 - _NETWORKS_SHARE)
    return models


def _train(training: Training) -> tuple[list[Part], list[torch.Tensor]]:
    """The parts, and their out-of-fold scores."""
    trained = training.threads.map(lambda tag: LEARNERS[tag].train(training), training.settings.parts[::-1])[::-1]
    return [each.part for each in trained], [each.held_out for each in trained]


def _fair_scores(training: Training, panels: list[np.ndarray]) -> list[torch.Tensor]:
    """Each part's out-of-fold scores, from models of the ``panels`` that each fold chose for itself.

    The scores of a panel that all samples chose would flatter it, since the validation samples helped to choose it.
    """
    folds, share = training.folds, 0.5 / len(training.folds)
    trainings = [training.on_panel(panel, [fold], share=share) for panel, fold in zip(panels, folds, strict=True)]
    by_fold = [scores for _, scores in training.threads.map(_train, trainings)]
    return [torch.cat(scores, dim=-1) for scores in zip(*by_fold, strict=True)]


def _depth_correction(model: Model, samples: Samples, machine: Machine, rng: np.random.Generator) -> DepthCorrection:
    def score(own: Samples) -> np.ndarray:
        return torch.cat(model.map_batches(model.scores, own, machine), dim=-1)[0].numpy()

    return DepthCorrection.fit(samples, score, rng)


def _validation_folds(cohort: Cohort, n_folds: int, blocks: np.ndarray | None, rng: np.random.Generator) -> list[Fold]:
    units = cohort.groups
    if units.max() < 1:
        raise ValueError(
            f"All training samples are in one group of {cohort.group_name!r}, so none is left to validate with. "
            "Give smaller groups, such as subjects."
        )
    if n_folds > 1 and blocks is not None and _can_validate(cohort, codes := np.unique(blocks, return_inverse=True)[1]):
        units = codes
    # The paper holds out 5%; small cohorts hold out up to a fifth, to reach 30 samples.
    held_out = float(np.clip(30 / len(cohort), 300 / 6300, 0.2))
    n_folds = min(n_folds, units.max() + 1)
    fold = assign_folds(
        cohort.outcome, units, np.ones(n_folds) if n_folds > 1 else np.array([held_out, 1 - held_out]), rng
    )
    return [
        Fold(np.flatnonzero(fold != k), np.flatnonzero(fold == k), int(seed))
        for k, seed in enumerate(rng.integers(2**63, size=n_folds))
    ]


def _can_validate(cohort: Cohort, blocks: np.ndarray) -> bool:
    """Whether enough samples, and some of every stratum, are left without any one block."""
    sizes = np.zeros((blocks.max() + 1, cohort.outcome.strata.max() + 1))
    np.add.at(sizes, (blocks, cohort.outcome.strata), 1)
    rest = (sizes.sum(0) - sizes)[:, sizes.any(0)]
    return bool(rest.all() and rest.sum(1).min() >= max(MIN_SAMPLES, len(cohort) / 5))
