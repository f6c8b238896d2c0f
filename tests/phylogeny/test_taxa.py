import numpy as np
import pandas as pd
import pytest

from q2_deepenphy.phylogeny.newick import parse_newick
from q2_deepenphy.phylogeny.taxa import collapse_tree

TREE = parse_newick("(((a:1,b:2):1,c:4):1,(d:1,e:3):2);")
TAXONOMY = pd.Series(
    {
        "a": "k__B; p__F; g__Lacto",
        "b": "k__B;p__F;g__Lacto",
        "c": "k__B; p__F; g__",
        "d": "k__B",
        "e": "Unassigned",
        "unplaced": "k__B; p__F; g__Lacto",
        "alone": "d__Archaea; p__X y; g__[Z]",
    }
)


def test_each_taxon_takes_its_most_abundant_placed_member():
    ids = pd.Index([*TAXONOMY.index, "unlisted"])
    tree, taxa = collapse_tree(TREE, TAXONOMY, ids, np.array([10, 20, 10, 10, 10, 30, 1, 1.0]), 3)
    assert dict(zip(tree.tip_ids, tree.depth[tree.tips], strict=True)) == {
        "k__B;p__F;g__Lacto": 4,
        "k__B;p__F;g__": 5,
        "k__B;__;__": 3,
        "Unassigned;__;__": 5,
        "d__Archaea;p__X y;g__[Z]": 0,
    }
    assert taxa["unlisted"] == "Unassigned;__;__"


def test_a_level_past_the_taxonomy_is_refused():
    with pytest.raises(ValueError, match="has 3 levels"):
        collapse_tree(TREE, TAXONOMY, TAXONOMY.index, np.ones(7), 4)
