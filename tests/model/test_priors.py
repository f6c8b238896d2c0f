import numpy as np
import pandas as pd
import pytest
from helpers import QUICK
from sklearn.metrics import r2_score, roc_auc_score

from q2_deepenphy import DeepEnPhyClassifier, DeepEnPhyRegressor, explain, load

EARLIER, SMALL, NEW = slice(0, 360), slice(360, 420), slice(420, None)
pytestmark = pytest.mark.filterwarnings("ignore::q2_deepenphy.notes.DeepEnPhyWarning")


def fit(cohort, rows, y, *, table=None, tree=None, covariates=None, **settings):
    kind = DeepEnPhyRegressor if y.dtype == float else DeepEnPhyClassifier
    table = cohort.table if table is None else table
    estimator = kind(tree or cohort.tree, **{"random_state": 0, **settings})
    return estimator.fit(table[rows], y, cohort.metadata["subject"], covariates)


@pytest.fixture(scope="module")
def prior(large_cohort):
    return fit(large_cohort, EARLIER, large_cohort.metadata["status"])


@pytest.fixture(scope="module")
def alone(large_cohort):
    return fit(large_cohort, SMALL, large_cohort.metadata["status"])


def auc(model, cohort, table=None):
    table = cohort.table if table is None else table
    return roc_auc_score(cohort.metadata["status"][NEW], model.predict_proba(table[NEW])[:, 1])


def test_a_good_prior_helps_and_the_result_stands_alone(large_cohort, prior, alone, tmp_path):
    prior.save(tmp_path / "prior")
    fit(large_cohort, SMALL, large_cohort.metadata["status"], prior=tmp_path / "prior").save(tmp_path / "new")
    (tmp_path / "prior").unlink()
    model, table = load(tmp_path / "new"), large_cohort.table[NEW]
    assert auc(model, large_cohort) > auc(alone, large_cohort) + 0.03
    attributions, _, reference = explain(model, table)
    np.testing.assert_allclose(reference + attributions.sum(axis=1), model.predict_proba(table)[:, 0], atol=1e-5)
    assert model.model_.trained_on(model.read_new(large_cohort.table).counts).tolist() == [True] * 420 + [False] * 180


def test_a_reversed_prior_changes_nothing(large_cohort, alone):
    status = large_cohort.metadata["status"]
    reversed_prior = fit(large_cohort, EARLIER, status.map({"case": "control", "control": "case"}))
    model = fit(large_cohort, SMALL, status, prior=reversed_prior)
    np.testing.assert_allclose(*(each.predict_proba(large_cohort.table[NEW]) for each in (model, alone)))


def test_features_are_matched_through_the_tree(large_cohort, prior, alone):
    joint, table = large_cohort.tree.copy(), large_cohort.table.add_prefix("new-")
    for tip in list(joint.tips()):
        tip.extend([type(tip)(tip.name, 0.0), type(tip)(f"new-{tip.name}", 1e-6)])
        tip.name = None
    model = fit(large_cohort, SMALL, large_cohort.metadata["status"], table=table, tree=joint, prior=prior)
    assert model.model_.prior.known_share > 0.99
    assert auc(model, large_cohort, table) > auc(alone, large_cohort) + 0.03
    with pytest.raises(ValueError, match="can read only 0%.*holds both"):
        own = joint.shear(list(table))
        fit(large_cohort, SMALL, large_cohort.metadata["status"], table=table, tree=own, prior=prior)


def test_a_prior_for_a_number_with_covariates(large_cohort):
    table, _, metadata, _ = large_cohort
    prior = fit(large_cohort, EARLIER, metadata["bmi"], covariates=metadata[["age"]])
    with pytest.raises(ValueError, match="needs the covariates 'age'"):
        fit(large_cohort, SMALL, metadata["bmi"], prior=prior)
    without, built = (
        fit(large_cohort, SMALL, metadata["bmi"], covariates=metadata[["age", "site"]], prior=own)
        for own in (None, prior)
    )
    predicted = built.predict(table[NEW], metadata)
    assert r2_score(metadata["bmi"][NEW], predicted) > r2_score(
        metadata["bmi"][NEW], without.predict(table[NEW], metadata)
    )
    attributions, _, reference = explain(built, table[NEW], metadata)
    np.testing.assert_allclose(reference + attributions.sum(axis=1), predicted, atol=1e-3)


def test_priors_that_would_mislead_are_refused(large_cohort, prior):
    status = large_cohort.metadata["status"]
    renamed = large_cohort.table.add_prefix("again-", axis=0)
    with pytest.raises(ValueError, match="trained on 2 of these samples"):
        DeepEnPhyClassifier(large_cohort.tree, prior=prior).fit(renamed[358:420], status[358:420].to_numpy())
    for y, settings, message in [
        (status.replace("case", "CRC"), {}, "same classes"),
        (large_cohort.metadata["bmi"], {}, "same outcome"),
        (status, {"preset": "paper"}, "no last stage"),
        (status, {**QUICK, "panel_size": 3}, "allows no panel"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit(large_cohort, SMALL, pd.Series(y), prior=prior, **settings)


def test_a_prior_gives_no_credit_to_microbes_that_the_new_study_never_has(large_cohort, prior):
    absent = prior.feature_names_in_[np.argsort(-prior.feature_importances_)[1:40:2]]
    table = large_cohort.table.assign(**dict.fromkeys(absent, 0))
    model = fit(large_cohort, SMALL, large_cohort.metadata["status"], table=table, prior=prior)
    attributions, _, reference = explain(model, table[SMALL])
    np.testing.assert_allclose(reference + attributions.sum(axis=1), model.predict_proba(table[SMALL])[:, 0], atol=1e-5)
    assert attributions.reindex(columns=absent, fill_value=0).abs().max(axis=None) < 1e-6
