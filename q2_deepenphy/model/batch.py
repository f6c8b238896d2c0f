"""Samples as the parts of a trained model read them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar, cast

import numpy as np
import torch

from ..cohort.samples import Samples
from ..compute.threads import Threads
from ..features.covariates import Covariate
from ..features.views import View
from ..phylogeny.tree import Tree
from .objectives import Objective

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Frame:
    """What a model's parts share: what they predict, and from what.

    Attributes
    ----------
    composition : ndarray
        Each tip's mean share of the training samples' reads.
    views : dict
        The views that the parts read, by tag.
    """

    objective: Objective
    tree: Tree
    composition: np.ndarray
    covariates: list[Covariate]
    views: dict[str, View]


@dataclass(frozen=True, eq=False)
class Worker:
    """Where one thread computes, and what it keeps from batch to batch."""

    threads: Threads
    device: str
    _kept: dict[object, object] = field(default_factory=dict)

    def kept(self, owner: object, make: Callable[[], T]) -> T:
        if owner not in self._kept:
            self._kept[owner] = make()
        return cast(T, self._kept[owner])


@dataclass(frozen=True, eq=False)
class Batch:
    """A few samples. ``with_reference``, every array ``[..., samples]`` leads with a column for the mean inputs.

    ``scores`` keeps those of each part that has scored it, and ``translations`` the batch in each prior's features.
    """

    frame: Frame
    samples: Samples
    worker: Worker
    with_reference: bool = False
    scores: dict[object, torch.Tensor] = field(default_factory=dict)
    translations: dict[object, "Batch"] = field(default_factory=dict)
    _inputs: dict[str, torch.Tensor] = field(default_factory=dict)

    def inputs(self, view: str) -> torch.Tensor:
        """``[inputs, samples]``, made once for all the parts that read this view."""
        if view not in self._inputs:
            own = self.frame.views[view]
            x = own.inputs(self.samples).batch(np.arange(len(self.samples)))
            self._inputs[view] = (
                torch.cat([torch.from_numpy(own.reference)[:, None], x], 1) if self.with_reference else x
            )
        return self._inputs[view]

    def padded(self, values: np.ndarray) -> np.ndarray:
        """``[rows, samples]`` with zeros for the reference."""
        return np.pad(values, ((0, 0), (int(self.with_reference), 0)))

    @cached_property
    def tip_weights(self) -> np.ndarray:
        """``[tips, samples]``: how a clade's attribution is shared among its tips.

        A tip weighs its share of the sample's reads plus its usual share, so that a clade which is
        missing is charged to the tips that usually make it up.
        """
        return self.padded(self.samples.counts.proportions().toarray().T) + self.frame.composition[:, None]

    def to_features(self, view: str, by_input: np.ndarray) -> np.ndarray:
        """Attributions ``[inputs, samples]`` as ``[tips + covariates, samples]``."""
        return self.frame.views[view].to_features(by_input, self.tip_weights)

    def shared_out(self, by_feature: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """Add ``amounts`` ``[samples]``, which belong to no one feature, to all tips by their size of effect."""
        n_tips = len(self.frame.composition)
        sizes = np.abs(by_feature[:n_tips]) + 1e-300
        by_feature[:n_tips] += sizes / sizes.sum(0) * amounts
        return by_feature
