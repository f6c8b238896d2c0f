"""Train the networks and trees of one validation fold. Whatever reads outcomes sees only its training samples."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from ..compute.progress import Progress
from ..compute.threads import Threads
from ..features.inputs import Inputs
from ..network.layout import Layout
from ..network.objective import Targets
from ..network.phynn import PhyNNs, initial_state
from ..network.stopping import best_of_each_member
from ..network.training import Snapshot, train
from .boosting import Binned, Trees, boost
from .settings import Settings


@dataclass(frozen=True, eq=False)
class Fold:
    """The networks' ``snapshots`` to choose from, their ``curves`` ``[checks, members]``, and the trees."""

    snapshots: list[Snapshot]
    curves: np.ndarray
    trees: Trees
    tree_scores: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class FoldTrainer:
    """What the folds share. ``binned`` is None for the paper's method, which has no trees and no input weights."""

    layout: Layout
    inputs: Inputs
    binned: Binned | None
    targets: Targets
    settings: Settings
    device: str
    threads: Threads
    progress: Progress

    def run(self, validation: np.ndarray, seed: int) -> Fold:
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
        snapshots = train(
            PhyNNs(self.layout, state, self.threads, device=self.device, gain=gain, droppable=droppable),
            lambda rows: self.inputs.batch(rows, buffer, self.threads),
            self.targets,
            training=training,
            validation=validation,
            schedule=schedule,
            rng=rng,
            on_step=on_step,
        )
        truth, curves = self.targets.take(validation), []

        def recorded() -> Iterator[Snapshot]:
            for snapshot in snapshots:
                curves.append(truth.merit(snapshot.scores))
                yield snapshot

        kept = [best_of_each_member(recorded(), self.layout, truth)] if self.binned is None else list(recorded())
        return Fold(kept, np.array(curves), trees, tree_scores[:, validation])

    def _correlations(self, rows: np.ndarray) -> np.ndarray:
        """Each input's absolute correlation with the outcome; the root mean square over classes."""
        y = self.targets.values.numpy()[:, rows].astype(float)
        weights = np.zeros((1 + len(y), len(self.inputs)))
        weights[0, rows] = 1
        weights[1:, rows] = (y - y.mean(1, keepdims=True)) / (y.std(1, keepdims=True) + 1e-12)
        sums, squares = self.inputs.moments(weights / len(rows))
        variance = np.maximum(squares - sums[0] ** 2, 0) + 1e-5 * squares + 1e-12
        return np.sqrt((sums[1:] ** 2).mean(0) / variance) + 1e-6
