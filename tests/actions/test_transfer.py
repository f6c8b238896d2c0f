"""map-features and check-samples through QIIME 2, and what the real command prints."""

import numpy as np
import pandas as pd
import pytest
import qiime2
import skbio
from helpers import QUICK, shell

from q2_deepenphy.notes import DeepEnPhyWarning


@pytest.fixture(scope="module")
def estimator(plugin, artifacts, cohort):
    table = qiime2.Artifact.import_data("FeatureTable[Frequency]", cohort.table[:100])
    return plugin.actions["fit_classifier"](**{**artifacts, "table": table}, **QUICK).sample_estimator


@pytest.mark.parametrize("kind", ["Frequency", "RelativeFrequency"])
def test_a_table_mapped_by_sequence_is_predicted_as_the_original(plugin, estimator, cohort, kind):
    rng, table = np.random.default_rng(0), cohort.table[100:].loc[:, cohort.table[:100].sum() > 0]
    table = table if kind == "Frequency" else table.div(table.sum(axis=1), axis=0)
    bases = pd.Series(["".join(rng.choice(list("ACGT"), 120)) for _ in table], table.columns)
    mapped, mapping = plugin.actions["map_features"](
        qiime2.Artifact.import_data(f"FeatureTable[{kind}]", table.add_prefix("new_").assign(UNCLASSIFIED=0)),
        estimator,
        sequences=qiime2.Artifact.import_data(
            "FeatureData[Sequence]", bases.str[:90].add_prefix("new_").map(skbio.DNA)
        ),
        model_sequences=qiime2.Artifact.import_data("FeatureData[Sequence]", bases.map(skbio.DNA)),
    )
    assert str(mapped.type) == f"FeatureTable[{kind}]"
    mapping = mapping.view(qiime2.Metadata).to_dataframe()
    assert mapping.loc["new_ASV_7", ["model_feature", "route", "distance"]].tolist() == ["ASV_7", "sequence", 0]
    assert mapping.loc["UNCLASSIFIED", "route"] == "left out"
    found, expected = (
        plugin.actions["predict_classification"](each, estimator).probabilities.view(pd.DataFrame)
        for each in (mapped, qiime2.Artifact.import_data(f"FeatureTable[{kind}]", table))
    )
    pd.testing.assert_frame_equal(found, expected)


def test_checks_name_the_training_samples(plugin, artifacts, estimator):
    with pytest.warns(DeepEnPhyWarning, match="100 of 120 samples are flagged 'training sample'"):
        (checks,) = plugin.actions["check_samples"](artifacts["table"], estimator)
    assert checks.view(qiime2.Metadata).to_dataframe()["flag"].tolist() == ["training sample"] * 100 + ["ok"] * 20


def test_the_command_warns_of_unknown_reads_without_verbose(estimator, cohort, tmp_path):
    table = cohort.table[100:].assign(other=0)
    table.iloc[0, -1] = 9 * table.iloc[0].sum()
    qiime2.Artifact.import_data("FeatureTable[Frequency]", table).save(str(tmp_path / "table.qza"))
    estimator.save(str(tmp_path / "model.qza"))
    done = shell(
        "qiime deepenphy predict-classification --i-table table.qza --i-sample-estimator model.qza --output-dir out",
        tmp_path,
    )
    assert "1 of 20 samples are flagged 'mostly unknown features' ('simulated-101')" in " ".join(done.stderr.split())
