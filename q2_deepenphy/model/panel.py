"""Choose a small set of taxa and clades that together predict the outcome."""

import numpy as np

from ..features.views import CladeTotals
from .training import Fold, Training

_RIDGE = 1.0
"""Against inputs of variance 1. A strong penalty keeps a member that is sound alone ahead of one that fits noise."""
_CANDIDATES = 2000
"""Only this many inputs are considered: those that best track the outcome."""
_LARGEST_SHARE = 0.25
"""No member holds more of the features than this."""


def choose_panels(training: Training, size: int) -> list[np.ndarray]:
    """Each fold's choice, then that of all samples; none for a ``size`` of 0. A choice begins with the smaller ones."""
    everyone = np.arange(len(training.cohort))
    folds = [*training.folds, Fold(everyone, everyone[:0], 0)] if size else []
    return training.threads.map(lambda fold: _choose(training, fold, size), folds)


def _choose(training: Training, fold: Fold, size: int) -> np.ndarray:
    """Up to ``size`` nodes that do not overlap, best first, by forward ridge regression on the fold's training samples.

    Each next member is the one that best tracks what the covariates and the earlier members leave unexplained.
    """
    view, inputs, rows = training.view(CladeTotals.tag), training.inputs(CladeTotals.tag), fold.training
    n_nodes, sizes = len(view.nodes), view.tree.n_tips[view.nodes]
    small = np.flatnonzero(sizes <= max(sizes.min(), _LARGEST_SHARE * len(view.tree.tips)))
    candidates = small[np.argsort(-training.correlations(view.tag, fold)[small], kind="stable")[:_CANDIDATES]]
    x = _standardised(inputs.values[rows][:, np.append(candidates, np.arange(n_nodes, view.n_inputs))].toarray())
    y = _standardised(training.targets.values.numpy()[:, rows].T)

    nodes, covariances = view.nodes[candidates], x.T @ y
    given, free = list(range(len(nodes), x.shape[1])), np.ones(len(nodes), bool)
    chosen, products = list[int](), x.T @ x[:, given]
    while len(chosen) < size and free.any():
        used = given + chosen
        weights = np.linalg.solve(products[used] + _RIDGE * len(rows) * np.eye(len(used)), covariances[used])
        unexplained = ((covariances - products @ weights)[: len(nodes)] ** 2).sum(1)
        chosen.append(best := int(np.where(free, unexplained, -1).argmax()))
        free &= (nodes >= view.tree.stop[nodes[best]]) | (view.tree.stop[nodes] <= nodes[best])
        products = np.column_stack([products, x.T @ x[:, best]])
    return nodes[chosen]


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(0, dtype=float)) / (values.std(0, dtype=float) + 1e-9)
