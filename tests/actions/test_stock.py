"""q2-sample-classifier's own commands give our answers."""

import pandas as pd
import pytest
import qiime2
from helpers import QUICK


@pytest.mark.parametrize(
    ("names", "options"),
    [
        ({"control": 2, "case": 10}, {}),
        ({"control": -2, "case": -1}, {}),
        ({"control": 2, "case": 10}, {"specificity": 0.95, "positive_class": "10"}),
    ],
)
def test_numeric_classes_and_thresholds(plugin, artifacts, cohort, names, options):
    status = qiime2.Metadata(cohort.metadata["status"].map(names).to_frame()).get_column("status")
    estimator = plugin.actions["fit_classifier"](**{**artifacts, "metadata": status}, **QUICK, **options)[0]
    ours, theirs = (
        qiime2.sdk.PluginManager().plugins[name].actions["predict_classification"](artifacts["table"], estimator)
        for name in ("deepenphy", "sample-classifier")
    )
    pd.testing.assert_series_equal(ours.predictions.view(pd.Series), theirs.predictions.view(pd.Series))
    chances = theirs.probabilities.view(pd.DataFrame)
    pd.testing.assert_frame_equal(ours.probabilities.view(pd.DataFrame), chances, atol=1e-6, check_like=True)
    likeliest = chances.idxmax(axis=1).astype(int) == theirs.predictions.view(pd.Series).astype(int)
    assert likeliest.all() == (not options)
