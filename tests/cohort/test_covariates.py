import numpy as np
import pandas as pd
import pytest
from helpers import QUICK
from sklearn.metrics import r2_score

from q2_deepenphy import DeepEnPhyClassifier, DeepEnPhyRegressor
from q2_deepenphy.notes import DeepEnPhyWarning


@pytest.fixture(scope="module")
def fitted(large_cohort):
    table, tree, metadata, _ = large_cohort
    y = metadata["age"] / 15 + 2 * (metadata["site"] == "north")
    covariates = metadata.assign(age=metadata["age"].astype(str))
    covariates.loc[["simulated-1", "simulated-2"], ["age", "site"]] = [["NA", None], ["not provided", "missing"]]
    model = DeepEnPhyRegressor(tree, covariate_columns=["site", "age"], random_state=0)
    return model.fit(table[:450], y, metadata["subject"], covariates), y


def test_numeric_and_categorical_covariates_are_learned(fitted, large_cohort):
    model, y = fitted
    assert r2_score(y[450:], model.predict(large_cohort.table[450:], large_cohort.metadata)) > 0.85
    assert [note.ids for note in model.notes_ if "covariate" in note.reason] == [["simulated-1", "simulated-2"]] * 2


def test_gaps_and_unseen_categories_take_the_training_mean(fitted, large_cohort):
    model, table = fitted[0], large_cohort.table[450:]
    blank = pd.DataFrame({"age": np.nan, "site": None}, table.index)
    usual = pd.DataFrame({"age": large_cohort.metadata["age"][2:450].mean(), "site": "moon"}, table.index)
    with pytest.warns(DeepEnPhyWarning) as said:
        np.testing.assert_allclose(model.predict(table, blank), model.predict(table, usual), rtol=1e-5)
    for words in "'age' is blank in 150 of 150", "'site' is 'moon' in 150 of 150":
        assert sum(words in str(each.message) for each in said) == 1


def test_another_spelling_is_read_and_another_unit_refused(fitted, large_cohort):
    model, table, metadata = fitted[0], large_cohort.table[450:], large_cohort.metadata
    capitals = metadata.assign(site=metadata["site"].str.title())
    np.testing.assert_array_equal(model.predict(table, capitals), model.predict(table, metadata))
    with pytest.raises(ValueError, match="'age' is typically.*same unit"):
        model.predict(table, metadata.assign(age=metadata["age"] * 12))


def test_absent_covariates_are_named(fitted, large_cohort):
    model, (table, _, metadata, _) = fitted[0], large_cohort
    for covariates, message in (
        (None, "'age', 'site' are needed"),
        (metadata[["age"]], "no column 'site'"),
        (metadata[1:], "'simulated-1'"),
    ):
        with pytest.raises(ValueError, match=message):
            model.predict(table, covariates)


def test_the_outcome_is_refused_under_any_name(cohort):
    table, tree, metadata, _ = cohort
    for kind, y, covariates in [
        (DeepEnPhyRegressor, metadata["bmi"], metadata),
        (DeepEnPhyRegressor, metadata["bmi"], np.log(metadata["bmi"]).to_frame("mass")),
        (DeepEnPhyClassifier, metadata["status"], (metadata["status"] == "case").astype(float).to_frame("ill")),
    ]:
        with pytest.raises(ValueError, match="is the outcome"):
            kind(tree, **QUICK).fit(table, y, covariates=covariates)


def test_a_decimal_comma_is_not_a_category(cohort):
    covariates = cohort.metadata[["age"]].astype(str)
    covariates.iloc[0] = "41,5"
    with pytest.raises(ValueError, match="'age' should hold numbers, but has '41,5'"):
        DeepEnPhyRegressor(cohort.tree, **QUICK).fit(cohort.table, cohort.metadata["bmi"], covariates=covariates)


def test_one_covariate_needs_no_list(cohort):
    table, tree, metadata, _ = cohort
    model = DeepEnPhyRegressor(tree, covariate_columns="age", **QUICK)
    assert model.fit(table, metadata["bmi"], covariates=metadata).model_.covariate_names == ["age"]
    assert model.fit(table.join(metadata["age"]), metadata["bmi"]).model_.covariate_names == ["age"]
