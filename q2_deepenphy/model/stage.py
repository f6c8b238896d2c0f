"""The last stage, learned from scores for samples that their scorers never trained on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize

from ..stored import Fields, Stored
from .objectives.base import ordered_mean
from .objectives.targets import Targets

_MIN_WEIGHT = 0.005
"""Keeps the samples' order where validation finds no signal."""
_MIN_SPREAD = 0.01
"""A part whose scores hardly vary is not magnified."""
_AGREEMENT = 150.0
"""The pull towards an equal say for each part, in independent samples. Few samples cannot tell which part is best."""
_RESISTANCE = 4.0
"""The pull has the heavy tail of Student's t, with about this many degrees of freedom: clear evidence escapes it."""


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
        """Platt scaling of out-of-fold scores, with one slope for each part's standardised scores."""
        parts, n = torch.stack([scores.mean(0) for scores in held_out]).double(), len(held_out)
        mean, objective = parts.mean(-1, keepdim=True), targets.objective
        parts = parts - mean
        if objective.n_outputs > 1:
            parts -= parts.mean(1, keepdim=True)  # What is added to all of a sample's logits says nothing.
        spread = parts.square().mean((1, 2)).sqrt().clamp(min=_MIN_SPREAD).numpy()
        parts /= torch.from_numpy(spread)[:, None, None]
        wanted = objective.softened(targets.values.double(), n_groups)

        def penalised_loss(vector: np.ndarray) -> tuple[float, np.ndarray]:
            v = torch.tensor(vector, requires_grad=True)
            loss = objective.loss((v[:n, None, None] * parts).sum(0) + v[n:, None], wanted)
            pull = _RESISTANCE * torch.log1p(_AGREEMENT / _RESISTANCE * ((v[:n] - v[:n].mean()) ** 2).sum())
            value = (loss + 1e-9).log() + pull / n_groups
            return value.item(), torch.autograd.grad(value, v)[0].numpy()

        start = np.concatenate([np.full(n, 1 / n), targets.intercept])
        bounds = [(_MIN_WEIGHT, None)] * n + [(None, None)] * objective.n_outputs
        best = minimize(penalised_loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
        weights = best[:n] / spread
        return cls(weights, best[n:] - weights @ mean[..., 0].numpy())

    def store(self) -> Stored:
        return {"weights": self.weights, "bias": self.bias}

    @classmethod
    def load(cls, fields: Fields, *, n_parts: int, n_outputs: int) -> "Blend":
        return cls(fields.numbers("weights", (n_parts,)), fields.numbers("bias", (n_outputs,)))
