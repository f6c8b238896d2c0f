import numpy as np
import pandas as pd
import pytest

from q2_deepenphy.explanation.naming import Namer
from q2_deepenphy.phylogeny.tree import Tree

LINEAGES = [
    "k__Bacteria; f__Lachnospiraceae; g__Blautia; s__obeum",
    "k__Bacteria; f__Lachnospiraceae; g__Blautia; s__producta",
    "k__Bacteria; f__Lachnospiraceae; g__Blautia; s__",
    "k__Bacteria; f__Lachnospiraceae; g__; s__",
    "k__Bacteria; f__Lachnospiraceae; g__Dorea; s__",
    "k__Bacteria; f__Veillonellaceae; g__Dialister; s__",
    "k__Bacteria; o__Clostridiales; f__; g__; s__",
    "Unassigned",
]
IDS = [str(k) for k in range(len(LINEAGES))]


def namer(ids=IDS, taxonomy=True, weights=(3, 2.5, 2, 1, 4, 5, 2.8, 1)):
    tree = Tree(np.array([-1] + [0] * len(ids)), np.ones(len(ids) + 1), ids)
    return Namer(tree, pd.Series(LINEAGES, ids) if taxonomy else None, reads=np.ones(8), weights=np.array(weights))


@pytest.mark.parametrize(
    ("tips", "name"),
    [
        ([0, 1, 2], "Blautia"),
        ([0], "Blautia obeum"),
        ([0, 1], "Blautia obeum and B. producta"),
        ([0, 2], "Blautia obeum and other Blautia"),
        ([2], "Blautia (feature 2)"),
        ([3], "unclassified Lachnospiraceae near Blautia (feature 3)"),
        ([0, 1, 2, 3, 4], "Lachnospiraceae (with Blautia and Dorea)"),
        ([4, 5], "Dialister and Dorea"),
        (range(8), "Blautia, Dialister, Dorea and others"),
        ([6], "unclassified Clostridiales (feature 6)"),
        ([7], "feature 7"),
        ([0, 1, 2, 3], "Blautia and relatives"),
        ([0, 1, 2, 3, 4, 7], "Lachnospiraceae and relatives (with Blautia and Dorea)"),
        ([0, 1, 3], "Blautia obeum, B. producta and relatives"),
        ([0, 2, 3], "Blautia obeum, other Blautia and relatives"),
        ([4, 5, 7], "Dialister, Dorea and relatives"),
    ],
)
def test_names_are_specific_and_plain(tips, name):
    assert namer().names([tips]) == [name]


def test_names_without_a_taxonomy():
    assert namer(taxonomy=False).names([[0, 1, 2]]) == ["feature 0 and 2 relatives"]
    assert namer(LINEAGES, taxonomy=False).names([[0, 1, 2], [4, 5]]) == ["Blautia", "Dialister and Dorea"]


def test_long_ids_that_look_alike_are_told_apart():
    ids = [f"{'a' * 20}{k}{'z' * 20}" for k in range(8)]
    assert len(set(namer(ids, taxonomy=False).names([[0], [1]]))) == 2


def test_only_codes_are_shortened():
    ids = ["Bifidobacterium_pseudocatenulatum", "0123456789abcdef" * 2, "ACGT" * 30, *IDS[3:]]
    names = namer(ids, taxonomy=False).names([[0], [1], [2]])
    assert names == [f"feature {ids[0]}", "feature 01234567…89abcdef", "feature ACGTACGT…ACGTACGT"]


def test_clades_of_one_name_are_told_apart_in_one_bracket():
    names = namer(weights=(3, 2.5, 2, 1, 4, 0, 0, 0)).names([[0, 1, 2, 3, 4, 7], [0, 1, 2, 3, 4, 6, 7]])
    assert names == [f"Lachnospiraceae (feature 4 and {count} relatives)" for count in (5, 6)]


def test_a_member_of_no_weight_has_no_share():
    assert namer(weights=(1, 0, 0, 0, 0, 0, 0, 0)).describe([0, 1]).endswith("producta (feature 1): 0%")


def test_members_are_listed_by_weight():
    assert namer().describe([4, 5, 7]) == "Dialister (feature 5): 50%; Dorea (feature 4): 40%; 7: 10%"
