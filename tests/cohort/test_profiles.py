"""Merged shotgun profiles give the result of the clean table, in training and in prediction."""

import gzip

import biom
import numpy as np
import pandas as pd
import pytest
from helpers import QUICK, SHARED, needs_shared

from q2_deepenphy import DeepEnPhyClassifier, load
from q2_deepenphy.cohort.counts import as_counts
from q2_deepenphy.cohort.matching import align_features, clean_profile, match_features
from q2_deepenphy.phylogeny.newick import parse_newick, read_newick
from q2_deepenphy.shotgun_demo import simulate_profile, stack_ranks

G, A, B, C = "k__K|g__G", "k__K|g__G|s__G_a", "k__K|g__G|s__G_b", "k__K|g__H|s__H_c"


def cleaned(table):
    counts, _ = clean_profile(as_counts(table))
    return pd.DataFrame(counts.matrix.toarray(), counts.sample_ids, counts.feature_ids)


def assert_same(table, expected, **tolerance):
    assert sorted(table.columns) == sorted(expected.columns)
    np.testing.assert_allclose(table[expected.columns], expected, **tolerance)


@pytest.fixture(scope="module")
def study():
    profile, metadata = simulate_profile(60, 40)
    return profile.T, profile.T.filter(like="s__"), metadata["status"]


@pytest.mark.parametrize(("scale", "digits"), [(1, 5), (1, 3), (0.01, 7), (1 / 7.9, 16), (12345, 0)])
def test_rounding_leaves_no_higher_taxon(study, scale, digits):
    stacked, species, _ = study
    assert_same(cleaned((stacked * scale).round(digits)), (species * scale).round(digits), rtol=0)


def test_reads_that_stop_higher_are_kept_once():
    reads = pd.DataFrame({"k__K": [99, 7, 0], G: [1, 0, 900], A: [5_000_000, 3, 1], B: [2, 0, 1], C: [4, 4, 0]})
    assert_same(cleaned(stack_ranks(reads)), reads, rtol=0)
    _, notes = clean_profile(as_counts(stack_ranks(reads).assign(unclassified=1)))
    assert [note.ids for note in notes] == [["k__K|g__H"], ["k__K", G], ["unclassified"]]


@pytest.mark.parametrize(
    "reads",
    [
        {"k__K": 9, G: 1, A: 50, C: 4},
        {G: 60, A: 30, C: 10},
        {"k__K": 95, G: 1, A: 4},
        {"k__K": 90, A: 5, C: 5},
        {"k__K;__": 9, "k__K;g__G": 1},
    ],
)
def test_reads_that_are_counted_once_already_are_left_alone(reads):
    assert_same(cleaned(table := pd.DataFrame([reads])), table, rtol=0)


def test_ranks_may_be_missing_from_the_stack():
    assert_same(cleaned(pd.DataFrame([{"k__K": 10, A: 6, C: 4}])), pd.DataFrame([{A: 6, C: 4}]))


def test_metaphlan_2_stops_at_species_and_4_at_genome_bins():
    strains = pd.DataFrame([{f"{A}|t__GCF_000000001": 3, f"{A}|t__G_a_unclassified": 2, B: 4}])
    assert_same(cleaned(stack_ranks(strains)), pd.DataFrame([{A: 5, B: 4}]))
    bins = pd.DataFrame([{f"{A}|t__SGB1": 3, f"{A}|t__SGB2_group": 2, f"{B}|t__EUK3": 4}])
    assert_same(cleaned(stack_ranks(bins)), bins)


def test_no_sample_depends_on_another():
    reads = pd.DataFrame({G: [0, 5.5], A: [3, 1], B: [2, 1], C: [1, 1]})
    mixed = pd.concat([stack_ranks(reads), reads.iloc[[0]]], ignore_index=True).fillna(0)
    together = cleaned(mixed)
    assert_same(together, reads.iloc[[0, 1, 0]])
    for sample in range(3):
        assert_same(
            cleaned(mixed.iloc[[sample]]).reindex(columns=together.columns, fill_value=0), together.iloc[[sample]]
        )


@pytest.mark.parametrize("name", ["UNCLASSIFIED", "UNKNOWN", "unclassified", "unknown;unknown_unclassified;"])
def test_unclassified_reads_are_no_microbe(name):
    counts, _ = clean_profile(as_counts(pd.DataFrame([{name: 68, "a": 20, "Dorea_unclassified": 12}])))
    assert match_features(counts, "(a:1,Dorea_unclassified:1);")[1].tip_ids == ["Dorea_unclassified", "a"]


