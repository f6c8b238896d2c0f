import json

import numpy as np
import pandas as pd
import pytest
import qiime2
from helpers import QUICK, ROOT, shell
from sklearn.metrics import r2_score, recall_score, roc_auc_score

from q2_deepenphy.evaluation import request
from q2_deepenphy.evaluation.cross_validation import CrossValidation

OPTIONS = {**QUICK, "cv": 2, "permutations": 19, "baselines": ["ridge"], "specificity": 0.9, "repeats": 2}


def summary(visualization, folder):
    visualization.export_data(folder)
    return json.loads((folder / "summary.json").read_text())


@pytest.fixture(scope="module")
def serial(plugin, artifacts):
    return plugin.actions["classify_samples"](**artifacts, **OPTIONS)


@pytest.fixture(scope="module")
def metadata(cohort):
    return qiime2.Metadata(cohort.metadata.assign(study=cohort.metadata["site"].replace("west", np.nan)))


def test_the_report_scores_the_held_out_predictions(serial, cohort, tmp_path):
    report, is_case = summary(serial.accuracy_results, tmp_path), cohort.metadata["status"] == "case"
    samples = pd.read_csv(tmp_path / "predictions.tsv", sep="\t", index_col=0)
    first, chances = samples.query("repeat == 1"), serial.probabilities.view(pd.DataFrame)["case"]
    folds = [roc_auc_score(is_case[ids], chances[ids]) for ids in first.groupby("fold").groups.values()]
    assert [fold["value"] for fold in report["folds"][:2]] == pytest.approx(folds)
    assert (len(report["folds"]), report["n_samples"], report["positive_class"]) == (4, 120, "case")
    assert report["value"] == pytest.approx(np.mean([fold["value"] for fold in report["folds"]]), abs=0.005)
    assert [each["name"] for each in report["baselines"]] == ["Ridge", "Sequencing depth alone"]
    assert report["p_value"] == 0.05

    called = serial.predictions.view(pd.Series)
    thresholds = first["fold"].map(dict(zip([1, 2], report["thresholds"], strict=False)))
    assert ((called == "case") == (chances > thresholds[chances.index])).all()
    sensitivity = recall_score(samples["truth"], samples["prediction"], pos_label="case")
    assert report["scores"]["Sensitivity"]["value"] == pytest.approx(sensitivity)


@pytest.mark.parametrize("plan", ["test_size", "folds"])
def test_other_plans(plugin, artifacts, cohort, metadata, plan, tmp_path):
    result = plugin.actions["regress_samples"](
        **{**artifacts, "metadata": metadata.get_column("bmi")},
        **({"test_size": 0.25} if plan == "test_size" else {"folds": metadata.get_column("study")}),
        covariates=metadata,
        covariate_columns=["age"],
        subgroups=metadata.get_column("status"),
        taxonomy=qiime2.Artifact.import_data("FeatureData[Taxonomy]", cohort.taxonomy),
        **QUICK,
    )
    predictions, report = result.predictions.view(pd.Series), summary(result.accuracy_results, tmp_path / "accuracy")
    assert len(predictions) == (30 if plan == "test_size" else (cohort.metadata["site"] != "west").sum())
    assert set(result.intervals.view(qiime2.Metadata).ids) == set(predictions.index)
    pooled = report["scores"]["R²" if plan == "test_size" else "R², folds pooled"]["value"]
    assert pooled == pytest.approx(r2_score(cohort.metadata["bmi"][predictions.index], predictions))
    assert [fold["name"] for fold in report["folds"]] == (["test"] if plan == "test_size" else ["north", "south"])
    assert [each["name"] for each in report["subgroups"]] == ["case", "control"]
    assert {"covariates", "depth", "subgroups"} < {each["role"] for each in report["baselines"]}
    result.model_summary.export_data(tmp_path / "summary")
    assert "Genus" in (tmp_path / "summary/index.html").read_text()

    # Scored again beside the final model, they are still held out, and keep their folds and groups.
    (again,) = plugin.actions["evaluate_regressor"](
        result.predictions, metadata.get_column("bmi"), sample_estimator=result.sample_estimator
    )
    again = summary(again, tmp_path / "again")
    assert (again["value"], again["n_samples"]) == (pytest.approx(report["value"]), len(predictions))
    assert again["n_groups"] == report["n_groups"]


