import io

import numpy as np
import pandas as pd
import pytest
from helpers import QUICK

from q2_deepenphy import DeepEnPhyRegressor
from q2_deepenphy.cohort.counts import as_counts
from q2_deepenphy.cohort.outcome import ClassOutcome, NumberOutcome
from q2_deepenphy.cohort.training import build_cohort
from q2_deepenphy.notes import DeepEnPhyWarning

pytestmark = pytest.mark.filterwarnings("ignore:Only .* samples can be used")


def build(cohort, outcome, *, classify=True, table=None, **options):
    table = cohort.table if table is None else table
    if not isinstance(outcome, pd.Series):
        outcome = pd.Series(
            np.resize(np.array(outcome, dtype=object), 120), cohort.table.index, name="y"
        ).infer_objects()
    kind = ClassOutcome if classify else NumberOutcome
    return build_cohort(as_counts(table), cohort.tree, outcome, kind=kind, **options)


def test_unusable_samples_are_left_out_and_noted(cohort):
    table, ids = cohort.table.copy(), cohort.table.index
    status, subject = cohort.metadata["status"].copy(), cohort.metadata["subject"].copy()
    status.iloc[:8] = [
        None,
        " ",
        "Not Provided",
        "NOT APPLICABLE",
        "not collected",
        "missing: lab stock",
        "restricted access",
        "Missing",
    ]
    table.iloc[8], subject.iloc[9] = 0, "not provided"
    with pytest.warns(DeepEnPhyWarning, match="Only 108 of 119 samples.*8 were left out: with no outcome"):
        built = build(cohort, status[:-1], table=table.drop(ids[10]), groups=subject)
    assert list(built.outcome.classes) == ["case", "control"]
    assert {note.reason.split(",")[0]: note.ids for note in built.notes} == {
        "left out: with no outcome": sorted(ids[:8]),
        "left out: with no reads": [ids[8]],
        "left out: with no group": [ids[9]],
        "left out: only in the metadata": [ids[10]],
        "left out: only in the table": [ids[-1]],
    }
    assert len(built) == 108
    assert (status[built.samples.ids] == built.outcome.classes[built.outcome.values]).all()


@pytest.mark.parametrize(
    ("values", "classes"),
    [
        (["01", "Na", "None", "unknown"], ["01", "Na", "None", "unknown"]),
        (["caf\u00e9", "caf\u00e9", "cafe\u0301", "tea"], ["caf\u00e9", "tea"]),
        (["a b", "a b", "a\u00a0b", " a  b", "a b\u200b", "a b\x00", "c"], ["a b", "c"]),
        ([0, 1], [0, 1]),
        (["0", "1", "NA"], ["0", "1"]),
        ([True, False], [False, True]),
    ],
)
def test_labels_stay_as_written(cohort, values, classes):
    assert build(cohort, values).outcome.classes.tolist() == classes


@pytest.mark.parametrize("gap", ["NA", "#N/A", "N/A", "<NA>", "nan", "#DIV/0!"])
def test_na_among_words_is_a_gap_and_is_said(cohort, gap):
    with pytest.warns(DeepEnPhyWarning, match=f"'y' has '{gap}' in 40 samples.*taken as gaps"):
        assert build(cohort, ["EU", gap, "Asia"]).outcome.classes.tolist() == ["Asia", "EU"]
    subject = cohort.metadata["subject"].mask(np.arange(120) < 30, gap)
    with pytest.warns(DeepEnPhyWarning, match=f"'subject' has '{gap}' in 30 samples"):
        built = build(cohort, ["a", "b"], groups=subject)
    assert len(built) == 90 and np.bincount(built.groups).max() == 2


def test_one_unit_on_every_number_is_dropped(cohort):
    assert set(build(cohort, ["4.5%", "5 %", "NA", "7%"], classify=False).outcome.values) == {4.5, 5, 7}


def test_numbers_among_missing_terms(cohort):
    built = build(cohort, ["1.5", " 2", "NA", "not collected", "\uff13e1", "n/a"], classify=False)
    assert sorted(set(built.outcome.values)) == [1.5, 2, 30] and len(built) == 60


@pytest.mark.parametrize(
    ("values", "classify", "message"),
    [
        (["1", "2,5"], False, "'y' should hold numbers, but has '2,5'"),
        (["1 kg", "900 g"], False, "'1 kg', '900 g'.*one unit"),
        ([1.0, np.inf], False, "'inf'"),
        ([3.0], False, "'3' in every sample"),
        (["Healthy", "healthy", "ill"], True, "differ only in case.*'Healthy', 'healthy'"),
        (["a"], True, "'a' in every sample"),
        (["rare", *["a", "b"] * 60], True, "only one sample of class 'rare'"),
        ([4.0, 4.5, 5.0], True, "looks continuous"),
        (list(range(70)), True, "looks continuous"),
        ([f"c{k}" for k in range(101)], True, "101 classes; the limit is 100"),
        ([None] * 115 + ["a", "b"] * 3, True, "Only 5 samples.*115 were left out: with no outcome"),
    ],
)
def test_outcomes_that_cannot_be_learned(cohort, values, classify, message):
    with pytest.raises(ValueError, match=message):
        build(cohort, values, classify=classify)


