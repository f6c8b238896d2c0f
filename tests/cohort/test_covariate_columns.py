"""How one covariate is read in training and at prediction."""

import numpy as np
import pandas as pd
import pytest

from q2_deepenphy.cohort.covariates import clean_covariates
from q2_deepenphy.cohort.outcome import NumberOutcome
from q2_deepenphy.features.covariates import Covariate
from q2_deepenphy.notes import DeepEnPhyWarning

pytestmark = pytest.mark.filterwarnings("error::q2_deepenphy.notes.DeepEnPhyWarning")

RNG = np.random.default_rng(0)
AGE = RNG.uniform(20, 70, 120).round(1)
DATES = pd.date_range("2020-01-01", periods=120)


def column(values):
    return pd.Series(list(values) * (120 // len(values)), [f"s{n}" for n in range(120)], name="x")


def cleaned(values):
    return clean_covariates(column(values).to_frame(), NumberOutcome("y", np.cos(np.arange(120))), "y")[0]["x"]


@pytest.mark.parametrize("form", ["{}", "{} y", "{}%", " {} years ", "{} kg/m2", "{}°C", "{} µg/g"])
def test_numbers_as_text_or_with_one_unit_are_numbers(form):
    typed = [form.format(age) for age in AGE]
    np.testing.assert_array_equal(cleaned(typed), AGE)
    covariate = Covariate.fit(column(AGE))
    np.testing.assert_array_equal(covariate.encode(column(typed)), covariate.encode(column(AGE)))


@pytest.mark.parametrize(
    "values",
    [["1", "2", "10"], ["10 mg", "20 mg"], ["2020-01-05", "2020-03-09"], ["20-29", "30-39"], ["16S", "18S"]],
)
def test_a_few_codes_doses_or_dates_are_categories(values):
    assert Covariate.fit(cleaned(values)).categories == sorted(values)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (DATES, "holds dates"),
        (DATES.strftime("%Y-%m-%d"), "holds dates"),
        (DATES[:30].strftime("%d/%m/%Y"), "holds dates"),
        (DATES.strftime("%b %d, %Y"), "holds dates"),
        ([f"{age} {'y' if age > 30 else 'mo'}" for age in AGE], "should hold numbers.*one unit"),
        ([f"subject-{n}" for n in range(60)], "nothing can be learned.*groups"),
        ([None, "not collected"], "blank in every sample"),
    ],
)
def test_a_covariate_that_could_teach_nothing_is_refused(values, message):
    with pytest.raises(ValueError, match=message):
        cleaned(values)


@pytest.mark.parametrize("value", [30.0, "north"])
def test_a_constant_is_said_and_moves_no_prediction(value):
    with pytest.warns(DeepEnPhyWarning, match="teaches nothing"):
        covariate = Covariate.fit(cleaned([value]))
    assert covariate.encode(column(AGE)).shape == (0, 120)


def test_a_code_for_a_gap_is_said_and_does_not_flatten_the_rest():
    with pytest.warns(DeepEnPhyWarning, match="'-999' in samples 's0'"):
        covariate = Covariate.fit(cleaned([-999, *AGE[1:]]))
    assert covariate.sd == pytest.approx(AGE[1:].std(ddof=1))


@pytest.mark.parametrize(
    ("trained", "new"),
    [
        (["south", "north"], ["South", " NORTH "]),
        (["new york", "oslo"], ["New_York", "Oslo"]),
        (["01", "02"], [1.0, 2.0]),
        ([True, False], ["TRUE", "FALSE"]),
    ],
)
def test_another_spelling_of_a_category_is_that_category(trained, new):
    covariate = Covariate.fit(cleaned(trained))
    covariate.check(column(new))
    np.testing.assert_array_equal(covariate.encode(column(new)), covariate.encode(column(trained)))


@pytest.mark.parametrize(
    ("trained", "new", "message"),
    [
        (["male", "female"], ["M", "female"], "'M' in 60 of 120 samples.*knows only 'female', 'male'"),
        (["male", "female"], [None], "blank in 120 of 120"),
        (AGE, [np.nan], "blank in 120 of 120"),
        (AGE * 12, AGE, "same unit"),
        (AGE, [450, *AGE[1:]], "far out in samples 's0'"),
    ],
)
def test_new_values_that_the_model_cannot_use_are_said(trained, new, message):
    with pytest.warns(DeepEnPhyWarning, match=message):
        Covariate.fit(cleaned(trained)).check(column(new))


def test_each_samples_doubt():
    assert Covariate.fit(cleaned(AGE)).doubts(pd.Series([40, np.nan, 450])).tolist() == [False, True, True]
    assert Covariate.fit(cleaned(["a", "b"])).doubts(pd.Series(["A", None, "c"])).tolist() == [False, True, True]


def test_months_for_years_are_refused_but_an_older_cohort_is_not():
    covariate = Covariate.fit(cleaned(AGE))
    covariate.check(column(AGE + 15))
    with pytest.raises(ValueError, match="typically 5.*same unit"):
        covariate.check(column(AGE * 12))
