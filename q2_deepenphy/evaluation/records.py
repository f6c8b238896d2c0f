"""Predictions and how they came about, as plain data that can pass between actions."""

import json
from dataclasses import asdict, dataclass, field
from typing import Literal

import numpy as np

from ..model.options import Options
from ..notes import Note

Kind = Literal["random-folds", "named-folds", "test-set", "new-samples", "unknown-folds", "unknown"]
"""The last two are predictions that come without their folds, from a cross-validation or from anywhere."""


@dataclass(frozen=True, eq=False)
class FoldResult:
    """What the models that were trained without some samples predict for them.

    Attributes
    ----------
    models : dict
        By name, ours first: ``[samples, classes]`` probabilities, or ``[samples, 1]`` numbers.
    called : ndarray, optional
        The position of the class that our model calls each sample, at ``threshold`` if it has one.
    intervals : ndarray, optional
        ``[samples, 2]``.
    panel, by_panel_size
        The tree's nodes that our model chose, and its predictions had it chosen other numbers of them.
    """

    name: str
    ids: list[str]
    models: dict[str, np.ndarray]
    repeat: int = 1
    called: np.ndarray | None = None
    intervals: np.ndarray | None = None
    threshold: float | None = None
    panel: list[int] = field(default_factory=list)
    by_panel_size: dict[int, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True)
class Twins:
    """``n_samples`` have a near twin, and ``agreement`` of their outcomes is ``expected`` of other neighbours."""

    n_samples: int
    agreement: float
    expected: float


@dataclass(frozen=True)
class Member:
    """A taxon or clade that some model chose for its panel."""

    node: int
    name: str
    features: list[str]
    in_final_model: bool


@dataclass(frozen=True)
class Reading:
    """How well a stored model could read a new table: its mean ``known_share`` of reads, and the samples by flag."""

    known_share: float
    flags: dict[str, int]
    knows_training_samples: bool
    is_mapped: bool = False


@dataclass(frozen=True, kw_only=True)
class Training:
    """How the models were set up. ``n_samples`` counts those that only trained too."""

    seed: int
    n_samples: int
    n_features: int
    preset: str
    has_trees: bool
    covariates: list[str]
    balanced: bool
    specificity: float | None
    panel_size: int | None

    @classmethod
    def of(cls, options: Options, seed: int, n_samples: int, n_features: int, covariates: list[str]) -> "Training":
        return cls(
            seed=seed,
            n_samples=n_samples,
            n_features=n_features,
            preset=options.preset,
            has_trees=options.n_trees != 0,
            covariates=covariates,
            balanced=options.class_weight == "balanced",
            specificity=options.specificity,
            panel_size=options.panel_size,
        )


@dataclass(frozen=True, kw_only=True)
class Study:
    """All that is known of the predictions beside their values.

    Attributes
    ----------
    labels : list of str
        The classes, in the order of the probabilities; none for a number.
    has_probabilities : bool
        If not, each sample has a 1 for the class that it was called.
    groups, depths : dict
        By sample: the number of its group, and how many reads it has. Either may be empty.
    n_trained_on : int
        The samples that are not scored because the model was trained on them.
    """

    kind: Kind
    labels: list[str] = field(default_factory=list)
    has_probabilities: bool = True
    positive_class: str | None = None
    confidence: float | None = None
    folds_name: str | None = None
    group_name: str | None = None
    groups: dict[str, int] = field(default_factory=dict)
    has_blank_covariates: bool = False
    depths: dict[str, float] = field(default_factory=dict)
    twins: Twins | None = None
    reading: Reading | None = None
    n_trained_on: int = 0
    members: list[Member] = field(default_factory=list)
    training: Training | None = None
    notes: list[Note] = field(default_factory=list)

    @property
    def folds_unknown(self) -> bool:
        return self.kind in ("unknown", "unknown-folds")

    @property
    def has_folds(self) -> bool:
        return self.kind in ("random-folds", "named-folds", "test-set")


@dataclass(frozen=True, eq=False)
class PermutationTest:
    """The ridge regression's ROC-AUC, or correlation, with the real outcome and with each ``permuted`` one."""

    real: float
    permuted: np.ndarray

    @property
    def p_value(self) -> float:
        return float((1 + (~(self.permuted < self.real - 1e-12)).sum()) / (1 + len(self.permuted)))

    @property
    def lowest_p(self) -> float:
        return 1 / (1 + len(self.permuted))

    @property
    def finds_nothing(self) -> bool:
        """With few permutations p cannot reach 0.05, so then it takes one that matches the real score."""
        return self.p_value > max(0.05, self.lowest_p)


def write_results(folds: list[FoldResult], study: Study | None) -> str:
    content = {"folds": [vars(fold) for fold in folds], "study": study and asdict(study)}
    return json.dumps(content, default=lambda array: array.tolist())


def read_results(text: str) -> tuple[list[FoldResult], Study | None]:
    content, folds = json.loads(text), []
    for fold in content["folds"]:
        fold |= {name: np.array(fold[name]) for name in ("called", "intervals") if fold[name] is not None}
        fold["models"] = {name: np.array(values) for name, values in fold["models"].items()}
        fold["by_panel_size"] = {int(size): np.array(values) for size, values in fold["by_panel_size"].items()}
        folds.append(FoldResult(**fold))
    if (study := content["study"]) is None:
        return folds, None
    kinds = {"twins": Twins, "reading": Reading, "training": Training}
    study |= {name: kind(**study[name]) for name, kind in kinds.items() if study[name]}
    study["members"] = [Member(**member) for member in study["members"]]
    return folds, Study(**study | {"notes": [Note(**note) for note in study["notes"]]})
