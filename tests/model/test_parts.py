from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from q2_deepenphy import DeepEnPhyClassifier
from q2_deepenphy.compute.threads import using_threads
from q2_deepenphy.features.inputs import Inputs
from q2_deepenphy.model.objectives import Classes, Numbers
from q2_deepenphy.model.objectives.targets import Targets
from q2_deepenphy.model.parts.growing import boost
from q2_deepenphy.model.parts.questions import Questions
from q2_deepenphy.model.parts.ridge import fit_ridges
from q2_deepenphy.model.stage import Blend
from q2_deepenphy.model.training import Fold, Training


def as_inputs(x):
    x = x.astype(np.float32)
    return Inputs(sparse.csr_array(x), x.mean(0), np.zeros(len(x), np.float32), x.shape[1])


def test_ridges_equal_scikit_learn():
    rng = np.random.default_rng(0)
    views = [rng.random((70, n)) * (rng.random((70, n)) < 0.3) for n in (100, 9)]
    variances, wanted = [rng.random(100), np.full(9, 4.0)], rng.normal(size=(23, 70))
    counting = rng.random(70) * (np.arange(70) % 3 != np.arange(3)[:, None])
    with using_threads(1) as threads:
        weights, scores = fit_ridges([as_inputs(x) for x in views], variances, wanted, counting, 2.0, threads)

    x, scale = np.hstack(views), np.sqrt(np.concatenate(variances))
    for fold, own_weights in enumerate(counting):
        expected = Ridge(2.0).fit(x * scale, wanted.T, own_weights).coef_ * scale
        np.testing.assert_allclose(np.hstack([own[fold] for own in weights]), expected, atol=0.005)
        np.testing.assert_allclose(scores[fold], expected @ (x - x.mean(0)).T, atol=0.005)


def test_each_question_splits_the_samples_in_a_new_way():
    x = np.column_stack([np.arange(150), np.arange(150) % 2, np.ones(150), np.arange(150) < 2])
    inputs = as_inputs(x)
    questions = Questions.of(inputs, np.array([[0.25, 0.75, 70.5, 147.5]] * 4, np.float32) - inputs.centre[:, None])
    assert questions.inputs.tolist() == [0, 1]
    answers = np.unpackbits(questions.answers.view(np.uint8), axis=1, bitorder="little")
    np.testing.assert_array_equal(answers, np.pad([x[:, 0] > 70, x[:, 1] > 0], ((0, 0), (0, 42))))


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_trees_find_an_interaction_and_take_the_objectives_newton_steps(n_classes):
    rng = np.random.default_rng(0)
    x = rng.random((400, 10))
    codes = (x[:, 3] > 0.5) + 2 * (x[:, 7] > 0.5)
    codes = codes if n_classes == 4 else (codes == 3).astype(int)
    objective = Classes("y", list(range(n_classes))) if n_classes else Numbers("y", 0, 1)
    values = np.eye(n_classes)[codes].T * (1 + codes) if n_classes else codes[None]
    targets = Targets(objective, torch.tensor(values, dtype=torch.float32))
    questions = Questions.of(as_inputs(x), np.array([[-0.25, 0, 0.25]] * 10, np.float32))
    counting = np.append(np.zeros(100), rng.choice([0.5, 1], 300))
    (inputs, thresholds, leaves), scores = boost(
        questions, targets, counting=counting, relevance=np.ones(10), n_rounds=120, rng=rng, on_step=lambda: None
    )
    assert targets.take(np.arange(100)).score(torch.from_numpy(scores[None, :, :100]))[0] > 0.9

    leaf = ((x - x.mean(0))[:, inputs] > thresholds) @ [1, 2, 4]
    by_round = leaves[np.arange(120), leaf]
    np.testing.assert_allclose(by_round.sum(1).T, scores, atol=1e-4)
    start = objective.intercept((targets.values * torch.from_numpy(counting))[:, 100:])
    before, members = torch.from_numpy((by_round[:, :-1].sum(1) + start).T), counting[:, None] * np.eye(8)[leaf[:, -1]]
    gradient, curvature = (own.numpy() @ members for own in objective.derivatives(before, targets.values))
    np.testing.assert_allclose(leaves[-1].T, -0.05 * gradient / (curvature + 10 * objective.usual_curvature), atol=1e-5)


def test_many_rare_features_add_up():
    """Each is in about six samples, and its relatives point the other way."""
    rng, n_features = np.random.default_rng(0), 1000
    y = np.arange(500) % 2
    rare = rng.random((500, n_features)) < np.where(y[:, None] == np.arange(n_features) % 2, 0.02, 0.005)
    table = pd.DataFrame(np.column_stack([rare, rng.integers(900, 1100, 500)])).add_prefix("f")
    tree = "(" + ",".join(f"(f{k}:1,f{k + 1}:1):1" for k in range(0, n_features, 2)) + f",f{n_features}:2);"
    model = DeepEnPhyClassifier(tree, random_state=0).fit(table[:250], y[:250])
    assert roc_auc_score(y[250:], model.predict_proba(table[250:])[:, 1]) > 0.88


def test_the_ridge_reads_no_feature_of_a_single_sample(cohort):
    table = cohort.table.copy()
    table.iloc[:, 0] = (np.arange(len(table)) == 5).astype(int)
    model = DeepEnPhyClassifier(cohort.tree, epochs=1, random_state=0).fit(table, cohort.metadata["status"]).model_
    private = model.tree.tips[model.tree.tip_ids.index(table.columns[0])]
    assert len(model.views) == 3 and not any(private in view.nodes for view in model.views.values())


@pytest.mark.parametrize(("n", "low", "high"), [(30, 0.5, 1.1), (5000, 0, 0.3)])
def test_a_useless_part_loses_its_say_only_on_much_evidence(n, low, high):
    generator = torch.Generator().manual_seed(0)
    signal, noise, useless = torch.randn(3, 1, n, generator=generator)
    blend = Blend.fit([signal[None], 50 * useless[None]], Targets(Numbers("y", 0, 1), 0.2 * signal + noise), n_groups=n)
    assert low < 50 * blend.weights[1] / blend.weights[0] < high


@pytest.mark.parametrize(
    ("outcome", "expected"),
    [([1, 1, 1, 1, 0, 0, 0], [1 / 4] * 4 + [1 / 2] * 2 + [1]), ([1, 0, 1, 0, 1, 0, 0], [1] * 7)],
)
def test_a_group_counts_as_one_sample_if_it_shares_an_outcome(outcome, expected):
    cohort = SimpleNamespace(groups=np.array([0, 0, 0, 0, 1, 1, 2, 3]))
    targets = Targets(Numbers("y", 0, 1), torch.tensor([[*outcome, 99.0]]))
    unused = dict.fromkeys(["covariates", "folds", "settings", "threads", "device", "progress"])
    weights = Training(cohort=cohort, targets=targets, **unused).weights(Fold(np.arange(7), np.array([7]), None))
    np.testing.assert_allclose(weights, [*expected, 0])


def test_a_part_that_is_clearly_right_takes_over_in_a_small_cohort():
    signal, noise = torch.randn(2, 1, 80, generator=torch.Generator().manual_seed(0))
    targets = Targets(Classes("y", [0, 1]), torch.cat([signal < 0, signal > 0]).float())
    blend = Blend.fit([signal.sign()[None], (signal + 2 * noise)[None] / 5**0.5], targets, n_groups=80)
    assert blend.weights[1] < 0.1 * blend.weights[0]
