"""plot-predictions, from outputs such as the actions write."""

import pandas as pd
import pytest
import qiime2

from q2_deepenphy.actions.outputs import class_outputs, value_outputs

IDS = ["s1", "s2", "<b>s3</b>"]
OUTCOME = "Crohn's; 5% = <b>é</b>"
CHANCES = pd.DataFrame({"case": [0.9, 0.3, 0.1], "=cmd()": [0.1, 0.7, 0.9]}, IDS)
CLASSES = pd.Series(["case", "case", "=cmd()"], IDS)


def metadata(**columns):
    frame = pd.DataFrame(columns, pd.Index(IDS[::-1], name="id"))
    return qiime2.Artifact.import_data("ImmutableMetadata", qiime2.Metadata(frame))


@pytest.fixture(scope="module")
def classes(plugin):
    kinds = "SampleData[ClassifierPredictions]", "SampleData[Probabilities]"
    return list(
        map(qiime2.Artifact.import_data, kinds, class_outputs(CLASSES, CHANCES, outcome=OUTCOME, model="final"))
    )


@pytest.fixture
def plot(plugin, read_page, tmp_path):
    def run(*inputs, **named):
        plugin.actions["plot_predictions"](*inputs, **named).visualization.export_data(tmp_path)
        return read_page(tmp_path)

    return run


def test_the_stock_plugin_reads_our_probabilities(classes):
    pd.testing.assert_frame_equal(classes[1].view(pd.DataFrame), CHANCES.rename_axis("id"))
    assert classes[1].view(qiime2.Metadata).ids == tuple(IDS)


def test_classes_name_their_outcome_model_and_flags(plot, classes, tmp_path):
    text = plot(*classes, checks=metadata(flag=["ok", "ok", "few reads"]))
    assert f"the predicted {OUTCOME} is case for 2 and =cmd() for 1" in text
    assert "of the final model" in text and "The checks flag 1 sample" in text
    assert "s1 case 0.900 few reads" in text
    assert "s2 case 0.300 ok" in text and "threshold decided" in text
    assert list(pd.read_csv(tmp_path / "predictions.tsv", sep="\t")["prediction"]) == ["case", "case", "'=cmd()"]


def test_values_name_their_level(plot):
    values = pd.Series([1.0, 2.0, 3.0], IDS)
    bounds = pd.DataFrame({"lower": values - 1, "upper": values + 1})
    views = value_outputs(values, bounds, outcome="2020", model="held-out", confidence=0.8)
    predictions, intervals = map(
        qiime2.Artifact.import_data, ["SampleData[RegressorPredictions]", "ImmutableMetadata"], views
    )
    text = plot(predictions, intervals=intervals)
    assert "predicted 2020 runs from 1.000 to 3.000. A typical 80% prediction interval reaches 1.000" in text
    assert "These are held-out predictions" in text
    text = plot(predictions, intervals=metadata(lower=0.0, upper=4.0))
    assert "do not record their level" in text and "do not record whether" in text


def test_checks_that_are_not_checks(plot, classes):
    with pytest.raises(ValueError, match="checks have no column 'flag'"):
        plot(*classes, checks=metadata(lower=0.0))
