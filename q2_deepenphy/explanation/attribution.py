"""Signed attributions by DeepLIFT, against the training samples' mean inputs.

For each sample they add up to its prediction less the reference's: a probability, or a value in
the outcome's units. The trees' part is their exact Shapley values against the same reference.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from ..cohort import columns
from ..cohort.samples import Samples
from ..compute.threads import using_threads
from ..model.ensemble import Model
from ..network.phynn import PhyNNs
from ..notes import some

MAX_CELLS = 200_000_000
"""The most attributions, samples times features, that one explanation may hold."""
_IMPORTANCE_SAMPLES = 1024
_BATCH = 63
"""With the reference, a batch fills the kernel's vectors."""


@dataclass(frozen=True, eq=False)
class Attributions:
    """Attributions ``values`` ``[samples, tips + covariates]`` of one ``target``.

    ``response`` is ``[networks, tips]``: the mean slope of each network's part as a tip grows.
    """

    values: pd.DataFrame
    target: str
    reference: float
    response: np.ndarray


def attribute(
    model: Model, samples: Samples, target_class: object = None, *, n_jobs: int | None = None, device: str = "auto"
) -> Attributions:
    """Explain a regressor's value, or the probability of ``target_class`` (by default the last class)."""
    if len(samples) * len(model.tree.tip_ids) > MAX_CELLS:
        raise ValueError(
            f"{len(samples):,} samples times {len(model.tree.tip_ids):,} features exceed the limit of "
            f"{MAX_CELLS:,} attributions. Explain fewer samples at a time."
        )
    row, target = _target(model, target_class)
    explainer = _Explainer(model, row)
    with using_threads(n_jobs) as threads:
        parts = model.map_batches(explainer, samples, threads, device=device, size=_BATCH)
    values = pd.DataFrame(np.concatenate([part.values for part in parts]), samples.ids, column_names(model))
    slopes = sum(part.slopes for part in parts) / len(samples)
    response = explainer.to_tips(np.asarray(slopes).T, model.view.composition[:, None]).T
    return Attributions(values, target, parts[0].reference, response)


def feature_importance(model: Model, samples: Samples, *, n_jobs: int | None = None, device: str = "auto") -> pd.Series:
    """Mean absolute attribution of what is predicted for each sample, over at most 1,024 of them."""
    rows = np.unique(np.linspace(0, len(samples) - 1, _IMPORTANCE_SAMPLES).round().astype(int))
    explainer = _Explainer(model, None)
    with using_threads(n_jobs) as threads:
        sums = model.map_batches(
            lambda *batch: np.abs(explainer(*batch).values).sum(0, dtype=float),
            samples.take(rows),
            threads,
            device=device,
            size=_BATCH,
        )
    importance = pd.Series(sum(sums) / len(rows), pd.Index(column_names(model), name="feature"), name="importance")
    return importance.sort_values(ascending=False, kind="stable")


def column_names(model: Model) -> list[str]:
    """The features, then the covariates; one that shares a feature's id is marked."""
    features = set(model.tree.tip_ids)
    return [
        *model.tree.tip_ids,
        *(f"{name} (covariate)" if name in features else name for name in model.covariate_names),
    ]


def _target(model: Model, target_class: object) -> tuple[int, str]:
    if model.classes is None:
        if target_class is not None:
            raise ValueError("This model is a regressor, so it has no classes. Leave target_class unset.")
        return 0, model.outcome_name
    labels = model.labels
    label = labels[-1] if target_class is None else columns.label(target_class)
    if label not in labels:
        raise ValueError(f"The model has no class {label!r}. Its classes are {some(labels, 20)}.")
    return labels.index(label), f"probability of {label}"


@dataclass(frozen=True, eq=False)
class _Part:
    values: np.ndarray
    slopes: np.ndarray
    reference: float


