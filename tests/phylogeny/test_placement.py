"""Features find their place under the profilers' own spellings, or beside their relatives."""

import numpy as np
import pytest

from q2_deepenphy.phylogeny.matching import locate_features, match_tree
from q2_deepenphy.phylogeny.newick import parse_newick, to_tree_node
from q2_deepenphy.phylogeny.spellings import model_positions

A, B, C = "k__K|g__Alpha|s__Alpha_one", "k__K|g__Alpha|s__Alpha_two", "k__K|g__Beta|s__Beta_one"


def match(newick, features):
    tree, notes = match_tree(parse_newick(newick), features, np.ones(len(features)))
    return to_tree_node(tree), {note.reason.split(";")[0]: note.ids for note in notes if note.subject == "features"}


def three_tips(first, second, third):
    return f"(('{first}':1,'{second}':2):4,'{third}':8);"


@pytest.mark.parametrize(
    ("features", "tips"),
    [
        ([A, B, C], [f"{name}|GCF_00000000{k}" for k, name in enumerate([A, B, C])]),
        ([A, B, C], [f"GCA_00000000{k}|{name}" for k, name in enumerate([A, B, C])]),
        ([A, B, C], ["Alpha_one", "Alpha_two", "Beta_one"]),
        (["Alpha_one", "s__Alpha_two", "[Beta] one"], [f"GCA_00000000{k}|{name}" for k, name in enumerate([A, B, C])]),
        ([f"{A}|t__GCF_000000009", f"{B}|t__Alpha_two_unclassified", C.replace("|", ".")], [A, B, C]),
        ([f"{A}|t__SGB1", f"{A}|t__SGB12_group", "SGB123"], ["1", "12", "123"]),
        (
            ["GCF_000000001.1", "GCA_000000002.2", "G000000003"],
            [f"{p}_00000000{k}.1" for k, p in enumerate(["RS_GCF", "GB_GCA", "RS_GCF"], 1)],
        ),
    ],
)
def test_official_pairs_give_the_tree_of_the_tables_own_ids(features, tips):
    tree, notes = match(three_tips(*tips), features)
    assert str(tree) == str(match(three_tips(*features), features)[0])
    assert list(notes.values()) == [sorted(features)]


def test_a_species_with_several_genomes_lies_among_them_and_ignores_a_stray_one():
    genomes = [f"{A}|GCF_00000000{k}" for k in range(4)]
    newick = "(((({}:1,{}:2):1,{}:1):1,{B}:1):1,({C}:1,{}:1):1);".format(*genomes, B=B, C=C)
    tree, notes = match(newick, [A, B, C])
    assert tree.find(A).distance(tree.find(B)) == 2 + 1 + 1
    assert notes == {"attached among the tips of their taxon": [A]}


def test_strains_of_one_species_fork_from_its_tip():
    tree, _ = match(three_tips(A, B, C), [f"{A}|t__SGB1", f"{A}|t__SGB2", C])
    assert tree.find(f"{A}|t__SGB1").distance(tree.find(f"{A}|t__SGB2")) == 1
    assert tree.find(f"{A}|t__SGB1").distance(tree.find(C)) == 13


def test_counts_on_named_inner_nodes_stay_there_but_supports_name_nothing():
    newick = "(((a:1,b:1)N3:1,c:1)N2:1,((d:1,e:1)N4:2,f:1)100:1)N1;"
    tree, notes = match(newick, ["a", "c", "N1", "N2", "N3", "N4", "100"])
    depths = {tip.name: tip.distance(tree) for tip in tree.tips()}
    assert depths == {"a": 3, "c": 2, "N1": 0, "N2": 1, "N3": 2, "N4": 3, "100": 0}
    assert tree.find("N3").distance(tree.find("a")) == 1
    assert notes["not in the tree, so attached at its root"] == ["100"]


@pytest.mark.parametrize("name", ["k__K|g__Alpha|s__Alpha_new", "k__K|g__Alpha", "Alpha_unclassified"])
def test_a_feature_that_the_tree_lacks_hangs_from_its_genus(name):
    tree, _ = match(three_tips(A, B, C), [A, B, C, name])
    assert {tip.name for tip in tree.find(name).parent.tips()} == {A, B, name}
    assert tree.find(name).length == 1.5


def test_located_nodes():
    tree = parse_newick(three_tips(A, B, C))
    assert locate_features(tree, ["Beta one", "k__K|g__Alpha", "k__K|g__Alpha|s__Alpha_new", "x"]).tolist() == [
        4,
        1,
        -1,
        -1,
    ]


@pytest.mark.parametrize(
    ("features", "tips", "advice"),
    [
        ([A, B], ["1", "2", "3"], "keep the table's t__SGB rows"),
        ([f"{A}|t__SGB7", f"{B}|t__SGB8"], ["1", "2", "3"], "another database, version or rank"),
        (["k__K;g__A", "k__K;g__B"], ["x", "y", "z"], "tree-from-taxonomy --i-table.*collapse"),
        (["Alpha_one", "Beta_one"], ["1", "2", "3"], "species that this tree does not name"),
        (["x", "y"], [A, B, C], "use the table that it made"),
        (["ACGT" * 30, "TTGA" * 30], ["x", "y", "z"], "by their sequence"),
    ],
)
def test_a_mismatch_gets_the_way_out_that_fits(features, tips, advice):
    with pytest.raises(ValueError, match=advice):
        match(three_tips(*tips), features)


def test_a_mismatch_shows_where_long_ids_differ():
    stem = "|".join(f"{rank}__{rank * 30}" for rank in "kpcof")
    with pytest.raises(
        ValueError, match=r"f\|g__Table1'.*tips such as.*f\|g__Tree1'.*first differs.*g__Table1' against"
    ):
        match(three_tips(*[f"{stem}|g__Tree{k}" for k in "123"]), [f"{stem}|g__Table{k}" for k in "12"])


@pytest.mark.parametrize(
    ("model", "table", "positions"),
    [
        ([A, B], ["Alpha_two", "Alpha one", "s__Alpha_two", "Beta_one"], [1, 0, 1, -1]),
        (["Alpha_one", "Alpha_two"], [B, f"{A}|t__SGB1", "k__K|g__Alpha", A.replace("k__K", "d__New")], [1, 0, -1, 0]),
        ([f"{A}|t__SGB1", f"{A}|t__SGB2_group"], ["t__SGB2", f"{C}|t__SGB1", f"{A}|t__SGB3", A], [1, 0, -1, -1]),
        (["RS_GCF_000000001.1"], ["GCF_000000001.2", "GCF_000000002.1"], [0, -1]),
        (["k__K;g__Alpha", "k__K;__"], [A, "k__K; g__Alpha", C], [0, 0, -1]),
        ([A, "k__K|g__Alpha"], [B], [-1]),
        ([f"{A}|t__GCF_000000001", f"{B}|t__GCF_000000002", f"{B}|t__GCF_000000003"], [A, B], [0, -1]),
        (
            ["g__Alpha;s__uncultured_bacterium", "g__Alpha;s__"],
            ["g__Beta;s__uncultured_bacterium", "g__Beta;s__"],
            [-1, -1],
        ),
        (["f__F;g__A;s__A x", "f__G;g__A;s__A x"], ["f__G|g__A|s__A_x", "A_x"], [1, -1]),
        (["g__Blautia_A;s__Blautia_A obeum"], ["g__Blautia;s__Blautia obeum"], [-1]),
    ],
)
def test_a_model_reads_other_spellings_but_guesses_nothing(model, table, positions):
    assert model_positions(table, model).tolist() == positions
