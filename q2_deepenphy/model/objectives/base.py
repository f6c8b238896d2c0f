"""What every learner needs to know about the task, and nothing else asks."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ...cohort.outcome import Outcome
from ...stored import Fields, Stored
from ..options import Options
from ..presets import Preset

if TYPE_CHECKING:  # Objectives use only tensors' methods, so that reports can read one without loading torch.
    from torch import Tensor


@dataclass(frozen=True, eq=False)
class Objective(ABC):
    """An outcome's loss, its derivatives, and the link from a learner's scores to predictions.

    ``scores`` are ``[..., outputs, samples]``, and ``targets`` ``[columns, samples]``; for ``loss``, also with leading
    axes.

    Attributes
    ----------
    metric : str
        The name of ``score``, which is better when higher.
    usual_curvature : float
        About one sample's curvature, for penalties that are stated in samples.
    paper_width, paper_l1, paper_l2
        The published settings for this kind of outcome.
    """

    tag: ClassVar[str]
    outcome_kind: ClassVar[type[Outcome]]
    metric: ClassVar[str]
    usual_curvature: ClassVar[float]
    paper_width: ClassVar[int]
    paper_l1: ClassVar[float]
    paper_l2: ClassVar[float]

    name: str

    @classmethod
    @abstractmethod
    def fit(cls, outcome: Outcome, options: Options, preset: Preset) -> "Objective": ...

    @property
    @abstractmethod
    def n_outputs(self) -> int: ...

    @property
    @abstractmethod
    def labels(self) -> list[str]:
        """The classes as text; none for a number."""

    @abstractmethod
    def targets(self, outcome: Outcome) -> np.ndarray:
        """The outcome as learners read it."""

    @abstractmethod
    def expected(self, scores: "Tensor") -> "Tensor":
        """The targets that ``scores`` predict."""

    @abstractmethod
    def loss(self, scores: "Tensor", targets: "Tensor") -> "Tensor":
        """``[...]``: the mean over samples."""

    @abstractmethod
    def log_likelihood(self, scores: "Tensor", targets: "Tensor") -> "Tensor":
        """``[...]``: the mean over samples, up to a constant."""

    @abstractmethod
    def derivatives(self, scores: "Tensor", targets: "Tensor") -> tuple["Tensor", "Tensor"]:
        """Each sample's gradient and curvature ``[..., outputs, samples]``, up to one common factor."""

    @abstractmethod
    def intercept(self, targets: "Tensor") -> np.ndarray:
        """The best scores ``[outputs]`` that ignore the inputs."""

    @abstractmethod
    def softened(self, targets: "Tensor", n_groups: int) -> "Tensor":
        """The targets for a fit whose slopes must stay finite, even if the scores are perfect."""

    @abstractmethod
    def score(self, scores: "Tensor", targets: "Tensor") -> np.ndarray:
        """The ``metric`` ``[k]`` of ``scores`` ``[k, outputs, samples]``; NaN where it is undefined."""

    @abstractmethod
    def link(self, scores: "Tensor") -> "Tensor":
        """Probabilities ``[classes, samples]`` or values ``[1, samples]``, averaged over ``[k, outputs, samples]``."""

    @abstractmethod
    def calibrated(self, scores: "Tensor", outcome: Outcome) -> "Objective":
        """This objective with what it learns from held-out ``scores``: a threshold, or intervals."""

    @abstractmethod
    def explained(self, target_class: object = None) -> tuple[int, str]:
        """The row of the predictions to explain, and its name."""

    @abstractmethod
    def conversion_from(self, other: "Objective") -> np.ndarray:
        """The matrix ``[outputs, outputs]`` that turns another model's scores into ours, but for a constant.

        Refuses a model of another outcome.
        """

    @abstractmethod
    def store(self) -> Stored: ...

    @classmethod
    @abstractmethod
    def load(cls, fields: Fields) -> "Objective": ...


def ordered_mean(values: "Tensor") -> "Tensor":
    """The mean over the first axis, added in one order however many samples there are."""
    return sum(values[1:], values[0]) / len(values)
