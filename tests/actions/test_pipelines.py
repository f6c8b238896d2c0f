import numpy as np
import pandas as pd
import pytest
import qiime2
from helpers import QUICK, ROOT, shell
from sklearn.metrics import r2_score, roc_auc_score

from q2_deepenphy.evaluation import cross_validation

OPTIONS = {**QUICK, "cv": 2, "permutations": 2, "baselines": ["ridge"]}


def report_table(visualization, name, folder):
    visualization.export_data(folder)
    return pd.read_csv(folder / f"{name}.tsv", sep="\t", index_col=0)


@pytest.fixture(scope="module")
def serial(plugin, artifacts):
    return plugin.actions["classify_samples"](**artifacts, **OPTIONS)


def test_the_report_scores_the_held_out_predictions(serial, cohort, tmp_path):
    chances = serial.probabilities.view(pd.DataFrame).loc[cohort.table.index]
    scores = report_table(serial.accuracy_results, "scores", tmp_path)
    assert scores.at["ROC-AUC", "value"] == pytest.approx(roc_auc_score(cohort.metadata["status"], chances["control"]))
    ridge = pd.read_csv(tmp_path / "baselines.tsv", sep="\t", index_col=0).loc["Ridge"]
    assert ridge["difference"] == pytest.approx(scores.at["ROC-AUC", "value"] - ridge["ROC-AUC"])
    assert pd.read_csv(tmp_path / "permutations.tsv", sep="\t")["ROC-AUC"].nunique() == 2


@pytest.mark.parametrize("plan", ["test_size", "folds"])
def test_other_plans(plugin, artifacts, cohort, plan, tmp_path):
    metadata = qiime2.Metadata(cohort.metadata.assign(study=cohort.metadata["site"].replace("west", np.nan)))
    result = plugin.actions["regress_samples"](
        **{**artifacts, "metadata": metadata.get_column("bmi")},
        **({"test_size": 0.25} if plan == "test_size" else {"folds": metadata.get_column("study")}),
        covariates=metadata,
        covariate_columns=["age"],
        taxonomy=qiime2.Artifact.import_data("FeatureData[Taxonomy]", cohort.taxonomy),
        **QUICK,
    )
    predictions = result.predictions.view(pd.Series)
    assert len(predictions) == (30 if plan == "test_size" else (cohort.metadata["site"] != "west").sum())
    assert set(result.intervals.view(qiime2.Metadata).ids) == set(predictions.index)
    scores = report_table(result.accuracy_results, "scores", tmp_path / "accuracy")
    assert scores.at["R²", "value"] == pytest.approx(r2_score(cohort.metadata["bmi"][predictions.index], predictions))
    assert "Covariates alone" in (tmp_path / "accuracy/baselines.tsv").read_text()
    assert "g__Genus" in report_table(result.model_summary, "features", tmp_path / "summary")["Taxon"].dropna().iloc[0]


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
        "--p-epochs 8 --p-n-trees 10 --p-bandwidths 0.2 0.6 --p-random-state 0 --p-cv 2 --p-permutations 2 "
        f"--p-baselines ridge --parallel-config {ROOT}/toolchain/parsl-{workers}.toml "
        "--output-dir out --no-recycle --verbose",
        tmp_path,
    )
    parallel = qiime2.Artifact.load(tmp_path / "out/probabilities.qza").view(pd.DataFrame)
    pd.testing.assert_frame_equal(parallel, serial.probabilities.view(pd.DataFrame), check_exact=True)
    report = qiime2.Visualization.load(tmp_path / "out/accuracy_results.qzv")
    for name in "baselines", "permutations":
        expected = report_table(serial.accuracy_results, name, tmp_path / "serial")
        pd.testing.assert_frame_equal(report_table(report, name, tmp_path / "parallel"), expected)


def test_an_interrupted_run_resumes_even_without_a_seed(plugin, artifacts, monkeypatch, tmp_path):
    seeds, real = [], cross_validation.predict_fold

    def interrupted_once(*arguments, **options):
        seeds.append(options["seed"])
        if len(seeds) == 3:
            raise InterruptedError
        return real(*arguments, **options)

    monkeypatch.setattr(cross_validation, "predict_fold", interrupted_once)
    pool = qiime2.Cache(tmp_path / "cache").create_pool("run")
    options = {**artifacts, **QUICK, "cv": 3, "random_state": None, "baselines": ["none"]}
    with pool:
        with pytest.raises(InterruptedError):
            plugin.actions["classify_samples"](**options)
        plugin.actions["classify_samples"](**options)
    assert len(seeds) == 4 and len(set(seeds)) == 1
