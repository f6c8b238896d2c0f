"""A paragraph on how the scores were obtained, ready to paste into a paper."""

from ... import __version__
from ...evaluation.scoring import Evaluation
from ...wording import counted, listed, number, percent

_CITATION = "Ling, Qi, Hua and Wu, IEEE BIBM 2021, doi:10.1109/BIBM52615.2021.9669654"
_TOOL = f"q2-deepenphy {__version__} ({_CITATION})"


def methods(result: Evaluation) -> str:
    return " ".join(sentence for part in (_model, _design, _scores, _comparisons) for sentence in part(result))


def _model(result: Evaluation) -> list[str]:
    training, name = result.study.training, result.outcome_name
    name += "" if result.positive_class is None else f" (positive class: {result.positive_class})"
    if training is None:
        return [f"Predictions of {name} were scored with {_TOOL}."]
    source = counted(training.n_features, "microbial feature") + " and their phylogeny"
    source += f", with the covariates {listed(training.covariates)}," if training.covariates else ""
    sentences = [
        f"We predicted {name} from {source} using DeepEn-Phy as implemented in {_TOOL}, with the preset "
        f"'{training.preset}'{', balanced class weights' * training.balanced} and the random seed {training.seed}."
    ]
    if training.preset == "auto":
        others = "boosted trees and a ridge regression" if training.has_trees else "a ridge regression"
        sentences.append(f"That preset blends the DeepEn-Phy network with {others}.")
    if result.study.has_blank_covariates:
        sentences.append("Missing covariate values were replaced by the training samples' mean.")
    if result.study.reading is not None and result.study.reading.is_mapped:
        sentences.append("The new study's features were first mapped to the model's features or their relatives.")
    if any(each.role == "prior" for each in result.comparisons):
        sentences.append("The model built on a prior model that was trained on other samples.")
    if training.panel_size:
        sentences.append(f"A panel of {training.panel_size} taxa or clades was chosen from the training samples only.")
    if training.specificity:
        sentences.append(
            f"The threshold for a positive call was set on the training samples only, for a specificity of "
            f"{100 * training.specificity:g}%."
        )
    return sentences


def _design(result: Evaluation) -> list[str]:
    study, n_repeats = result.study, len(result.repeat_scores)
    samples, n_folds = counted(result.n_samples, "sample"), len(result.folds) // n_repeats
    repeated = f", repeated {n_repeats} times on new splits" * (n_repeats > 1)
    scheme = "leave-one-out" if n_folds == result.n_groups else f"stratified {n_folds}-fold"
    n_all = study.training.n_samples if study.training else 0
    design = {
        "random-folds": f"Accuracy was estimated by {scheme} cross-validation of {samples}{repeated}.",
        "named-folds": (
            f"Accuracy was estimated by cross-validation of {samples}, leaving out one of {counted(n_folds, 'fold')} "
            f"given by {study.folds_name} at a time."
        ),
        "test-set": (
            f"Accuracy was estimated on a stratified test set of {len(result.samples) // n_repeats:,} of {n_all:,} "
            f"samples, held out from training{repeated}."
        ),
        "new-samples": (
            f"The stored model, trained on {n_all:,} samples, was validated without refitting on {samples}."
            if study.training
            else f"One trained model predicted all {samples}."
        ),
        "unknown-folds": f"The predictions for {samples} came from a cross-validation, whose folds were pooled.",
        "unknown": f"The predictions for {samples} were taken to be held out from training.",
    }[study.kind]
    sentences = [design]
    if study.kind == "named-folds" and n_all > result.n_samples:
        sentences.append(f"Another {n_all - result.n_samples:,} were only used for training.")
    if study.group_name is None:
        sentences.append("Samples were assumed independent.")
    elif study.has_folds and study.training:
        sentences.append(f"Samples of the same {study.group_name} were never split between training and testing.")
    if study.has_folds and study.training:
        sentences.append("All preprocessing, tuning and calibration used the training samples only.")
        sentences.append(f"The final model was trained on all {n_all:,} samples.")
    left_out = [
        f"{counted(note.count, 'sample')} ({note.reason.split(': ', 1)[-1]})"
        for note in result.notes
        if (note.subject, note.kind) == ("samples", "left-out")
    ]
    return [*sentences, f"We left out {listed(left_out)}." if left_out else "No sample was left out."]


def _scores(result: Evaluation) -> list[str]:
    study, sentences = result.study, []
    metric = result.metric + " (each class against the rest, averaged)" * (len(result.curves) > 1)
    if result.within_folds:
        sentences.append(f"{metric} was computed within each fold and combined, weighting folds by their size.")
    elif len(result.folds) > len(result.repeat_scores) and result.metric == "R²":
        sentences.append("R² was computed against the mean outcome of the other folds.")
    elif len(result.folds) > len(result.repeat_scores):
        equal = ", whose training sets were trimmed to equal class counts" * (study.training is not None)
        sentences.append(f"{metric} was computed over all folds{equal}.")
    unit = "samples" if study.group_name is None else f"the {result.n_groups:,} groups of {study.group_name}"
    dependent = len(result.folds) > len(result.repeat_scores) or study.folds_unknown
    allowed = ["the dependence between cross-validated predictions"] * dependent
    allowed += ["the spread between repeats"] * (len(result.repeat_scores) > 1)
    sentences.append(
        f"Its 95% interval is the wider of a score interval and a bootstrap of {unit}"
        + (f", allowing for {listed(allowed)}." if allowed else ".")
    )
    sentences[-1] = sentences[-1] if len(sentences) > 1 else sentences[-1].replace("Its", f"The {metric}'s", 1)
    if study.confidence is not None and result.coverage is not None:
        sentences.append(f"Prediction intervals were conformal, at {percent(study.confidence)}.")
    return sentences


def _comparisons(result: Evaluation) -> list[str]:
    sentences = []
    if names := [each.name for each in result.comparisons]:
        sentences.append(f"Baselines, tested on the same samples, were: {listed(names)}.")
    if (test := result.permutations) is not None:
        how = f" within each {result.study.folds_name}" * (result.study.kind == "named-folds" and result.within_folds)
        how += ", keeping groups whole" * (result.study.group_name is not None)
        sentences.append(
            f"The association was tested with {counted(len(test.permuted), 'permutation')} of the outcome{how}, using "
            f"the cross-validated score of a ridge regression on the model's inputs (p = {number(test.p_value)})."
        )
    return sentences
