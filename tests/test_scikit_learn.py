"""The estimators inside scikit-learn's own checks and tools."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sklearn
from helpers import QUICK
from sklearn.base import clone
from sklearn.feature_selection import SelectFromModel, VarianceThreshold
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from q2_deepenphy import DeepEnPhyClassifier, DeepEnPhyRegressor, load
from q2_deepenphy.cohort.arguments import read_arguments
from q2_deepenphy.cohort.counts import Counts
from q2_deepenphy.notes import DeepEnPhyWarning


class ColumnsAsGenera:
    """The checks' matrices have any number of nameless columns, and blobs whose proportions say little."""

    def _read(self, X, y, groups, covariates, covariate_names):
        n_columns = 0 if isinstance(X, Counts) else (X.shape if hasattr(X, "shape") else np.asarray(X).shape)[-1]
        genera = [f"k__Bacteria;g__Genus{number}" for number in range(n_columns)]
        X = X.set_axis(genera, axis=1) if isinstance(X, pd.DataFrame) else X
        return read_arguments(X, y, groups, covariates, feature_ids=genera, covariate_names=covariate_names)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        kind = f"{tags.estimator_type}_tags"
        return replace(tags, **{kind: replace(getattr(tags, kind), poor_score=True)})

    def _more_tags(self):
        return {"poor_score": True}


class Classifier(ColumnsAsGenera, DeepEnPhyClassifier):
    pass


class Regressor(ColumnsAsGenera, DeepEnPhyRegressor):
    pass


EXCEPTIONS = {
    # These predict a row of zeros. A sample with no reads has no proportions, so it is refused.
    "check_estimators_dtypes": "have no reads",
    "check_estimator_sparse_array": "have no reads",
    "check_estimator_sparse_matrix": "have no reads",
    "check_estimator_sparse_data": "have no reads",
    # These are refused as they should be, but in a biologist's words rather than in scikit-learn's.
    "check_positive_only_tag_during_fit": "has negative values",
    "check_estimators_empty_data_messages": "The table is empty",
    "check_classifiers_one_label": "nothing to predict",
    "check_classifiers_regression_target": "looks continuous",
    "check_fit2d_1feature": "at least 10 are needed",
    "check_requires_y_none": "must be a pandas Series or an array",
    # Features are matched by id, so a new table may have other columns than the training table.
    "check_n_features_in_after_fitting": "does not check for consistency",
    # A y of one column is unambiguous, and is read without a warning.
    "check_supervised_y_2d": "DataConversionWarning",
    # The only weighting is "balanced".
    "check_class_weight_classifiers": "class_weight must be one of",
}
TINY = {"epochs": 2, "n_trees": 2, "bandwidths": [1.0], "random_state": 0, "n_jobs": 1, "verbose": False}


@pytest.mark.filterwarnings("ignore::q2_deepenphy.notes.DeepEnPhyWarning")
@parametrize_with_checks([Classifier(**TINY), Regressor(**TINY)])
def test_estimator_checks(estimator, check):
    try:
        check(estimator)
    except (AssertionError, ValueError) as error:
        cause = EXCEPTIONS.get(check.func.__name__)
        if cause is None or not re.search(cause, f"{error} {error.__cause__} {error.__context__}"):
            raise
        pytest.xfail(cause)


def test_a_clone_keeps_requests_and_shares_the_tree_and_the_prior(cohort, classifier):
    with sklearn.config_context(enable_metadata_routing=True):
        original = DeepEnPhyClassifier(cohort.tree, prior=classifier, bandwidths=[0.5]).set_fit_request(groups=True)
        twin = clone(original)
        assert twin.get_metadata_routing().fit.requests["groups"] is True
    assert twin.tree is original.tree is cohort.tree and twin.prior is classifier
    assert twin.bandwidths == [0.5] and twin.bandwidths is not original.bandwidths
    assert not hasattr(clone(classifier), "model_")


def test_transform_is_a_parameter_but_no_method(cohort):
    estimator = clone(DeepEnPhyRegressor(cohort.tree, transform="clade-totals", **QUICK).set_params(transform="clr"))
    pipeline = make_pipeline(VarianceThreshold(), estimator).set_output(transform="pandas")
    assert pipeline.fit(cohort.table, cohort.metadata["bmi"]).predict(cohort.table).shape == (120,)
    assert estimator.model_.record.options.transform == estimator.get_params()["transform"] == "clr"
    assert not hasattr(pipeline, "transform") and "transform='clr'" in repr(estimator)


def test_importances_follow_the_columns_of_x(cohort, tmp_path):
    table, tree, metadata, _ = cohort
    X = table.iloc[:, ::-1].assign(absent=0).join(metadata["age"])
    y = metadata["age"] + np.random.default_rng(0).normal(size=120)
    model = DeepEnPhyRegressor(tree, covariate_columns=["age"], **QUICK).fit(X, y.rename("y"))
    assert list(model.feature_names_in_) == list(X) and model.n_features_in_ == 82
    importance = pd.Series(model.feature_importances_, model.feature_names_in_)
    assert importance.idxmax() == "age" and importance["absent"] == 0
    assert SelectFromModel(model, prefit=True, max_features=1).get_support(indices=True).tolist() == [81]
    model.save(tmp_path / "model.tar")
    assert set(load(tmp_path / "model.tar").feature_names_in_) >= set(table)


def test_score_pairs_samples_as_fit_does(classifier, regressor, cohort):
    table, status, bmi = cohort.table, cohort.metadata["status"], cohort.metadata["bmi"]
    right = pd.Series(classifier.predict(table) == status)
    assert classifier.score(table, status[::-1]) == classifier.score(table, status.to_numpy()) == right.mean()
    assert classifier.score(table[:50], status.mask(status.index == "simulated-1")) == right[1:50].mean()
    assert classifier.score(table, status, sample_weight=right[::-1].astype(float)) == 1
    expected = sklearn.metrics.r2_score(bmi, regressor.predict(table))
    assert regressor.score(table, bmi[::-1].to_frame()) == pytest.approx(expected)


def test_score_says_when_classes_are_named_otherwise(classifier, cohort):
    status = cohort.metadata["status"]
    with pytest.raises(ValueError, match="'CRC', but the model knows only 'case', 'control'"):
        classifier.score(cohort.table, status.replace("case", "CRC"))
    with pytest.warns(DeepEnPhyWarning, match="'adenoma'.*count as wrong"):
        classifier.score(cohort.table, status.mask(np.arange(120) < 5, "adenoma"))


def test_a_split_matrix_keeps_its_labels(cohort):
    table, tree, metadata, _ = cohort
    X, X_test, y, y_test = train_test_split(table.to_numpy(), metadata["bmi"].reset_index(drop=True), random_state=0)
    ours, plain = (DeepEnPhyRegressor(tree, feature_ids=list(table), **QUICK).fit(X, own) for own in (y, y.to_numpy()))
    assert ours.score(X_test, y_test) == plain.score(X_test, y_test.to_numpy())


def test_keep_outliers(cohort):
    y = cohort.metadata["bmi"].mask(np.arange(120) == 0, 999)
    with pytest.raises(ValueError, match="'999' in samples 'simulated-1'"):
        DeepEnPhyRegressor(cohort.tree, **QUICK).fit(cohort.table, y)
    kept = DeepEnPhyRegressor(cohort.tree, keep_outliers=True, **QUICK).fit(cohort.table, y)
    assert any(note.kind == "doubt" and note.ids == ["simulated-1"] for note in kept.notes_)
