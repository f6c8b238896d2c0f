import json

import numpy as np
import pandas as pd
import pytest
import qiime2
from helpers import QUICK, ROOT, shell
from sklearn.metrics import r2_score, roc_auc_score

pytestmark = pytest.mark.filterwarnings("ignore:.*(trained on them|training sample)")


def table_of(frame):
    return qiime2.Artifact.import_data("FeatureTable[Frequency]", frame)


def report(result, folder):
    result.visualization.export_data(folder)
    return json.loads((folder / "summary.json").read_text()), (folder / "index.html").read_text()


@pytest.fixture(scope="module")
def half_trained(plugin, artifacts, cohort):
    """A classifier of the first 60 samples, and its predictions for all 120."""
    estimator = plugin.actions["fit_classifier"](**{**artifacts, "table": table_of(cohort.table[:60])}, **QUICK)[0]
    return estimator, *plugin.actions["predict_classification"](artifacts["table"], estimator)


def test_training_samples_are_left_out_and_counted(plugin, artifacts, cohort, half_trained, tmp_path):
    (estimator, predictions, probabilities), new = half_trained, cohort.table.index[60:]
    expected = roc_auc_score(cohort.metadata["status"][new] == "case", probabilities.view(pd.DataFrame)["case"][new])
    renamed = qiime2.Metadata(cohort.metadata.rename(index="other-{}".format)).get_column("status")
    results = [
        plugin.actions["validate"](table_of(cohort.table.rename(index="other-{}".format)), estimator, renamed),
        plugin.actions["evaluate_classifier"](predictions, artifacts["metadata"], probabilities, estimator),
    ]
    for number, result in enumerate(results):
        summary, page = report(result, tmp_path / str(number))
        assert (summary["n_samples"], summary["n_training_samples_left_out"]) == (60, 60)
        assert summary["value"] == pytest.approx(expected) and "60 samples that the model was trained on" in page


def test_scoring_predictions_needs_no_torch():
    modules = "q2_deepenphy.actions.evaluate, q2_deepenphy.evaluation.given, q2_deepenphy.reports.accuracy"
    shell(f"python -c 'import sys, {modules}; sys.exit(\"torch\" in sys.modules)'", ROOT)


def test_training_samples_alone_are_refused(plugin, artifacts, cohort, half_trained):
    table, estimator = table_of(cohort.table[:60]), half_trained[0]
    with pytest.raises(ValueError, match="trained on all 60"):
        plugin.actions["validate"](table, estimator, artifacts["metadata"])
    predictions, _ = plugin.actions["predict_classification"](table, estimator)
    with pytest.raises(ValueError, match="ids of the model's training samples"):
        plugin.actions["evaluate_classifier"](predictions, artifacts["metadata"], sample_estimator=estimator)


def test_unread_reads_and_drift_are_reported(plugin, artifacts, cohort, tmp_path):
    columns = qiime2.Metadata(cohort.metadata.assign(shifted=cohort.metadata["bmi"] + 6)).get_column
    estimator = plugin.actions["fit_regressor"](
        table_of(cohort.table[:70]), artifacts["phylogeny"], columns("bmi"), **QUICK
    )[0]
    new = cohort.table[70:].assign(stranger=cohort.table[70:].sum(axis=1) // 4)
    new.iloc[0] = np.where(new.columns == "stranger", 1000, 0)
    result = plugin.actions["validate"](table_of(new), estimator, columns("shifted"), subgroups=columns("site"))
    summary, page = report(result, tmp_path)
    samples = pd.read_csv(tmp_path / "predictions.tsv", sep="\t")
    assert summary["n_samples"] == 49 and summary["reading"]["known_share"] == pytest.approx(0.8, abs=0.02)
    assert summary["value"] == pytest.approx(r2_score(samples["truth"], samples["prediction"]))
    assert len(summary["subgroups"]) == 3 and "predictions are too low by" in page and "no usable reads" in page
