"""Boosted thresholds on the networks' inputs, for the sharp effects that networks smooth over.

The trees are symmetric: one question per level. That makes them small plain arrays with exact
Shapley values, and drawing their candidates by relevance makes them quick among thousands of inputs.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch

from ...averages import evenly_spaced
from ...cohort.samples import Samples
from ...compute.jit import compiled
from ...features.inputs import Inputs
from ...features.views import View
from ...stored import Fields, Stored
from ..batch import Batch, Frame
from ..training import Fold, Training
from .base import Learner, Trained
from .growing import N_LEVELS, Rounds, boost
from .questions import Questions

_CLADE_FAVOUR = 0.4
"""Nested clades repeat each other, so each is drawn less often than a tip that tracks the outcome as well."""
_REFERENCE_SAMPLES = 256


@dataclass(frozen=True, eq=False)
class Boosting(Learner):
    """Bit ``d`` of a sample's leaf is ``x[inputs[round, d]] > thresholds[round, d]``.

    ``leaves`` is ``[rounds, 2 ** N_LEVELS, outputs]``, and the rounds' scores add up.

    Scores are explained against ``reference`` ``[rounds, leaves]``, the share of training samples in each leaf.
    The mean inputs would not do: they hold a little of every rare feature, so they count them all as present.
    """

    tag = "boosting"
    title = "boosted trees"

    view: str
    inputs: np.ndarray
    thresholds: np.ndarray
    leaves: np.ndarray
    reference: np.ndarray

    @classmethod
    def train(cls, training: Training) -> Trained:
        view = training.settings.transform
        own = training.view(view)
        questions = Questions.of(training.inputs(view), own.cuts(training.spread(view)))
        favour = np.ones(own.n_inputs)
        favour[np.flatnonzero(~own.tree.is_tip[own.nodes])] = _CLADE_FAVOUR

        def run(fold: Fold) -> tuple[Rounds, np.ndarray]:
            return boost(
                questions,
                training.targets,
                counting=training.weights(fold),
                relevance=training.correlations(view, fold) * favour,
                n_rounds=training.settings.n_trees,
                rng=np.random.default_rng([fold.seed, 1]),
                on_step=training.threads.check,
            )

        rounds, scores = zip(*training.threads.map(run, training.folds), strict=True)
        inputs, thresholds, leaves = map(np.concatenate, zip(*rounds, strict=True))
        held_out = np.hstack([own[:, fold.validation] for own, fold in zip(scores, training.folds, strict=True)])
        reference = _leaf_shares(training.inputs(view), inputs, thresholds)
        part = cls(view, inputs, thresholds, leaves / np.float32(len(rounds)), reference)
        return Trained(part, torch.from_numpy(held_out).double()[None])

    def scores(self, batch: Batch) -> torch.Tensor:
        leaf = _leaf(batch.inputs(self.view).numpy(), self.inputs, self.thresholds)
        scores = self.leaves[np.arange(len(leaf))[:, None], leaf].sum(0, dtype=float).T
        if batch.with_reference:
            scores[:, 0] = (self.reference[..., None] * self.leaves).sum((0, 1), dtype=float)
        return torch.from_numpy(scores)[None]

    def attribute(self, batch: Batch, multipliers: torch.Tensor) -> np.ndarray:
        x = batch.inputs(self.view).numpy()
        leaf, by_input = _leaf(x, self.inputs, self.thresholds), np.zeros(x.shape)
        shares = batch.worker.kept(self, self._shapley)
        _add_shares(shares, self.inputs, leaf, np.ascontiguousarray(multipliers[0].numpy().T, float), by_input)
        return batch.to_features(self.view, by_input)

    def centred_on(self, samples: Samples, views: dict[str, View]) -> "Boosting":
        return replace(self, reference=_leaf_shares(views[self.view].inputs(samples), self.inputs, self.thresholds))

    def facts(self) -> dict[str, str | int]:
        return {"Boosted trees, over all validation folds": len(self.leaves)}

    def store(self) -> Stored:
        return {
            "view": self.view,
            "inputs": self.inputs,
            "thresholds": self.thresholds,
            "leaves": self.leaves,
            "reference": self.reference,
        }

    @classmethod
    def load(cls, fields: Fields, frame: Frame) -> "Boosting":
        view = fields.choice("view", frame.views)
        inputs = fields.indices("inputs", (None, N_LEVELS), limit=view.n_inputs)
        thresholds = fields.numbers("thresholds", inputs.shape, np.float32)
        return cls(
            view=view.tag,
            reference=fields.numbers("reference", (len(inputs), 2**N_LEVELS), np.float32),
            inputs=inputs,
            thresholds=thresholds,
            leaves=fields.numbers("leaves", (len(inputs), 2**N_LEVELS, frame.objective.n_outputs), np.float32),
        )

    def _shapley(self) -> np.ndarray:
        """``[rounds, leaves, N_LEVELS, outputs]``: each question's share of a leaf's gap to the ``reference``."""
        # What each leaf is worth if only the answers in ``known`` are its own, and the others a training sample's.
        leaf = np.arange(2**N_LEVELS)
        mixed = [(leaf[:, None] & known) | (leaf & ~known) for known in leaf]
        worth = [np.einsum("rb,rlbo->rlo", self.reference, self.leaves[:, each]) for each in mixed]
        shares = np.zeros((*self.leaves.shape[:2], N_LEVELS, self.leaves.shape[2]), np.float32)
        for level in range(N_LEVELS):
            for known in range(2**N_LEVELS):
                if not known >> level & 1:
                    gain = worth[known | 1 << level] - worth[known]
                    shares[:, :, level] += gain / (N_LEVELS * math.comb(N_LEVELS - 1, known.bit_count()))
        return shares


def _leaf(x: np.ndarray, inputs: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """``[rounds, samples]``."""
    answers = (x[inputs] > thresholds[..., None]).view(np.uint8)
    return np.bitwise_or.reduce([answers[:, level] << level for level in range(N_LEVELS)])


def _leaf_shares(samples: Inputs, inputs: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """``[rounds, leaves]``."""
    leaf = _leaf(samples.batch(evenly_spaced(len(samples), _REFERENCE_SAMPLES)).numpy(), inputs, thresholds)
    return np.stack([(leaf == each).mean(1, dtype=np.float32) for each in range(2**N_LEVELS)], axis=1)


@compiled
def _add_shares(
    shares: np.ndarray, inputs: np.ndarray, leaf: np.ndarray, multipliers: np.ndarray, by_input: np.ndarray
) -> None:
    """Add each question's share of each sample's leaf, times ``multipliers`` ``[samples, outputs]``, to its input."""
    for step in range(len(leaf)):
        for level in range(N_LEVELS):
            target = by_input[inputs[step, level]]
            for sample in range(len(target)):
                total = 0.0
                for output in range(multipliers.shape[1]):
                    total += shares[step, leaf[step, sample], level, output] * multipliers[sample, output]
                target[sample] += total
