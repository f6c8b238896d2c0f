"""Predictions against the truth: everything that an accuracy report shows, and its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..model.objectives.positive import choose_positive
from ..notes import Note
from . import comparisons, diagnostics, intervals, measures, verdicts
from .baseline_names import OURS, ROLES
from .comparisons import Comparison
from .confounders import Confounder, name_subgroups
from .intervals import Estimate
from .panels import how_often_chosen
from .records import FoldResult, PermutationTest, Study
from .scored import Metric, Scored, arrange
from .truth import true_classes, true_numbers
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
    curves: dict[str, diagnostics.Curves]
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
    ids = pd.Index([name for fold in folds for name in fold.ids], dtype=object)
    if study.labels:
        known, notes = true_classes(truth, ids.unique(), study.labels, all_labels=study.has_probabilities)
    else:
        known, notes = true_numbers(truth, ids.unique())
    # One order, so that a score does not depend on how the predictions were passed.
    repeat = np.repeat([fold.repeat for fold in folds], [len(fold.ids) for fold in folds])
    kept = np.lexsort((ids.to_numpy(str), repeat))
    kept = kept[ids[kept].isin(known.index)]

    def stacked(parts: Sequence[object]) -> np.ndarray:
        return np.concatenate(parts)[kept]  # type: ignore[arg-type]

    names = stacked([np.full(len(fold.ids), fold.name, object) for fold in folds])
    samples = pd.DataFrame({"repeat": repeat[kept], "fold": names, "truth": known[ids[kept]].to_numpy()}, ids[kept])
    labels = [*study.labels, *sorted(set(known) - set(study.labels))] if study.labels else []
    ours = _arrange(samples, stacked([fold.models[OURS] for fold in folds]), labels, study)

    called = bounds = positive = None
    if labels:
        called = stacked([fold.called for fold in folds])
        samples["prediction"] = np.array(labels, object)[called]
        if len(labels) == 2 or study.positive_class is not None:
            positive = choose_positive(labels, np.bincount(ours.truth, minlength=len(labels)), study.positive_class)
        scores = measures.class_scores(ours, called, positive)
    else:
        samples["prediction"] = ours.values[:, 0]
        if folds[0].intervals is not None:
            samples[["lower", "upper"]] = bounds = stacked([fold.intervals for fold in folds])
        scores = measures.value_scores(ours, bounds)
    score = Estimate(*map(float, scores.iloc[0][list(Estimate._fields)]))
    verdict = verdicts.judge(ours, score)

    baselines = {
        name: ours.changed(values=stacked([fold.models[name] for fold in folds]))
        for name in folds[0].models
        if name != OURS
    }
    levels = None if subgroups is None else name_subgroups(subgroups, known.index)[samples.index]
    confounders = [Confounder.of_depths(samples.index.map(study.depths).to_numpy())] if study.depths else []
    confounders += [] if levels is None else [Confounder.of_subgroups(levels)]
    compared = [
        comparisons.compare(name, ROLES.get(name, "rival"), own, ours, verdict) for name, own in baselines.items()
    ]
    compared += [
        comparisons.compare(f"{each.name} alone", each.role, each.alone(ours, names), ours, verdict, each.levels)
        for each in confounders
    ]
    doubts = verdicts.find_doubts(
        ours,
        score,
        folds_unknown=study.kind in ("unknown", "unknown-folds"),
        contradicted=permutations is not None and permutations.finds_nothing,
        confounded=any(each.explains_ours for each in compared),
    )

    def parts(keys: pd.DataFrame) -> pd.DataFrame:
        return comparisons.score_parts(ours, keys, called, positive)

    sizes = sorted(set.intersection(*(set(fold.by_panel_size) for fold in folds)))
    panels = [ours.changed(values=stacked([fold.by_panel_size[size] for fold in folds])) for size in sizes]
    return Evaluation(
        outcome_name=str(truth.name),
        study=study,
        verdict="inconclusive" if doubts else verdict,
        doubts=doubts,
        metric=ours.metric,
        score=score,
        chance=ours.chance,
        useful=verdicts.useful_score(ours),
        within_folds=ours.levelled,
        positive_class=None if positive is None else labels[positive],
        n_groups=ours.n_groups,
        samples=samples,
        scores=scores,
        repeat_scores=intervals.repeat_scores(ours, ours.replicates),
        comparisons=compared,
        folds=parts(samples[["repeat", "fold"]]) if study.has_folds else pd.DataFrame(),
        subgroups=pd.DataFrame() if levels is None else parts(levels.to_frame("subgroup")),
        subgroups_name=None if levels is None else str(levels.name),
        curves=_curves(ours, baselines, labels, positive),
        coverage=None if bounds is None else measures.coverage_by_quarter(ours, bounds),
        thresholds=[fold.threshold for fold in folds if fold.threshold is not None],
        panel_sizes=pd.DataFrame(map(intervals.main_score, panels), pd.Index(sizes, name="size")),
        panel_members=how_often_chosen(folds, study.members),
        permutations=permutations,
        notes=[*notes, *study.notes],
    )


def _arrange(samples: pd.DataFrame, values: np.ndarray, labels: list[str], study: Study) -> Scored:
    metric: Metric = "R²" if not labels else "ROC-AUC" if study.has_probabilities else "Balanced accuracy"
    return arrange(
        metric,
        pd.Index(labels).get_indexer(samples["truth"]) if labels else samples["truth"].to_numpy(float),
        np.pad(values, [(0, 0), (0, len(labels) - len(study.labels))]),
        groups=(samples.index.map(study.groups) if study.groups else samples.index).to_numpy(),
        repeat=samples["repeat"].to_numpy(),
        fold=samples["fold"].to_numpy(),
        named=study.kind == "named-folds",
        overlap=float(study.kind.startswith("unknown") or samples["fold"].nunique() > 1),
    )


def _curves(
    ours: Scored, baselines: dict[str, Scored], labels: list[str], positive: int | None
) -> dict[str, diagnostics.Curves]:
    if ours.metric != "ROC-AUC" or np.isnan(ours.replicates[0]):
        return {}
    if len(labels) == 2 and positive is not None:
        return {labels[positive]: diagnostics.curves(ours, positive, baselines, with_band=True)}
    return {labels[code]: diagnostics.curves(ours, code, {}, with_band=False) for code in np.unique(ours.truth)}
