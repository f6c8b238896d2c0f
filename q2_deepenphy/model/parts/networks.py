"""The PhyNNs: one member for each bandwidth, with one state for each validation fold."""

from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np
import torch

from ...averages import mean_of_known
from ...compute.threads import Threads
from ...network.feed import Feed, draw_masks, draw_rows
from ...network.layout import Layout
from ...network.phynn import PhyNNs, State, initial_state, with_gain
from ...network.schedule import Schedule
from ...network.training import Snapshot, train
from ...phylogeny.tree import Tree
from ...stored import Fields, Stored
from ..batch import Batch, Frame
from ..stored_trees import load_tree, store_tree
from ..training import Fold, Training
from .architecture import design_members, load_layout, store_layout
from .base import Learner, Trained
from .stopping import BestOfEachMember, best_together, has_diverged

_KEPT_INPUTS = 12
"""Dropout leaves at least about this many, so a small panel has none."""
_SMALL_STEP = 4e6
"""A step with fewer products than this spends more time in Python than in the kernel."""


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
        is_small = layout.n_weights * len(folds) * schedule.batch_size < _SMALL_STEP
        with training.threads.in_turn() if is_small else nullcontext(training.threads) as threads:
            kept, curves = _train(training, layout, schedule, threads)
        truth = targets.take(training.held_out)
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
            curves=curves,
            member_scores=mean_of_known([targets.take(rows).score(scores) for rows, scores in judged]),
            skill=np.array([targets.take(rows).skill(scores, training.cohort.groups[rows]) for rows, scores in judged]),
        )
        return Trained(part, held_out)

    def module(self, batch: Batch) -> PhyNNs:
        """The thread keeps it for its next batches."""
        worker = batch.worker
        return worker.kept(self, lambda: PhyNNs(self.layout, self.states, worker.threads, device=worker.device).eval())

    def scores(self, batch: Batch) -> torch.Tensor:
        return self.module(batch)(batch.inputs(self.view)[None]).cpu().flatten(0, 1).double()

    def attribute(self, batch: Batch, multipliers: torch.Tensor) -> np.ndarray:
        """DeepLIFT with the rescale rule."""
        x = batch.inputs(self.view)
        given = x[None].requires_grad_()
        with torch.enable_grad():
            scores = self.module(batch)(given).cpu().flatten(0, 1)
            (slopes,) = torch.autograd.grad((scores * multipliers.float()).sum(), given)
        return batch.to_features(self.view, (slopes[0] * (x - x[:, :1])).numpy())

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


def _train(
    training: Training, layout: Layout, schedule: Schedule, threads: Threads
) -> tuple[list[Snapshot], np.ndarray]:
    """Each fold's kept snapshot, and the learning curves ``[checks, members]``."""
    preset, targets, folds = training.settings.preset, training.targets, training.folds
    gain = np.array(threads.map(lambda fold: _gain(training, fold), folds), np.float32)
    starts = [targets.take(fold.training).intercept if preset.small_start else None for fold in folds]
    rngs = [np.random.default_rng(fold.seed) for fold in folds]
    states = [initial_state(layout, rng, small_around=own) for rng, own in zip(rngs, starts, strict=True)]
    chances = [training.weights(fold)[fold.training] if preset.weigh_samples else None for fold in folds]
    device = training.device
    checks = train(
        PhyNNs(layout, states, threads, device=device),
        Feed(training.inputs(training.settings.transform), gain, threads, None if device == "cpu" else device),
        targets.values,
        loss=targets.objective.loss,
        batches=[
            draw_rows(fold.training, own, schedule.batch_size, rng)
            for fold, own, rng in zip(folds, chances, rngs, strict=True)
        ],
        masks=draw_masks(schedule, rngs[0]),
        validation=[fold.validation for fold in folds],
        schedule=schedule,
        threads=threads,
        on_step=lambda: training.progress.advance(1 / schedule.steps),
    )
    truths, curves, seen = [targets.take(fold.validation) for fold in folds], [], []
    best: list[BestOfEachMember] = []
    for snapshots in checks:
        scores = [truth.score(snapshot.scores) for truth, snapshot in zip(truths, snapshots, strict=True)]
        curves.append(mean_of_known(scores))
        if preset.stop_together:
            seen.append(snapshots)
        else:
            best = best or [BestOfEachMember(layout, *own) for own in zip(truths, snapshots, strict=True)]
            for own, snapshot, score in zip(best, snapshots, scores, strict=True):
                own.see(snapshot, score)
    kept = (
        best_together(seen, targets.take(training.held_out)) if preset.stop_together else [own.snapshot for own in best]
    )
    kept = [replace(own, state=with_gain(layout, own.state, factors)) for own, factors in zip(kept, gain, strict=True)]
    return kept, np.array(curves)


def _gain(training: Training, fold: Fold) -> np.ndarray:
    """``[inputs]``: they count for more the more they track the outcome, and are scaled halfway to unit variance."""
    view = training.settings.transform
    if not training.settings.preset.weigh_inputs:
        return np.ones(training.view(view).n_inputs)
    gain = training.correlations(view, fold) ** 1.5 / np.sqrt(training.spread(view) + 1e-6)
    return gain / (np.sqrt(np.mean((gain * training.spread(view)) ** 2)) + 1e-12)
