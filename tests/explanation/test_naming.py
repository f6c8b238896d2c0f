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


def test_members_are_listed_by_weight():
    assert namer().describe([4, 5, 7]) == "Dialister (feature 5): 50%; Dorea (feature 4): 40%; 7: 10%"
