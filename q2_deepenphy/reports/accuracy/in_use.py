"""The headline's sentences on using the model: at its threshold, and in another study."""

from ...evaluation.scoring import Evaluation
from ...wording import counted, listed, number, percent
from .estimates import with_interval


def at_threshold(result: Evaluation) -> list[str]:
    if (wanted := result.wanted_specificity) is None:
        return []
    found, cleared = result.estimate("Sensitivity"), result.estimate("Specificity")
    sentences = [
        f"At the threshold that was set for a specificity of {100 * wanted:g}%, sensitivity is {with_interval(found)} "
        f"and specificity {with_interval(cleared)}."
    ]
    if len(short := result.folds_short_of_specificity):
        short = short.nsmallest(3, "specificity")
        where = listed([f"{number(row.specificity)} in {row.fold}" for row in short.itertuples()])
        sentences.append(f"Beware: it does not keep that specificity in every {result.study.folds_name}: {where}.")
    elif cleared.high < wanted:
        sentences.append("Beware: it does not keep that specificity here.")
    return sentences


def in_another_study(result: Evaluation) -> list[str]:
    study, sentences = result.study, []
    if study.n_trained_on:
        sentences.append(f"Left out: {counted(study.n_trained_on, 'sample')} that the model was trained on.")
    if (reading := study.reading) is None:
        return sentences
    flagged = sum(reading.flags.values())
    read = (
        "The table was mapped to the model's features or their relatives, which gave it"
        if reading.is_mapped
        else "The model could read"
    )
    doubts = f"; {counted(flagged, 'sample')} raised doubts" * bool(flagged)
    sentences.append(f"{read} {percent(reading.known_share)} of the reads{doubts}.")
    if not reading.knows_training_samples:
        sentences.append("It does not record its training samples: if any are among these, the score is too high.")
    if result.drifted:
        error = result.estimate("Mean error").value
        what = "predictions" if result.metric == "R²" else f"probabilities of {result.positive_class}"
        sentences.append(
            f"Its calibration drifted: {what} are too {'high' if error > 0 else 'low'} by "
            f"{number(abs(error))} on average."
        )
    if result.wrong_slope:
        slope = result.estimate("Calibration slope")
        how = "cautious" if slope.value > 1 else "sure"
        sentences.append(f"Its predictions are too {how} here: the calibration slope is {with_interval(slope)}, not 1.")
    return sentences
