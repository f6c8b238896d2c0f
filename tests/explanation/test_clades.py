import itertools

import biom
import numpy as np
import pandas as pd
import pytest
from helpers import QUICK, SHARED, needs_shared

from q2_deepenphy import DeepEnPhyClassifier, DeepEnPhyRegressor, explain


def shares_of(table, clade):
    return table[clade["tips"].split(",")].sum(axis=1) / table.sum(axis=1)


def test_a_planted_clade_ranks_first(large_cohort):
    table, tree, metadata, taxonomy = large_cohort
    family = taxonomy.str.split("; ").str[4]
    tips = taxonomy.index[family == (name := family.value_counts().index[0])]
    y = -np.log(table[tips].sum(axis=1) / table.sum(axis=1) + 1e-3)
    model = DeepEnPhyRegressor(tree, random_state=0).fit(table, y, metadata["subject"])
    attributions, clades, _ = explain(model, table, taxonomy=taxonomy)
    best = clades.iloc[0]
    # A family that one genus dominates is named for that genus.
    taxa = [name.removeprefix("f__"), *taxonomy[tips].str.split("g__").str[1]]
    assert best["name"].split()[0].rstrip(",") in taxa and best["direction"] == "lowers"
    found, reads = best["tips"].split(","), table.sum()
    assert reads[tips.intersection(found)].sum() > 0.8 * reads[tips.union(found)].sum()
    assert best["correlation"] < -0.9 and best["agreement"] > 0.85
    assert best["abundance in lowest third"] > 5 * best["abundance in highest third"]
    assert attributions[tips].abs().sum().sum() > 0.5 * attributions.abs().sum().sum()
    assert not clades["tips"].str.split(",").explode().duplicated().any()


def test_each_column_is_what_the_table_gives(classifier, cohort):
    table, _, metadata, taxonomy = cohort
    attributions, clades, _ = explain(classifier, table, taxonomy=taxonomy)
    assert len(clades) and clades["name"].is_unique and set(clades["target_class"]) == {"case"}
    is_case, predicted = metadata["status"] == "case", attributions.to_numpy().sum(1)
    for _, clade in clades.iterrows():
        shares, sign = shares_of(table, clade), 1 if clade["direction"] == "raises" else -1
        assert clade["effect"] == pytest.approx(attributions[clade["tips"].split(",")].sum(axis=1).abs().mean(), 1e-4)
        assert 0 <= clade["effect_low"] < clade["effect"] < clade["effect_high"]
        assert clade["prevalence in case"] == pytest.approx((shares[is_case] > 0).mean())
        assert sign * clade["correlation"] > 0 and clade["q_value"] <= 0.05
        pairs = np.array(list(itertools.combinations(range(len(table)), 2))).T
        more, higher = (np.diff(np.asarray(values)[pairs], axis=0) for values in (shares, predicted))
        assert clade["agreement"] == pytest.approx((sign * more * higher > 0)[more != 0].mean(), abs=0.002)


def test_the_other_class_reverses_directions(classifier, cohort):
    case, control = (explain(classifier, cohort.table, target_class=name).clades for name in ("case", "control"))
    assert list(case["node"]) == list(control["node"]) and (case["direction"] != control["direction"]).all()


def test_one_sample_has_clades_with_the_same_directions(classifier, cohort):
    everyone = explain(classifier, cohort.table).clades.iloc[0]
    alone = explain(classifier, cohort.table.loc[[shares_of(cohort.table, everyone).idxmax()]]).clades
    overlapping = [bool(set(tips.split(",")) & set(everyone["tips"].split(","))) for tips in alone["tips"]]
    assert set(alone["direction"][overlapping]) == {everyone["direction"]}


@pytest.mark.parametrize("preset", ["auto", "paper"])
def test_no_clade_is_named_on_random_labels(large_cohort, preset):
    table, tree, metadata, _ = large_cohort
    y = pd.Series(np.repeat(np.random.default_rng(0).normal(size=300), 2), table.index)
    model = DeepEnPhyRegressor(tree, preset=preset, epochs=8, random_state=0).fit(table, y, metadata["subject"])
    assert explain(model, table).clades[["name", "direction", "effect", "agreement"]].empty


def test_no_clade_is_named_for_a_model_that_memorised_its_mice(cohort):
    """Eight mice, each sampled 15 times, with treatments that have nothing to do with their microbes."""
    rng, mouse = np.random.default_rng(0), np.repeat(np.arange(8), 15)
    table = pd.DataFrame(rng.poisson(cohort.table.to_numpy()[2 * mouse]), cohort.table.index, cohort.table.columns)
    mice = pd.Series(mouse, table.index)
    model = DeepEnPhyClassifier(cohort.tree, **QUICK).fit(table, (mice % 2).map({0: "sham", 1: "treated"}), mice)
    assert explain(model, table).clades.empty


@needs_shared
@pytest.mark.parametrize(
    ("name", "kind", "column", "expected"),
    [
        ("ravel", DeepEnPhyRegressor, "nugent_score", {"Lactobacillus": "lowers", "Dialister": "raises"}),
        ("crc", DeepEnPhyClassifier, "crc", dict.fromkeys(["Fusobacterium", "Parvimonas", "Peptostrep"], "raises")),
    ],
)
def test_known_microbes_lead(name, kind, column, expected):
    folder = SHARED / "cohorts" / name
    table = biom.load_table(str(folder / "table.biom"))
    metadata = pd.read_csv(folder / "metadata.tsv", sep="\t", index_col=0, comment="#")
    taxonomy = pd.read_csv(folder / "taxonomy.tsv", sep="\t", index_col=0)["Taxon"]
    model = kind(folder / "tree.nwk", **QUICK).fit(table, metadata[column])
    clades = explain(model, table, taxonomy=taxonomy).clades[:5]
    assert {taxon: clades["direction"][clades["name"].str.contains(taxon)].iloc[0] for taxon in expected} == expected
