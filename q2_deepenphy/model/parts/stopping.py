"""Early stopping: which of a training's snapshots to keep."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch

from ...network.layout import Layout
from ...network.training import Snapshot
from ..objectives.targets import Targets


def best_of_each_member(snapshots: Iterable[Snapshot], layout: Layout, truth: Targets) -> Snapshot:
    """The paper's rule: each member's state of best ROC-AUC or MSE. Loss breaks ties."""
    weights, norms = layout.bounds("weight"), layout.bounds("norm")
    keys = [(np.inf, np.inf)] * len(layout.members)
    for number, snapshot in enumerate(snapshots):
        if number == 0:
            best = snapshot
        score = np.nan_to_num(truth.score(snapshot.scores))
        losses = truth.loss(snapshot.scores).numpy()
        for member, key in enumerate(zip(-score, losses, strict=True)):
            if np.isfinite(key[1]) and key < keys[member]:
                keys[member], best.scores[member] = key, snapshot.scores[member]
                own = slice(*norms[member : member + 2])
                best.state.statistics[:, own] = snapshot.state.statistics[:, own]
                for bounds in weights, norms + layout.n_weights, norms + layout.n_weights + layout.n_norms:
                    own = slice(*bounds[member : member + 2])
                    best.state.parameters[own] = snapshot.state.parameters[own]
    return best


def best_together(folds: Sequence[Sequence[Snapshot]], truth: Targets) -> list[Snapshot]:
    """Each fold's snapshot at the one check where all folds' pooled scores do best, once rescaled.

    One choice among a few is far less noisy than one for each network, and barely flatters the
    validation scores that calibration then uses.
    """
    constant, scales = torch.from_numpy(truth.intercept)[:, None], torch.linspace(0, 2.5, 26)[:, None, None]

    def rescaled_loss(snapshots: Sequence[Snapshot]) -> float:
        scores = torch.cat([snapshot.scores for snapshot in snapshots], dim=-1).mean(0)
        rescaled = constant + scales * (scores - scores.mean(-1, keepdim=True))
        return float(truth.loss(rescaled).min().nan_to_num(np.inf))

    return list(min(zip(*folds, strict=True), key=rescaled_loss))


def has_diverged(scores: torch.Tensor, truth: Targets) -> bool:
    baseline = truth.loss(torch.from_numpy(truth.intercept)[:, None])
    return not (truth.loss(scores) < 1e4 * (1 + baseline)).all()
