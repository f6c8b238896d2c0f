"""Grow the boosted trees of one validation fold.

To choose its questions, a tree sees each sample with a chance in proportion to the size of its
residual, and then only by its sign. That takes the place of subsampling, and turns the search into
counting bits, 64 samples at a time. The leaves' values come from the exact residuals.
"""

from collections.abc import Callable

import numpy as np

from ...compute.jit import compiled, inlined
from ...compute.simd import count_bits
from ..objectives.targets import Targets
from .questions import WORD, Questions

N_LEVELS = 3
_CANDIDATES = 80
_RATE = 0.05
_SMOOTHING = 10.0
"""Leaves are shrunk as if each also held this many samples with no residual."""
_ALWAYS_SEEN = 3.0
"""The size of residual, in root mean squares, from which a sample is always seen."""
_CHUNK = 100
"""The rounds between two chances to interrupt."""

Rounds = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Each round's inputs, thresholds and leaves: see ``Boosting``."""


def boost(
    questions: Questions,
    targets: Targets,
    *,
    counting: np.ndarray,
    relevance: np.ndarray,
    n_rounds: int,
    rng: np.random.Generator,
    on_step: Callable[[], None],
) -> tuple[Rounds, np.ndarray]:
    """Fit trees to samples weighted by ``counting``; also give all samples' scores ``[outputs, samples]``.

    Each question is the best among a few, whose inputs are drawn in proportion to their ``relevance``.
    """
    training = np.flatnonzero(counting)
    objective, own = targets.objective, targets.take(training)
    n_outputs, logistic = objective.n_outputs, bool(objective.labels)
    weights = counting[training].astype(np.float32)
    own = Targets(objective, own.values * own.values.new_tensor(weights))
    wanted = np.ascontiguousarray(own.values.numpy()[-n_outputs:].T)
    if logistic:
        weights = own.values.numpy().sum(0)
    scores = np.tile(own.intercept, (targets.values.shape[1], 1))
    candidates = questions.draw(relevance, n_rounds * N_LEVELS * _CANDIDATES, rng).reshape(n_rounds, N_LEVELS, -1)
    asked, leaves = np.zeros((n_rounds, N_LEVELS), int), np.zeros((n_rounds, 2**N_LEVELS, n_outputs), np.float32)
    for first in range(0, n_rounds, _CHUNK):
        chunk = slice(first, first + _CHUNK)
        chances = rng.random((len(asked[chunk]), len(training) + 1), np.float32)
        _grow(
            questions.answers, candidates[chunk], chances, training, wanted, weights, logistic,
            _SMOOTHING * objective.usual_curvature, scores, asked[chunk], leaves[chunk],
        )  # fmt: skip
        on_step()
    return (questions.inputs[asked], questions.thresholds[asked], leaves), (scores - own.intercept).T


@compiled
def _grow(
    answers: np.ndarray,
    candidates: np.ndarray,
    chances: np.ndarray,
    rows: np.ndarray,
    wanted: np.ndarray,
    weights: np.ndarray,
    logistic: bool,
    smoothing: float,
    scores: np.ndarray,
    asked: np.ndarray,
    leaves: np.ndarray,
) -> None:
    """Fill each round's ``asked`` and ``leaves``, and add the leaves to ``scores`` ``[samples, outputs]``."""
    n_outputs = wanted.shape[1]
    residual, curvature = np.empty(wanted.shape, np.float32), np.empty(wanted.shape, np.float32)
    along, leaf = np.empty(len(rows), np.float32), np.empty(len(scores), np.uint8)
    members = np.empty((2**N_LEVELS, 3, answers.shape[1]), np.uint64)
    sums, gains = np.empty((2, 2**N_LEVELS, n_outputs), np.float32), np.empty(_CANDIDATES)
    for step in range(len(asked)):
        _derivatives(scores, rows, wanted, weights, logistic, residual, curvature)
        _project(residual, chances[step, -1], along)
        _see(along, chances[step], rows, members[0])
        leaf[:] = 0
        for level in range(N_LEVELS):
            gains[:] = 0
            for own in range(2**level):
                _add_gains(answers, candidates[step, level], members[own], gains)
            asked[step, level] = candidates[step, level, gains.argmax()]
            _split(answers[asked[step, level]], level, members, leaf)

        sums[:] = 0
        for output in range(n_outputs):
            for k in range(len(rows)):
                own = leaf[np.uint64(rows[k])]
                sums[0, own, output] += residual[k, output]
                sums[1, own, output] += curvature[k, output]
            for own in range(2**N_LEVELS):
                leaves[step, own, output] = _RATE * sums[0, own, output] / (sums[1, own, output] + smoothing)
            for sample in range(len(scores)):
                scores[sample, output] += leaves[step, leaf[sample], output]


