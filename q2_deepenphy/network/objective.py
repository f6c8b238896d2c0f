"""What a network's scores mean, and how they are judged."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.stats import rankdata


def logits(scores: torch.Tensor) -> torch.Tensor:
    """One logit for each class, ``[..., classes, samples]``: a single score is the second of two."""
    return torch.cat([torch.zeros_like(scores), scores], dim=-2) if scores.shape[-2] == 1 else scores


def expected(scores: torch.Tensor, *, classify: bool) -> torch.Tensor:
    """The targets that ``scores`` predict: probabilities, or the scores themselves."""
    return logits(scores).softmax(-2) if classify else scores


def loss(scores: torch.Tensor, targets: torch.Tensor, *, classify: bool) -> torch.Tensor:
    """Cross-entropy or squared error, averaged over samples."""
    terms = -targets * logits(scores).log_softmax(-2) if classify else (scores - targets) ** 2
    return terms.sum(-2).mean(-1)


@dataclass(frozen=True, eq=False)
class Targets:
    """``[1, samples]`` standardised values, or ``[classes, samples]`` indicators times class weights."""

    values: torch.Tensor
    classify: bool

    def take(self, rows: np.ndarray) -> "Targets":
        return Targets(self.values[:, rows], self.classify)

    @property
    def n_outputs(self) -> int:
        return 1 if len(self.values) == 2 else len(self.values)

    @property
    def constant(self) -> np.ndarray:
        """The best scores ``[outputs]`` that ignore the inputs."""
        if not self.classify:
            return self.values.mean(1).numpy()
        counts = (self.values.sum(1) + 0.1).log().numpy()
        return counts[1:] - counts[0] if self.n_outputs == 1 else counts - counts.mean()

    def merit(self, scores: torch.Tensor) -> np.ndarray:
        """Each member's ROC-AUC (macro, one against the rest) or MSE; NaN with only one class."""
        if not self.classify:
            return loss(scores, self.values, classify=False).numpy()
        positive = self.values.numpy() > 0
        n, n_positive = positive.shape[1], positive.sum(1)
        usable = (n_positive > 0) & (n_positive < n)
        if not usable.any():
            return np.full(len(scores), np.nan)
        ranks = rankdata(logits(scores).double().log_softmax(-2).numpy()[:, usable], axis=-1)
        k = n_positive[usable]
        return (((ranks * positive[usable]).sum(-1) - k * (k + 1) / 2) / (k * (n - k))).mean(-1)

    def correlation(self, scores: torch.Tensor) -> np.ndarray:
        """Each member's correlation between what it predicts and the targets, over all classes."""
        predicted, wanted = expected(scores.double(), classify=self.classify), self.values.double()[None]
        a, b = ((values - values.mean(-1, keepdim=True)).flatten(1) for values in (predicted, wanted))
        return torch.cosine_similarity(a, b).numpy()
