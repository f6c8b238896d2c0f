"""An earlier study's model of the same outcome, as one part of a new one."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from ...cohort.counts import Counts
from ...cohort.samples import Samples
from ...compute.devices import Machine
from ...compute.matrices import moves
from ...features.views import View
from ...stored import Fields, Stored
from ..batch import Batch, Frame
from ..objectives.base import ordered_mean
from .base import Part

if TYPE_CHECKING:
    from ..ensemble import Model


@dataclass(frozen=True, eq=False)
class Prior(Part):
    """
    Attributes
    ----------
    target : ndarray of int
        For each of the new model's tips, the earlier ``model``'s tip that gets its reads, or -1.
    conversion : ndarray
        ``[outputs, outputs]``: turns the earlier model's scores into the new one's.
    known_share : float
        The mean share of a training sample's reads that the earlier model can read.
    """

    tag = "prior"
    title = "prior"

    model: "Model"
    target: np.ndarray
    conversion: np.ndarray
    known_share: float

    @cached_property
    def _moves(self) -> sparse.csr_array:
        """``[our tips, its tips]``."""
        return moves(self.target, len(self.model.tree.tip_ids))

    def translated(self, samples: Samples) -> Samples:
        """The samples in the earlier model's features. One that has none of them gets its usual composition."""
        matrix = samples.counts.matrix @ self._moves
        empty = sparse.csr_array((matrix.sum(axis=1) == 0)[:, None].astype(float))
        matrix = (matrix + empty @ sparse.csr_array(self.model.composition[None])).sorted_indices()
        counts = Counts(matrix, samples.ids, pd.Index(self.model.tree.tip_ids, dtype=object))
        return replace(samples, counts=counts)

    def scores_of(self, samples: Samples, machine: Machine) -> torch.Tensor:
        """``[1, outputs, samples]``, for any number of samples."""
        return torch.cat(self.model.map_batches(self._converted, self.translated(samples), machine), dim=-1)

    def predict(self, samples: Samples, machine: Machine) -> np.ndarray:
        """What the earlier model alone predicts, in the order of its own classes."""
        return self.model.predict(self.translated(samples), machine)

    def centred_on(self, samples: Samples, views: dict[str, View]) -> "Prior":
        own = self.translated(samples)
        theirs = {tag: replace(view, reference=view.inputs(own).mean) for tag, view in self.model.views.items()}
        parts = [part.centred_on(own, theirs) for part in self.model.parts]
        return replace(self, model=replace(self.model, views=theirs, parts=parts, composition=own.counts.composition))

    def scores(self, batch: Batch) -> torch.Tensor:
        return self._converted(self._own(batch))

    def attribute(self, batch: Batch, multipliers: torch.Tensor) -> np.ndarray:
        """Features that went to one of its tips share that tip's attribution by their weights."""
        own, n_tips, n_own = self._own(batch), len(self.target), len(self.model.tree.tip_ids)
        k = len(self.model.scores(own))
        theirs = self.model.attribute(own, (torch.from_numpy(self.conversion).T @ multipliers / k).expand(k, -1, -1))
        totals = self._moves.T @ batch.tip_weights
        result = np.zeros((n_tips + len(batch.frame.covariates), theirs.shape[1]))
        result[:n_tips] = batch.tip_weights * (self._moves @ (theirs[:n_own] / np.where(totals > 0, totals, np.inf)))
        names = [covariate.name for covariate in batch.frame.covariates]
        result[[n_tips + names.index(name) for name in self.model.covariate_names]] = theirs[n_own:]
        scores = self._converted(own)
        return batch.shared_out(result, (multipliers * (scores - scores[..., :1])).sum((0, 1)).numpy() - result.sum(0))

    def _own(self, batch: Batch) -> Batch:
        """The batch as the earlier model reads it, which keeps that model's inputs and scores."""
        if self not in batch.translations:
            batch.translations[self] = Batch(
                self.model, self.translated(batch.samples), batch.worker, batch.with_reference
            )
        return batch.translations[self]

    def _converted(self, own: Batch) -> torch.Tensor:
        return (torch.from_numpy(self.conversion) @ ordered_mean(self.model.scores(own)))[None]

    def facts(self) -> dict[str, str | int]:
        return {
            "Prior's outcome": self.model.objective.name,
            "Prior's training samples": self.model.record.n_samples,
            "Reads that the prior can read": f"{self.known_share:.0%}",
        }

    def store(self) -> Stored:
        from ..storage.schema import store_model  # A model holds parts, and this part holds a model.

        return {"model": store_model(self.model), "target": self.target, "known_share": self.known_share}

    @classmethod
    def load(cls, fields: Fields, frame: Frame) -> "Prior":
        from ..storage.schema import load_model

        model = load_model(fields.section("model"))
        fields.require(set(model.covariate_names) <= {covariate.name for covariate in frame.covariates}, "model")
        target = fields.indices("target", frame.composition.shape, low=-1, limit=len(model.tree.tip_ids))
        return cls(model, target, frame.objective.conversion_from(model.objective), fields.number("known_share"))
