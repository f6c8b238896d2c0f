"""Predictions against the truth: everything that an accuracy report shows, and its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import binom

from ..notes import Note
from . import intervals, verdicts
from .baseline_names import OURS, ROLES
from .comparisons import Comparison, compare, score_parts
from .confounders import Confounder, name_subgroups
from .panels import how_often_chosen
from .records import FoldResult, PermutationTest, Study
from .scored import Estimate, Metric
from .stack import Stack, predicted_ids
from .tasks import kind_of_study
from .tasks.curves import Curves
from .verdicts import Doubt, Verdict


@dataclass(frozen=True, eq=False)
class Evaluation:
    """
    Attributes
    ----------
    doubts : list
        What speaks against taking the main score's interval at its word. Any of them makes the verdict inconclusive.
    useful : float
        The main score that a study must rule out to show that there is no signal.
    within_folds : bool
        Whether samples were compared only with those of their own fold.
    samples : DataFrame
        By id, for each repeat: ``repeat``, ``fold``, ``truth``, ``prediction``, and ``lower`` and ``upper`` if known.
    scores : DataFrame
        By metric, the main one first: ``value``, its 95% interval ``low`` to ``high``, and ``no_skill``.
    folds, subgroups : DataFrame
        A row for each, as ``comparisons.score_parts`` gives them.
    curves : dict
        By class: only the positive one if there are two.
    panel_sizes, panel_members
        The main score by the panel's size, and the share of the folds that chose each member.
    """

    outcome_name: str
    study: Study
    verdict: Verdict
    doubts: list[Doubt]
    metric: Metric
    score: Estimate
    chance: float
    useful: float
    within_folds: bool
    positive_class: str | None
    n_groups: int
    samples: pd.DataFrame
    scores: pd.DataFrame
    repeat_scores: np.ndarray
    comparisons: list[Comparison]
    folds: pd.DataFrame
    subgroups: pd.DataFrame
    subgroups_name: str | None
    curves: dict[str, Curves]
    coverage: pd.DataFrame | None
    thresholds: list[float]
    panel_sizes: pd.DataFrame
    panel_members: pd.DataFrame
    permutations: PermutationTest | None
    notes: list[Note]

    @property
    def n_samples(self) -> int:
        return int(self.samples.index.nunique())

    @property
    def drifted(self) -> bool:
        """Whether the predictions are clearly too high or too low on average."""
        return "Mean error" in self.scores.index and (error := self.estimate("Mean error")).low * error.high > 0

    @property
    def wrong_slope(self) -> bool:
        """Whether the predictions are clearly too sure or too cautious."""
        if "Calibration slope" not in self.scores.index:
            return False
        return (slope := self.estimate("Calibration slope")).high < 1 or slope.low > 1

    @property
    def wanted_specificity(self) -> float | None:
        return self.study.training.specificity if self.study.training and self.thresholds else None

    @property
    def folds_short_of_specificity(self) -> pd.DataFrame:
        """The user's folds with more false alarms than the wanted specificity gives once in a hundred."""
        if self.wanted_specificity is None or self.study.kind != "named-folds":
            return self.folds[:0]
        others = self.folds["n_samples"] - self.folds["n_positive"]
        cleared = (others * self.folds["specificity"]).round()
        return self.folds[binom.cdf(cleared, others, self.wanted_specificity) < 0.01]

    def estimate(self, metric: str) -> Estimate:
        return Estimate(*self.scores.loc[metric, list(Estimate._fields)])


def evaluate(
    folds: Sequence[FoldResult],
    study: Study,
    truth: pd.Series,
    *,
    subgroups: pd.Series | None = None,
    permutations: PermutationTest | None = None,
) -> Evaluation:
    """Score our model and its baselines on the samples whose ``truth`` is known."""
    kind = kind_of_study(study)
    known, notes = kind.known_truth(truth, predicted_ids(folds).unique(), study)
    stack = Stack(folds, known)
    ours, ids = kind.of(stack, study).arranged(named=study.kind == "named-folds"), stack.samples.index
    estimates, no_skill = ours.all_scores()
    scores = pd.DataFrame.from_dict(estimates, orient="index", columns=Estimate._fields).rename_axis("metric")
    verdict = verdicts.judge(ours, score := estimates[ours.metric])

    baselines = {name: ours.with_values(stack.model(name)) for name in folds[0].models if name != OURS}
    levels = None if subgroups is None else name_subgroups(subgroups, known.index)[ids]
    confounders = [Confounder.of_depths(ids.map(study.depths).to_numpy())] if study.depths else []
    confounders += [] if levels is None else [Confounder.of_subgroups(levels)]
    compared = [compare(name, ROLES.get(name, "rival"), own, ours, verdict) for name, own in baselines.items()]
    compared += [compare(f"{c.name} alone", c.role, c.alone(ours), ours, verdict, c.levels) for c in confounders]
    doubts = verdicts.find_doubts(
        ours,
        score,
        folds_unknown=study.folds_unknown,
        contradicted=permutations is not None and permutations.finds_nothing,
        confounded=any(each.explains_ours for each in compared),
    )
    sizes = pd.Index(sorted(folds[0].by_panel_size), name="size")
    return Evaluation(
        outcome_name=str(truth.name),
        study=study,
        verdict="inconclusive" if doubts else verdict,
        doubts=doubts,
        metric=ours.metric,
        score=score,
        chance=ours.chance,
        useful=ours.useful,
        within_folds=ours.levels is not None,
        positive_class=ours.positive_class,
        n_groups=ours.n_groups,
        samples=stack.samples.assign(**ours.predictions()),
        scores=scores.assign(no_skill=pd.Series(no_skill, dtype=float)),
        repeat_scores=intervals.repeat_scores(ours, ours.replicates),
        comparisons=compared,
        folds=score_parts(ours, stack.samples[["repeat", "fold"]]) if study.has_folds else pd.DataFrame(),
        subgroups=pd.DataFrame() if levels is None else score_parts(ours, levels.to_frame("subgroup")),
        subgroups_name=None if levels is None else str(levels.name),
        curves=ours.curves(baselines),
        coverage=ours.coverage(),
        thresholds=[fold.threshold for fold in folds if fold.threshold is not None],
        panel_sizes=pd.DataFrame([ours.with_values(stack.panel(size)).estimate() for size in sizes], sizes),
        panel_members=how_often_chosen(folds, study.members),
        permutations=permutations,
        notes=[*notes, *study.notes],
    )
