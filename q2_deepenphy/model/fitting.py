"""Train an ensemble on a cohort."""

import secrets
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from ..network.layout import Layout
from ..network.objective import Targets
from ..network.phynn import PhyNNs, initial_state
from ..network.threads import Threads, using_threads
from ..network.training import Trained, train
from .architecture import design_members
from .boosting import Binned, Trees, boost
from .calibration import Blend, Errors
from .cohort import Cohort, Samples
from .depth import DepthCorrection
from .ensemble import Model, Record, Scale, choose_device
from .folds import assign_folds
from .inputs import Inputs
from .outcome import Outcome
from .progress import Progress
from .settings import Options, Settings
from .views import fit_view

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
    n_training = len(cohort) - sum(map(len, validations)) // len(validations)
    settings = Settings.resolve(options, n_training=n_training, n_classes=outcome.n_classes)

    with using_threads(n_jobs) as threads, torch.enable_grad():
        view, inputs = fit_view(cohort.tree, cohort.samples, settings.transform, centred=auto)
        banded_tree, bandwidths, members = design_members(cohort.tree, view, options, settings)
        targets, scale = _targets(outcome, options)
        sd = np.sqrt(inputs.moments(np.full((1, len(cohort)), 1 / len(cohort)))[1]) if auto else None
        job = _Job(
            layout=Layout(
                members,
                n_inputs=len(view.centre),
                n_outputs=targets.n_outputs,
                width=settings.width,
                depth=settings.n_layers,
            ),
            inputs=inputs,
            binned=None if sd is None else Binned.of(inputs, sd),
            targets=targets,
            settings=settings,
            device=device,
            threads=threads.part(len(validations)),
            progress=Progress(len(validations) * settings.schedule.steps, verbose=verbose),
        )
        seeds = rng.integers(2**63, size=len(validations))
        folds = threads.map(lambda k: job.run(validations[k], seeds[k]), range(len(validations)))

        rows = np.concatenate(validations)
        networks = torch.cat([fold.networks.scores for fold in folds], dim=-1).double()
        trees = torch.from_numpy(np.concatenate([fold.tree_scores for fold in folds], axis=-1)).double()
        n_groups, truth = int(cohort.groups.max()) + 1, targets.take(rows)
        unit = 1.0 if scale is None else scale.sd**2
        model = Model(
            outcome_name=outcome.name,
            classes=None if outcome.classes is None else outcome.classes.tolist(),
            scale=scale,
            tree=cohort.tree,
            view=view,
            settings=settings,
            bandwidths=bandwidths,
            members=members,
            states=[fold.networks.state for fold in folds],
            trees=Trees.average([fold.trees for fold in folds]),
            blend=Blend.fit(networks.mean(0), trees, truth, n_groups=n_groups) if auto else None,
            depth=None,
            errors=None,
            record=Record(
                options=options,
                seed=seed,
                n_samples=len(cohort),
                n_groups=n_groups,
                group_name=cohort.group_name,
                notes=cohort.notes,
                banded_tree=banded_tree,
                curves=unit * _mean_of_known([fold.networks.curves for fold in folds]),
                merits=unit * _mean_of_known([fold.merits for fold in folds]),
                skill=np.array(
                    [
                        targets.take(own).correlation(fold.networks.scores) * len(set(cohort.groups[own])) ** 0.5
                        for own, fold in zip(validations, folds, strict=True)
                    ]
                ),
            ),
        )

        def score(samples: Samples) -> np.ndarray:
            return torch.cat(model.map_batches(model.batch_scores, samples, threads, device=device), dim=-1)[0].numpy()

        if auto:
            model = replace(model, depth=DepthCorrection.fit(cohort.samples, score, rng))
        if scale is not None:
            held_out = model.link(model.blended(networks, trees) + model.correction(cohort.samples.counts.take(rows)))
            model = replace(model, errors=Errors.of(held_out[0].numpy() - outcome.values[rows]))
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


def _mean_of_known(values: list[np.ndarray]) -> np.ndarray:
    return np.ma.masked_invalid(np.array(values, float)).mean(0).filled(np.nan)


@dataclass(frozen=True, eq=False)
class _Fold:
    networks: Trained
    merits: np.ndarray
    trees: Trees
    tree_scores: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class _Job:
    """What the folds share. Whatever looks at outcomes sees only a fold's training samples."""

    layout: Layout
    inputs: Inputs
    binned: Binned | None
    targets: Targets
    settings: Settings
    device: str
    threads: Threads
    progress: Progress

    def run(self, validation: np.ndarray, seed: int) -> _Fold:
        rng, schedule = np.random.default_rng(seed), self.settings.schedule
        training = np.setdiff1d(np.arange(len(self.inputs)), validation)
        trees, tree_scores = Trees.none(self.targets.n_outputs), np.zeros((self.targets.n_outputs, len(self.inputs)))
        gain = start = None
        if self.binned is not None:
            correlation, sd = self._correlations(training), self.binned.sd
            # Inputs count for more the more they track the outcome, and are scaled halfway to unit variance.
            gain = correlation**1.5 / np.sqrt(sd + 1e-6)
            gain /= np.sqrt(np.mean((gain * sd) ** 2)) + 1e-12
            start = self.targets.take(training).constant
            trees, tree_scores = boost(
                self.binned,
                self.targets,
                training=training,
                relevance=correlation**2,
                n_trees=self.settings.n_trees,
                rng=rng,
                on_step=self.threads.check,
            )

        def on_step() -> None:
            self.threads.check()
            self.progress.step()

        state = initial_state(self.layout, rng, near=start)
        droppable = self.inputs.n_microbial if schedule.dropout else 0
        buffer = torch.empty(self.layout.n_inputs * max(schedule.batch_size, 64), dtype=torch.float32)
        trained = train(
            PhyNNs(self.layout, state, self.threads, device=self.device, gain=gain, droppable=droppable),
            lambda rows: self.inputs.batch(rows, buffer),
            self.targets,
            training=training,
            validation=validation,
            schedule=schedule,
            rng=rng,
            on_step=on_step,
        )
        return _Fold(trained, self.targets.take(validation).merit(trained.scores), trees, tree_scores[:, validation])

    def _correlations(self, rows: np.ndarray) -> np.ndarray:
        """Each input's absolute correlation with the outcome; the root mean square over classes."""
        y = self.targets.values.numpy()[:, rows].astype(float)
        weights = np.zeros((1 + len(y), len(self.inputs)))
        weights[0, rows] = 1
        weights[1:, rows] = (y - y.mean(1, keepdims=True)) / (y.std(1, keepdims=True) + 1e-12)
        sums, squares = self.inputs.moments(weights / len(rows))
        variance = np.maximum(squares - sums[0] ** 2, 0) + 1e-5 * squares + 1e-12
        return np.sqrt((sums[1:] ** 2).mean(0) / variance) + 1e-6
