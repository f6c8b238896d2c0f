"""The page: the answer first, and then only the sections that apply."""

from pathlib import Path

import pandas as pd

from ...evaluation.baseline_names import OURS
from ...evaluation.scoring import Evaluation
from ...evaluation.summary import summarise
from ...wording import counted, number, percent
from ..drawing import plain_style
from ..page import Page
from . import class_figures, score_figures, value_figures
from .answer import answer, with_interval
from .glossary import meanings
from .methods import methods

_HEADERS = {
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
_MAX_PLOTTED = 60


@plain_style()
def write_accuracy(folder: str | Path, result: Evaluation) -> None:
    page = Page(folder, f"Accuracy: {result.outcome_name}", answer(result))
    _figures(page, result)
    _scores(page, result)
    if result.comparisons:
        _baselines(page, result)
    if len(result.folds) > 1:
        _folds(page, result)
    if len(result.subgroups):
        page.section(f"By {result.subgroups_name}", "The same predictions, scored in each subgroup.")
        _parts(page, result, "subgroups", result.subgroups.rename(columns={"subgroup": "name"}))
    if len(result.panel_members):
        _panel(page, result)
    if result.permutations is not None:
        _permutations(page, result)
    if result.study.reading is not None:
        _reading(page, result)
    page.section("Methods", methods(result))
    page.json("summary", summarise(result), "For scripts:")
    page.download("predictions", result.samples.rename_axis("id").reset_index())
    page.notes(result.notes)
    page.write()


def _figures(page: Page, result: Evaluation) -> None:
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
        caption += (
            " The curve uses one threshold for all folds, and the AUC compares within folds." * result.within_folds
        )
        page.figure("roc", class_figures.roc(result.curves, result.score, scores), caption)
    matrix = class_figures.confusion(samples["truth"], samples["prediction"])
    page.figure("confusion", matrix, f"Samples by true and predicted class, shaded by the share of each row.{first}")


def _scores(page: Page, result: Evaluation) -> None:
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
    page.table("scores", table.rename(columns=_HEADERS), numbers=table)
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


def _baselines(page: Page, result: Evaluation) -> None:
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


def _folds(page: Page, result: Evaluation) -> None:
    table, study = result.folds.rename(columns={"fold": "name"}), result.study
    if len(result.repeat_scores) == 1:
        table = table.drop(columns="repeat")
    page.section("Folds" if study.folds_name is None else f"Folds, by {study.folds_name}")
    if not table["value"].count():
        page.text(f"Each of the {len(table):,} folds has one outcome, so none has a score of its own.")
        page.download("folds", table)
        return
    page.text("Each was predicted by a model that was trained without it.")
    _parts(page, result, "folds", table)


def _parts(page: Page, result: Evaluation, name: str, table: pd.DataFrame) -> None:
    if 0 < table["value"].count() and len(table) <= _MAX_PLOTTED:
        caption = "With 95% intervals. The solid line is the overall score, and the dashed line is chance."
        page.figure(f"{name}-forest", score_figures.forest(table, result.metric, result.score, result.chance), caption)
    headers = _HEADERS | {"name": name.capitalize().removesuffix("s"), "value": result.metric}
    page.table(name, table.rename(columns=headers), numbers=table)


def _panel(page: Page, result: Evaluation) -> None:
    page.section("Panel", "Each fold chose its own panel. A member that most folds chose is a stable choice.")
    if len(result.panel_sizes):
        caption = f"{result.metric} against the panel's size, with 95% intervals."
        page.figure("panel-sizes", score_figures.panel_sizes(result.panel_sizes, result.metric), caption)
    members = result.panel_members
    shown = pd.DataFrame(
        {
            "Member": members["member"],
            "Features": members["features"].str.len(),
            "Share of folds": members["share_of_folds"],
            "In the final model": members["in_final_model"].map({True: "yes", False: "no"}),
        }
    )
    page.table(
        "panel", shown, numbers=members.assign(features=members["features"].str.join("; ")), bars="Share of folds"
    )


def _permutations(page: Page, result: Evaluation) -> None:
    test = result.permutations
    assert test is not None
    page.section(
        "Permutation test",
        f"p = {test.p_value:.3g} from {counted(len(test.permuted), 'permutation')}, so it cannot be under "
        f"{test.lowest_p:.3g}. It tests whether a ridge regression on the model's inputs predicts the outcome.",
    )
    drawn = score_figures.permutations(test, "Correlation" if result.metric == "R²" else "ROC-AUC")
    page.figure(
        "permutations", drawn, "The ridge regression's scores on permuted outcomes. The line is its real score."
    )


def _reading(page: Page, result: Evaluation) -> None:
    reading = result.study.reading
    assert reading is not None
    page.section(
        "How well the model fits this study",
        f"On average, {percent(reading.known_share)} of a sample's reads lie on features that the model knows.",
    )
    if "Mean error" in result.scores.index:
        error, slope = (with_interval(result.estimate(name)) for name in ("Mean error", "Calibration slope"))
        page.text(f"Its mean error here is {error} and its calibration slope {slope}. Without drift they are 0 and 1.")
    if reading.flags:
        page.text("Flagged samples were scored like the others. check-samples gives each one's details.")
        page.table("flags", pd.DataFrame(reading.flags.items(), columns=["Flag", "Samples"]))
