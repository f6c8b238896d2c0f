import pickle

import biom
import numpy as np
import pandas as pd
import pytest
import torch
from helpers import QUICK
from scipy import sparse
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from threadpoolctl import threadpool_info

from q2_deepenphy import DeepEnPhyClassifier, DeepEnPhyRegressor


def predictions(cohort, table=None, y=None, **settings):
    table, y = cohort.table if table is None else table, cohort.metadata["bmi"] if y is None else y
    estimator = DeepEnPhyRegressor(cohort.tree, **{**QUICK, **settings})
    return estimator.fit(table, y, groups=cohort.metadata["subject"]).predict(cohort.table)


@pytest.mark.parametrize("preset", ["auto", "paper"])
def test_it_learns_each_kind_of_outcome(large_cohort, preset):
    table, tree, metadata, _ = large_cohort
    train, test = table[:450], table[450:]
    thirds = pd.qcut(metadata["bmi"], 3, labels=["a", "b", "c"]).astype(str)
    for y in metadata["status"], thirds:
        model = DeepEnPhyClassifier(tree, preset=preset, random_state=0).fit(train, y, groups=metadata["subject"])
        assert roc_auc_score(pd.get_dummies(y[450:]), model.predict_proba(test)) > {"auto": 0.7, "paper": 0.6}[preset]
    model = DeepEnPhyRegressor(tree, preset=preset, random_state=0).fit(train, metadata["bmi"], metadata["subject"])
    assert r2_score(metadata["bmi"][450:], model.predict(test)) > {"auto": 0.3, "paper": 0.1}[preset]
    assert len(model.bandwidths_) == len(model.n_mlps_) == len(model.n_parameters_) == {"auto": 1, "paper": 6}[preset]


def test_the_paper_preset_on_the_papers_cohort_size():
    from q2_deepenphy.model.objectives import Classes
    from q2_deepenphy.model.options import Options
    from q2_deepenphy.model.settings import Settings

    settings = Settings.resolve(Options(preset="paper"), Classes("y", [0, 1]), n_training=6000)
    schedule = settings.schedule
    assert (settings.width, settings.transform, schedule.l1, schedule.l2) == (5, "clr", 0.001, 0)
    assert (schedule.steps, schedule.batch_size, schedule.check_every) == (600, 512, 10)
    assert [schedule.rate(step) for step in (50, 100, 601)] == pytest.approx([0.0025, 0.005, 0])


def test_clr_has_a_pseudocount_of_one_read(cohort):
    model = DeepEnPhyRegressor(cohort.tree, preset="paper", epochs=1).fit(cohort.table, cohort.metadata["bmi"])
    x = model.model_.views["clr"].inputs(model.align(cohort.table)).batch(np.arange(5))
    logs = np.log(cohort.table[model.model_.tree.tip_ids][:5].to_numpy() + 1)
    np.testing.assert_allclose(x.T, logs - logs.mean(1, keepdims=True), atol=1e-5)


def test_model_selection(cohort):
    table, tree, metadata, _ = cohort
    folds, subjects = GroupKFold(2), metadata["subject"]
    classifier = DeepEnPhyClassifier(tree, feature_ids=list(table), **QUICK)
    scores = cross_val_score(classifier, sparse.csr_matrix(table), metadata["status"], scoring="roc_auc", cv=2)
    assert scores.shape == (2,) and np.isfinite(scores).all()

    regressor, both = DeepEnPhyRegressor(tree, covariate_columns=["age"], **QUICK), table.join(metadata["age"])
    search = GridSearchCV(regressor, {"width": [2, 3]}, cv=folds, error_score="raise")
    assert search.fit(both, metadata["bmi"], groups=subjects).predict(both).shape == (120,)


def test_every_kind_of_table_gives_the_same_model(cohort):
    table, expected = cohort.table, predictions(cohort)
    shuffled = table.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=1)
    for other in (
        biom.Table(table.to_numpy().T, table.columns, table.index),
        table.astype(pd.SparseDtype(int, 0)),
        shuffled,
    ):
        np.testing.assert_array_equal(predictions(cohort, other), expected)
    np.testing.assert_array_equal(predictions(cohort, sparse.coo_matrix(table), feature_ids=list(table)), expected)


def test_the_seed_decides_the_model_and_threads_do_not(cohort):
    np.testing.assert_array_equal(predictions(cohort, n_jobs=1), predictions(cohort, n_jobs=3))
    assert not np.array_equal(predictions(cohort), predictions(cohort, random_state=1))
    unseeded = DeepEnPhyRegressor(cohort.tree, **{**QUICK, "random_state": None})
    unseeded.fit(cohort.table, cohort.metadata["bmi"], cohort.metadata["subject"])
    np.testing.assert_array_equal(
        unseeded.predict(cohort.table), predictions(cohort, random_state=unseeded.random_state_)
    )


def test_a_fit_leaves_the_callers_state_alone(cohort):
    def state():
        pools = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
        return torch.get_num_threads(), pools, torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()

    predictions(cohort)
    before = state()
    with torch.no_grad():
        predictions(cohort, random_state=None)
    assert state() == before


@pytest.mark.parametrize("preset", ["auto", "paper"])
def test_units_do_not_matter(cohort, preset):
    plain = predictions(cohort, preset=preset, n_trees=None)
    scaled = predictions(cohort, y=cohort.metadata["bmi"] * 1000 - 5, preset=preset, n_trees=None)
    np.testing.assert_allclose(scaled, plain * 1000 - 5, rtol=1e-6)


def test_pickling(regressor, cohort, tmp_path):
    cohort.tree.write(str(tmp_path / "tree.nwk"))
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(regressor)).predict(cohort.table), regressor.predict(cohort.table)
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "best"}, "preset must be one of"),
        ({"width": 0}, "width must be a whole number"),
        ({"bandwidths": [0.0]}, "bandwidth must be"),
        ({"bandwidths": [1e-12]}, "MLPs.*the limit is 250,000"),
        ({"bandwidths": [1e-4], "width": 256, "n_layers": 16}, "the limit is 8 GB"),
        ({"learning_rate": 1e12}, "diverged"),
        ({"random_state": -1}, "random_state"),
    ],
)
def test_bad_settings_are_refused(cohort, settings, message):
    with pytest.raises(ValueError, match=message):
        predictions(cohort, **settings)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_cuda_without_a_gpu(cohort):
    with pytest.raises(ValueError, match="no GPU"):
        predictions(cohort, device="cuda")


@pytest.mark.parametrize("preset", ["auto", "paper"])
@pytest.mark.parametrize(
    "settings", [{}, {"batch_size": 15, "n_layers": 2, "transform": "clr"}, {"transform": "clade-totals"}]
)
def test_twenty_samples_of_two_features(preset, settings):
    table = pd.DataFrame(np.random.default_rng(0).integers(1, 90, (20, 2)), columns=["a", "b"])
    model = DeepEnPhyClassifier("(a:1,b:2);", preset=preset, epochs=5, **settings).fit(table, table["a"] > table["b"])
    np.testing.assert_allclose(model.predict_proba(table).sum(1), 1)
    assert model.predict(table).dtype == bool


def test_a_contaminants_branch_does_not_set_the_bands(cohort, regressor):
    tree = cohort.tree.copy()
    tree.find(cohort.table.sum().idxmax()).length = 1e4
    model = DeepEnPhyRegressor(tree, epochs=1).fit(cohort.table, cohort.metadata["bmi"])
    assert model.bandwidths_[-1] < 3 * regressor.bandwidths_[-1]
