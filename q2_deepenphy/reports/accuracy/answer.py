"""The report's headline: the finding in a few sentences, bad news included."""

import numpy as np

from ...evaluation.baseline_names import Role
from ...evaluation.comparisons import Comparison
from ...evaluation.scoring import Evaluation
from ...evaluation.tasks.numbers import POOLED
from ...wording import counted, number, percent
from .estimates import with_interval
from .in_use import at_threshold, in_another_study

_ENOUGH_TO_QUOTE = 15
"""Samples in a typical fold or subgroup, under which their scores are mostly noise."""


def answer(result: Evaluation) -> str:
    if np.isnan(result.score.value):
        cause = "no fold has several values of" if result.within_folds else "they all have one"
        finding = (
            f"Inconclusive: {result.metric} is undefined on these {counted(result.n_samples, 'sample')}, because "
            f"{cause} {result.outcome_name}."
        )
        return " ".join([finding, *in_another_study(result)])
    parts = [
        _finding,
        _doubts,
        _confounders,
        _relatedness,
        at_threshold,
        _additions,
        _rivals,
        _spread,
        in_another_study,
    ]
    return " ".join(sentence for part in [*parts, _assumptions] for sentence in part(result))


def _finding(result: Evaluation) -> list[str]:
    name, score, test = result.outcome_name, result.score, result.permutations
    opening = {
        "signal": f"The model predicts {name} better than chance{_reservation(result)}",
        "none": f"The model predicts {name} no better than chance",
        "inconclusive": f"Inconclusive: this study does not settle whether the microbiome can predict {name}",
    }[result.verdict]
    facts = [] if np.isnan(score.low) else [f"95% interval {number(score.low)} to {number(score.high)}"]
    facts.append(f"chance {result.chance:.3g}")
    if test is not None:
        facts.append(f"permutation p = {test.p_value:.3g}" + ", its lowest possible" * (test.p_value == test.lowest_p))
    where = counted(result.n_samples, "sample")
    if result.n_groups < result.n_samples:
        where += f" in {counted(result.n_groups, 'group')}"
    sentences = [f"{opening}. {result.metric} is {number(score.value)} ({'; '.join(facts)}) on {where}."]
    if result.verdict == "inconclusive" and not result.doubts:
        needed = "groups" if result.n_groups < result.n_samples else "samples"
        sentences.append(f"That allows both chance and a useful model; more {needed} would tell.")
    if result.positive_class is not None:
        sentences.append(f"The positive class is {result.positive_class}.")
    return sentences


def _reservation(result: Evaluation) -> str:
    if result.study.twins is not None:
        return ", but perhaps only because the samples are related"
    if any(each.standing != "ahead" and each.verdict == "signal" for each in _with_role(result, "covariates")):
        return ", but not clearly better than its covariates do alone"
    return ", though weakly" if result.score.high < result.useful else ""


def _doubts(result: Evaluation) -> list[str]:
    sentences = []
    if "permutations" in result.doubts:
        sentences.append("The score lies above chance, but the permutation test does not confirm it.")
    if "below-chance" in result.doubts:
        sentences.append(
            "A score so far below chance comes from swapped labels, or from pooling the folds of a cross-validation: "
            "if these predictions have folds, give them."
        )
    elif result.metric != "R²" and result.score.high < result.chance and result.study.kind == "new-samples":
        sentences.append("It is clearly below chance: check that the labels are not swapped.")
    if "wrong-level" in result.doubts:
        ranks = with_interval(result.estimate("Rank correlation"))
        sentences.append(
            f"The predictions do follow the truth, with a rank correlation of {ranks}, but are not clearly closer to "
            "it than the mean is."
        )
    return sentences


def _confounders(result: Evaluation) -> list[str]:
    sentences = []
    for each in result.comparisons:
        if each.adjusted is None:
            continue
        alike = "of similar depth" if each.role == "depth" else f"of the same {result.subgroups_name}"
        sentences.append(f"Beware: {each.name} predicts {result.outcome_name}, at {with_interval(each.score)}.")
        if np.isnan(each.adjusted.value):
            sentences.append(f"Samples {alike} all have one outcome, so the microbiome cannot be told from it.")
        else:
            ending = ", so it may have learned nothing else" * each.explains_ours
            sentences.append(f"Among samples {alike} the model scores {with_interval(each.adjusted)}{ending}.")
    return sentences


