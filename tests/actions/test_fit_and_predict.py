import os
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import qiime2
import sklearn
from helpers import QUICK

from q2_deepenphy import DeepEnPhyClassifier, load


@pytest.fixture(scope="module")
def stock(plugin):
    return qiime2.sdk.PluginManager().plugins["sample-classifier"].actions


@pytest.fixture(scope="module")
def fitted(plugin, artifacts):
    return plugin.actions["fit_classifier"](**artifacts, **QUICK)


def column(cohort, values):
    return qiime2.Metadata(pd.DataFrame({"y": np.resize(values, 120)}, cohort.table.index)).get_column("y")


def written(artifact, folder):
    artifact.export_data(folder)
    return pd.read_csv(next(Path(folder).glob("*.tsv")), sep="\t", dtype=str, na_filter=False)


def test_the_plugin_and_the_estimator_give_one_model(plugin, artifacts, fitted, cohort, tmp_path):
    table, tree, metadata, _ = cohort
    expected = (
        DeepEnPhyClassifier(tree, **QUICK).fit(table, metadata["status"], metadata["subject"]).predict_proba(table)
    )
    result = plugin.actions["predict_classification"](artifacts["table"], fitted.sample_estimator)
    np.testing.assert_allclose(result.probabilities.view(pd.DataFrame).loc[table.index], expected, atol=1e-9)
    fitted.sample_estimator.export_data(tmp_path)
    np.testing.assert_allclose(load(tmp_path / "sklearn_pipeline.tar").predict_proba(table), expected, atol=1e-9)
    importance = fitted.feature_importance.view(pd.DataFrame)["importance"]
    assert set(importance.index) == set(table) and importance.iloc[0] > importance.median() > 0


@pytest.mark.parametrize("outcome", ["status", "site"])
def test_the_stock_plugin_predicts_the_same_classes(plugin, stock, artifacts, cohort, outcome):
    arguments = {**artifacts, "metadata": column(cohort, cohort.metadata[outcome])}
    estimator = plugin.actions["fit_classifier"](**arguments, **QUICK).sample_estimator
    ours, theirs = (
        actions["predict_classification"](artifacts["table"], estimator) for actions in (plugin.actions, stock)
    )
    pd.testing.assert_series_equal(ours.predictions.view(pd.Series), theirs.predictions.view(pd.Series))
    pd.testing.assert_frame_equal(ours[1].view(pd.DataFrame), theirs[1].view(pd.DataFrame), atol=1e-6)


def test_the_stock_plugin_predicts_the_same_values(plugin, stock, artifacts, cohort):
    arguments = {**artifacts, "metadata": column(cohort, cohort.metadata["bmi"])}
    estimator = plugin.actions["fit_regressor"](**arguments, **QUICK).sample_estimator
    ours, theirs = (actions["predict_regression"](artifacts["table"], estimator) for actions in (plugin.actions, stock))
    pd.testing.assert_series_equal(ours.predictions.view(pd.Series), theirs.predictions.view(pd.Series))
    intervals = ours.intervals.view(qiime2.Metadata).to_dataframe()
    assert ours.predictions.view(pd.Series).between(intervals["lower"], intervals["upper"], inclusive="neither").all()

    covariates = qiime2.Metadata(cohort.metadata[["age"]])
    needy = plugin.actions["fit_regressor"](**arguments, covariates=covariates, **QUICK).sample_estimator
    with pytest.raises(ValueError, match="covariates 'age' are needed"):
        stock["predict_regression"](artifacts["table"], needy)


def test_a_stock_forest_is_refused_but_its_predictions_are_scored(plugin, stock, artifacts, tmp_path):
    forest = stock["fit_classifier"](artifacts["table"], artifacts["metadata"], n_estimators=2, cv=2).sample_estimator
    with pytest.raises(ValueError, match="qiime sample-classifier predict-classification"):
        plugin.actions["predict_classification"](artifacts["table"], forest)
    predictions, probabilities = stock["predict_classification"](artifacts["table"], forest)
    plugin.actions["evaluate_classifier"](predictions, artifacts["metadata"], probabilities)[0].export_data(tmp_path)
    accuracy = (predictions.view(pd.Series) == artifacts["metadata"].to_series()).mean()
    scores = pd.read_csv(tmp_path / "scores.tsv", sep="\t", index_col=0)
    assert scores.at["Accuracy", "value"] == pytest.approx(accuracy)