class _Explainer:
    """Explains one ``row`` of the model's predictions or, if that is None, each sample's largest."""

    def __init__(self, model: Model, row: int | None) -> None:
        self._model, self._row = model, row
        tree, nodes = model.tree, model.view.nodes
        start, stop = (bound[nodes] for bound in tree.tip_range)
        signs, inputs = np.repeat([1.0, -1.0], len(nodes)), np.tile(np.arange(len(nodes)), 2)
        shape = len(tree.tips) + 1, len(nodes)
        self._steps = sparse.csr_array((signs, (np.append(start, stop), inputs)), shape=shape)

    def __call__(self, networks: Sequence[PhyNNs], x: torch.Tensor, batch: Samples) -> _Part:
        model, view = self._model, self._model.view
        x = torch.cat([torch.from_numpy(view.reference)[:, None], x], dim=1)
        correction = torch.nn.functional.pad(model.correction(batch.counts), (1, 0))
        with torch.enable_grad():
            shared = x.expand(len(model.members), -1, -1).requires_grad_()
            outputs = [network(shared).cpu() for network in networks]
            stacked = torch.cat(outputs).detach().double().requires_grad_()
            trees = torch.from_numpy(model.trees.scores(x.numpy())).requires_grad_()
            scores = model.blended(stacked, trees) + correction
            d_scores, reference = self._link_multipliers(scores.detach())
            d_outputs, d_trees = torch.autograd.grad(scores, [stacked, trees], d_scores, materialize_grads=True)
            multipliers, slopes = torch.zeros_like(x), []
            for output, d_output in zip(outputs, d_outputs.float().split(len(model.members)), strict=True):
                (own,) = torch.autograd.grad(output, shared, d_output)
                multipliers += own.sum(0)
                slopes.append(own[:, : len(view.nodes), 1:].sum(-1))

        by_input = multipliers * (x - x[:, :1])
        shares = model.trees.shapley(x.numpy(), d_trees.numpy()).reshape(-1, x.shape[1])
        by_input.index_add_(0, torch.from_numpy(model.trees.inputs.ravel()), torch.from_numpy(shares))
        microbial, *covariates = np.split(
            by_input[:, 1:].numpy(), np.cumsum([len(view.nodes), *(len(c.mean) for c in view.covariates)])[:-1]
        )
        by_tip = self.to_tips(microbial, batch.counts.proportions().toarray().T + view.composition[:, None])
        # The correction for depth normalises all features, so they share it by their size of effect.
        sizes = np.abs(by_tip) + 1e-300
        by_tip += sizes * ((d_scores * correction).sum((0, 1))[1:].numpy() / sizes.sum(0))
        values = np.vstack([by_tip, *(block.sum(0) for block in covariates)], dtype=np.float32)
        return _Part(values.T, torch.cat(slopes).numpy(), reference)

    def to_tips(self, by_input: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Share each clade's row of ``by_input`` among its tips, in proportion to their ``weights``.

        For a sample, a tip weighs its share of reads there plus its usual share, so that a clade
        which is missing is charged to the tips that usually make it up.
        """
        if self._model.view.transform == "clr":
            return by_input.astype(float)
        totals = self._model.tree.clade_sums(weights, self._model.view.nodes)
        return np.cumsum(self._steps @ (by_input / totals), axis=0)[:-1] * weights

    def _link_multipliers(self, scores: torch.Tensor) -> tuple[torch.Tensor, float]:
        """Slopes that carry each sample's change in scores to its change in prediction, exactly.

        They are integrated gradients of the link, with the quadrature's small error projected out.
        """
        link, gap = self._model.link, scores - scores[..., :1]
        predicted = link(scores)
        rows = predicted.argmax(0) if self._row is None else torch.full((scores.shape[-1],), self._row)
        points, weights = np.polynomial.legendre.leggauss(8)
        path = torch.cat([scores[..., :1] + (point + 1) / 2 * gap for point in points], dim=-1).requires_grad_()
        along = link(path).gather(0, rows.repeat(len(points))[None])
        (gradient,) = torch.autograd.grad(along.sum(), path)
        slopes = (gradient.unflatten(-1, (len(points), -1)) * torch.from_numpy(weights / 2)[:, None]).sum(-2)
        change = (predicted - predicted[:, :1]).gather(0, rows[None])[0]
        slopes += gap * (change - (slopes * gap).sum((0, 1))) / ((gap**2).sum((0, 1)) + 1e-30)
        return slopes, float(predicted[rows[0], 0])