def _relatedness(result: Evaluation) -> list[str]:
    if (twins := result.study.twins) is None:
        return []
    return [
        f"Beware: the samples look related. {twins.n_samples:,} have a near twin, which shares their outcome "
        f"{percent(twins.agreement)} of the time, against {percent(twins.expected)} for other similar samples. If they "
        "share a subject, family or cage, this score is too high: run again with groups."
    ]


def _additions(result: Evaluation) -> list[str]:
    """What the microbiome adds to the covariates, all features to a panel, and a prior to the model."""
    sentences = []
    for each in _with_role(result, "covariates"):
        verb = "adds" if each.standing == "ahead" else "adds nothing clear to them: the difference is"
        sentences.append(
            f"The covariates alone score {number(each.score.value)}, and the microbiome {verb} "
            f"{with_interval(each.lead)}."
        )
    for each in _with_role(result, "without-panel"):
        sentences.append(
            f"It reads only a panel. All features would give {number(each.score.value)}, so the panel changes the "
            f"score by {with_interval(each.lead)}."
        )
    for without, alone in zip(_with_role(result, "without-prior"), _with_role(result, "prior"), strict=True):
        effect = {"ahead": "clearly helped", "tied": "made no clear difference", "behind": "did harm"}[without.standing]
        sentences.append(
            f"The prior {effect}: without it the model scores {number(without.score.value)}, and the prior alone "
            f"{number(alone.score.value)}."
        )
    return sentences


def _rivals(result: Evaluation) -> list[str]:
    rivals = sorted(_with_role(result, "rival"), key=lambda each: (each.standing != "behind", -each.score.value))
    if not rivals or (result.verdict != "signal" and all(each.verdict != "signal" for each in rivals)):
        return []
    best = f"{rivals[0].name}, at {number(rivals[0].score.value)}"
    if rivals[0].standing == "behind":
        return [f"A baseline did clearly better: {best}."]
    if all(each.standing == "ahead" for each in rivals):
        return [f"It clearly beat every baseline; the best was {best}."]
    tied = next(each for each in rivals if each.standing == "tied")
    return [f"{tied.name} scored {number(tied.score.value)}, which is a tie: the difference is within the noise."]


def _spread(result: Evaluation) -> list[str]:
    sentences, study = [], result.study
    named = [(study.folds_name, result.folds, "fold")] * (study.kind == "named-folds" and result.within_folds)
    for name, table, key in [*named, (result.subgroups_name, result.subgroups, "subgroup")]:
        if not len(table) or (key == "subgroup" and named and name == study.folds_name):
            continue
        if table["value"].count() > 1 and table["n_samples"].median() >= _ENOUGH_TO_QUOTE:
            low, high = (table.loc[row] for row in (table["value"].idxmin(), table["value"].idxmax()))
            sentences.append(
                f"By {name}, scores run from {number(low['value'])} ({low[key]}) "
                f"to {number(high['value'])} ({high[key]})."
            )
    if result.metric == "R²" and result.within_folds and result.estimate(POOLED).value < result.score.low:
        sentences.append(
            f"That R² forgives an error that all samples of one {study.folds_name} share; counting those, it is "
            f"{number(result.estimate(POOLED).value)}."
        )
    return sentences


def _assumptions(result: Evaluation) -> list[str]:
    study, sentences = result.study, []
    if study.kind == "unknown-folds":
        sentences.append(
            "These predictions' folds are pooled here, which can lower the score: cite the pipeline's report."
        )
    if study.kind == "unknown" and result.verdict != "signal" and "below-chance" not in result.doubts:
        sentences.append(
            "If these predictions are cross-validated, give their folds: pooling them can lower the score."
        )
    if study.group_name is None and study.twins is None:
        sentences.append("Samples were assumed independent: if some share a subject, family or cage, give groups.")
    return sentences


def _with_role(result: Evaluation, role: Role) -> list[Comparison]:
    return [each for each in result.comparisons if each.role == role]
