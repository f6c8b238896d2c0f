"""What a user asks of a cross-validation, and the folds and facts that follow from it. Nothing here trains a model."""

import json
import math
from dataclasses import asdict, dataclass, replace

import numpy as np

from ..cohort import columns
from ..cohort.outcome import ClassOutcome
from ..cohort.training import Cohort
from ..model.objectives.positive import choose_positive
from ..model.options import Options
from .baseline_names import cost_of
from .confounders import sequencing_depths
from .planning import Fold, plan_folds
from .records import Kind, Study, Training
from .relatedness import find_twins

_LONG_RUN, _STEP = 120, 20
"""Seconds on one core: a run worth saving as it goes, and the work to save at a time."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """All but the data, so that a step on another machine can rebuild the cohort and its folds."""

    classify: bool
    options: Options
    baselines: list[str]
    cv: int = 5
    test_size: float | None = None
    repeats: int = 1
    confidence: float = 0.9
    covariate_columns: list[str] | None = None
    unit_lengths: bool = False
    keep_outliers: bool = False
    seed: int = 0

    def as_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Request":
        values = json.loads(text)
        return cls(**values | {"options": Options.named(values["options"])})

    @property
    def other_panel_sizes(self) -> list[int]:
        """Sizes to try beside the one that was asked for, to show what it costs."""
        size = self.options.panel_size or 0
        return sorted({math.ceil(size / 8), math.ceil(size / 4), math.ceil(size / 2), min(2 * size, 1000)} - {size})

    def options_for(self, cohort: Cohort) -> Options:
        """With the positive class settled on all samples, as the rarer class may differ between folds."""
        if not (labels := class_labels(cohort)):
            return self.options
        positive = choose_positive(labels, cohort.outcome.matrix.sum(0), self.options.positive_class)
        return replace(self.options, positive_class=labels[positive])

    def folds(self, cohort: Cohort, named: np.ndarray | None) -> list[Fold]:
        outcome, groups = cohort.outcome, cohort.groups
        return plan_folds(
            outcome, groups, seed=self.seed, cv=self.cv, test_size=self.test_size, named=named, repeats=self.repeats
        )

    def study(self, cohort: Cohort, folds_name: str | None) -> Study:
        ids, labels, covariates = cohort.samples.ids, class_labels(cohort), list(cohort.samples.covariates)
        n_features = int(np.count_nonzero(cohort.samples.counts.feature_totals))
        kind: Kind = "named-folds" if folds_name else "random-folds" if self.test_size is None else "test-set"
        return Study(
            kind=kind,
            labels=labels,
            positive_class=(self.options_for(cohort) if len(labels) == 2 else self.options).positive_class,
            confidence=None if labels else self.confidence,
            folds_name=folds_name,
            group_name=cohort.group_name,
            groups=dict(zip(ids, cohort.groups, strict=True)),
            depths=dict(zip(ids, sequencing_depths(cohort.samples.counts), strict=True)),
            twins=find_twins(cohort) if cohort.group_name is None else None,
            training=Training.of(self.options, self.seed, len(cohort), n_features, covariates),
            has_blank_covariates=bool(cohort.samples.covariates.isna().any(axis=None)),
            notes=cohort.notes,
        )

    def folds_in_a_step(self, cohort: Cohort, n_folds: int) -> int | None:
        """How many folds to save at a time; None for a run so short that saving would cost more than it spares."""
        cells = len(cohort) * (len(cohort.tree.tip_ids) + 1000)
        n_fits = 1 + sum(map(cost_of, self.baselines)) + len(self.other_panel_sizes)
        seconds = (0.2 + cells / 4e6) * max(1, (self.options.epochs or 0) / 20) * n_fits
        return None if seconds * (n_folds + 1) < _LONG_RUN else max(1, int(_STEP / seconds))


def class_labels(cohort: Cohort) -> list[str]:
    return (
        [columns.label(value) for value in cohort.outcome.classes] if isinstance(cohort.outcome, ClassOutcome) else []
    )
