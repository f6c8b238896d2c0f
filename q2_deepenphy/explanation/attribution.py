"""Signed attributions by DeepLIFT, against the training samples' mean inputs.

For each sample they add up to its prediction less the reference's: a probability, or a value in
the outcome's units. The trees' part is their exact Shapley values against the same reference.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from ..cohort.samples import Samples
from ..compute.devices import Machine
from ..model.batch import Batch
from ..model.ensemble import Model

MAX_CELLS = 200_000_000
"""The most attributions, samples times features, that one explanation may hold."""
_IMPORTANCE_SAMPLES = 1024


@dataclass(frozen=True, eq=False)
class Attributions:
    """Attributions ``values`` ``[samples, tips + covariates]`` of one ``target``.

    ``response`` is ``[networks, tips]``: the mean slope of each network's part as a tip grows.
    """

    values: pd.DataFrame
    target: str
    reference: float
    response: np.ndarray


def attribute(model: Model, samples: Samples, target_class: object, machine: Machine) -> Attributions:
    """Explain a regressor's value, or the probability of ``target_class`` (by default the positive class)."""
    if len(samples) * len(model.tree.tip_ids) > MAX_CELLS:
        raise ValueError(
            f"{len(samples):,} samples times {len(model.tree.tip_ids):,} features exceed the limit of "
            f"{MAX_CELLS:,} attributions. Explain fewer samples at a time."
        )
    row, target = model.objective.explained(target_class)
    networks, view = model.networks, model.views[model.networks.view]

    def run(batch: Batch) -> tuple[np.ndarray, np.ndarray, float]:
        multipliers, reference = _link_multipliers(model, model.scores(batch), row)
        own = model.part_multipliers(batch, multipliers)[model.parts.index(networks)]
        slopes = torch.cat([fold[:, : len(view.nodes), 1:].sum(-1) for fold in networks.slopes(batch, own)])
        return model.attribute(batch, multipliers)[:, 1:].T.astype(np.float32), slopes.numpy(), reference

    values, slopes, references = zip(*model.map_batches(run, samples, machine, with_reference=True), strict=True)
    response = view.to_tips(np.sum(slopes, axis=0).T / len(samples), model.composition[:, None]).T
    frame = pd.DataFrame(np.concatenate(values), samples.ids, column_names(model))
    return Attributions(frame, target, references[0], response)


def feature_importance(model: Model, samples: Samples, machine: Machine) -> pd.Series:
    """Mean absolute attribution of what is predicted for each sample, over at most 1,024 of them."""
    rows = np.unique(np.linspace(0, len(samples) - 1, _IMPORTANCE_SAMPLES).round().astype(int))

    def run(batch: Batch) -> np.ndarray:
        multipliers, _ = _link_multipliers(model, model.scores(batch), None)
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


def _link_multipliers(model: Model, scores: torch.Tensor, row: int | None) -> tuple[torch.Tensor, float]:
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
