import numpy as np
import pandas as pd
import pytest
import torch
from helpers import QUICK
from sklearn.metrics import r2_score

from q2_deepenphy import DeepEnPhyClassifier, DeepEnPhyRegressor, explain, load
from q2_deepenphy.model.objectives import Classes, Numbers
from q2_deepenphy.model.objectives.intervals import Errors
from q2_deepenphy.model.objectives.positive import choose_positive


@pytest.mark.parametrize(
    ("objective", "factor"), [(Classes("y", [0, 1]), 1), (Classes("y", [0, 1, 2]), 1), (Numbers("y", 0, 1), 2)]
)
def test_derivatives_are_those_of_the_loss(objective, factor):
    generator = torch.Generator().manual_seed(0)
    scores = torch.randn(objective.n_outputs, 1, generator=generator)
    targets = torch.rand(len(objective.labels) or 1, 1, generator=generator)
    gradient, curvature = objective.derivatives(scores, targets)

    def loss(own):
        return objective.loss(own[:, None], targets)

    torch.testing.assert_close(factor * gradient[:, 0], torch.autograd.functional.jacobian(loss, scores[:, 0]))
    torch.testing.assert_close(factor * curvature[:, 0], torch.autograd.functional.hessian(loss, scores[:, 0]).diag())


@pytest.mark.parametrize(
    ("positive", "negative"),
    [
        *[("CD", name) for name in ("control", "Healthy", "healthy_control", "HealthyControl", "non-IBD", "nonIBD")],
        *[("yes", "no"), ("1", "0"), ("True", "False"), ("+", "-"), ("Obese", "Lean"), ("preterm", "term")],
        *[("not healthy", "healthy"), ("unhealthy", "healthy"), ("nodule", "normal"), ("tumour", "tumour-free")],
    ],
)
def test_a_control_is_never_the_class_to_detect(positive, negative):
    for sizes in [10, 90], [90, 10]:
        assert choose_positive([positive, negative], sizes) == 0
        assert choose_positive([negative, positive], sizes) == 1


def test_the_positive_class_is_stored_and_explained(cohort, classifier, tmp_path):
    table, tree, metadata, _ = cohort
    assert classifier.positive_class_ == "case"
    DeepEnPhyClassifier(tree, positive_class="control", **QUICK).fit(table, metadata["status"]).save(tmp_path / "m")
    model = load(tmp_path / "m")
    attributions, _, reference = explain(model, table)
    np.testing.assert_allclose(reference + attributions.sum(axis=1), model.predict_proba(table)[:, 1], atol=1e-4)
    with pytest.raises(ValueError, match="no class 'Case'.*'case', 'control'"):
        DeepEnPhyClassifier(tree, positive_class="Case").fit(table, metadata["status"])


def test_a_threshold_keeps_its_specificity(large_cohort, tmp_path):
    table, tree, metadata, _ = large_cohort
    fitted = DeepEnPhyClassifier(tree, specificity=0.95, random_state=0)
    fitted.fit(table[:300], metadata["status"], metadata["subject"]).save(tmp_path / "model")
    model, healthy = load(tmp_path / "model"), (metadata["status"][300:] == "control").to_numpy()
    called = model.predict(table[300:]) == "case"
    assert (called == (model.predict_proba(table[300:])[:, 0] > model.threshold_)).all()
    assert called[healthy].mean() < 0.1 < 0.2 < called[~healthy].mean()


@pytest.mark.parametrize(("column", "message"), [("status", "too few.*Ask for at most 0.9"), ("site", "two classes")])
def test_a_specificity_that_cannot_be_kept(cohort, column, message):
    with pytest.raises(ValueError, match=message):
        DeepEnPhyClassifier(cohort.tree, specificity=0.999, **QUICK).fit(cohort.table, cohort.metadata[column])


def test_a_log_normal_outcome_is_learned_with_fitting_intervals(large_cohort):
    table, tree, metadata, _ = large_cohort
    y = np.exp((metadata["bmi"] - 26) / 2.5 + 4)
    model = DeepEnPhyRegressor(tree, random_state=0).fit(table[:300], y, metadata["subject"])
    predicted, (lower, upper) = model.predict(table[300:]), model.predict_interval(table[300:]).T
    assert np.corrcoef(np.log(y[300:]), np.log(predicted))[0, 1] > 0.6 and r2_score(y[300:], predicted) > 0.1
    assert lower.min() >= 0 and (upper - lower).max() > 3 * (upper - lower).min()
    assert y[300:].between(lower, upper).groupby(pd.qcut(predicted, 4), observed=True).mean().min() > 0.78


def test_intervals_stay_on_a_bounded_scale(cohort):
    score = (cohort.metadata["bmi"] - 21).round().clip(0, 10)
    bounds = (
        DeepEnPhyRegressor(cohort.tree, **QUICK)
        .fit(cohort.table, score)
        .predict_interval(cohort.table, confidence=0.99)
    )
    assert (bounds.min(), bounds.max()) == (0, 10)


def test_each_quarter_of_the_predictions_is_covered():
    rng = np.random.default_rng(0)
    predicted = rng.random(12_000)
    errors = rng.normal(0, 0.1 + predicted)
    fitted = Errors.of(predicted[:2000], (predicted + errors)[:2000])
    covered = pd.Series(np.abs(errors) <= fitted.half_widths(predicted, 0.9))[2000:]
    assert covered.groupby(predicted[2000:] * 4 // 1).mean().between(0.86, 0.94).all()


def test_a_handful_of_errors_supports_no_ninety_per_cent(cohort):
    table = cohort.table[:20]
    model = DeepEnPhyRegressor(cohort.tree, preset="paper", epochs=2).fit(table, cohort.metadata["bmi"][:20])
    assert model.predict_interval(table, confidence=0.8).shape == (20, 2)
    with pytest.raises(ValueError, match="[45] samples.*at most 0.8"):
        model.predict_interval(table)
