"""Solve the ridge regressions of all folds and outputs together, by conjugate gradients on the sparse inputs.

The unknowns are one coefficient for each sample, so the cost follows the table's nonzero values
and no matrix of samples by samples is formed.
"""

from collections.abc import Sequence

import numpy as np

from ...compute.jit import compiled
from ...compute.simd import load_lanes, row, store
from ...compute.threads import Threads
from ...features.inputs import Inputs

_TOLERANCE = 1e-3
_MAX_STEPS = 200
_COLUMNS = 8
"""This many folds and outputs are solved together, one to each lane of a vector."""


def fit_ridges(
    views: Sequence[Inputs],
    variances: Sequence[np.ndarray],
    wanted: np.ndarray,
    counting: np.ndarray,
    penalty: float,
    threads: Threads,
) -> tuple[list[np.ndarray], np.ndarray]:
    """Minimise each fold's squared errors plus ``penalty * sum(weights ** 2 / variances)``, with a free intercept.

    Parameters
    ----------
    views : list of Inputs
        Each with no ``level``.
    variances : list of ndarray
        ``[inputs]`` for each view.
    wanted, counting : ndarray
        The targets ``[outputs, samples]``, and the weights of their errors in each fold ``[folds, samples]``.

    Returns
    -------
    weights : list of ndarray
        ``[folds, outputs, inputs]`` for each view.
    scores : ndarray
        ``[folds, outputs, samples]``, without the intercept.
    """
    shape = len(counting), len(wanted), -1
    roots, targets = np.repeat(np.sqrt(counting), len(wanted), axis=0), np.tile(wanted, (len(counting), 1))

    def solve(first: int) -> tuple[np.ndarray, ...]:
        root = roots[first : first + _COLUMNS].T
        shares, n_columns = root**2 / (root**2).sum(0), root.shape[1]

        def centred(values: np.ndarray) -> np.ndarray:
            return root * (values - (shares * values).sum(0))

        def through_inputs(coefficients: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
            """The scores and weights that the samples' coefficients stand for."""
            padded, scores = np.zeros((2, len(root), _COLUMNS), np.float32)
            padded[:, :n_columns] = root * coefficients
            weights = [np.zeros((len(own), _COLUMNS), np.float32) for own in variances]
            for view, variance, own in zip(views, variances, weights, strict=True):
                _there_and_back(
                    view.values.indptr, view.values.indices, view.values.data, variance, padded, own, scores
                )
            return scores[:, :n_columns].astype(float), [own[:, :n_columns] for own in weights]

        direction = residual = centred(targets[first : first + _COLUMNS].T.astype(float))
        solution, size = np.zeros_like(residual), (residual**2).sum(0)
        enough = _TOLERANCE**2 * size + 1e-20
        for _ in range(_MAX_STEPS):
            # A column that is solved stays as it is, so that none depends on the others.
            if not (unsolved := size > enough).any():
                break
            threads.check()
            image = centred(through_inputs(direction)[0]) + penalty * direction
            step = unsolved * size / ((direction * image).sum(0) + 1e-300)
            solution, residual = solution + step * direction, residual - step * image
            size, before = (residual**2).sum(0), size
            direction = residual + unsolved * size / (before + 1e-300) * direction
        scores, weights = through_inputs(solution)
        return scores - sum(view.centre @ own for view, own in zip(views, weights, strict=True)), *weights

    blocks = threads.map(solve, range(0, len(roots), _COLUMNS))
    scores, *weights = (np.hstack(own).T.reshape(shape) for own in zip(*blocks, strict=True))
    return weights, scores


@compiled
def _there_and_back(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    variances: np.ndarray,
    coefficients: np.ndarray,
    weights: np.ndarray,
    scores: np.ndarray,
) -> None:
    """For sparse rows ``x``, fill zeroed ``weights`` with ``variances * x.T @ coefficients``; add ``x @ weights``."""
    for sample in range(len(scores)):
        own = load_lanes(row(coefficients, sample), 0, _COLUMNS)
        for k in range(np.uint64(indptr[sample]), np.uint64(indptr[sample + 1])):
            target = row(weights, indices[k])
            store(target, 0, load_lanes(target, 0, _COLUMNS) + own * data[k])
    for i in range(len(weights)):
        store(row(weights, i), 0, load_lanes(row(weights, i), 0, _COLUMNS) * variances[i])
    for sample in range(len(scores)):
        total = load_lanes(row(scores, sample), 0, _COLUMNS)
        for k in range(np.uint64(indptr[sample]), np.uint64(indptr[sample + 1])):
            total = total + load_lanes(row(weights, indices[k]), 0, _COLUMNS) * data[k]
        store(row(scores, sample), 0, total)
