"""plot-clades and the model's card, in each state that a study can be in."""

from xml.etree import ElementTree

import biom
import numpy as np
import pandas as pd
import pytest
import qiime2
from helpers import QUICK, ROOT
from selenium.webdriver.support.wait import WebDriverWait

from q2_deepenphy import DeepEnPhyClassifier, explain, load
from q2_deepenphy.explanation.attribution import attribute
from q2_deepenphy.explanation.clades import rank_clades
from q2_deepenphy.reports.clade_figures import across_samples
from q2_deepenphy.reports.clades import write_clades
from q2_deepenphy.reports.drawing import plain_style
from q2_deepenphy.reports.summary import write_summary

ODD_ID = "</script><b>s"


@pytest.fixture(scope="module")
def table(plugin, cohort):
    return qiime2.Artifact.import_data("FeatureTable[Frequency]", cohort.table.rename(index={"simulated-1": ODD_ID}))


@pytest.fixture(scope="module")
def metadata(cohort):
    noise = np.repeat(np.random.default_rng(0).normal(size=60), 2)
    return qiime2.Metadata(cohort.metadata.assign(noise=noise).rename(index={"simulated-1": ODD_ID}))


@pytest.fixture(scope="module")
def run(plugin, artifacts, cohort, table, metadata, tmp_path_factory):
    """A model with a covariate, its explanation, and the folder of its page."""
    actions, age = plugin.actions, qiime2.Metadata(metadata.to_dataframe()[["age"]])
    taxonomy = qiime2.Artifact.import_data("FeatureData[Taxonomy]", cohort.taxonomy)
    column, groups = metadata.get_column("status"), metadata.get_column("subject")
    model, _ = actions["fit_classifier"](table, artifacts["phylogeny"], column, groups, age, **QUICK)
    explanation = actions["explain"](table, model, taxonomy, covariates=age)
    actions["plot_clades"](*explanation, model)[0].export_data(folder := tmp_path_factory.mktemp("clades"))
    return model, explanation, actions["predict_classification"](table, model, age).probabilities, folder


def choose(browser, sample):
    box = browser.find_element("css selector", "#sample input")
    box.clear()
    box.send_keys(sample)
    return browser.find_element("css selector", "#sample p").text


def draw(estimator, table, folder, taxonomy=None):
    model, samples = estimator.model_, estimator.align(table)
    result = attribute(model, samples, None, estimator.machine)
    clades, shares = rank_clades(model, samples, result, taxonomy)
    if clades.empty:
        clades = pd.DataFrame([{"rank": 0, "node": 0, "n_tips": 0, **result.facts}], ["none"], clades.columns)
    write_clades(folder, model, result.values, shares, clades, top=10, sample=None)
    return clades


def test_attributions_keep_their_views(run):
    _, (attributions, clades), probabilities, _ = run
    values, reference = (
        attributions.view(pd.DataFrame),
        clades.view(qiime2.Metadata).to_dataframe()["reference"].iloc[0],
    )
    np.testing.assert_allclose(reference + values.sum(axis=1), probabilities.view(pd.DataFrame)["case"], atol=1e-5)
    assert attributions.view(qiime2.Metadata).to_dataframe().shape == values.shape == (120, 81)
    by_feature = attributions.view(biom.Table).data("age", axis="observation")
    np.testing.assert_array_equal(by_feature, values["age"])


def test_every_clade_has_evidence_members_and_a_place_on_the_tree(browser, read_page, run):
    clades, folder = run[1].clades.view(qiime2.Metadata).to_dataframe(), run[-1]
    best = clades.iloc[0]
    assert f"More of “{best['name']}”" in read_page(folder)
    on_tree = [element.text or "" for element in ElementTree.parse(folder / "tree.svg").iter()]
    assert all(any(text.startswith(f"{rank:.0f}. ") for text in on_tree) for rank in clades["rank"])
    browser.find_element("css selector", "#clades input").send_keys(best["members"].split("; ")[0])
    row = browser.find_element("css selector", "#clades tbody tr:not([hidden])").text
    assert best["name"] in row and "In case (n = " in row and "In control (n = " in row


