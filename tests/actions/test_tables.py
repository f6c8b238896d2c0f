import pandas as pd
import pytest
import qiime2
from q2_types.tree import NewickFormat
from skbio import TreeNode

from q2_deepenphy.phylogeny.newick import read_newick
from q2_deepenphy.shotgun_demo import stack_ranks

LINEAGES = {"ASV_1": "k__B; g__[R] x", "ASV 2": "k__B; g__[R] x", "it's": "k__B; g__S", "003": "k__B; g__S"}


def table_of(ids):
    return qiime2.Artifact.import_data("FeatureTable[Frequency]", pd.DataFrame(1.0, ["s1", "s2"], list(ids)))


def taxonomy_of(lineages):
    series = pd.Series(lineages, name="Taxon").rename_axis("Feature ID")
    return qiime2.Artifact.import_data("FeatureData[Taxonomy]", series)


def phylogeny_of(newick):
    return qiime2.Artifact.import_data("Phylogeny[Rooted]", TreeNode.read([newick]))


def tips(artifact):
    """The tips' names, which QIIME 2's reader and ours must agree on."""
    artifact.validate()
    names = read_newick(artifact.view(NewickFormat).path).tip_ids
    assert names == [tip.name for tip in artifact.view(TreeNode).tips()]
    return set(names)


def test_a_tree_from_a_taxonomy_a_table_or_both(plugin):
    make = plugin.actions["tree_from_taxonomy"]
    assert tips(make(taxonomy_of(LINEAGES)).rooted_tree) == set(LINEAGES)
    assert tips(make(taxonomy_of(LINEAGES), table_of(["003", "ASV_1", "x"])).rooted_tree) == {"003", "ASV_1", "x"}
    species = pd.DataFrame(1.0, ["s1", "s2"], ["k__B|s__A_b", "k__B|s__A_c"])
    profile = qiime2.Artifact.import_data("FeatureTable[RelativeFrequency]", stack_ranks(species).assign(UNKNOWN=1.0))
    assert tips(make(table=profile).rooted_tree) == set(species)


def test_a_genus_table_finds_its_place_in_a_tree_of_asvs(plugin):
    genera = ["k__B;g__[R] x", "k__B;g__S"]
    phylogeny = phylogeny_of("(('ASV_1':1,'ASV 2':1):1,(003:1,other:1):1);")
    (tree,) = plugin.actions["tree_from_taxonomy"](taxonomy_of(LINEAGES), table_of(genera), phylogeny)
    assert tips(tree) == {*genera, "ASV_1", "ASV_2", "003", "other"}
    assert [tip.name for tip in tree.view(TreeNode).find(genera[1]).siblings()] == ["003"]


def test_missing_or_foreign_lineages_are_refused(plugin):
    make = plugin.actions["tree_from_taxonomy"]
    with pytest.raises(ValueError, match="Give a taxonomy"):
        make()
    with pytest.raises(ValueError, match="not lineages"):
        make(table=table_of("xy"))
    with pytest.raises(ValueError, match="taxonomy lacks"):
        make(taxonomy_of(LINEAGES), table_of("xy"))


def test_collapse_ignores_confidences_and_has_the_option_that_it_advises(plugin):
    taxonomy = taxonomy_of({"a": "B(100);R(97);", "b": "B(99);R(80);", "c": "B(100);S(100);"})
    inputs = table_of("abc"), phylogeny_of("((a,b),c);"), taxonomy, 2
    with pytest.raises(ValueError, match="--p-unit-lengths"):
        plugin.actions["collapse"](*inputs)
    table, tree = plugin.actions["collapse"](*inputs, unit_lengths=True)
    assert table.view(pd.DataFrame).loc["s1"].to_dict() == {"B;R": 2, "B;S": 1}
    assert tips(tree) == {"B;R", "B;S"}
    with pytest.raises(ValueError, match=r"already summed by taxon.*tree-from-taxonomy"):
        plugin.actions["collapse"](table, *inputs[1:])
