"""Another study's table, mapped to a model and checked."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import QUICK
from sklearn.metrics import roc_auc_score

from q2_deepenphy import (
    DeepEnPhyClassifier,
    check_samples,
    encode,
    load,
    map_features,
    simulate_cohort,
    simulate_second_study,
)
from q2_deepenphy.estimators import as_estimator
from q2_deepenphy.notes import DeepEnPhyWarning

RNG = np.random.default_rng(0)
FIRST, SECOND = simulate_cohort(), simulate_second_study()
OLD, NEW = FIRST.table[:200].assign(ASV_400=0), FIRST.table[200:].assign(ASV_400=0)
SEQUENCES = pd.Series(["".join(RNG.choice(list("ACGT"), 150)) for _ in OLD], OLD.columns)


@pytest.fixture(scope="module")
def model():
    metadata = FIRST.metadata[:200]
    return DeepEnPhyClassifier(FIRST.tree, random_state=0).fit(OLD, metadata["status"], groups=metadata["subject"])


@pytest.fixture(autouse=True)
def no_unexpected_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error", DeepEnPhyWarning)
        warnings.filterwarnings("ignore", "The lineages of")  # Several tests map by lineage, and one checks this.
        yield


def afresh(table):
    """New names in the order of the table's own reads, as a second run would give them."""
    order = table.sum().sort_values(ascending=False).index
    return pd.Series([f"ASV_{k + 1}" for k in range(len(order))], order)


def test_a_joint_tree_carries_the_model_to_other_ids(model):
    with pytest.raises(ValueError, match="100% of the reads.*another body site.*map-features"):
        model.predict(SECOND.table)
    mapped, mapping = map_features(model, SECOND.table, tree=SECOND.tree)
    assert roc_auc_score(SECOND.metadata["status"] == "control", model.predict_proba(mapped)[:, 1]) > 0.8
    assert "ASV_400" not in mapped and list(mapping.index) == list(SECOND.table)

    expected = SECOND.table.T.groupby(mapping["model_feature"]).sum().T
    np.testing.assert_array_equal(mapped[expected.columns], expected)
    lost = SECOND.table.iloc[:, -5:].sum(axis=1) / SECOND.table.sum(axis=1)
    np.testing.assert_allclose(check_samples(model, mapped)["known_share"], 1 - lost)


@pytest.mark.parametrize(
    "clues", [{"tree": SECOND.tree}, {"taxonomy": SECOND.taxonomy, "model_taxonomy": FIRST.taxonomy}]
)
def test_no_sample_depends_on_another(model, clues):
    one = SECOND.table.iloc[[3], ::-1]
    alone = map_features(model, one.loc[:, one.sum() > 0], **clues).table
    pd.testing.assert_frame_equal(alone, map_features(model, SECOND.table, **clues).table.iloc[[3]])
    assert alone.to_numpy().sum() == pytest.approx(one.to_numpy().sum())


def test_lineages_keep_each_genus_total(model):
    with pytest.warns(DeepEnPhyWarning, match="fit several of the model's features"):
        mapped, mapping = map_features(model, SECOND.table, taxonomy=SECOND.taxonomy, model_taxonomy=FIRST.taxonomy)
    found = mapped.T.groupby(FIRST.taxonomy).sum()
    np.testing.assert_allclose(found, SECOND.table.T.groupby(SECOND.taxonomy).sum().loc[found.index])
    assert set(mapping["route"]) == {"lineage", "unmapped"} and mapping["shared_among"].max() > 1


def test_a_mostly_unmapped_table_is_usable_and_says_so(model):
    table = SECOND.table.assign(foreign=SECOND.table.sum(axis=1) * 3)
    with pytest.warns(DeepEnPhyWarning, match=r"7\d% of the reads have no place.*The tree lacks.*'foreign'"):
        mapped = map_features(model, table, tree=SECOND.tree).table
    with pytest.warns(DeepEnPhyWarning, match="80 of 80 samples are flagged 'mostly unknown features'"):
        predicted = model.predict_proba(mapped)
    np.testing.assert_allclose(predicted, model.predict_proba(map_features(model, SECOND.table, tree=SECOND.tree)[0]))


