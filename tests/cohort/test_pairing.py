"""Every way of giving the same study pairs the same samples, or is refused."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split

from q2_deepenphy.cohort.arguments import read_arguments
from q2_deepenphy.cohort.outcome import NumberOutcome
from q2_deepenphy.cohort.pairing import pair
from q2_deepenphy.cohort.training import build_cohort
from q2_deepenphy.notes import DeepEnPhyWarning

pytestmark = pytest.mark.filterwarnings("error::q2_deepenphy.notes.DeepEnPhyWarning")

NUMBERS = pd.Index([str(number) for number in range(1, 121)])


def build(cohort, *given):
    names = None if len(given) < 4 else ["age"]
    read = read_arguments(*given, feature_ids=list(cohort.table), covariate_names=names)
    return build_cohort(
        read.counts,
        cohort.tree,
        read.outcome,
        kind=NumberOutcome,
        groups=read.groups,
        covariates=read.covariates,
        covariate_columns=names,
    )


def columns(table, metadata):
    return table, metadata["bmi"], metadata["subject"], metadata


def shuffled(frame):
    return frame.sample(frac=1, random_state=0)


def from_file(frame, **options):
    return pd.read_csv(io.StringIO(frame.rename_axis("sample-id").to_csv()), **options)


def split(table, metadata):
    """All rows of a matrix and of numbered metadata, shuffled alike."""
    x, x_rest, rows, rest = train_test_split(table.to_numpy(), metadata.reset_index(drop=True), random_state=0)
    return columns(np.vstack([x, x_rest]), pd.concat([rows, rest]))


def stacked(frame):
    return pd.concat([frame[:60].reset_index(drop=True), frame[60:].reset_index(drop=True)])


SAME_STUDY = {
    "another order": lambda t, m: columns(t, shuffled(m)),
    "1 to N as text and as a range": lambda t, m: columns(
        t.set_axis(NUMBERS).sort_index(), m.set_axis(pd.RangeIndex(1, 121))
    ),
    "1 to N through read_csv": lambda t, m: columns(
        t.set_axis(NUMBERS).sort_index(), from_file(m.set_axis(NUMBERS), index_col=0)
    ),
    "0 to N through read_csv": lambda t, m: columns(
        t.set_axis(pd.RangeIndex(120).astype(str)).sort_index(), from_file(m.reset_index(drop=True), index_col=0)
    ),
    "ids read as floats": lambda t, m: columns(t.set_axis(NUMBERS), shuffled(m.set_axis(NUMBERS.astype(float)))),
    "a split matrix": split,
    "a matrix whose groups are in another order": lambda t, m: (t.to_numpy(), m["bmi"], *columns(t, shuffled(m))[2:]),
    "a matrix and an array": lambda t, m: (t.to_numpy(), m["bmi"].to_numpy(), m["subject"], m),
    "arrays": lambda t, m: (t, m[["bmi"]].to_numpy(), list(m["subject"]), m),
    "frames of one column": lambda t, m: (t, shuffled(m)[["bmi"]], shuffled(m)[["subject"]], m),
    "dicts": lambda t, m: (t, shuffled(m)["bmi"].to_dict(), shuffled(m)["subject"].to_dict(), dict(shuffled(m))),
    "metadata without index_col": lambda t, m: columns(t, from_file(shuffled(m))),
    "covariates without index_col": lambda t, m: (*columns(t, m)[:3], from_file(shuffled(m))),
    "a table without index_col": lambda t, m: columns(from_file(shuffled(t)), m),
    "neither with index_col": lambda t, m: columns(
        from_file(t.set_axis(NUMBERS)), from_file(shuffled(m.set_axis(NUMBERS)))
    ),
    "a table with no ids": lambda t, m: columns(t.reset_index(drop=True), m),
    "stacked frames": lambda t, m: columns(stacked(t), stacked(m)),
    "repeated ids of other samples": lambda t, m: columns(t, pd.concat([m, m[:2].set_axis(["blank", "blank"])])),
}


@pytest.mark.parametrize("form", SAME_STUDY)
def test_the_same_study_in_another_form_gives_the_same_cohort(cohort, form):
    clean = build(cohort, *columns(cohort.table, cohort.metadata))
    built = build(cohort, *SAME_STUDY[form](cohort.table, cohort.metadata))
    assert (built.samples.counts.matrix != clean.samples.counts.matrix).nnz == 0
    np.testing.assert_array_equal(built.outcome.values, clean.outcome.values)
    np.testing.assert_array_equal(built.groups, clean.groups)
    np.testing.assert_array_equal(built.samples.covariates, clean.samples.covariates)


AMBIGUOUS = {
    "ids from 1 and rows from 0": (lambda t, y: (t.set_axis(NUMBERS), y.reset_index(drop=True)), "only row numbers"),
    "a shuffled y": (lambda t, y: (t.reset_index(drop=True), shuffled(y.reset_index(drop=True))), "only row numbers"),
    "a y renumbered after dropna": (
        lambda t, y: (t.reset_index(drop=True), y[5:].reset_index(drop=True)),
        "only row numbers",
    ),
    "a longer y without ids": (lambda t, y: (t[:100], y.reset_index(drop=True)), "share no sample.*index_col"),
    "an id twice in the table": (lambda t, y: (t.rename({"simulated-2": "simulated-1"}), y), "table more than once"),
    "an id twice in y": (lambda t, y: (t, y.rename({"simulated-2": "simulated-1"})), "metadata more than once"),
    "an id twice in both": (
        lambda t, y: (t.rename({"simulated-2": "simulated-1"}), y.rename({"simulated-2": "simulated-1"})),
        "'simulated-1' are in the table more than once, with different reads",
    ),
    "R's names": (lambda t, y: (t.set_axis("X" + NUMBERS), y.set_axis(range(1, 121))), "R puts an X"),
    "a shorter array": (lambda t, y: (t, y.to_numpy()[1:]), "120 samples, but there are 119"),
    "a matrix and a longer y": (lambda t, y: (t.to_numpy()[1:], y), "119 samples, but there are 120"),
    "two columns": (lambda t, y: (t, y.to_frame().assign(age=1)), "one column, but has 2: 'bmi', 'age'"),
    "a column's name": (lambda t, y: (t, "bmi"), "must be a pandas Series or an array.*not 'bmi'"),
    "no y": (lambda t, y: (t, None), "must be a pandas Series or an array.*not None"),
}


@pytest.mark.parametrize("form", AMBIGUOUS)
def test_what_cannot_be_paired_is_refused(cohort, form):
    change, message = AMBIGUOUS[form]
    with pytest.raises(ValueError, match=message):
        build(cohort, *change(cohort.table, cohort.metadata["bmi"]))


def test_a_series_without_ids_goes_by_position_and_says_so(cohort):
    with pytest.warns(DeepEnPhyWarning, match="paired by position.*index_col"):
        built = build(cohort, cohort.table, cohort.metadata["bmi"].reset_index(drop=True))
    np.testing.assert_array_equal(built.outcome.values, cohort.metadata["bmi"][built.samples.ids])


@pytest.mark.parametrize(
    ("in_table", "in_metadata", "cause"),
    [
        ("X101", "101", "R puts an X"),
        ("007", "7", "read the ids as numbers"),
        ("gut.1", "gut-1", "punctuation"),
        ("S1 ", "S1", "spaces"),
        ("s01", "S1", "case"),
    ],
)
def test_even_one_misspelt_id_is_said_with_its_cause(in_table, in_metadata, cause):
    others = [f"id{number}" for number in range(99)]
    with pytest.warns(DeepEnPhyWarning, match=f"1 of 100 .*{in_table!r} in the table.*{in_metadata!r}.*{cause}"):
        paired = pair(pd.Series(1, [*others, in_metadata]), pd.Index([in_table, *others]), "groups")
    assert paired.found.tolist() == [False] + [True] * 99 and list(paired.spare) == [in_metadata]


def test_more_than_a_few_lost_samples_are_said_once(cohort):
    table, metadata = cohort.table, cohort.metadata
    assert len(build(cohort, *columns(table, metadata[3:]))) == 117
    with pytest.warns(DeepEnPhyWarning, match="4 of 120 samples are not in the metadata and were left out") as said:
        assert len(build(cohort, *columns(table, metadata[4:]))) == 116
    assert len(said) == 1
    with pytest.warns(DeepEnPhyWarning, match="split by position"):
        build(cohort, table[:80], shuffled(metadata)["bmi"][:80])
