"""The page: the answer first, and then only the sections that apply."""

from pathlib import Path

from ...evaluation.scoring import Evaluation
from ...evaluation.summary import summarise
from ..drawing import plain_style
from ..page import Page
from .answer import answer
from .details import add_folds, add_panel, add_parts, add_permutations, add_reading
from .methods import methods
from .overall import add_baselines, add_figures, add_scores


@plain_style()
def write_accuracy(folder: str | Path, result: Evaluation) -> None:
    page = Page(folder, f"Accuracy: {result.outcome_name}", answer(result))
    add_figures(page, result)
    add_scores(page, result)
    if result.comparisons:
        add_baselines(page, result)
    if len(result.folds) > 1:
        add_folds(page, result)
    if len(result.subgroups):
        page.section(f"By {result.subgroups_name}", "The same predictions, scored in each subgroup.")
        add_parts(page, result, "subgroups", result.subgroups.rename(columns={"subgroup": "name"}))
    if len(result.panel_members):
        add_panel(page, result)
    if result.permutations is not None:
        add_permutations(page, result)
    if result.study.reading is not None:
        add_reading(page, result)
    page.section("Methods", methods(result))
    page.json("summary", summarise(result), "For scripts:")
    page.download("predictions", result.samples.rename_axis("id").reset_index())
    page.notes(result.notes)
    page.write()
