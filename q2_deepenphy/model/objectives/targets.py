"""Some samples' outcomes, as learners read them."""

from dataclasses import dataclass

import numpy as np
import torch

from ...cohort.outcome import Outcome
from .base import Objective


@dataclass(frozen=True, eq=False)
class Targets:
    """``values`` ``[columns, samples]``, with the objective that judges scores ``[..., outputs, samples]`` by them."""

    objective: Objective
    values: torch.Tensor

    @classmethod
    def of(cls, objective: Objective, outcome: Outcome) -> "Targets":
        return cls(objective, torch.from_numpy(np.ascontiguousarray(objective.targets(outcome), np.float32)))

    def take(self, rows: np.ndarray) -> "Targets":
        return Targets(self.objective, self.values[:, rows])

    @property
    def intercept(self) -> np.ndarray:
        return self.objective.intercept(self.values)

    def loss(self, scores: torch.Tensor) -> torch.Tensor:
        return self.objective.loss(scores, self.values)

    def score(self, scores: torch.Tensor) -> np.ndarray:
        return self.objective.score(scores, self.values)

    def skill(self, scores: torch.Tensor, groups: np.ndarray) -> np.ndarray:
        """``[k]``: the correlation of what ``scores`` predict with the targets, in standard errors above chance."""
        predicted, wanted = self.objective.expected(scores.double()), self.values.double()[None]
        a, b = ((values - values.mean(-1, keepdim=True)).flatten(1) for values in (predicted, wanted))
        return torch.cosine_similarity(a, b).numpy() * len(np.unique(groups)) ** 0.5