def test_one_model_whatever_the_shape_and_spelling_of_the_profile(study, tmp_path):
    stacked, species, status = study
    expected = DeepEnPhyClassifier(**QUICK).fit(species, status).predict_proba(species)
    model = DeepEnPhyClassifier(**QUICK).fit(stacked, status)
    assert [note.count for note in model.notes_ if note.subject == "features"] == [stacked.shape[1] - 41, 1]
    model.save(tmp_path / "model.tar")
    bare = species.rename(columns=lambda name: name.split("s__")[-1])
    bins = species.set_axis([f"{name}|t__SGB{k}" for k, name in enumerate(species)], axis=1)
    for table in stacked, species, bare, stack_ranks(bins):
        np.testing.assert_allclose(load(tmp_path / "model.tar").predict_proba(table), expected, atol=1e-6)


def test_what_prediction_respells_or_drops_is_noted():
    counts, notes = align_features(as_counts(pd.DataFrame([{"G_a": 3, B: 6, C: 1}])), [B, A])
    assert counts.matrix.toarray().tolist() == [[6, 3]]
    assert [note.ids for note in notes] == [["G_a"], [C]] and "10.00%" in notes[1].reason


def official_tree(name):
    return parse_newick(gzip.decompress((SHARED / f"reference/profilers/{name}.nwk.gz").read_bytes()).decode())


def real_cohort(name):
    """A cohort's table by bare species, and each species' row in ``taxonomy.tsv``."""
    table = biom.load_table(SHARED / "cohorts" / name / "table.biom").to_dataframe(dense=True).T
    return table, pd.read_csv(SHARED / "cohorts" / name / "taxonomy.tsv", sep="\t", index_col=0).loc[table.columns]


@needs_shared
@pytest.mark.parametrize(("name", "profiler"), [("cirrhosis", "metaphlan2"), ("ibd", "metaphlan3")])
def test_real_cohorts_take_their_profilers_tree(name, profiler):
    bare, taxonomy = real_cohort(name)
    full = bare.set_axis(taxonomy["Taxon"].str.replace("; ", "|"), axis=1)
    stacked = stack_ranks(full).round(5).assign(UNKNOWN=200.0)
    assert_same(cleaned(stacked), full, atol=1e-5)

    placed = taxonomy.index[taxonomy["Placement"] == "tree"]
    expected = match_features(as_counts(bare[placed]), read_newick(SHARED / "cohorts" / name / "tree.nwk"))[1]
    for table in bare, stacked:
        _, tree, _ = match_features(clean_profile(as_counts(table))[0], official_tree(profiler))
        depth = pd.Series(tree.depth[tree.tips], [tip.split("s__")[-1] for tip in tree.tip_ids])
        np.testing.assert_allclose(depth[expected.tip_ids], expected.depth[expected.tips], atol=1e-4)
        assert (depth > 0).mean() > 0.95


@needs_shared
def test_metaphlan_4s_tree_takes_its_genome_bins():
    official = official_tree("metaphlan4-jun23")
    numbers = official.tip_ids[::100]
    ids = [f"k__K|g__G{k // 4}|s__G_{k // 2}|t__SGB{n}{'_group' * (k % 5 == 0)}" for k, n in enumerate(numbers)]
    table = pd.DataFrame(np.random.default_rng(0).random((3, len(ids))), columns=ids)
    _, tree, _ = match_features(clean_profile(as_counts(stack_ranks(table).round(5)))[0], official)
    _, expected, _ = match_features(as_counts(table.set_axis(numbers, axis=1)), official)
    depth = dict(zip(expected.tip_ids, expected.depth[expected.tips], strict=True))
    assert pd.Series(tree.depth[tree.tips], tree.tip_ids)[ids].tolist() == [depth[number] for number in numbers]


def test_a_table_of_genera_is_not_taken_for_the_reads_that_stop_at_them(study):
    _, species, status = study
    genera = species.T.groupby(lambda name: name.rsplit("|", 1)[0]).sum().T
    reads = (pd.concat([species, genera / 4], axis=1) * 1000).round()
    model = DeepEnPhyClassifier(**QUICK).fit(stack_ranks(reads), status)
    np.testing.assert_array_equal(model.align(stack_ranks(reads)).counts.sample_totals, reads.sum(axis=1))
    for table in genera, stack_ranks(genera):
        with pytest.raises(ValueError, match="100% of the reads.*stops at a higher rank"):
            model.predict(table)


def test_ids_that_r_gave_an_x_find_their_tips_and_a_models_features():
    table = as_counts(pd.DataFrame([{"X101": 1, "X4fe0": 2, "fe40": 7}]))
    _, tree, _ = match_features(table, "((101:1,4fe0:2):1,fe40:4);")
    assert dict(zip(tree.tip_ids, tree.depth[tree.tips], strict=True)) == {"X101": 2, "X4fe0": 3, "fe40": 4}
    counts, _ = align_features(table, ["fe40", "4fe0", "101"])
    assert counts.matrix.toarray().tolist() == [[7, 2, 1]]
    assert align_features(counts, table.feature_ids)[0].matrix.toarray().tolist() == [[1, 2, 7]]
