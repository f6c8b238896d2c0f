"""What every part of an ensemble can do."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np
import torch

from ...cohort.samples import Samples
from ...features.views import View
from ...stored import Fields, Stored
from ..batch import Batch, Frame
from ..training import Training


class Part(ABC):
    """Something that scores samples. ``tag`` names it in a stored model, and ``title`` to people."""

    tag: ClassVar[str]
    title: ClassVar[str]

    @abstractmethod
    def scores(self, batch: Batch) -> torch.Tensor:
        """``[k, outputs, samples]`` as float64, from ``k`` predictors that count alike."""

    @abstractmethod
    def attribute(self, batch: Batch, multipliers: torch.Tensor) -> np.ndarray:
        """``[tips + covariates, samples]``, for a batch that leads with the reference.

        Each sample's column adds up to its scores less the reference's, times ``multipliers``
        ``[k, outputs, samples]`` and summed.
        """

    def centred_on(self, samples: Samples, views: dict[str, View]) -> "Part":
        """With the same scores, but explaining them against other ``samples``, on which the ``views`` are centred."""
        return self

    @abstractmethod
    def facts(self) -> dict[str, str | int]:
        """Its settings and sizes by name, for the model's card."""

    @abstractmethod
    def store(self) -> Stored: ...

    @classmethod
    @abstractmethod
    def load(cls, fields: Fields, frame: Frame) -> "Part":
        """Read what ``store`` gave, and check that it fits the ``frame``."""


class Trained(NamedTuple):
    """A part, and its scores ``[k, outputs, samples]`` for each fold's validation samples in turn."""

    part: Part
    held_out: torch.Tensor


class Learner(Part):
    """A part that is trained on the cohort, once for each validation fold."""

    @classmethod
    @abstractmethod
    def train(cls, training: Training) -> Trained:
        """Whatever reads outcomes for a fold may see only that fold's training samples."""
