"""The sections on all samples together: figures, scores and baselines."""

import pandas as pd

from ...evaluation.baseline_names import OURS
from ...evaluation.scoring import Evaluation
from ...wording import number, percent
from ..page import Page
from . import class_figures, value_figures
from .estimates import with_interval
from .glossary import meanings

HEADERS = {
    "metric": "Metric",
    "baseline": "Model",
    "value": "Value",
    "low": "95% from",
    "high": "to",
    "no_skill": "No skill",
    "repeat": "Repeat",
    "n_samples": "Samples",
    "n_positive": "Positive",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "rmse": "RMSE",
    "mean_error": "Mean error",
}


def add_figures(page: Page, result: Evaluation) -> None:
    samples, name = result.samples[result.samples["repeat"] == 1], result.outcome_name
    first = " First repeat." * (len(result.repeat_scores) > 1)
    if result.metric == "R²":
        bars = " Bars are prediction intervals, for an even spread of samples." * ("lower" in samples)
        page.figure(
            "predicted", value_figures.predicted_against_true(samples, name), f"Predicted against true.{bars}{first}"
        )
        page.figure("residuals", value_figures.residuals(samples, name), f"Residuals.{first}")
        return
    if result.curves:
        scores = {OURS: result.score.value} | {each.name: each.score.value for each in result.comparisons}
        caption = "ROC curve. The dashed line is chance" + (
            ", and the band a 95% interval." if len(result.curves) == 1 else "."
        )
        caption += " Each curve is the mean of the folds' own." * result.within_folds
        point = None
        if result.thresholds:
            point = 1 - result.estimate("Specificity").value, result.estimate("Sensitivity").value
            caption += " The dot is what the model's threshold gave."
        page.figure("roc", class_figures.roc(result.curves, result.score, scores, point), caption)
    matrix = class_figures.confusion(samples["truth"], samples["prediction"])
    page.figure("confusion", matrix, f"Samples by true and predicted class, shaded by the share of each row.{first}")


def add_scores(page: Page, result: Evaluation) -> None:
    text = (
        "No skill is what the mean would score."
        if result.metric == "R²"
        else "No skill is what the class shares would score."
    )
    if result.positive_class is not None:
        text += f" Sensitivity and the predictive values are about detecting {result.positive_class}"
        if result.thresholds:
            low, high = min(result.thresholds), max(result.thresholds)
            at = number(low) if low == high else f"{number(low)} to {number(high)}, depending on the fold"
            text += f", called above a probability of {at}"
        text += "."
    if len(scores := result.repeat_scores) > 1:
        text += (
            f" Over {len(scores)} repeats, the first score ran from {number(scores.min())} to {number(scores.max())}."
        )
    page.section("Scores", text)
    table = result.scores.reset_index()
    page.table("scores", table.rename(columns=HEADERS), numbers=table)
    with page.folded("What the scores mean"):
        page.terms(meanings(list(result.scores.index), is_number=result.metric == "R²"))
    if result.curves:
        with page.folded("Precision and calibration"):
            caption = "Precision against sensitivity. The dashed line is chance."
            page.figure("precision-recall", class_figures.precision_recall(result.curves), caption)
            caption = "Calibration, in tenths that hold 5 samples or more. The diagonal is ideal."
            page.figure("calibration", class_figures.calibration(result.curves), caption)
    if result.coverage is not None:
        with page.folded("Prediction intervals"):
            level = result.study.confidence
            wanted = "" if level is None else f" They are meant to hold {percent(level)} of the true values."
            page.text(f"Coverage and median width in each quarter of the predictions.{wanted}")
            table = result.coverage.reset_index()
            page.table("coverage", table.rename(columns=str.capitalize), numbers=table)


def add_baselines(page: Page, result: Evaluation) -> None:
    metric = result.metric
    page.section("Baselines", f"Tested on the same samples. Our lead is our {metric} less the baseline's.")
    rows = [
        {"baseline": OURS, metric: result.score.value, "score_low": result.score.low, "score_high": result.score.high}
    ]
    shown = [(OURS, with_interval(result.score), "", "")]
    for each in result.comparisons:
        row = {
            "baseline": each.name,
            metric: each.score.value,
            "score_low": each.score.low,
            "score_high": each.score.high,
        }
        rows.append(
            row | {"difference": each.lead.value, "low": each.lead.low, "high": each.lead.high} | each.other_scores
        )
        words = {"ahead": "we are ahead", "tied": "a tie", "behind": "we are behind"}[each.standing]
        shown.append((each.name, with_interval(each.score), with_interval(each.lead), words))
    rows[0] |= {name: result.scores.at[name, "value"] for name in result.comparisons[0].other_scores}
    headers = ["Model", f"{metric} (95% interval)", "Our lead (95% interval)", "Result"]
    page.table("baselines", pd.DataFrame(shown, columns=headers), numbers=pd.DataFrame(rows))