def test_a_class_of_one_group(cohort):
    with pytest.raises(ValueError, match="only one group of class 'rare'"):
        build(cohort, ["rare", "rare", *["a", "b"] * 60], groups=cohort.metadata["subject"])


def test_no_shared_samples(cohort):
    with pytest.raises(ValueError, match="share no sample.*'simulated-1'.*'xsimulated-1'"):
        build(cohort, cohort.metadata["status"].add_prefix("x"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.T, "is transposed"),
        (lambda table: table.T.assign(taxonomy="k__Bacteria; p__Firmicutes"), "'taxonomy' hold lineages.*transpose"),
        (lambda table: table.T.assign(taxonomy="k__Bacteria; p__Firmicutes").T, "rows 'taxonomy' hold text"),
        (lambda table: table.assign(site="north"), "columns 'site' hold text.*covariate_columns"),
        (lambda table: table.assign(ASV_2=["nd", *range(119)]), "'nd' in samples 'simulated-1' and features 'ASV_2'"),
        (lambda table: table.iloc[0], "is a Series"),
        (lambda table: "table.biom", "not a str.*biom.load_table"),
        (lambda table: table.to_numpy(), "Set feature_ids"),
    ],
)
def test_tables_that_cannot_be_read_name_the_cause(cohort, change, message):
    with pytest.raises(ValueError, match=message):
        build(cohort, cohort.metadata["status"], table=change(cohort.table))


@pytest.mark.parametrize(("value", "message"), [(-1, "negative"), (np.nan, "NaN"), (np.inf, "infinite")])
def test_impossible_values(cohort, value, message):
    table = cohort.table.astype(float)
    table.loc["simulated-3", "ASV_7"] = value
    with pytest.raises(ValueError, match=f"{message}.*'simulated-3'.*'ASV_7'"):
        as_counts(table)


@pytest.mark.parametrize("preset", ["auto", "paper"])
@pytest.mark.parametrize("total", [1, 100])
def test_proportions_work_as_counts_do(cohort, preset, total):
    shares, predictions = total * cohort.table.div(cohort.table.sum(axis=1), axis=0), []
    for table in cohort.table, shares:
        model = DeepEnPhyRegressor(cohort.tree, **{**QUICK, "preset": preset, "n_trees": None})
        predictions.append(model.fit(table, cohort.metadata["bmi"]).predict(table))
    assert np.corrcoef(predictions)[0, 1] > (0.999 if preset == "auto" else 0.9)


def test_a_prediction_depends_on_its_own_sample_alone(classifier, cohort):
    table, expected = cohort.table, classifier.predict_proba(cohort.table)
    one = table[70:71]
    np.testing.assert_allclose(classifier.predict_proba(one.loc[:, one.iloc[0] > 0]), expected[70:71], rtol=1e-12)
    np.testing.assert_allclose(
        classifier.predict_proba(table.iloc[::-1, ::-1].assign(new=3)), expected[::-1], rtol=1e-12
    )


def test_new_samples_that_cannot_be_predicted(regressor, cohort):
    with pytest.raises(ValueError, match="never had, such as 'new'"):
        regressor.predict(cohort.table.assign(new=10**6))
    table = cohort.table.copy()
    table.loc["simulated-2"] = 0
    with pytest.raises(ValueError, match="'simulated-2' have no reads.*skip_empty_samples"):
        regressor.predict(table)
    np.testing.assert_allclose(
        regressor.predict(table, skip_empty_samples=True), np.delete(regressor.predict(cohort.table), 1)
    )


def test_columns_that_are_no_microbe(cohort):
    table, bmi = cohort.table, cohort.metadata["bmi"]
    with pytest.raises(ValueError, match="'bmi' is also a column of the table"):
        build(cohort, bmi, classify=False, table=table.join(bmi))
    with pytest.raises(ValueError, match="'Total' is the sum of all the others"):
        build(cohort, bmi, classify=False, table=table.assign(Total=table.sum(axis=1)))
    with pytest.warns(DeepEnPhyWarning, match="Every sample has 'age', for which"):
        build(cohort, bmi, classify=False, table=table.assign(age=cohort.metadata["age"], rare=np.arange(120) % 2))


@pytest.mark.parametrize("index_col", [0, None])
def test_the_row_of_declared_types_is_no_sample_and_keeps_numbers_numbers(cohort, index_col):
    rows = "".join(f"{name},{k % 4},{k % 3}\n" for k, name in enumerate(cohort.table.index))
    frame = pd.read_csv(io.StringIO(f"id,score,batch\n#q2:types,numeric,categorical\n{rows}"), index_col=index_col)
    built = build(cohort, cohort.metadata["status"], covariates=frame)
    assert {name: set(column) for name, column in built.samples.covariates.items()} == {
        "batch": {"0", "1", "2"},
        "score": {0, 1, 2, 3},
    }
