import numpy as np

from q2_deepenphy import DeepEnPhyRegressor, explain


def test_the_reference_is_the_average_prediction_even_if_rare_features_decide(large_cohort):
    table, tree, metadata, _ = large_cohort
    present = table > 0
    y = present.loc[:, present.mean().between(0.05, 0.2)].sum(axis=1).astype(float)
    model = DeepEnPhyRegressor(tree, random_state=0).fit(table, y, metadata["subject"])
    attributions, _, reference = explain(model, table)
    assert abs(reference - y.mean()) < 0.15 * y.std()
    np.testing.assert_allclose(reference + attributions.sum(axis=1), model.predict(table), atol=1e-3)
