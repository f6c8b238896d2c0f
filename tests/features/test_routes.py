"""Each route from a feature to a model's, against a slow and obvious way to find the same."""

import numpy as np
import pytest

from q2_deepenphy.features.mapping.by_lineage import relatives_by_lineage
from q2_deepenphy.features.mapping.by_sequence import nearest_by_sequence
from q2_deepenphy.features.mapping.by_tree import nearest_in_tree
from q2_deepenphy.phylogeny.lineages import read_lineage
from q2_deepenphy.phylogeny.newick import parse_newick, to_tree_node
from q2_deepenphy.simulation import random_tree


def test_the_tree_gives_the_nearest_trained_tip():
    tree = random_tree(120, np.random.default_rng(0))
    trained, sources = tree.tip_ids[::4], tree.tip_ids
    distances = to_tree_node(tree).tip_tip_distances().to_data_frame().loc[sources, trained].to_numpy()
    target, distance = nearest_in_tree(tree, sources, trained)
    near = distances.min(axis=1) <= 0.3
    assert near.sum() > 100
    np.testing.assert_array_equal(target, np.where(near, distances.argmin(axis=1), -1))
    np.testing.assert_allclose(distance[near], distances.min(axis=1)[near], atol=1e-7)


@pytest.mark.parametrize(
    "newick", ["((x:0,a:0,b:0):0.1,c:0.1);", "((b:0.1,(a:0.07):0.03,x),c:1);", "((((((a,b,x),d),e),f),g),c);"]
)
@pytest.mark.parametrize("trained", [["a", "b", "c"], ["b", "a", "c"]])
def test_a_tie_goes_to_the_first_and_a_trained_tip_stays_itself(newick, trained):
    assert nearest_in_tree(parse_newick(newick), ["x", *trained, "absent"], trained)[0].tolist() == [0, 0, 1, 2, -1]


def bases(rng, length):
    return "".join(rng.choice(list("ACGT"), length))


def changed(text, places):
    return "".join("CGTA"["ACGT".index(base)] if k in places else base for k, base in enumerate(text))


@pytest.fixture(scope="module")
def variants():
    """An abundant sequence, 200 variants that differ from it in one base each, and an unrelated one."""
    rng = np.random.default_rng(0)
    parent = bases(rng, 250)
    return [parent, *(changed(parent, {place}) for place in range(20, 220)), bases(rng, 250)]


def test_trimmed_sequences_find_their_own_among_near_copies(variants):
    rng, everyone = np.random.default_rng(1), list(range(len(variants)))
    for cut in (
        lambda text: text[10:230],
        lambda text: bases(rng, 19) + text + bases(rng, 150),
        lambda text: text[12:] + bases(rng, 40),
        lambda text: text[:240][::-1].translate(str.maketrans("ACGT", "TGCA")),
        lambda text: "N" + text[1:],
    ):
        target, difference = nearest_by_sequence([cut(text) for text in variants], variants)
        assert target.tolist() == everyone and not difference.any()


def test_a_short_read_that_fits_several_goes_to_the_first(variants):
    assert nearest_by_sequence([variants[150][:100], variants[50][:100]], variants)[0].tolist() == [0, 50]


def test_differences_are_counted_and_limited(variants):
    other = variants[-1]
    queries = [
        changed(other, {30, 200}),
        other[:100] + other[103:],
        other[:100] + "A" * 2 + other[100:],
        changed(other, set(range(40, 250, 4))),
        other[-30:] + bases(np.random.default_rng(2), 200),
        "",
    ]
    target, difference = nearest_by_sequence(queries, variants)
    assert target.tolist() == [201, 201, 201, -1, -1, -1]
    np.testing.assert_allclose(difference[:3] * 250, [2, 3, 2], atol=0.05)


BACTEROIDES = "k__Bacteria; p__Bacteroidetes; c__Bacteroidia; o__Bacteroidales; f__Bacteroidaceae; g__Bacteroides"
CLOSTRIDIA = "k__Bacteria; p__Firmicutes; c__Clostridia; o__Clostridiales"
TRAINED = [
    f"{BACTEROIDES}; s__vulgatus",
    f"{BACTEROIDES}; s__fragilis",
    f"{CLOSTRIDIA}; f__Ruminococcaceae; g__Ruminococcus; s__",
    f"{CLOSTRIDIA}; f__Lachnospiraceae; g__[Ruminococcus]; s__",
    f"{CLOSTRIDIA}; f__Lachnospiraceae; g__Roseburia; s__faecis",
    f"{CLOSTRIDIA}; f__Lachnospiraceae; g__; s__",
    f"{CLOSTRIDIA}; f__Eubacteriaceae; g__Eubacterium; s__rectale",
    "k__Bacteria; p__Proteobacteria; c__Gamma; o__Enterobacteriales; f__Enterobacteriaceae; g__Escherichia; s__",
]


@pytest.mark.parametrize(
    ("lineage", "members", "steps"),
    [
        ("k__Bacteria|p__Bacteroidota|g__Bacteroides|s__Bacteroides_fragilis", [1], 0),
        ("d__Bacteria;c__Bacteroidia;g__Phocaeicola;s__Phocaeicola vulgatus", [0], 0),
        ("d__Bacteria;c__Clostridia;o__Lachnospirales;g__Agathobacter;s__Agathobacter rectalis", [6], 0),
        (f"{BACTEROIDES}; s__ovatus", [0, 1], 1),
        ("d__Bacteria;f__Lachnospiraceae;g__Ruminococcus_B", [3], 0),
        ("d__Bacteria;f__Enterobacteriaceae;g__Escherichia-Shigella", [7], 0),
        (f"{CLOSTRIDIA}; f__Lachnospiraceae; g__uncultured", [5], 0),
        (f"{CLOSTRIDIA}; f__Lachnospiraceae; g__Blautia; s__faecis", [], 0),
        (f"{CLOSTRIDIA}; f__Ruminococcaceae", [], 0),
        ("d__Bacteria;c__Bacilli;g__Bacillus;s__Bacillus fragilis", [], 0),
        ("Unassigned", [], 0),
    ],
)
def test_lineages_match_across_databases(lineage, members, steps):
    (found,) = relatives_by_lineage(["ASV1"], [read_lineage(lineage)], [read_lineage(text) for text in TRAINED])
    assert (found.members.tolist(), found.steps) == (members, steps)


def test_a_whole_taxon_is_not_taken_for_the_reads_that_stop_at_it():
    stacked = ["f__F", "f__F|g__Alpha", "f__F|g__Alpha|s__Alpha_one", "f__F|g__Alpha|s__Alpha_two", "f__G"]
    ids = ["f__F|g__Alpha", "f__F;g__Alpha;s__", "f__F|g__Alpha|s__Alpha_new", "f__F", "f__F;g__", "f__G"]
    found = relatives_by_lineage(ids, [*map(read_lineage, ids)], [*map(read_lineage, stacked)])
    assert [each.members.tolist() for each in found] == [[1, 2, 3], [1], [1], [], [0], [4]]
