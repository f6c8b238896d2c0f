"""The accuracy report of awkward studies, in a real browser."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from studies import score

from q2_deepenphy.evaluation.given import given_classes
from q2_deepenphy.evaluation.records import PermutationTest, Reading, Training
from q2_deepenphy.evaluation.scoring import evaluate
from q2_deepenphy.model.options import Options
from q2_deepenphy.notes import note
from q2_deepenphy.reports.accuracy import write_accuracy

A, B, C = np.random.default_rng(0).normal(size=(3, 120))
AWKWARD = ["<b>bold</b>", r"$\frac{x$", "A study with a very long name, as some consortia have 2019"]
NAMES = np.resize(AWKWARD, 120)
PIPELINE = {
    "training": Training.of(Options(specificity=0.95), 7, 130, 400, ["age", "sex"]),
    "baselines": {"Ridge": A + C, "Covariates alone": C},
    "threshold": 0.5,
    "has_blank_covariates": True,
    "depths": np.exp(B),
    "subgroups": np.roll(NAMES, 1),
    "groups": np.arange(120),
    "group_name": "cage",
    "permutations": PermutationTest(0.8, 0.5 + B / 20),
    "notes": note("samples", "left out: with no outcome", ["x", "y"], "left-out"),
}


def many_classes(*, with_probabilities):
    chances = pd.DataFrame(np.random.default_rng(0).dirichlet(np.ones(7), 120), columns=[*AWKWARD, *"defg"])
    chances = chances.rename(index=str)
    given, study = given_classes(chances.idxmax(axis=1), chances if with_probabilities else None)
    study = replace(study, reading=Reading(0.7, {"few reads": 3}, True))
    truth, batch = (pd.Series(values, chances.index, name="x") for values in (np.resize(chances.columns, 120), NAMES))
    return evaluate([given], study, truth, subgroups=batch)


STUDIES = {
    "classes": lambda: score(A > 0, A + B, folds=NAMES, **PIPELINE),
    "numbers": lambda: score(A, (A + B) / 2, folds=NAMES, **PIPELINE),
    "leave-one-out": lambda: score(A > 0, A + B, folds=np.arange(120), kind="random-folds"),
    "only controls": lambda: score(A > 9, B, subgroups=NAMES, depths=np.exp(C), reading=Reading(1, {}, False)),
    "one value": lambda: score(np.ones(5), B[:5], depths=np.exp(C[:5])),
    "one sample": lambda: score(np.ones(1, bool), B[:1], depths=np.ones(1)),
    "one group": lambda: score(A, A + B, groups=np.zeros(120, int), depths=np.exp(C)),
    "many classes": lambda: many_classes(with_probabilities=True),
    "labels alone": lambda: many_classes(with_probabilities=False),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", STUDIES)
def test_the_page_is_whole_and_keeps_text_as_text(name, read_page, tmp_path):
    write_accuracy(tmp_path, result := STUDIES[name]())
    text, summary = read_page(tmp_path), json.loads((tmp_path / "summary.json").read_text())
    assert "nan" not in text.replace(",", " ").replace("(", " ").split() and "None" not in text
    assert {"verdict", "metric", "value", "low", "high", "n_samples", "positive_class", "folds"} <= set(summary)
    assert len(summary["folds"]) == (result.samples["fold"].nunique() if result.study.has_folds else 0)
    for figure in tmp_path.glob("*.svg"):
        assert len(pd.read_csv(figure.with_suffix(".tsv"), sep="\t"))


def test_what_a_paper_needs(tmp_path):
    write_accuracy(tmp_path, result := STUDIES["classes"]())
    page = (tmp_path / "index.html").read_text()
    methods = (
        "cross-validation of 120 samples",
        "3 folds given by study",
        "same cage",
        "seed 7",
        "left out 2 samples",
        "doi:",
    )
    more = "boosted trees", "Missing covariate values", "outcome within each study"
    assert all(phrase in page for phrase in methods + more)
    assert "probability of case" in pd.read_csv(tmp_path / "predictions.tsv", sep="\t")
    legend = " ".join(element.text or "" for element in ElementTree.parse(tmp_path / "roc.svg").iter())
    assert f"DeepEn-Phy: {result.score.value:.2f} (" in legend and "Ridge: " in legend
    assert set(AWKWARD[:2]) <= {element.text for element in ElementTree.parse(tmp_path / "folds-forest.svg").iter()}
    curve = pd.read_csv(tmp_path / "roc.tsv", sep="\t").query("model == 'DeepEn-Phy'")
    assert curve["threshold"].is_monotonic_decreasing and set(curve["class"]) == {"case"}
    assert pd.read_csv(tmp_path / "baselines.tsv", sep="\t")["baseline"][0] == "DeepEn-Phy"