def test_sequences_outrank_equal_ids(model):
    names = afresh(NEW)
    clues = {"sequences": SEQUENCES.str[:120].str.lower().rename(names), "model_sequences": SEQUENCES}
    mapped = map_features(model, NEW.rename(columns=names), **clues).table
    np.testing.assert_allclose(model.predict_proba(mapped), model.predict_proba(NEW.loc[:, OLD.sum() > 0]))
    with pytest.warns(DeepEnPhyWarning, match="The tree is not used"):
        assert map_features(model, NEW.rename(columns=names), tree=FIRST.tree, **clues).table.equals(mapped)


def test_lineages_outrank_equal_ids(model):
    names = afresh(NEW)
    clues = {"taxonomy": FIRST.taxonomy.rename(names), "model_taxonomy": FIRST.taxonomy}
    assert "id" not in set(map_features(model, NEW.rename(columns=names), **clues).mapping["route"])
    same = map_features(model, NEW, taxonomy=FIRST.taxonomy, model_taxonomy=FIRST.taxonomy)
    assert (same.mapping["route"].drop("ASV_400") == "id").mean() > 0.95


def test_renumbered_ids_are_never_taken_at_their_word(model):
    table, own_tree = NEW.rename(columns=afresh(NEW)), FIRST.tree.copy()
    for tip, names in zip(own_tree.tips(), afresh(NEW)[list(NEW)], strict=True):
        tip.name = names
    assert set(check_samples(model, table)["flag"]) == {"renumbered ids"}
    for call, message in (
        (lambda: model.predict(table), "numbered from 1 afresh"),
        (lambda: map_features(model, table), "numbered from 1 afresh"),
        (lambda: map_features(model, table, tree=FIRST.tree), "do not behave like"),
        (lambda: map_features(model, table[:1], tree=own_tree), "other places than the model's own tree"),
        (lambda: map_features(model, table, sequences=SEQUENCES), "Give model_sequences"),
    ):
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize(
    ("clues", "message"),
    [
        ({}, "No feature could be mapped.*--i-phylogeny"),
        ({"tree": FIRST.tree}, "The tree lacks features with 100% of the table's reads"),
        ({"tree": SECOND.tree.shear(list(SECOND.table))}, "The tree lacks 100% of the model's features"),
        ({"taxonomy": SECOND.taxonomy}, "Give model_taxonomy"),
        ({"taxonomy": FIRST.taxonomy, "model_taxonomy": SECOND.taxonomy}, "The input taxonomy has none"),
    ],
)
def test_clues_that_cannot_help_are_named(model, clues, message):
    with pytest.raises(ValueError, match=message):
        map_features(model, SECOND.table, **clues)


def top_ten(table):
    return table.where(table.rank(axis=1, ascending=False, method="first") <= 10, 0)


def drawn(table, reads):
    return table.apply(lambda row: RNG.multinomial(reads, row / row.sum()), axis=1, result_type="broadcast")


