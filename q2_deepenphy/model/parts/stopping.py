"""Early stopping: which of a training's snapshots to keep."""

from collections.abc import Sequence

import numpy as np
import torch

from ...network.layout import Layout
from ...network.training import Snapshot
from ..objectives.targets import Targets


class BestOfEachMember:
    """The paper's rule: ``snapshot`` holds each member's state of best ROC-AUC or MSE so far. Loss breaks ties."""

    def __init__(self, layout: Layout, truth: Targets, first: Snapshot) -> None:
        self.snapshot, self._layout, self._truth = first, layout, truth
        self._keys = [(np.inf, np.inf)] * len(layout.members)

    def see(self, snapshot: Snapshot, score: np.ndarray) -> None:
        """``score`` ``[members]`` is the objective's, for that snapshot."""
        layout, best = self._layout, self.snapshot
        weights, norms = layout.bounds("weight"), layout.bounds("norm")
        losses = self._truth.loss(snapshot.scores).numpy()
        for member, key in enumerate(zip(-np.nan_to_num(score), losses, strict=True)):
            if np.isfinite(key[1]) and key < self._keys[member]:
                self._keys[member], best.scores[member] = key, snapshot.scores[member]
                own = slice(*norms[member : member + 2])
                best.state.statistics[:, own] = snapshot.state.statistics[:, own]
                for bounds in weights, norms + layout.n_weights, norms + layout.n_weights + layout.n_norms:
                    own = slice(*bounds[member : member + 2])
                    best.state.parameters[own] = snapshot.state.parameters[own]


def best_together(checks: Sequence[list[Snapshot]], truth: Targets) -> list[Snapshot]:
    """Each fold's snapshot at the one check where all folds' pooled scores do best, once rescaled.

    One choice among a few is far less noisy than one for each network, and barely flatters the
    validation scores that calibration then uses.
    """
    constant, scales = torch.from_numpy(truth.intercept)[:, None], torch.linspace(0, 2.5, 26)[:, None, None]

    def rescaled_loss(snapshots: Sequence[Snapshot]) -> float:
        scores = torch.cat([snapshot.scores for snapshot in snapshots], dim=-1).mean(0)
        rescaled = constant + scales * (scores - scores.mean(-1, keepdim=True))
        return float(truth.loss(rescaled).min().nan_to_num(np.inf))

    return min(checks, key=rescaled_loss)


def has_diverged(scores: torch.Tensor, truth: Targets) -> bool:
    baseline = truth.loss(torch.from_numpy(truth.intercept)[:, None])
    return not (truth.loss(scores) < 1e4 * (1 + baseline)).all()
