"""The reports of a cohort with awkward text, in a real browser."""

from xml.etree import ElementTree

import pandas as pd
import pytest
import qiime2
from helpers import QUICK
from selenium.webdriver.common.by import By

MARKUP, MATH = "<b>bold</b>", r"$\frac{x$"
SCRIPT = "</script><b>s"


@pytest.fixture(scope="module")
def pages(plugin, artifacts, cohort, tmp_path_factory):
    actions, ids = plugin.actions, {"simulated-1": SCRIPT, "simulated-2": MARKUP}
    table = qiime2.Artifact.import_data("FeatureTable[Frequency]", cohort.table.rename(index=ids))
    taxonomy = qiime2.Artifact.import_data("FeatureData[Taxonomy]", cohort.taxonomy.str.replace("__", "__<b>$$"))
    frame = cohort.metadata.rename(index=ids, columns={"bmi": MATH}).drop(MARKUP)
    metadata = qiime2.Metadata(frame.assign(site=frame["site"].replace({"north": MARKUP, "south": MATH})))
    inputs = table, artifacts["phylogeny"]
    classes = actions["classify_samples"](*inputs, metadata.get_column("site"), cv=2, **QUICK)
    values = actions["regress_samples"](*inputs, metadata.get_column(MATH), cv=2, permutations=1, **QUICK)
    explanation = actions["explain"](table, values.sample_estimator, taxonomy)
    reports = {
        "classifier": classes.accuracy_results,
        "regressor": values.accuracy_results,
        "summary": classes.model_summary,
        "classes": actions["plot_predictions"](classes.predictions, probabilities=classes.probabilities)[0],
        "values": actions["plot_predictions"](values.predictions, intervals=values.intervals)[0],
        "clades": actions["plot_clades"](*explanation, values.sample_estimator)[0],
    }
    folder = tmp_path_factory.mktemp("pages")
    for name, report in reports.items():
        report.export_data(folder / name)
    return folder


@pytest.mark.parametrize("name", ["classifier", "regressor", "summary", "classes", "values", "clades"])
def test_pages_are_whole_offline_and_keep_text_as_text(browser, read_page, pages, name):
    read_page(pages / name)
    assert browser.find_element(By.ID, "answer").text.endswith(".")
    assert browser.find_elements(By.TAG_NAME, "img")
    for figure in (pages / name).glob("*.svg"):
        assert len(pd.read_csv(figure.with_suffix(".tsv"), sep="\t"))


def test_a_pipeline_s_predictions_say_that_they_are_held_out(read_page, pages):
    assert "Predicted site\n" in (text := read_page(pages / "classes")) and "These are held-out predictions" in text
    assert f"the predicted {MATH} runs" in (text := read_page(pages / "values")) and "90% prediction interval" in text


def test_labels_stay_text_in_plots(pages):
    texts = {element.text for element in ElementTree.parse(pages / "classifier/confusion.svg").iter()}
    assert {MARKUP, MATH} <= texts


@pytest.mark.parametrize("name", ["classifier", "summary"])
def test_left_out_samples_are_shown(browser, pages, name):
    browser.get((pages / name / "index.html").as_uri())
    note = browser.find_element(By.CSS_SELECTOR, "details.note")
    note.click()
    assert note.text == f"Samples left out: only in the table: 1\n{MARKUP}"
