"""plot-predictions."""

import pandas as pd
import pytest
import qiime2
from helpers import QUICK

IDS = ["s1", "s2", "<b>s3</b>"]
CHANCES = pd.DataFrame({"1.5": [0.9, 0.3, 0.1], "=cmd()": [0.1, 0.7, 0.9]}, IDS)
CLASSES = pd.Series(["1.5", "1.5", "=cmd()"], IDS)


def metadata(**columns):
    frame = pd.DataFrame(columns, pd.Index(IDS[::-1], name="id"))
    return qiime2.Artifact.import_data("ImmutableMetadata", qiime2.Metadata(frame))


@pytest.fixture(scope="module")
def classes(plugin):
    kinds = "SampleData[ClassifierPredictions]", "SampleData[Probabilities]"
    return list(map(qiime2.Artifact.import_data, kinds, [CLASSES, CHANCES]))


@pytest.fixture
def plot(plugin, read_page, tmp_path):
    def run(*inputs, **named):
        plugin.actions["plot_predictions"](*inputs, **named).visualization.export_data(tmp_path)
        return read_page(tmp_path)

    return run


def test_imported_classes_with_flags(plot, classes, tmp_path):
    text = plot(*classes, checks=metadata(flag=["ok", "ok", "few reads"]))
    assert "classifies 2 samples as “1.5” and 1 sample as “=cmd()”" in text and "no checks" not in text
    assert "do not record whether" in text and "The checks flag 1 sample" in text
    assert "s1 1.5 0.900 few reads" in text
    assert "s2 1.5 0.300 ok" in text and "threshold decided" in text
    assert list(pd.read_csv(tmp_path / "predictions.tsv", sep="\t")["prediction"]) == ["1.5", "1.5", "'=cmd()"]


def test_a_final_model_is_named_with_its_outcome_and_level(plot, plugin, artifacts, cohort):
    column = qiime2.Metadata(cohort.metadata.rename(columns={"bmi": "BMI: kg/m²"})).get_column("BMI: kg/m²")
    model, _ = plugin.actions["fit_regressor"](artifacts["table"], artifacts["phylogeny"], column, **QUICK)
    predictions, intervals = plugin.actions["predict_regression"](artifacts["table"], model, confidence=0.8)
    text = plot(predictions, intervals=intervals)
    assert "the predicted BMI: kg/m² runs from" in text and "A typical 80% prediction interval" in text
    assert "predictions of the final model" in text and "fair" not in text
    assert "no checks of whether the model suits these samples" in text and "Run check-samples" in text


def test_intervals_with_classes(plot, classes):
    with pytest.raises(ValueError, match="Intervals go with a regressor"):
        plot(classes[0], intervals=metadata(lower=0.0, upper=4.0))


def test_checks_that_are_not_checks(plot, classes):
    with pytest.raises(ValueError, match="checks have no column 'flag'"):
        plot(*classes, checks=metadata(lower=0.0))
