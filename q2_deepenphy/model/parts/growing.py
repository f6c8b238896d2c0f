"""Grow the boosted trees of one validation fold."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from ...compute.jit import compiled
from ...features.inputs import Inputs
from ..objectives.targets import Targets

N_LEVELS = 3
_N_BINS = 16
_LOWEST, _STEP = -1.5, 0.3
"""Thresholds lie on a grid, in standard deviations from an input's mean."""
_CANDIDATES = 80
_RATE = 0.06
_SUBSAMPLE = 0.6
_SMOOTHING = 10.0
"""Leaves are shrunk as if each also held this many samples with no residual."""

Rounds = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Each round's inputs, thresholds and leaves: see ``Boosting``."""


@dataclass(frozen=True, eq=False)
class Binned:
    """Centred inputs as bin numbers ``[inputs, samples]``."""

    bins: np.ndarray
    sd: np.ndarray

    @classmethod
    def of(cls, inputs: Inputs, sd: np.ndarray) -> "Binned":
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
    n_rounds: int,
    rng: np.random.Generator,
    on_step: Callable[[], None],
) -> tuple[Rounds, np.ndarray]:
    """Fit trees to the samples ``training``; also give all samples' scores ``[outputs, samples]``.

    Each question is the best among a few inputs, drawn in proportion to their ``relevance``.
    """
    n_outputs, own = targets.objective.n_outputs, targets.take(training)
    start, smoothing = own.intercept[:, None], _SMOOTHING * targets.objective.usual_curvature
    candidates = rng.choice(len(relevance), (n_rounds, N_LEVELS, _CANDIDATES), p=relevance / relevance.sum())
    questions, leaves = np.zeros((n_rounds, N_LEVELS, 2), int), np.zeros((n_rounds, 2**N_LEVELS, n_outputs), np.float32)
    scores = np.zeros((n_outputs, binned.bins.shape[1]), np.float32)
    for step in range(n_rounds):
        gradient, curvature = targets.objective.derivatives(torch.from_numpy(scores[:, training] + start), own.values)
        residual = np.ascontiguousarray(-gradient.numpy().T)
        drawn = rng.random(len(training)) < _SUBSAMPLE
        leaf = _grow(binned.bins, candidates[step], training[drawn], residual[drawn], questions[step])
        members = (leaf[training] == np.arange(2**N_LEVELS)[:, None]).astype(np.float32)
        leaves[step] = _RATE * (members @ residual) / (members @ curvature.numpy().T + smoothing)
        scores += leaves[step, leaf].T
        on_step()
    inputs, cuts = questions[..., 0].copy(), questions[..., 1]
    return (inputs, ((_LOWEST + _STEP * cuts) * binned.sd[inputs]).astype(np.float32), leaves), scores


@compiled
def _grow(
    bins: np.ndarray, candidates: np.ndarray, rows: np.ndarray, residual: np.ndarray, questions: np.ndarray
) -> np.ndarray:
    """Choose each level's input and cut by least squares on ``rows``; give every sample's leaf."""
    n_outputs = residual.shape[1]
    leaf = np.zeros(bins.shape[1], np.uint8)
    sums, gain = np.zeros((2**N_LEVELS * _N_BINS, n_outputs + 1), np.float32), np.zeros(_N_BINS - 1)
    for level in range(N_LEVELS):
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
            gain[:] = 0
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
                    gain[cell - first] += below / (n_below + _SMOOTHING) + above / (n_above + _SMOOTHING)
            for cut in range(_N_BINS - 1):
                if gain[cut] > best:
                    best, questions[level, 0], questions[level, 1] = gain[cut], candidate, cut
        for sample in range(len(leaf)):
            leaf[sample] += (bins[questions[level, 0], sample] > questions[level, 1]) << level
    return leaf
