"""A trained ensemble as plain data: its predictions, and the features behind them."""

import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd
import torch

from ..cohort.counts import Counts
from ..cohort.samples import Samples
from ..compute.devices import Machine, choose_device
from ..compute.threads import using_threads
from ..features.checks.admission import admit_samples
from ..features.checks.flags import Flag
from ..features.covariates import check_covariates
from ..features.evidence import Evidence
from ..features.familiarity import Familiarity
from .batch import Batch, Frame, Worker
from .depth import DepthCorrection
from .parts.base import Part
from .parts.networks import Networks
from .parts.prior import Prior
from .record import Record
from .stage import Blend

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Model(Frame):
    """Without a ``blend``, the probabilities or values of all the parts' predictors are averaged, as in the paper.

    ``familiarity`` and ``evidence`` describe the training samples. Models of format 1 have neither.
    ``panel`` lists the only nodes of the tree that the parts read, best first.
    """

    parts: list[Part]
    blend: Blend | None
    depth_correction: DepthCorrection | None
    record: Record
    panel: np.ndarray | None = None
    familiarity: Familiarity | None = None
    evidence: Evidence | None = None

    @property
    def networks(self) -> Networks:
        return next(part for part in self.parts if isinstance(part, Networks))

    @property
    def prior(self) -> Prior | None:
        return next((part for part in self.parts if isinstance(part, Prior)), None)

    @property
    def panel_members(self) -> list[list[str]]:
        """The features of each taxon or clade in the panel."""
        clades = [] if self.panel is None else self.tree.tips_below(self.panel)
        return [self.tree.tip_ids[tips.start : tips.stop] for tips in clades]

    def trained_on(self, counts: Counts) -> np.ndarray:
        """Which samples this model or its prior is known to have been trained on."""
        seen = np.zeros(len(counts), bool) if self.familiarity is None else self.familiarity.trained_on(counts)
        return seen if self.prior is None else seen | self.prior.model.trained_on(counts)

    def trained_on_ids(self, ids: pd.Index) -> np.ndarray:
        """The same by id alone, which can be equal by chance."""
        seen = np.zeros(len(ids), bool) if self.familiarity is None else self.familiarity.trained_on_ids(ids)
        return seen if self.prior is None else seen | self.prior.model.trained_on_ids(ids)

    @property
    def covariate_names(self) -> list[str]:
        return [covariate.name for covariate in self.covariates]

    def align(
        self,
        counts: Counts,
        covariates: pd.DataFrame | None = None,
        *,
        skip_empty: bool = False,
        expected: Collection[Flag] = (),
    ) -> Samples:
        """New samples as the model reads them. Warns of each kind of doubt that is not ``expected``."""
        samples = admit_samples(
            counts,
            self.tree.tip_ids,
            self.familiarity,
            covariates=covariates,
            covariate_names=self.covariate_names,
            skip_empty=skip_empty,
            expected=expected,
            trained_on=None if self.prior is None else self.prior.model.trained_on,
        )
        check_covariates(self.covariates, samples.covariates)
        return samples

    def predict(self, samples: Samples, machine: Machine) -> np.ndarray:
        """Probabilities ``[samples, classes]`` or values ``[samples, 1]``."""
        with using_threads(machine.n_jobs) as threads:
            scores = torch.cat(self.map_batches(self.scores, samples, Machine(threads, machine.device)), dim=-1)
            return self.objective.link(scores).numpy().T

    def map_batches(
        self, function: Callable[[Batch], T], samples: Samples, machine: Machine, *, with_reference: bool = False
    ) -> list[T]:
        """Call ``function`` on batches of samples, side by side, in bounded memory."""
        size = 64 - with_reference  # A batch fills the kernel's vectors.
        device, starts, own = choose_device(machine.device), range(0, len(samples), size), threading.local()
        with using_threads(machine.n_jobs) as threads:

            def run(start: int) -> T:
                if not hasattr(own, "worker"):
                    own.worker = Worker(threads, device)
                rows = np.arange(start, min(start + size, len(samples)))
                return function(Batch(self, samples.take(rows), own.worker, with_reference))

            return threads.map(run, starts)

    def scores(self, batch: Batch) -> torch.Tensor:
        """The scores ``[k, outputs, samples]`` whose predictions are averaged."""
        return self.combined([self._scores_of(part, batch) for part in self.parts]) + self._correction(batch)

    def combined(self, parts: Sequence[torch.Tensor]) -> torch.Tensor:
        """The last stage, on each part's scores."""
        return torch.cat(list(parts)) if self.blend is None else self.blend(parts)

    def part_multipliers(self, batch: Batch, multipliers: torch.Tensor) -> Sequence[torch.Tensor]:
        """Carry ``multipliers`` of the model's scores back to each part's. The last stage is linear."""
        with torch.enable_grad():
            scores = [self._scores_of(part, batch).clone().requires_grad_() for part in self.parts]
            # Given the multipliers as an argument, torch would spend half a second on importing sympy.
            return torch.autograd.grad((self.combined(scores) * multipliers).sum(), scores)

    def attribute(self, batch: Batch, multipliers: torch.Tensor) -> np.ndarray:
        """As ``Part.attribute``, for the whole model.

        Take the tree ``((a,b),c)`` and a part that gives 0.3 to the input for the clade ``(a,b)``
        and -0.1 to that for c. If a has 30% of the sample's reads and usually 20%, and b none and
        usually 10%, they weigh 0.5 and 0.1, so the tips get 0.25, 0.05 and -0.1. The other parts'
        shares are added to these. A depth correction of 0.04 normalises all features, so they
        share it as 0.025, 0.005 and 0.01.
        """
        pairs = zip(self.parts, self.part_multipliers(batch, multipliers), strict=True)
        by_feature = np.sum([part.attribute(batch, own) for part, own in pairs], axis=0)
        return batch.shared_out(by_feature, (multipliers * self._correction(batch)).sum((0, 1)).numpy())

    def _scores_of(self, part: Part, batch: Batch) -> torch.Tensor:
        if part not in batch.scores:
            batch.scores[part] = part.scores(batch)
        return batch.scores[part]

    def _correction(self, batch: Batch) -> torch.Tensor:
        """What is added to the scores for each sample's sequencing depth."""
        counts = batch.samples.counts
        correction = np.zeros((1, len(counts))) if self.depth_correction is None else self.depth_correction(counts)
        return torch.from_numpy(batch.padded(correction))
