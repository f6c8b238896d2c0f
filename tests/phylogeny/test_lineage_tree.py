import numpy as np
import pandas as pd
import pytest
from helpers import SHARED, needs_shared

from q2_deepenphy.notes import DeepEnPhyWarning
from q2_deepenphy.phylogeny.lineage_tree import lineage_tree, tree_from_taxonomy
from q2_deepenphy.phylogeny.lineages import split_lineage
from q2_deepenphy.phylogeny.newick import read_newick

TAXONOMY = {
    "a": "k__B; f__Lachno; g__Clostridium",
    "b": "k__B|f__Lachno|g__Clostridium",
    "c": "k__B; f__Rumino; g__Clostridium",
    "d": "k__B; f__Rumino; g__uncultured",
    "e": "B(100);Rumino(91);Rumino_unclassified(91);",
    "f": "Unassigned",
}


def distances(tree, name):
    return {tip.name: tree.find(name).distance(tip) for tip in tree.tips()}


def test_each_named_rank_is_one_branch_and_a_name_under_two_parents_is_two_taxa():
    tree = tree_from_taxonomy(TAXONOMY)
    assert distances(tree, "a") == {"a": 0, "b": 2, "c": 6, "d": 5, "e": 5, "f": 5}
    assert distances(tree, "d") == {"a": 5, "b": 5, "c": 3, "d": 0, "e": 2, "f": 4}
    series = pd.Series(TAXONOMY)[::-1]
    assert str(tree) == str(tree_from_taxonomy(series)) == str(tree_from_taxonomy(series.to_frame("Taxon")))


def test_ids_may_be_the_lineages_of_any_hierarchy():
    ids = ["Metabolism;Lipids;Sterols", "Metabolism;Lipids;Bile acids", "Signalling;Quorum", "UNCLASSIFIED"]
    tree = tree_from_taxonomy(ids)
    assert distances(tree, ids[0]) == dict(zip(ids[:3], [0, 4, 7], strict=True))
    assert str(tree_from_taxonomy(pd.DataFrame(columns=ids))) == str(tree)


@pytest.mark.parametrize(
    ("lineages", "cause"),
    [(["ASV1", "ASV2"], "not lineages.*--i-taxonomy"), ({"a": "k__B; g__", "b": "k__B"}, "fewer than two taxa")],
)
def test_what_holds_no_hierarchy_is_refused(lineages, cause):
    with pytest.raises(ValueError, match=cause):
        tree_from_taxonomy(lineages)


def test_a_given_tree_is_kept_and_completed():
    taxonomy = {**TAXONOMY, "c2": "k__B; f__Rumino; g__Clostridium", "x": "k__B; f__Lachno; g__Other one"}
    taxonomy["homonym"] = "k__B; f__Third; g__Clostridium"
    with pytest.warns(DeepEnPhyWarning, match="'f' have no named relative"):
        tree = tree_from_taxonomy(taxonomy, "(((a:1,b:3):1,(c:2,d:2)kept:1):1,unused:1);")
    kept, added = {"a": 0, "b": 4, "c": 5, "d": 5, "unused": 4}, {"x": 3, "e": 5, "c2": 5, "homonym": 5, "f": 3}
    assert distances(tree, "a") == kept | added
    assert tree.find("c2").distance(tree.find("c")) == 2
    assert tree.find("e").parent.name == "kept"


def test_a_tree_without_relatives_is_refused():
    with pytest.raises(ValueError, match="no named relative.*leave out the phylogeny"):
        tree_from_taxonomy(TAXONOMY, "(x:1,y:1);")


@needs_shared
def test_mothurs_confidences_split_no_genus():
    taxonomy = pd.read_csv(SHARED / "cohorts/hmp/taxonomy.tsv", sep="\t", index_col=0, dtype=str)["Taxon"]
    rng = np.random.default_rng(0)
    mothur = taxonomy.map(lambda text: "".join(f"{step}({rng.integers(80, 101)});" for step in split_lineage(text)))
    assert str(tree_from_taxonomy(mothur)) == str(tree_from_taxonomy(taxonomy))


@needs_shared
def test_features_removed_from_a_real_tree_return_near_their_place():
    whole = read_newick(SHARED / "cohorts/crc/tree.nwk")
    taxonomy = pd.read_csv(SHARED / "cohorts/crc/taxonomy.tsv", sep="\t", index_col=0)["Taxon"]
    removed = np.arange(len(whole.tips)) % 10 == 0
    completed = lineage_tree(whole.tip_ids, taxonomy, whole.restrict(whole.spanning_nodes(~removed)))
    true, ours = (from_each_tip(tree)[np.ix_(order(tree, whole), order(tree, whole))] for tree in (whole, completed))
    np.testing.assert_allclose(ours[~removed][:, ~removed], true[~removed][:, ~removed], atol=1e-9)
    assert np.median([np.corrcoef(true[tip], ours[tip])[0, 1] for tip in np.flatnonzero(removed)]) > 0.95


def order(tree, like):
    return pd.Index(tree.tip_ids).get_indexer(like.tip_ids)


def from_each_tip(tree):
    """Distances between tips: the lengths of the branches that lie above exactly one of the two."""
    start, stop = tree.tip_range
    tips = np.arange(len(tree.tips))[:, None]
    above = ((start <= tips) & (tips < stop)).astype(float)
    one_way = (above * tree.length) @ (1 - above).T
    return one_way + one_way.T


def test_mothurs_and_phyloseqs_taxonomies_are_read_as_they_come():
    texts = {"a": "Bacteria;Firmicutes;Bacilli", "b": "Bacteria;Firmicutes", "c": "Archaea"}
    mothur = pd.DataFrame({"Size": 9, "Taxonomy": texts})
    phyloseq = pd.Series(texts).str.split(";", expand=True).set_axis(["Kingdom", "Phylum", "Class"], axis=1)
    assert str(tree_from_taxonomy(mothur)) == str(tree_from_taxonomy(phyloseq)) == str(tree_from_taxonomy(texts))
