"""Boosted thresholds on the networks' inputs, for the sharp effects that networks smooth over.

The trees are symmetric: one question per level. That makes them small plain arrays with exact
Shapley values, and drawing their candidates by relevance makes them quick among thousands of inputs.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from ..compute.jit import compiled
from ..features.inputs import Inputs
from ..network.objective import Targets, expected

DEPTH = 3
_N_BINS = 16
_LOWEST, _STEP = -1.5, 0.3
"""Thresholds lie on a grid, in standard deviations from an input's mean."""
_CANDIDATES = 80
_RATE = 0.06
_SUBSAMPLE = 0.6
_SMOOTHING = 10.0
"""Leaves are shrunk as if each also held this many samples with no residual."""


@dataclass(frozen=True, eq=False)
class Trees:
    """Bit ``d`` of a sample's leaf is ``x[inputs[tree, d]] > thresholds[tree, d]``.

    ``leaves`` is ``[trees, 2 ** DEPTH, outputs]``, and the trees' scores add up.
    """

    inputs: np.ndarray
    thresholds: np.ndarray
    leaves: np.ndarray

    @classmethod
    def none(cls, n_outputs: int) -> "Trees":
        return cls(np.empty((0, DEPTH), int), np.empty((0, DEPTH), "f4"), np.empty((0, 2**DEPTH, n_outputs), "f4"))

    @classmethod
    def average(cls, parts: Sequence["Trees"]) -> "Trees":
        return cls(
            np.concatenate([part.inputs for part in parts]),
            np.concatenate([part.thresholds for part in parts]),
            np.concatenate([part.leaves for part in parts]) / np.float32(len(parts)),
        )

    def _leaf(self, x: np.ndarray) -> np.ndarray:
        answers = (x[self.inputs] > self.thresholds[..., None]).view(np.uint8)
        return np.bitwise_or.reduce([answers[:, level] << level for level in range(DEPTH)])

    def scores(self, x: np.ndarray) -> np.ndarray:
        """``[outputs, samples]`` for ``x`` ``[inputs, samples]``."""
        return self.leaves[np.arange(len(self.leaves))[:, None], self._leaf(x)].sum(0, dtype=float).T

    def shapley(self, x: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Each question's share ``[trees, DEPTH, samples]`` of the weighted scores, against the first sample."""
        leaf, tree = self._leaf(x), np.arange(len(self.leaves))[:, None]
        weighted = self.leaves @ weights.astype(np.float32)
        samples, reference = np.arange(x.shape[1]), leaf[:, :1]
        worth = [
            weighted[tree, (leaf & known) | (reference & (2**DEPTH - 1 - known)), samples] for known in range(2**DEPTH)
        ]
        shares = np.zeros((len(leaf), DEPTH, x.shape[1]), np.float32)
        for level in range(DEPTH):
            for known in range(2**DEPTH):
                if not known >> level & 1:
                    gain = worth[known | 1 << level] - worth[known]
                    shares[:, level] += gain / (DEPTH * math.comb(DEPTH - 1, known.bit_count()))
        return shares


@dataclass(frozen=True, eq=False)
class Binned:
    """Centred inputs as bin numbers ``[inputs, samples]``."""

    bins: np.ndarray
    sd: np.ndarray

    @classmethod
    def of(cls, inputs: Inputs) -> "Binned":
        sd = np.sqrt(inputs.moments(np.full((1, len(inputs)), 1 / len(inputs)))[1])
        bins = torch.empty(len(sd), len(inputs), dtype=torch.uint8)
        factor = torch.from_numpy(1 / (_STEP * np.maximum(sd, 1e-12))).float()[:, None]
        for start in range(0, len(inputs), 128):
            x = inputs.batch(np.arange(start, min(start + 128, len(inputs))))
            bins[:, start : start + 128] = x.mul_(factor).sub_(_LOWEST / _STEP).ceil_().clamp_(0, _N_BINS - 1)
        return cls(bins.numpy(), sd)


def boost(
    binned: Binned,
    targets: Targets,
    *,
    training: np.ndarray,
    relevance: np.ndarray,
    n_trees: int,
    rng: np.random.Generator,
    on_step: Callable[[], None],
) -> tuple[Trees, np.ndarray]:
    """Fit trees to the samples ``training``; also give all samples' scores ``[outputs, samples]``.

    Each question is the best among a few inputs, drawn in proportion to their ``relevance``.
    """
    n_outputs, own = targets.n_outputs, targets.take(training)
    wanted, start = own.values.numpy(), own.constant[:, None]
    weight = wanted.sum(0) if targets.classify else np.ones(len(training), np.float32)
    candidates = rng.choice(len(relevance), (n_trees, DEPTH, _CANDIDATES), p=relevance / relevance.sum())
    questions, leaves = np.zeros((n_trees, DEPTH, 2), int), np.zeros((n_trees, 2**DEPTH, n_outputs), np.float32)
    scores = np.zeros((n_outputs, binned.bins.shape[1]), np.float32)
    for tree in range(n_trees):
        fitted = expected(torch.from_numpy(scores[:, training] + start), classify=targets.classify).numpy()
        residual = np.ascontiguousarray((wanted - weight * fitted)[-n_outputs:].T)
        curvature = weight * (fitted * (1 - fitted))[-n_outputs:] if targets.classify else weight[None]
        drawn = rng.random(len(training)) < _SUBSAMPLE
        leaf = _grow(binned.bins, candidates[tree], training[drawn], residual[drawn], questions[tree])
        members = (leaf[training] == np.arange(2**DEPTH)[:, None]).astype(np.float32)
        smoothing = _SMOOTHING * (0.2 if targets.classify else 1)  # a sample's curvature is about 0.2, or 1
        leaves[tree] = _RATE * (members @ residual) / (members @ curvature.T + smoothing)
        scores += leaves[tree, leaf].T
        on_step()
    inputs, cuts = questions[..., 0].copy(), questions[..., 1]
    return Trees(inputs, ((_LOWEST + _STEP * cuts) * binned.sd[inputs]).astype(np.float32), leaves), scores


@compiled
def _grow(
    bins: np.ndarray, candidates: np.ndarray, rows: np.ndarray, residual: np.ndarray, questions: np.ndarray
) -> np.ndarray:
    """Choose each level's input and cut by least squares on ``rows``; give every sample's leaf."""
    n_outputs = residual.shape[1]
    leaf = np.zeros(bins.shape[1], np.uint8)
    sums, merit = np.zeros((2**DEPTH * _N_BINS, n_outputs + 1), np.float32), np.zeros(_N_BINS - 1)
    for level in range(DEPTH):
        best = -1.0
        for candidate in candidates[level]:
            sums[: 2**level * _N_BINS] = 0
            for k in range(len(rows)):
                own = np.uint64(rows[k])
                at = np.uint64(leaf[own] * _N_BINS + bins[candidate, own])
                sums[at, 0] += 1
                if n_outputs == 1:
                    sums[at, 1] += residual[k, 0]
                else:
                    for output in range(n_outputs):
                        sums[at, output + 1] += residual[k, output]
            merit[:] = 0
            for first in range(0, 2**level * _N_BINS, _N_BINS):
                last = first + _N_BINS - 1
                for cell in range(first, last):
                    for column in range(n_outputs + 1):
                        sums[cell + 1, column] += sums[cell, column]
                for cell in range(first, last):
                    below = above = 0.0
                    for column in range(1, n_outputs + 1):
                        below += sums[cell, column] ** 2
                        above += (sums[last, column] - sums[cell, column]) ** 2
                    n_below, n_above = sums[cell, 0], sums[last, 0] - sums[cell, 0]
                    merit[cell - first] += below / (n_below + _SMOOTHING) + above / (n_above + _SMOOTHING)
            for cut in range(_N_BINS - 1):
                if merit[cut] > best:
                    best, questions[level, 0], questions[level, 1] = merit[cut], candidate, cut
        for sample in range(len(leaf)):
            leaf[sample] += (bins[questions[level, 0], sample] > questions[level, 1]) << level
    return leaf