def test_a_classifiers_file_imported_as_a_regressor(plugin, artifacts, fitted, tmp_path):
    fitted.sample_estimator.export_data(tmp_path)
    mislabelled = qiime2.Artifact.import_data("SampleEstimator[Regressor]", tmp_path)
    with pytest.raises(ValueError, match="qiime deepenphy predict-classification"):
        plugin.actions["predict_regression"](artifacts["table"], mislabelled)


def test_our_reader_needs_neither_the_pickle_nor_its_scikit_learn(plugin, artifacts, fitted, tmp_path):
    from q2_deepenphy.model.storage.file import add_member

    fitted.sample_estimator.export_data(tmp_path)
    (tmp_path / "sklearn_version.json").write_text('{"sklearn-version": "0.1"}')
    with tarfile.open(tmp_path / "sklearn_pipeline.tar", "a") as tar:
        add_member(tar, "sklearn_pipeline.pkl", b"not a pickle")
    estimator = qiime2.Artifact.import_data("SampleEstimator[Classifier]", tmp_path)
    assert len(plugin.actions["predict_classification"](artifacts["table"], estimator)[0].view(pd.Series)) == 120


@pytest.mark.parametrize(
    ("values", "labels"), [([0.0, 1.0], ["0", "1"]), (["01", "None", "null"], ["01", "None", "null"])]
)
def test_labels_come_back_as_written(plugin, artifacts, cohort, values, labels, tmp_path):
    arguments = {**artifacts, "metadata": column(cohort, values), "groups": column(cohort, np.arange(120.0) // 2)}
    estimator = plugin.actions["fit_classifier"](**arguments, **QUICK).sample_estimator
    predictions, probabilities = plugin.actions["predict_classification"](artifacts["table"], estimator)
    assert list(written(probabilities, tmp_path / "a").columns[1:]) == labels
    assert set(written(predictions, tmp_path / "b")["prediction"]) <= set(labels)
    (report,) = plugin.actions["evaluate_classifier"](predictions, arguments["metadata"], probabilities)
    report.export_data(tmp_path / "report")
    confusion = pd.read_csv(tmp_path / "report/confusion.tsv", sep="\t", dtype=str, na_filter=False)
    assert sorted(set(confusion["true"])) == labels


def test_collapsed_outputs_train_and_predict(plugin, artifacts, cohort):
    taxonomy = qiime2.Artifact.import_data("FeatureData[Taxonomy]", cohort.taxonomy)
    table, tree = plugin.actions["collapse"](artifacts["table"], artifacts["phylogeny"], taxonomy, 6)
    expected = cohort.table.T.groupby(cohort.taxonomy.str.replace("; ", ";").to_numpy()).sum().T
    pd.testing.assert_frame_equal(table.view(pd.DataFrame), expected.astype(float), check_like=True, check_names=False)

    estimator = plugin.actions["fit_classifier"](table, tree, artifacts["metadata"], **QUICK).sample_estimator
    shares = qiime2.Artifact.import_data("FeatureTable[RelativeFrequency]", expected.div(expected.sum(axis=1), axis=0))
    first, second = (
        plugin.actions["predict_classification"](t, estimator)[1].view(pd.DataFrame) for t in (table, shares)
    )
    pd.testing.assert_frame_equal(first, second, atol=1e-6)


@pytest.mark.skipif("EXCHANGE_FOLDER" not in os.environ, reason="needs a run on each stack, as .ci/run does")
def test_an_estimator_from_an_older_stack_predicts_the_same(plugin, artifacts, fitted):
    """The first stack to run leaves its estimator, table and probabilities for the next."""
    folder, predict = Path(os.environ["EXCHANGE_FOLDER"]), plugin.actions["predict_classification"]
    if not (folder / "estimator.qza").exists():
        fitted.sample_estimator.save(str(folder / "estimator.qza"))
        artifacts["table"].save(str(folder / "table.qza"))
        predict(artifacts["table"], fitted.sample_estimator).probabilities.save(str(folder / "probabilities.qza"))
        pytest.skip(f"wrote an estimator under scikit-learn {sklearn.__version__} for the next stack")
    table, estimator, expected = (
        qiime2.Artifact.load(folder / f"{n}.qza") for n in ("table", "estimator", "probabilities")
    )
    pd.testing.assert_frame_equal(
        predict(table, estimator)[1].view(pd.DataFrame), expected.view(pd.DataFrame), atol=1e-5
    )
