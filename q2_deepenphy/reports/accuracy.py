"""The accuracy report of a classifier or a regressor."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..evaluation.scoring import Evaluation
from ..notes import Note
from . import class_figures, value_figures
from .drawing import BLUE, GREY, ORANGE, Drawn, panels, plain_style
from .page import Page, number


@plain_style()
def write_accuracy(folder: str | Path, result: Evaluation, model_notes: list[Note] | None) -> None:
    metric, samples, name = str(result.scores.index[0]), result.samples, result.outcome_name
    page = Page(folder, f"Accuracy: {name}", answer(result))
    unit = "samples" if result.group_name is None else f"the {result.n_groups:,} groups of {result.group_name}"
    page.section(
        "Scores", f"Intervals come from resampling {unit}. No skill is what the mean, or the class shares, would score."
    )
    headers = {"metric": "Metric", "value": "Value", "low": "95% from", "high": "to", "no_skill": "No skill"}
    page.table("scores", result.scores.reset_index().rename(columns=headers), numbers=result.scores.reset_index())

    if len(result.baselines):
        page.section(
            "Baselines", f"Trained and tested on the same folds. Our lead is our {metric} less the baseline's."
        )
        headers = {"baseline": "Baseline", "difference": "Our lead", "low": "95% from", "high": "to"}
        baselines = result.baselines.reset_index()
        page.table("baselines", baselines.rename(columns=headers), numbers=baselines)
        page.figure("lead", _leads(result.baselines, metric), "Paired differences, with 95% intervals.")
    if count := len(result.permuted):
        page.section(
            "Permutation test",
            f"p = {result.p_value:.3g}. Permutations run: {count:,}, so p cannot be under {1 / (count + 1):.3g}.",
        )
        caption = (
            "The whole cross-validation, run again on outcomes permuted between groups. The line is the real score."
        )
        page.figure("permutations", _permutations(result, metric), caption)

    page.section("Predictions")
    if "MSE" in result.scores.index:
        bars = " Bars are prediction intervals, for an even spread of samples." if "lower" in samples else ""
        page.figure("predicted", value_figures.predicted_against_true(samples, name), f"Predicted against true.{bars}")
        page.figure("residuals", value_figures.residuals(samples, name), "Residuals.")
    else:
        truth, probabilities = samples["truth"], result.probabilities
        if probabilities is not None and truth.nunique() > 1:
            page.figure("roc", class_figures.roc(truth, probabilities), "ROC curve. The dashed line is chance.")
            curve = class_figures.precision_recall(truth, probabilities)
            page.figure("precision-recall", curve, "Precision against recall. The dashed line is chance.")
            curve = class_figures.calibration(truth, probabilities)
            page.figure(
                "calibration", curve, "Calibration, in tenths that hold 5 samples or more. The diagonal is ideal."
            )
        matrix = class_figures.confusion(truth, samples["prediction"])
        page.figure("confusion", matrix, "Confusion matrix, shaded by the share of each true class.")
    if result.notes or model_notes is not None:
        page.notes([*result.notes, *(model_notes or [])])
    page.write()


def answer(result: Evaluation) -> str:
    """The finding in a few sentences, bad news included."""
    metric, main = str(result.scores.index[0]), result.scores.iloc[0]
    if np.isnan(main["value"]):
        return f"{metric} is undefined, because all {len(result.samples):,} samples have one {result.outcome_name}."
    p = result.p_value
    # With few permutations p cannot reach 0.05, so it only counts against a model that one of them matched.
    matched = p is not None and p > max(0.05, 1 / (1 + len(result.permuted)))
    test = "" if p is None else f"; permutation p = {p:.3g}" + ("" if matched or p <= 0.05 else ", its lowest possible")
    verdict = "better than chance" if main["low"] > main["no_skill"] and not matched else "no better than chance"
    sentences = [
        f"The model predicts {result.outcome_name} {verdict}: {metric} {number(main['value'])} "
        f"(95% interval {number(main['low'])} to {number(main['high'])}; chance {round(main['no_skill'], 3) + 0.0:g}"
        f"{test}) on {len(result.samples):,} samples."
    ]
    if len(result.baselines):
        name = result.baselines["difference"].idxmin()
        best = result.baselines.loc[name]
        clear = "" if best["low"] > 0 or best["high"] < 0 else ", a difference within the noise"
        lead = "A baseline did better:" if best["difference"] < 0 else "It matched or beat every baseline; the best was"
        sentences.append(f"{lead} {name}, at {number(best[metric])}{clear}.")
    if result.group_name is None:
        sentences.append("Samples were assumed independent: if some share a subject, family or cage, give groups.")
    return " ".join(sentences)


def _leads(baselines: pd.DataFrame, metric: str) -> Drawn:
    figure, axes = panels(6.5, 0.8 + 0.32 * len(baselines))
    rows, colours = np.arange(len(baselines)), np.where(baselines["difference"] < 0, ORANGE, BLUE)
    axes.axvline(0, color=GREY, linestyle="--", linewidth=0.8)
    axes.hlines(rows, baselines["low"], baselines["high"], color=colours)
    axes.scatter(baselines["difference"], rows, color=colours)
    axes.set_yticks(rows, baselines.index)
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel=f"Our lead in {metric}")
    return figure, baselines[["difference", "low", "high"]].reset_index()


def _permutations(result: Evaluation, metric: str) -> Drawn:
    figure, axes = panels(5, 2.6)
    axes.hist(result.permuted[np.isfinite(result.permuted)], bins=20, color=GREY)
    axes.axvline(result.scores["value"].iloc[0], color=BLUE)
    axes.yaxis.get_major_locator().set_params(integer=True)
    axes.set(xlabel=metric, ylabel="Permutations")
    return figure, pd.DataFrame({metric: result.permuted})