@inlined
def _derivatives(
    scores: np.ndarray,
    rows: np.ndarray,
    wanted: np.ndarray,
    weights: np.ndarray,
    logistic: bool,
    residual: np.ndarray,
    curvature: np.ndarray,
) -> None:
    """``Objective.derivatives``, compiled: a call for each round would cost more than its tree."""
    n_outputs, one = wanted.shape[1], np.float32(1)
    for k in range(len(rows)):
        sample, total = np.uint64(rows[k]), np.float32(n_outputs == 1)
        if not logistic:
            residual[k, 0], curvature[k, 0] = wanted[k, 0] - weights[k] * scores[sample, 0], weights[k]
            continue
        for output in range(n_outputs):
            residual[k, output] = np.exp(min(scores[sample, output], np.float32(60)))
            total += residual[k, output]
        for output in range(n_outputs):
            chance = residual[k, output] / total
            residual[k, output] = wanted[k, output] - weights[k] * chance
            curvature[k, output] = weights[k] * chance * (one - chance)


@inlined
def _project(residual: np.ndarray, chance: float, along: np.ndarray) -> None:
    """Give each sample one residual: of several outputs, the part along one sample's, drawn by its squared size."""
    n_samples, n_outputs = residual.shape
    if n_outputs == 1:
        for k in range(n_samples):
            along[k] = residual[k, 0]
        return
    total, drawn = 0.0, 0
    for k in range(n_samples):
        for output in range(n_outputs):
            total += residual[k, output] ** 2
        along[k] = total
    while drawn < n_samples - 1 and along[drawn] < chance * total:
        drawn += 1
    for k in range(n_samples):
        product = np.float32(0)
        for output in range(n_outputs):
            product += residual[k, output] * residual[drawn, output]
        along[k] = product


@inlined
def _see(residual: np.ndarray, chances: np.ndarray, rows: np.ndarray, root: np.ndarray) -> None:
    """Fill ``root`` with three sets of bits: the training samples, and those seen as too low and as too high."""
    squares = np.float32(0)
    for value in residual:
        squares += value * value
    scale = np.float32(_ALWAYS_SEEN * np.sqrt(squares / len(rows)))
    root[:] = 0
    for k in range(len(rows)):
        word, bit, least = (
            np.uint64(rows[k]) // np.uint64(WORD),
            np.uint64(rows[k]) % np.uint64(WORD),
            chances[k] * scale,
        )
        root[0, word] |= np.uint64(1) << bit
        root[1, word] |= np.uint64(residual[k] > least) << bit
        root[2, word] |= np.uint64(residual[k] < -least) << bit


@inlined
def _add_gains(answers: np.ndarray, candidates: np.ndarray, members: np.ndarray, gains: np.ndarray) -> None:
    """Add how well each candidate explains one leaf's signs, by least squares."""
    size = total = 0
    for word in range(members.shape[1]):
        size += count_bits(members[0, word])
        total += count_bits(members[1, word]) - count_bits(members[2, word])
    for k in range(len(candidates)):
        question, count, balance = np.uint64(candidates[k]), 0, 0
        for word in range(members.shape[1]):
            yes = answers[question, word]
            count += count_bits(members[0, word] & yes)
            balance += count_bits(members[1, word] & yes) - count_bits(members[2, word] & yes)
        gains[k] += balance**2 / (count + _SMOOTHING) + (total - balance) ** 2 / (size - count + _SMOOTHING)


@inlined
def _split(answers: np.ndarray, level: int, members: np.ndarray, leaf: np.ndarray) -> None:
    """Move the samples that answer yes to the leaves that have this ``level``'s bit."""
    for own in range(2**level):
        for kind in range(3):
            for word in range(len(answers)):
                members[own + 2**level, kind, word] = members[own, kind, word] & answers[word]
                members[own, kind, word] &= ~answers[word]
    for word in range(len(answers)):
        block, yes = leaf[word * WORD : (word + 1) * WORD], answers[word]
        for bit in range(len(block)):
            block[bit] |= np.uint8((yes >> np.uint64(bit)) & np.uint64(1)) << np.uint8(level)