FAULTS = {
    "handful": (lambda table: drawn(table, 30), "few reads"),
    "handful as shares": (lambda table: drawn(table, 30) / 30, "few reads"),
    "plus 1": (lambda table: table + 1, "no zeros"),
    "presence": (lambda table: (table > 0) * 1, "presence/absence or transformed"),
    "logs": (np.log1p, "presence/absence or transformed"),
    "top ten": (top_ten, "rare features missing"),
    "other microbes": (
        lambda table: table.set_axis(RNG.permutation(table.columns), axis=1),
        "unlike the training samples",
    ),
    "unknown": (lambda table: table.assign(other=9 * table.sum(axis=1)), "mostly unknown features"),
    "zero in training": (lambda table: table.assign(ASV_400=9 * table.sum(axis=1)), "mostly unknown features"),
    "trained on": (lambda table: OLD[:3].set_axis(table.index), "training sample"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_each_fault_is_flagged_and_warned_of(model, name):
    spoil, flag = FAULTS[name]
    table = pd.concat([spoil(NEW[:3]), NEW[3:]]).fillna(0)
    assert check_samples(model, table)["flag"].tolist() == [flag] * 3 + ["ok"] * 97
    for use in model.predict, lambda table: encode(model, table):
        with pytest.warns(DeepEnPhyWarning, match=f"3 of 100 samples are flagged '{flag}' .'simulated-201'"):
            use(table)


def test_ordinary_samples_pass_in_any_unit_and_alone(model):
    shares = NEW.div(NEW.sum(axis=1), axis=0)
    for table in NEW, shares, shares * 100, *(NEW.iloc[[k]].loc[:, lambda row: row.sum() > 0] for k in range(10)):
        assert set(check_samples(model, table)["flag"]) == {"ok"}


def test_a_sample_of_no_microbe_is_flagged_and_a_table_of_none_refused(model):
    table = NEW.assign(UNCLASSIFIED=100)
    table.iloc[0, :-1] = 0
    assert check_samples(model, table)["flag"].tolist() == ["no usable reads"] + ["ok"] * 99
    for table, message in (SECOND.table, "never had"), (NEW * 0, "No sample has any reads"):
        with pytest.raises(ValueError, match=message):
            check_samples(model, table)


def test_some_unknown_reads_suggest_mapping(model):
    with pytest.warns(DeepEnPhyWarning, match="33% of the reads.*map-features"):
        model.predict(NEW.assign(other=NEW.sum(axis=1) // 2))


def test_covariates_are_checked_and_pass_through_mapping():
    metadata = FIRST.metadata[["age", "site"]]
    estimator = DeepEnPhyClassifier(FIRST.tree, covariate_columns=["age", "site"], **QUICK)
    estimator.fit(OLD.join(metadata), FIRST.metadata["status"][:200])
    covariates = metadata[200:].copy()
    covariates.iloc[0, 0], covariates.iloc[1, 0], covariates.iloc[2, 1] = np.nan, 600, "east"
    assert check_samples(estimator, NEW, covariates)["flag"].tolist() == ["unfamiliar covariate"] * 3 + ["ok"] * 97
    with pytest.warns(DeepEnPhyWarning, match="'age', 'site' were not given"):
        check_samples(estimator, NEW)
    mapped = map_features(estimator, SECOND.table.join(SECOND.metadata[["age", "site"]]), tree=SECOND.tree).table
    assert estimator.predict(mapped).shape == (80,)


def test_a_saved_model_checks_alike(model, tmp_path):
    model.save(tmp_path / "model.tar")
    table = pd.concat([OLD[:5], NEW[:5] + 1, NEW[5:]])
    pd.testing.assert_frame_equal(check_samples(load(tmp_path / "model.tar"), table), check_samples(model, table))
    assert b"simulated-" not in (tmp_path / "model.tar").read_bytes()


def test_a_model_without_familiarity_says_what_it_cannot_check(model):
    older = as_estimator(replace(model.model_, familiarity=None))
    with pytest.warns(DeepEnPhyWarning, match="not training samples, renumbered ids"):
        assert check_samples(older, pd.concat([drawn(NEW[:1], 30), OLD[:1]]))["flag"].tolist() == ["few reads", "ok"]
    assert map_features(older, SECOND.table, tree=SECOND.tree).table.shape == (80, 401)
    with pytest.warns(DeepEnPhyWarning, match="Equal ids were taken for equal microbes"):
        map_features(older, NEW)


def test_a_priors_training_samples_are_flagged_too(model):
    metadata = FIRST.metadata[200:]
    later = DeepEnPhyClassifier(FIRST.tree, prior=model, **QUICK).fit(NEW[:80], metadata["status"][:80])
    assert check_samples(later, pd.concat([OLD[:2], NEW[-2:]]))["flag"].tolist() == ["training sample"] * 2 + ["ok"] * 2


def test_few_reads_show_after_lineages_have_split_them(model):
    table = pd.concat([drawn(SECOND.table[:1], 30), SECOND.table[1:]])
    mapped = map_features(model, table, taxonomy=SECOND.taxonomy, model_taxonomy=FIRST.taxonomy).table
    assert check_samples(model, mapped)["flag"].tolist() == ["few reads"] + ["ok"] * 79
