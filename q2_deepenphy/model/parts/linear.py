"""A ridge regression on single features: which are present, and how abundant they are.

The networks and trees lean on the few inputs that track the outcome best. This part adds up the
weak evidence of all features, rare ones included.
"""

from dataclasses import dataclass

import numpy as np
import torch

from ...features.views import LogShares, Presence
from ...stored import Fields, Stored
from ..batch import Batch, Frame
from ..training import Training
from .base import Learner, Trained
from .ridge import fit_ridges

_VARIANCES = {Presence.tag: 0.7, LogShares.tag: 0.3}
"""The total variance to which each view's features are scaled."""
_COVARIATE_SCALE = 0.3
"""At this scale, a covariate is hardly shrunk."""
_PENALTY = 1.0


@dataclass(frozen=True, eq=False)
class Linear(Learner):
    """``weights`` are ``[outputs, inputs]`` for each view, averaged over the validation folds."""

    tag = "linear"
    title = "ridge on single features"

    weights: dict[str, np.ndarray]

    @classmethod
    def train(cls, training: Training) -> Trained:
        targets, folds = training.targets, training.folds
        objective, inputs = targets.objective, [training.inputs(view) for view in _VARIANCES]
        # One Newton step from no signal: for classes, a ridge on their indicators.
        start = torch.from_numpy(targets.intercept)[:, None].expand(-1, len(training.cohort))
        wanted = -objective.derivatives(start, targets.values)[0].numpy() / objective.usual_curvature
        counting = np.array([training.weights(fold) for fold in folds])
        variances = [_prior_variances(training, view) for view in _VARIANCES]
        weights, scores = fit_ridges(inputs, variances, wanted, counting, _PENALTY, training.threads)
        held_out = np.hstack([own[:, fold.validation] for own, fold in zip(scores, folds, strict=True)])
        part = cls({view: own.mean(0) for view, own in zip(_VARIANCES, weights, strict=True)})
        return Trained(part, torch.from_numpy(held_out)[None])

    def scores(self, batch: Batch) -> torch.Tensor:
        terms = [own.astype(float) @ batch.inputs(view).double().numpy() for view, own in self.weights.items()]
        return torch.from_numpy(np.sum(terms, axis=0))[None]

    def attribute(self, batch: Batch, multipliers: torch.Tensor) -> np.ndarray:
        def of(view: str) -> np.ndarray:
            x = batch.inputs(view).numpy()
            return batch.to_features(view, (self.weights[view].T @ multipliers[0].numpy()) * (x - x[:, :1]))

        return np.sum([of(view) for view in self.weights], axis=0)

    def facts(self) -> dict[str, str | int]:
        return {"Inputs of the ridge on single features": sum(own.shape[1] for own in self.weights.values())}

    def store(self) -> Stored:
        return {"terms": [{"view": view, "weights": own} for view, own in self.weights.items()]}

    @classmethod
    def load(cls, fields: Fields, frame: Frame) -> "Linear":
        weights = {}
        for term in fields.sections("terms"):
            view = term.choice("view", frame.views)
            weights[view.tag] = term.numbers("weights", (frame.objective.n_outputs, view.n_inputs), np.float32)
        fields.require(weights, "terms")
        return cls(weights)


def _prior_variances(training: Training, view: str) -> np.ndarray:
    """``[inputs]``: the square of the factor on each input."""
    spread, n_microbial = training.spread(view), training.inputs(view).n_microbial
    # The floor keeps rounding from being magnified where all samples hold the same features.
    variances = np.full(len(spread), _VARIANCES[view] / max((spread[:n_microbial] ** 2).sum(), 1e-3))
    variances[n_microbial:] = _COVARIATE_SCALE**2
    return variances
