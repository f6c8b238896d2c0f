import numpy as np
import pytest

from q2_deepenphy import DeepEnPhyClassifier, DeepEnPhyRegressor, encode, explain
from q2_deepenphy.model.importance import feature_importance


@pytest.mark.parametrize("preset", ["auto", "paper"])
@pytest.mark.parametrize(("outcome", "target"), [("bmi", None), ("status", "case"), ("site", "south")])
def test_attributions_add_up_to_the_prediction(cohort, preset, outcome, target):
    table, tree, metadata, _ = cohort
    covariates = metadata[["age"] if outcome == "site" else ["age", "site"]]
    kind = DeepEnPhyRegressor if target is None else DeepEnPhyClassifier
    model = kind(tree, preset=preset, epochs=20, n_layers=2, random_state=0).fit(
        table, metadata[outcome], None, covariates
    )
    attributions, _, reference = explain(model, table, covariates, target_class=target)
    if target is None:
        predicted = model.predict(table, covariates)
    else:
        predicted = model.predict_proba(table, covariates)[:, list(model.classes_).index(target)]
    assert set(attributions) == {*table, *covariates}
    np.testing.assert_allclose(reference + attributions.sum(axis=1), predicted, atol=1e-3 * predicted.std())
    alone = explain(model, table[5:6], covariates, target_class=target).attributions
    np.testing.assert_allclose(alone, attributions[5:6], atol=1e-5)


def test_importance_is_the_mean_absolute_attribution(classifier, cohort):
    importance = feature_importance(classifier.model_, classifier.align(cohort.table), classifier.machine)
    expected = explain(classifier, cohort.table).attributions.abs().mean()
    np.testing.assert_allclose(importance, expected[importance.index], rtol=1e-3)
    assert importance.is_monotonic_decreasing


def test_an_unknown_class(classifier, cohort):
    with pytest.raises(ValueError, match="no class 'ill'.*'case', 'control'"):
        explain(classifier, cohort.table, target_class="ill")


def test_encodings_are_what_the_roots_read(cohort):
    table, tree, metadata, _ = cohort
    model = DeepEnPhyRegressor(tree, preset="paper", epochs=5, random_state=0).fit(table, metadata["bmi"])
    # A root is linear in what it reads, so the prediction is linear in the encodings.
    values = encode(model, table).assign(constant=1).to_numpy(float)
    assert values.shape[1] < len(table)
    np.testing.assert_allclose(
        values @ np.linalg.lstsq(values, model.predict(table), rcond=None)[0], model.predict(table), rtol=1e-4
    )
