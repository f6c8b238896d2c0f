"""Train an ensemble on a cohort."""

import secrets
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from ..averages import mean_of_known
from ..cohort.outcome import Outcome
from ..cohort.training import Cohort
from ..compute.devices import choose_device
from ..compute.progress import Progress
from ..compute.threads import using_threads
from ..features.views import fit_view
from ..network.objective import Targets
from ..network.stopping import best_together, has_diverged
from .architecture import design_members
from .boosting import Binned, Trees
from .calibration import Blend, Errors
from .depth import DepthCorrection
from .ensemble import Model, Record, Scale
from .fold_training import FoldTrainer
from .folds import assign_folds
from .settings import Options, Settings

_N_FOLDS = 6


def choose_seed(random_state: Any) -> int:
    """The given seed, one drawn from the given generator, or a fresh one."""
    if random_state is None:
        return secrets.randbelow(2**31)
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4), "little") // 2
    if not isinstance(random_state, int | np.integer) or random_state < 0:
        raise ValueError(f"random_state must be a whole number from 0 up, not {random_state!r}.")
    return int(random_state)


def fit_model(
    cohort: Cohort,
    options: Options,
    *,
    seed: int,
    n_jobs: int | None = None,
    device: str = "auto",
    verbose: bool = False,
) -> Model:
    """``auto`` trains all members once for each of six validation folds; ``paper`` has one small fold."""
    device, auto, outcome = choose_device(device), options.preset == "auto", cohort.outcome
    rng = np.random.default_rng(seed)
    validations = _validation_sets(cohort, rng, auto=auto)
    held_out = np.concatenate(validations)
    n_training = len(cohort) - len(held_out) // len(validations)
    settings = Settings.resolve(options, n_training=n_training, n_classes=outcome.n_classes)

    with using_threads(n_jobs) as threads, torch.enable_grad():
        view, inputs = fit_view(cohort.tree, cohort.samples, settings.transform, centred=auto)
        banded_tree, bandwidths, members = design_members(cohort.tree, view, options, settings)
        targets, scale = _targets(outcome, options)
        trainer = FoldTrainer(
            layout=settings.layout(members, targets.n_outputs),
            inputs=inputs,
            binned=Binned.of(inputs) if auto else None,
            targets=targets,
            settings=settings,
            device=device,
            threads=threads.part(len(validations)),
            progress=Progress(len(validations) * settings.schedule.steps, verbose=verbose),
        )
        seeds = rng.integers(2**63, size=len(validations))
        folds = threads.map(lambda k: trainer.run(validations[k], seeds[k]), range(len(validations)))

        truth, n_groups = targets.take(held_out), int(cohort.groups.max()) + 1
        kept = best_together([fold.snapshots for fold in folds], truth)
        networks = torch.cat([snapshot.scores for snapshot in kept], dim=-1).double()
        trees = torch.from_numpy(np.concatenate([fold.tree_scores for fold in folds], axis=-1)).double()
        if has_diverged(networks, truth):
            raise ValueError(
                f"Training diverged at learning_rate {settings.schedule.learning_rate:g}. Choose a lower one."
            )

        judged = [(targets.take(rows), snapshot.scores, rows) for rows, snapshot in zip(validations, kept, strict=True)]
        unit = 1.0 if scale is None else scale.sd**2
        record = Record(
            options=options,
            seed=seed,
            n_samples=len(cohort),
            n_groups=n_groups,
            group_name=cohort.group_name,
            notes=cohort.notes,
            banded_tree=banded_tree,
            kept_step=kept[0].step if auto else None,
            curves=unit * mean_of_known([fold.curves for fold in folds]),
            merits=unit * mean_of_known([own.merit(scores) for own, scores, _ in judged]),
            skill=np.array(
                [own.correlation(scores) * len(set(cohort.groups[rows])) ** 0.5 for own, scores, rows in judged]
            ),
        )
        model = Model(
            outcome_name=outcome.name,
            classes=None if outcome.classes is None else outcome.classes.tolist(),
            scale=scale,
            tree=cohort.tree,
            view=view,
            settings=settings,
            bandwidths=bandwidths,
            members=members,
            states=[snapshot.state for snapshot in kept],
            trees=Trees.average([fold.trees for fold in folds]),
            blend=Blend.fit(networks.mean(0), trees, truth, n_groups=n_groups) if auto else None,
            depth=None,
            errors=None,
            record=record,
        )
        if auto:
            correction = DepthCorrection.fit(
                cohort.samples, lambda own: model.scores(own, threads, device)[0].numpy(), rng
            )
            model = replace(model, depth=correction)
        if scale is not None:
            scores = model.blended(networks, trees) + model.correction(cohort.samples.counts.take(held_out))
            model = replace(model, errors=Errors.of(model.link(scores)[0].numpy() - outcome.values[held_out]))
        return model


def _validation_sets(cohort: Cohort, rng: np.random.Generator, *, auto: bool) -> list[np.ndarray]:
    n_groups = cohort.groups.max() + 1
    if n_groups < 2:
        raise ValueError(
            f"All training samples are in one group of {cohort.group_name!r}, so none is left to validate with. "
            "Give smaller groups, such as subjects."
        )
    # The paper holds out 5%; small cohorts hold out up to a fifth, to reach 30 samples.
    held_out = float(np.clip(30 / len(cohort), 300 / 6300, 0.2))
    shares = np.full(min(_N_FOLDS, n_groups), 1.0) if auto else np.array([held_out, 1 - held_out])
    fold = assign_folds(cohort.outcome, cohort.groups, shares, rng)
    return [np.flatnonzero(fold == k) for k in range(len(shares) if auto else 1)]


def _targets(outcome: Outcome, options: Options) -> tuple[Targets, Scale | None]:
    values, scale = outcome.matrix.T, None
    if outcome.classes is None:
        mean, sd = float(values.mean()), float(values.std()) or 1.0
        values = (values - mean) / sd
        # The bounds average three samples each, so that the model holds no one's outcome.
        ranked = np.sort(values[0])
        bounds = (float(ranked[:3].mean()), float(ranked[-3:].mean())) if options.preset == "auto" else (None, None)
        scale = Scale(mean, sd, *bounds)
    elif options.class_weight == "balanced":
        sizes = values.sum(1, keepdims=True)
        values = values * sizes.sum() / np.count_nonzero(sizes) / np.maximum(sizes, 1)
    return Targets(torch.from_numpy(np.ascontiguousarray(values, np.float32)), scale is None), scale
