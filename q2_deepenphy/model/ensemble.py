"""A trained DeepEn-Phy ensemble as plain data, and its predictions."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import torch

from ..cohort.columns import label
from ..cohort.counts import Counts
from ..cohort.samples import Samples, align_samples
from ..compute.devices import choose_device
from ..compute.threads import Threads, using_threads
from ..features.views import View
from ..network.layout import Layout, Member
from ..network.objective import expected
from ..network.phynn import PhyNNs, State
from ..notes import Note
from ..phylogeny.tree import Tree
from .boosting import Trees
from .calibration import Blend, Errors
from .depth import DepthCorrection
from .settings import Options, Settings

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Scale:
    """A regressor's outcome is ``mean + sd * score``, with the score held between ``low`` and ``high``."""

    mean: float
    sd: float
    low: float | None
    high: float | None


@dataclass(frozen=True, eq=False)
class Record:
    """How a model was trained.

    Attributes
    ----------
    banded_tree : Tree
        The tree that was cut into bands.
    kept_step : int, optional
        The step whose state all networks kept; None where each member kept its own best.
    curves : ndarray
        ``[checks, members]``: validation ROC-AUC or MSE during training, averaged over folds.
    merits : ndarray
        The same for each member as it was kept.
    skill : ndarray
        ``[folds, members]``: how well each network's scores track its validation samples' outcomes,
        as a correlation in standard errors.
    """

    options: Options
    seed: int
    n_samples: int
    n_groups: int
    group_name: str | None
    notes: list[Note]
    banded_tree: Tree
    kept_step: int | None
    curves: np.ndarray
    merits: np.ndarray
    skill: np.ndarray


@dataclass(frozen=True, eq=False)
class Model:
    """One member for each bandwidth, with one state for each validation fold.

    Without a ``blend``, the members' probabilities or values are averaged, as in the paper.
    """

    outcome_name: str
    classes: list[Any] | None
    scale: Scale | None
    tree: Tree
    view: View
    settings: Settings
    bandwidths: list[float]
    members: list[Member]
    states: list[State]
    trees: Trees
    blend: Blend | None
    depth: DepthCorrection | None
    errors: Errors | None
    record: Record

    @cached_property
    def layout(self) -> Layout:
        n_classes = len(self.classes or [])
        return self.settings.layout(self.members, n_classes if n_classes > 2 else 1)

    @property
    def labels(self) -> list[str]:
        """The classes as text."""
        return [label(value) for value in self.classes or []]

    @property
    def covariate_names(self) -> list[str]:
        return [covariate.name for covariate in self.view.covariates]

    def align(self, counts: Counts, covariates: Any = None, *, skip_empty: bool = False) -> Samples:
        return align_samples(
            counts,
            self.tree.tip_ids,
            covariates=covariates,
            covariate_names=self.covariate_names,
            skip_empty=skip_empty,
        )

    def blended(self, networks: torch.Tensor, trees: torch.Tensor) -> torch.Tensor:
        """The scores ``[k, outputs, samples]`` whose predictions are averaged: one blend, or all networks'.

        ``networks`` are scores ``[networks, outputs, samples]``, and ``trees`` ``[outputs, samples]``.
        """
        return networks if self.blend is None else self.blend(_mean(networks), trees)[None]

    def correction(self, counts: Counts) -> torch.Tensor:
        """What is added to the scores for each sample's sequencing depth."""
        return torch.from_numpy(np.zeros((1, len(counts))) if self.depth is None else self.depth(counts))

    def link(self, scores: torch.Tensor) -> torch.Tensor:
        """Probabilities ``[classes, samples]`` or values ``[1, samples]`` from ``scores``."""
        result = _mean(expected(scores, classify=self.scale is None))
        if self.scale is None:
            return result
        if self.scale.low is not None:
            result = result.clamp(self.scale.low, self.scale.high)
        return self.scale.mean + self.scale.sd * result

    def map_batches(
        self,
        function: Callable[[Sequence[PhyNNs], torch.Tensor, Samples], T],
        samples: Samples,
        threads: Threads,
        *,
        device: str = "auto",
        size: int = 64,
        layout: Layout | None = None,
    ) -> list[T]:
        """Call ``function(networks, x, samples)`` on batches of samples, side by side, in bounded memory."""
        device, layout, starts = choose_device(device), layout or self.layout, range(0, len(samples), size)
        own = threading.local()

        def run(start: int) -> T:
            if not hasattr(own, "networks"):
                own.networks = [PhyNNs(layout, s, threads.part(len(starts)), device=device).eval() for s in self.states]
            batch = samples.take(np.arange(start, min(start + size, len(samples))))
            return function(own.networks, self.view.inputs(self.tree, batch).batch(np.arange(len(batch))), batch)

        return threads.map(run, starts)

    def scores(self, samples: Samples, threads: Threads, device: str) -> torch.Tensor:
        def run(networks: Sequence[PhyNNs], x: torch.Tensor, batch: Samples) -> torch.Tensor:
            outputs = torch.cat([network(x).cpu() for network in networks]).double()
            return self.blended(outputs, torch.from_numpy(self.trees.scores(x.numpy()))) + self.correction(batch.counts)

        return torch.cat(self.map_batches(run, samples, threads, device=device), dim=-1)

    def predict(self, samples: Samples, *, n_jobs: int | None = None, device: str = "auto") -> np.ndarray:
        """Probabilities ``[samples, classes]`` or values ``[samples, 1]``."""
        with using_threads(n_jobs) as threads:
            return self.link(self.scores(samples, threads, device)).numpy().T

    def intervals(self, predictions: np.ndarray, confidence: float) -> np.ndarray:
        """A regressor's lower and upper bounds ``[samples, 2]`` for ``predictions`` ``[samples, 1]``."""
        assert self.errors is not None
        return predictions + self.errors.half_width(confidence) * np.array([-1, 1])


def _mean(values: torch.Tensor) -> torch.Tensor:
    """The mean over the first axis, added in one order however many samples there are."""
    return sum(values[1:], values[0]) / len(values)
