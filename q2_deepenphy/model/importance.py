"""How much each feature moves a model's predictions."""

import numpy as np
import pandas as pd
import torch

from ..averages import evenly_spaced
from ..cohort.samples import Samples
from ..compute.devices import Machine
from .batch import Batch
from .ensemble import Model

_IMPORTANCE_SAMPLES = 1024


def feature_importance(model: Model, samples: Samples, machine: Machine) -> pd.Series:
    """Mean absolute attribution of what is predicted for each sample, over at most 1,024 of them."""
    rows = evenly_spaced(len(samples), _IMPORTANCE_SAMPLES)

    def run(batch: Batch) -> np.ndarray:
        multipliers, _ = link_multipliers(model, model.scores(batch), None)
        return np.abs(model.attribute(batch, multipliers)[:, 1:].astype(np.float32)).sum(1, dtype=float)

    sums = model.map_batches(run, samples.take(rows), machine, with_reference=True)
    importance = pd.Series(sum(sums) / len(rows), pd.Index(column_names(model), name="feature"), name="importance")
    return importance.sort_values(ascending=False, kind="stable")


def column_names(model: Model) -> list[str]:
    """The features, then the covariates; one that shares a feature's id is marked."""
    features = set(model.tree.tip_ids)
    return [
        *model.tree.tip_ids,
        *(f"{name} (covariate)" if name in features else name for name in model.covariate_names),
    ]


def link_multipliers(model: Model, scores: torch.Tensor, row: int | None) -> tuple[torch.Tensor, float]:
    """Slopes that carry each sample's change in scores to its change in prediction, exactly.

    The prediction is that of one ``row`` or, if that is None, each sample's largest.
    They are integrated gradients of the link, with the quadrature's small error projected out.
    """
    link, gap = model.objective.link, scores - scores[..., :1]
    predicted = link(scores)
    rows = predicted.argmax(0) if row is None else torch.full((scores.shape[-1],), row)
    points, weights = np.polynomial.legendre.leggauss(8)
    path = torch.cat([scores[..., :1] + (point + 1) / 2 * gap for point in points], dim=-1).requires_grad_()
    with torch.enable_grad():
        along = link(path).gather(0, rows.repeat(len(points))[None])
        (gradient,) = torch.autograd.grad(along.sum(), path)
    slopes = (gradient.unflatten(-1, (len(points), -1)) * torch.from_numpy(weights / 2)[:, None]).sum(-2)
    change = (predicted - predicted[:, :1]).gather(0, rows[None])[0]
    slopes += gap * (change - (slopes * gap).sum((0, 1))) / ((gap**2).sum((0, 1)) + 1e-30)
    return slopes, float(predicted[rows[0], 0])
