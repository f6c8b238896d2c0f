"""The sections that only some studies have."""

import pandas as pd

from ...evaluation.scoring import Evaluation
from ...wording import counted, percent
from ..page import Page
from . import score_figures
from .estimates import with_interval
from .overall import HEADERS

_MAX_PLOTTED = 60


def add_folds(page: Page, result: Evaluation) -> None:
    table, study = result.folds.rename(columns={"fold": "name"}), result.study
    if len(result.repeat_scores) == 1:
        table = table.drop(columns="repeat")
    page.section("Folds" if study.folds_name is None else f"Folds, by {study.folds_name}")
    if not table["value"].count():
        page.text(f"Each of the {len(table):,} folds has one outcome, so none has a score of its own.")
        page.download("folds", table)
        return
    page.text("Each was predicted by a model that was trained without it.")
    add_parts(page, result, "folds", table)


def add_parts(page: Page, result: Evaluation, name: str, table: pd.DataFrame) -> None:
    if 0 < table["value"].count() and len(table) <= _MAX_PLOTTED:
        caption = "With 95% intervals. The solid line is the overall score, and the dashed line is chance."
        page.figure(f"{name}-forest", score_figures.forest(table, result.metric, result.score, result.chance), caption)
    headers = HEADERS | {"name": name.capitalize().removesuffix("s"), "value": result.metric}
    page.table(name, table.rename(columns=headers), numbers=table)


def add_panel(page: Page, result: Evaluation) -> None:
    page.section(
        "Panel",
        "Each fold chose its own panel. A member that most folds chose is a stable choice. Clades that share most of "
        "their features count as one.",
    )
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


def add_permutations(page: Page, result: Evaluation) -> None:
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


def add_reading(page: Page, result: Evaluation) -> None:
    reading = result.study.reading
    assert reading is not None
    page.section(
        "How well the model fits this study",
        f"On average, {percent(reading.known_share)} of a sample's reads lie on features that the model knows."
        + " That includes the reads that map-features gave to a relative, which tell it less." * reading.is_mapped,
    )
    if "Mean error" in result.scores.index:
        error, slope = (with_interval(result.estimate(name)) for name in ("Mean error", "Calibration slope"))
        page.text(f"Its mean error here is {error} and its calibration slope {slope}. Without drift they are 0 and 1.")
    if len(result.curves) > 1:
        page.text("Without drift, a class's mean probability equals its share of the samples.")
        rows = [(label, own.mean_probability, own.share) for label, own in result.curves.items()]
        page.table("drift", pd.DataFrame(rows, columns=["Class", "Mean probability", "Share of samples"]))
    if reading.flags:
        page.text("Flagged samples were scored like the others. check-samples gives each one's details.")
        page.table("flags", pd.DataFrame(reading.flags.items(), columns=["Flag", "Samples"]))
