import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from q2_deepenphy import DeepEnPhyClassifier, explain, load


@pytest.fixture(scope="module")
def model(large_cohort, tmp_path_factory):
    table, tree, metadata, _ = large_cohort
    fitted = DeepEnPhyClassifier(tree, panel_size=5, random_state=0).fit(
        table[:450], metadata["status"], metadata["subject"]
    )
    fitted.save(path := tmp_path_factory.mktemp("panel") / "model")
    return load(path)


def test_a_few_members_predict(model, large_cohort):
    features = [name for member in model.panel_ for name in member]
    assert len(model.panel_) == 5 and len(features) == len(set(features))
    chances = model.predict_proba(large_cohort.table[450:])[:, 1]
    assert roc_auc_score(large_cohort.metadata["status"][450:], chances) > 0.75


@pytest.mark.filterwarnings("ignore::q2_deepenphy.notes.DeepEnPhyWarning")
def test_it_reads_only_its_members_and_the_total(model, large_cohort):
    table = large_cohort.table[450:]
    others = table.columns.difference([name for member in model.panel_ for name in member])
    lumped = table.assign(**dict.fromkeys(others, 0)).assign(
        **{table[others].sum().idxmax(): table[others].sum(axis=1)}
    )
    np.testing.assert_allclose(model.predict_proba(lumped), model.predict_proba(table), atol=1e-6)
    assert explain(model, table).attributions[others].abs().max().max() < 1e-9


def test_choosing_among_noise_gives_no_false_confidence(large_cohort):
    table, tree, metadata, _ = large_cohort
    y = pd.Series(np.repeat(np.random.default_rng(1).permutation(300) % 2, 2), table.index)
    model = DeepEnPhyClassifier(tree, panel_size=10, random_state=0).fit(table[:120], y, metadata["subject"])
    assert model.model_.record.skill < 2
    assert model.predict_proba(table[120:])[:, 1].std() < 0.1
