"""The last stage, learned from scores for samples that their scorers never trained on."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize

from ..network.objective import Targets, loss

_MIN_WEIGHT = 0.01
"""Keeps the samples' order where validation finds no signal."""
_AGREEMENT = 10.0
"""The pull of the networks' and the trees' weights towards each other, in independent samples."""


@dataclass(frozen=True, eq=False)
class Blend:
    """``bias + weights[0] * networks + weights[1] * trees``, on the scale of scores."""

    weights: np.ndarray
    bias: np.ndarray

    def __call__(self, networks: torch.Tensor, trees: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(self.bias)[:, None] + self.weights[0] * networks + self.weights[1] * trees

    @classmethod
    def fit(cls, networks: torch.Tensor, trees: torch.Tensor, targets: Targets, *, n_groups: int) -> "Blend":
        """Minimise the loss of out-of-fold scores ``[outputs, samples]``: Platt scaling with two slopes."""
        parts = torch.stack([networks, trees]).double()
        mean = parts.mean(-1, keepdim=True)
        wanted = targets.values.double()
        if targets.classify:
            # One imaginary sample of no known class keeps the slopes finite when classes separate.
            wanted = wanted.lerp(wanted.mean(1, keepdim=True), 1 / (n_groups + 1))

        def objective(vector: np.ndarray) -> tuple[float, np.ndarray]:
            v = torch.tensor(vector, requires_grad=True)
            scores = (v[:2, None, None] * (parts - mean)).sum(0) + v[2:, None]
            value = loss(scores, wanted, classify=targets.classify) + _AGREEMENT / n_groups * (v[0] - v[1]) ** 2 / 2
            return value.item(), torch.autograd.grad(value, v)[0].numpy()

        start = np.concatenate([[0.5, 0.5], targets.constant])
        bounds = [(_MIN_WEIGHT, None)] * 2 + [(None, None)] * targets.n_outputs
        best = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds).x
        return cls(best[:2], best[2:] - best[:2] @ mean[..., 0].numpy())


@dataclass(frozen=True, eq=False)
class Errors:
    """The sizes of ``count`` held-out errors, as evenly spaced quantiles, for conformal intervals."""

    quantiles: np.ndarray
    count: int

    @classmethod
    def of(cls, errors: np.ndarray) -> "Errors":
        return cls(np.quantile(np.abs(errors), np.linspace(0, 1, 201)), len(errors))

    def half_width(self, confidence: float) -> float:
        """The error of rank ``ceil((count + 1) * confidence)``."""
        if not 0 < confidence < 1:
            raise ValueError(f"confidence must lie between 0 and 1, such as 0.9, not {confidence!r}.")
        highest = max(0.9, self.count / (self.count + 1))
        if confidence > highest:
            raise ValueError(
                f"This model was validated on {self.count:,} samples, too few for a confidence of {confidence:g}. "
                f"Ask for at most {math.floor(highest * 1e4) / 1e4:g}."
            )
        level = (math.ceil((self.count + 1) * confidence) - 1) / max(self.count - 1, 1)
        return float(np.interp(level, np.linspace(0, 1, len(self.quantiles)), self.quantiles))