@pytest.mark.parametrize("workers", ["threads", "processes"])
def test_parallel_equals_serial(serial, artifacts, cohort, workers, tmp_path):
    if workers == "processes" and qiime2.__version__.startswith("2024"):
        pytest.skip("worker processes are supported from QIIME 2 2026 on")
    for name in "table", "phylogeny":
        artifacts[name].save(str(tmp_path / name))
    cohort.metadata.to_csv(tmp_path / "metadata.tsv", sep="\t")
    shell(
        "qiime deepenphy classify-samples --i-table table.qza --i-phylogeny phylogeny.qza "
        "--m-metadata-file metadata.tsv --m-metadata-column status "
        "--m-groups-file metadata.tsv --m-groups-column subject "
        "--p-epochs 8 --p-n-trees 10 --p-bandwidths 0.2 0.6 --p-random-state 0 --p-cv 2 --p-permutations 19 "
        "--p-baselines ridge --p-specificity 0.9 --p-repeats 2 "
        f"--parallel-config {ROOT}/toolchain/parsl-{workers}.toml --output-dir out --no-recycle --verbose",
        tmp_path,
    )
    for name in "probabilities", "feature_importance":
        parallel = qiime2.Artifact.load(tmp_path / f"out/{name}.qza").view(pd.DataFrame)
        pd.testing.assert_frame_equal(parallel, getattr(serial, name).view(pd.DataFrame), check_exact=True)
    report = qiime2.Visualization.load(tmp_path / "out/accuracy_results.qzv")
    assert summary(report, tmp_path / "parallel") == summary(serial.accuracy_results, tmp_path / "serial")


def test_an_interrupted_long_run_resumes_even_without_a_seed(plugin, artifacts, monkeypatch, tmp_path):
    seeds, real = [], CrossValidation.run

    def interrupted_once(self, *arguments, **options):
        seeds.append(self.request.seed)
        if len(seeds) == 2:
            raise InterruptedError
        return real(self, *arguments, **options)

    monkeypatch.setattr(CrossValidation, "run", interrupted_once)
    monkeypatch.setattr(request, "_LONG_RUN", 0)
    monkeypatch.setattr(request, "_STEP", 0)
    pool = qiime2.Cache(tmp_path / "cache").create_pool("run")
    options = {**artifacts, **QUICK, "cv": 2, "random_state": None, "baselines": ["none"]}
    with pool:
        with pytest.raises(InterruptedError):
            plugin.actions["classify_samples"](**options)
        plugin.actions["classify_samples"](**options)
    assert len(seeds) == 4 and len(set(seeds)) == 1


def test_a_panel_is_chosen_in_each_fold(plugin, artifacts, cohort, tmp_path):
    taxonomy = qiime2.Artifact.import_data("FeatureData[Taxonomy]", cohort.taxonomy)
    options = {**QUICK, "cv": 2, "baselines": ["none"], "panel_size": 2, "taxonomy": taxonomy}
    report = summary(plugin.actions["classify_samples"](**artifacts, **options).accuracy_results, tmp_path)
    sizes, members = pd.DataFrame(report["panel_sizes"]).set_index("size"), pd.DataFrame(report["panel_members"])
    assert list(sizes.index) == [1, 2, 4] and sizes.at[2, "value"] == report["value"] != sizes.at[1, "value"]
    assert members["share_of_folds"].sum() >= members["in_final_model"].sum() == 2
    assert report["baselines"][0]["role"] == "without-panel" and (tmp_path / "panel-sizes.svg").exists()


def test_a_prior_is_reported_alone_and_left_out(plugin, artifacts, cohort, tmp_path):
    earlier, later = (
        {**artifacts, **QUICK, "table": qiime2.Artifact.import_data("FeatureTable[Frequency]", cohort.table[rows])}
        for rows in (slice(70), slice(70, None))
    )
    prior, later = plugin.actions["fit_classifier"](**earlier)[0], later | {"cv": 2, "baselines": ["none"]}
    report = summary(
        plugin.actions["classify_samples"](**later, prior_estimator=prior).accuracy_results, tmp_path / "a"
    )
    plain = summary(plugin.actions["classify_samples"](**later).accuracy_results, tmp_path / "b")
    scores = {each["role"]: each["value"] for each in report["baselines"]}
    assert scores["without-prior"] == plain["value"] and scores["prior"] > 0.6
