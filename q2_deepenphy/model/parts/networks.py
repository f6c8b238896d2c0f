"""The PhyNNs: one member for each bandwidth, with one state for each validation fold."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch

from ...averages import mean_of_known
from ...network.layout import Layout
from ...network.phynn import PhyNNs, State, initial_state
from ...network.schedule import Schedule
from ...network.training import Snapshot, train
from ...phylogeny.tree import Tree
from ...stored import Fields, Stored
from ..batch import Batch, Frame
from ..stored_trees import load_tree, store_tree
from ..training import Fold, Training
from .architecture import design_members, load_layout, store_layout
from .base import Learner, Trained
from .stopping import best_of_each_member, best_together, has_diverged

_KEPT_INPUTS = 12
"""Dropout leaves at least about this many, so a small panel has none."""


@dataclass(frozen=True, eq=False)
class Networks(Learner):
    """
    Attributes
    ----------
    banded_tree : Tree
        The tree that was cut into bands.
    kept_step : int, optional
        The step whose state all networks kept; None where each member kept its own best.
    curves : ndarray
        ``[checks, members]``: the objective's score on validation samples during training, averaged over folds.
    member_scores : ndarray
        The same for each member as it was kept.
    skill : ndarray
        ``[folds, members]``: see ``Targets.skill``.
    """

    tag = "networks"
    title = "networks"

    view: str
    layout: Layout
    states: list[State]
    bandwidths: list[float]
    banded_tree: Tree
    schedule: Schedule
    kept_step: int | None
    curves: np.ndarray
    member_scores: np.ndarray
    skill: np.ndarray

    @classmethod
    def train(cls, training: Training) -> Trained:
        settings, folds, targets = training.settings, training.folds, training.targets
        view = training.view(settings.transform)
        banded_tree, bandwidths, layout = design_members(view, settings, targets.objective.n_outputs, len(folds))
        dropout = min(settings.schedule.dropout, max(0.0, 1 - _KEPT_INPUTS / len(view.nodes)))
        schedule = replace(settings.schedule, dropout=dropout)
        by_fold = training.threads.map(lambda fold: _train(training, fold, layout, schedule), folds)
        snapshots, curves = zip(*by_fold, strict=True)

        truth = targets.take(training.held_out)
        kept = best_together(snapshots, truth)
        held_out = torch.cat([snapshot.scores for snapshot in kept], dim=-1).double()
        if has_diverged(held_out, truth):
            raise ValueError(f"Training diverged at learning_rate {schedule.learning_rate:g}. Choose a lower one.")
        judged = [(fold.validation, snapshot.scores) for fold, snapshot in zip(folds, kept, strict=True)]
        part = cls(
            view=view.tag,
            layout=layout,
            states=[snapshot.state for snapshot in kept],
            bandwidths=bandwidths,
            banded_tree=banded_tree,
            schedule=schedule,
            kept_step=kept[0].step if settings.preset.stop_together else None,
            curves=mean_of_known(curves),
            member_scores=mean_of_known([targets.take(rows).score(scores) for rows, scores in judged]),
            skill=np.array([targets.take(rows).skill(scores, training.cohort.groups[rows]) for rows, scores in judged]),
        )
        return Trained(part, held_out)

    def modules(self, batch: Batch) -> list[PhyNNs]:
        """One for each fold, which the thread keeps for its next batches."""
        worker = batch.worker
        return worker.kept(
            self, lambda: [PhyNNs(self.layout, s, worker.threads, device=worker.device).eval() for s in self.states]
        )

    def scores(self, batch: Batch) -> torch.Tensor:
        return torch.cat([module(batch.inputs(self.view)).cpu() for module in self.modules(batch)]).double()

    def attribute(self, batch: Batch, multipliers: torch.Tensor) -> np.ndarray:
        """DeepLIFT with the rescale rule."""
        x = batch.inputs(self.view)
        slopes = sum(own.sum(0) for own in self.slopes(batch, multipliers))
        return batch.to_features(self.view, (slopes * (x - x[:, :1])).numpy())

    def slopes(self, batch: Batch, multipliers: torch.Tensor) -> Iterator[torch.Tensor]:
        """For each fold, DeepLIFT's multipliers ``[members, inputs, samples]`` against the reference."""
        n_members = len(self.layout.members)
        shared = batch.inputs(self.view).expand(n_members, -1, -1).requires_grad_()
        for module, own in zip(self.modules(batch), multipliers.float().split(n_members), strict=True):
            with torch.enable_grad():
                (slopes,) = torch.autograd.grad((module(shared).cpu() * own).sum(), shared)
            yield slopes

    def facts(self) -> dict[str, str | int]:
        schedule = self.schedule
        return {
            "Transform": self.view,
            "Width": self.layout.width,
            "Layers": self.layout.n_layers,
            "Steps": schedule.steps,
            "Step kept": self.kept_step or "each member's best",
            "Batch size": schedule.batch_size,
            "Learning rate": f"{schedule.learning_rate:g}",
            "L1, L2": f"{schedule.l1:g}, {schedule.l2:g}",
            "Input dropout": f"{schedule.dropout:.2g}",
        }

    def store(self) -> Stored:
        return {
            "view": self.view,
            **store_layout(self.layout),
            "states": [{"parameters": state.parameters, "statistics": state.statistics} for state in self.states],
            "bandwidths": np.array(self.bandwidths),
            "banded_tree": store_tree(self.banded_tree),
            "schedule": self.schedule.store(),
            "kept_step": self.kept_step,
            "curves": self.curves,
            "member_scores": self.member_scores,
            "skill": self.skill,
        }

    @classmethod
    def load(cls, fields: Fields, frame: Frame) -> "Networks":
        view, schedule = fields.choice("view", frame.views), Schedule.load(fields.section("schedule"))
        layout = load_layout(fields, view.n_inputs, frame.objective.n_outputs)
        states = [
            State(
                own.numbers("parameters", (layout.n_parameters,), np.float32),
                own.numbers("statistics", (2, layout.n_norms), np.float32),
            )
            for own in fields.sections("states")
        ]
        fields.require(states and all((state.statistics[1] >= 0).all() for state in states), "states")
        n_members, n_checks = len(layout.members), -(-schedule.steps // schedule.check_every)
        return cls(
            view=view.tag,
            layout=layout,
            states=states,
            bandwidths=fields.numbers("bandwidths", (n_members,)).tolist(),
            banded_tree=load_tree(fields.section("banded_tree")),
            schedule=schedule,
            kept_step=fields.whole("kept_step") if fields.has("kept_step") else None,
            curves=fields.numbers("curves", (n_checks, n_members), gaps=True),
            member_scores=fields.numbers("member_scores", (n_members,), gaps=True),
            skill=fields.numbers("skill", (len(states), n_members)),
        )


def _train(training: Training, fold: Fold, layout: Layout, schedule: Schedule) -> tuple[list[Snapshot], np.ndarray]:
    """One fold's snapshots to choose from, and its learning curves ``[checks, members]``."""
    view, preset = training.settings.transform, training.settings.preset
    inputs, targets, threads = training.inputs(view), training.targets, training.threads.part(len(training.folds))
    gain = None
    if preset.weigh_inputs:
        # Inputs count for more the more they track the outcome, and are scaled halfway to unit variance.
        gain = training.correlations(view, fold) ** 1.5 / np.sqrt(training.spread(view) + 1e-6)
        gain /= np.sqrt(np.mean((gain * training.spread(view)) ** 2)) + 1e-12

    def on_step() -> None:
        threads.check()
        training.progress.advance(1 / (len(training.folds) * schedule.steps))

    start = targets.take(fold.training).intercept if preset.small_start else None
    state = initial_state(layout, fold.rng, small_around=start)
    droppable = inputs.n_microbial if schedule.dropout else 0
    buffer = torch.empty(layout.n_inputs * max(schedule.batch_size, 64), dtype=torch.float32)
    snapshots = train(
        PhyNNs(layout, state, threads, device=training.device, gain=gain, droppable=droppable),
        lambda rows: inputs.batch(rows, buffer, threads),
        targets.values,
        loss=targets.objective.loss,
        training=fold.training,
        chances=training.weights(fold)[fold.training] if preset.weigh_samples else None,
        validation=fold.validation,
        schedule=schedule,
        rng=fold.rng,
        on_step=on_step,
    )
    truth, curves = targets.take(fold.validation), []

    def recorded() -> Iterator[Snapshot]:
        for snapshot in snapshots:
            curves.append(truth.score(snapshot.scores))
            yield snapshot

    kept = list(recorded()) if preset.stop_together else [best_of_each_member(recorded(), layout, truth)]
    return kept, np.array(curves)
