"""The last stage, learned from scores for samples that their scorers never trained on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize

from ..stored import Fields, Stored
from .objectives.base import ordered_mean
from .objectives.targets import Targets

_MIN_WEIGHT = 0.01
"""Keeps the samples' order where validation finds no signal."""
_AGREEMENT = 10.0
"""The pull of the parts' weights towards each other, in independent samples."""


@dataclass(frozen=True, eq=False)
class Blend:
    """``bias`` plus each part's mean scores times its weight."""

    weights: np.ndarray
    bias: np.ndarray

    def __call__(self, parts: Sequence[torch.Tensor]) -> torch.Tensor:
        """``[1, outputs, samples]``, from each part's scores ``[k, outputs, samples]``."""
        terms = (weight * ordered_mean(scores) for weight, scores in zip(self.weights, parts, strict=True))
        return sum(terms, torch.from_numpy(self.bias)[:, None])[None]

    @classmethod
    def fit(cls, held_out: Sequence[torch.Tensor], targets: Targets, *, n_groups: int) -> "Blend":
        """Minimise the loss of out-of-fold scores: Platt scaling with one slope for each part."""
        parts, n = torch.stack([scores.mean(0) for scores in held_out]).double(), len(held_out)
        mean, objective = parts.mean(-1, keepdim=True), targets.objective
        wanted = objective.softened(targets.values.double(), n_groups)

        def penalised_loss(vector: np.ndarray) -> tuple[float, np.ndarray]:
            v = torch.tensor(vector, requires_grad=True)
            scores = (v[:n, None, None] * (parts - mean)).sum(0) + v[n:, None]
            value = objective.loss(scores, wanted) + _AGREEMENT / n_groups * ((v[:n] - v[:n].mean()) ** 2).sum()
            return value.item(), torch.autograd.grad(value, v)[0].numpy()

        start = np.concatenate([np.full(n, 1 / n), targets.intercept])
        bounds = [(_MIN_WEIGHT, None)] * n + [(None, None)] * objective.n_outputs
        best = minimize(penalised_loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
        return cls(best[:n], best[n:] - best[:n] @ mean[..., 0].numpy())

    def store(self) -> Stored:
        return {"weights": self.weights, "bias": self.bias}

    @classmethod
    def load(cls, fields: Fields, *, n_parts: int, n_outputs: int) -> "Blend":
        return cls(fields.numbers("weights", (n_parts,)), fields.numbers("bias", (n_outputs,)))