def test_any_sample_leads_from_the_reference_to_its_prediction(browser, read_page, run, downloads):
    probabilities, folder = run[2].view(pd.DataFrame)["case"], run[-1]
    read_page(folder)
    assert "There is no sample “nobody”" in choose(browser, "nobody")
    assert not browser.find_element("css selector", "#sample svg").is_displayed()
    for sample in ODD_ID, "simulated-7":
        sentence = choose(browser, f"{sample} ")
        assert sentence.startswith(f"For sample {sample}, the predicted probability of case is ")
        start, *steps, end = (float(text.text) for text in browser.find_elements("css selector", "#sample .value"))
        assert start + sum(steps) == pytest.approx(end, abs=0.01) == probabilities[sample]
    for link, name in zip(browser.find_elements("css selector", "#sample a"), ["svg", "tsv"], strict=True):
        link.click()
        path = downloads / f"sample-simulated-7.{name}"
        WebDriverWait(browser, 10, 0.05).until(lambda _, path=path: path.exists() and path.stat().st_size)
    assert "Covariate: age" in {text.text for text in ElementTree.parse(path.with_suffix(".svg")).iter()}
    parts = pd.read_csv(path, sep="\t", index_col=0)
    assert parts.at["Prediction", "value"] == pytest.approx(probabilities["simulated-7"], abs=1e-4)
    shares = pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0).loc["simulated-7"]
    assert parts["abundance"].iloc[1] == pytest.approx(shares[f"abundance of {parts.index[1]}"], 0.01)


def test_lacking_a_clade_reads_as_such(browser, read_page, cohort, tmp_path):
    table, tree, _, taxonomy = cohort
    genus = taxonomy.str.split("g__").str[1]
    name = table.T.groupby(genus).sum().median(axis=1).idxmax()
    table = table.copy()
    table.loc[ill := table.index[:40], genus == name] = 0
    y = pd.Series(np.where(table.index.isin(ill), "ill", "healthy"), table.index)
    draw(DeepEnPhyClassifier(tree, **QUICK).fit(table, y), table, tmp_path, taxonomy)
    assert "assumed independent" in read_page(tmp_path)
    assert f"Lacking {name} raises it by" in choose(browser, ill[0])


def test_a_model_at_chance(plugin, artifacts, table, metadata, run, read_page, tmp_path):
    actions, columns = plugin.actions, map(metadata.get_column, ["noise", "subject"])
    model, importance = actions["fit_regressor"](table, artifacts["phylogeny"], *columns, **QUICK)
    attributions, clades = actions["explain"](table, model)
    assert clades.view(qiime2.Metadata).to_dataframe()["name"].to_dict() == {"none": "No clade is supported"}
    actions["plot_clades"](attributions, clades, model)[0].export_data(tmp_path / "clades")
    assert "No clade is named, because the model predicted noise no better" in read_page(tmp_path / "clades")

    other = pd.Series({"x": "k__Bacteria"}, name="Taxon").rename_axis("Feature ID")
    with pytest.warns(UserWarning, match="shows feature ids, not names"):
        (card,) = actions["summarize"](model, importance, qiime2.Artifact.import_data("FeatureData[Taxonomy]", other))
    card.export_data(tmp_path / "card")
    assert "likely to be noise" in (text := read_page(tmp_path / "card")) and "relies most" not in text

    with pytest.raises(ValueError, match="do not belong together"):
        actions["plot_clades"](*run[1], model)
    with pytest.raises(ValueError, match="explain the noise, and the clades the probability of case"):
        actions["plot_clades"](attributions, run[1].clades, model)
    with pytest.raises(ValueError, match="no sample 'nobody'"):
        actions["plot_clades"](attributions, clades, model, sample="nobody")


def test_many_classes_with_long_names(read_page, large_cohort, tmp_path):
    table, tree, metadata, taxonomy = large_cohort
    y = pd.qcut(metadata["bmi"], 7, labels=False).map(lambda k: f"{k} {'a long name ' * 8}").str.strip()
    model = DeepEnPhyClassifier(tree, positive_class=y.max(), **QUICK).fit(table, y, metadata["subject"])
    assert draw(model, table, tmp_path, taxonomy.str.replace("__", "__" + "Long" * 20))["rank"].min() == 1
    read_page(tmp_path)
    assert "Each other class" in (tmp_path / "effects.svg").read_text()
    write_summary(tmp_path, model.model_)
    assert f"Positive class {y.max()}" in read_page(tmp_path)


def test_the_card_leads_with_plain_words(read_page, cohort, tmp_path):
    table, tree, metadata, taxonomy = cohort
    model = DeepEnPhyClassifier(tree, specificity=0.9, **QUICK).fit(table, metadata["status"])
    importance = explain(model, table).attributions.abs().mean()
    write_summary(tmp_path, model.model_, importance, taxonomy)
    text, genera = read_page(tmp_path), importance.groupby(taxonomy.str.split("g__").str[1]).sum()
    assert f"It relies most on {genera.idxmax()}" in text and "to clear 90% of the other samples" in text
    assert pd.read_csv(tmp_path / "taxa.tsv", sep="\t")["importance"][0] == pytest.approx(genera.max())
    assert not any(word in text.lower() for word in ["mlp", "bandwidth", "member", "step kept", "boosted"])


def test_the_card_shows_a_panel_and_a_prior(read_page, cohort, tmp_path):
    table, tree, metadata, taxonomy = cohort
    panel = DeepEnPhyClassifier(tree, panel_size=3, **QUICK).fit(table[:80], metadata["status"][:80])
    write_summary(tmp_path, panel.model_, taxonomy=taxonomy)
    assert "from a panel of 3 clades" in read_page(tmp_path)
    features = pd.read_csv(tmp_path / "panel.tsv", sep="\t")["features"]
    assert list(features.str.split(",")) == panel.model_.panel_members
    assert set() < set(explain(panel, table).clades["tips"]) <= set(features)

    built_on = DeepEnPhyClassifier(tree, prior=panel, **QUICK).fit(table[80:], metadata["status"][80:])
    write_summary(tmp_path, built_on.model_)
    assert "an earlier model of status, which learned from 80 samples" in read_page(tmp_path)


def test_a_model_of_format_1_says_what_it_lacks(read_page, tmp_path):
    saved = ROOT / "tests" / "model" / "saved"
    model, samples = load(saved / "v1-auto-regressor.tar"), pd.read_csv(saved / "samples.tsv", sep="\t", index_col=0)
    clades = draw(model, samples, tmp_path)
    assert clades["rank"].min() == 1 and clades["q_value"].isna().all()
    assert "saved by version 0.1.0" in read_page(tmp_path)
    write_summary(tmp_path, model.model_)
    assert "saved by version 0.1.0" in read_page(tmp_path)

    at_chance = load(saved / "v1-paper-classifier.tar")
    assert list(draw(at_chance, samples, tmp_path)["rank"]) == [0]
    assert "until you train it again" in (text := read_page(tmp_path)) and "Those below" not in text
    write_summary(tmp_path, at_chance.model_)
    assert "no better than chance" in read_page(tmp_path) and "by luck" in (tmp_path / "index.html").read_text()


def test_names_of_two_lines_stand_clear_of_each_other():
    pushes = pd.DataFrame(
        np.eye(10), columns=[f"{k}. Fusobacterium nucleatum and other Fusobacterium" for k in range(10)]
    )
    with plain_style():
        figure, _ = across_samples(pushes, pushes, "probability of CRC")
        figure.draw_without_rendering()
        upper, lower, *_ = (label.get_window_extent() for label in figure.axes[0].get_yticklabels())
    line = 9 * figure.dpi / 72
    assert upper.height > 2.1 * line and upper.y0 - lower.y1 > line
