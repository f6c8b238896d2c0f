import io

import numpy as np
import pytest
from skbio import TreeNode

from q2_deepenphy.phylogeny.matching import match_tree
from q2_deepenphy.phylogeny.newick import as_tree, to_tree_node


def match(newick, features="abc", reads=None, **options):
    reads = np.ones(len(features)) if reads is None else np.array(reads, float)
    return match_tree(as_tree(newick), list(features), reads, **options)


def depths(tree):
    return dict(zip(tree.tip_ids, tree.depth[tree.tips].round(9), strict=True))


def test_names_are_matched_as_written():
    names = ["ASV_1", "g__A b", "0012", "it's", "x y"]
    tree, notes = match("((ASV_1:1,'g__A b':1)0.98:1,(0012:1,'it''s':1,x_y:1)'p__X; c__Y':1);", names)
    assert sorted(tree.tip_ids) == sorted(names)
    assert not notes


def test_a_tree_whose_reader_replaced_underscores():
    tree, notes = match(TreeNode.read(io.StringIO("(ASV_1:1,ASV_2:2);")), ["ASV_1", "ASV_2"])
    assert (depths(tree), notes) == ({"ASV_1": 1, "ASV_2": 2}, [])


def test_a_file_saved_on_windows(tmp_path):
    (tmp_path / "tree.nwk").write_bytes(b"\xef\xbb\xbf((a:1,\r\nb:2):1,c:1);\r\n")
    assert depths(match(tmp_path / "tree.nwk")[0]) == {"a": 2, "b": 3, "c": 1}


def test_a_few_odd_lengths_become_zero_and_are_noted():
    tree, notes = match("((a:1,b:-0.01),(c:0,d:2):1);", "abcd")
    assert depths(tree) == {"a": 1, "b": 0, "c": 1, "d": 3}
    assert [(note.reason.split(",")[0], note.count) for note in notes] == [
        ("without a length", 1),
        ("of negative length", 1),
        ("of length 0", 1),
    ]


@pytest.mark.parametrize(
    ("newick", "message"),
    [("((a,b),c);", "have no length"), ("((a:nan,b:1):1,c:1);", "NaN"), ("((a:0,b:0):0,c:0);", "height 0")],
)
def test_unusable_lengths_need_unit_lengths(newick, message):
    with pytest.raises(ValueError, match=f"{message}.*unit_lengths"):
        match(newick)
    assert depths(match(newick, unit_lengths=True)[0]) == {"a": 2, "b": 2, "c": 1}


def test_a_duplicated_tip_matters_only_if_used():
    assert len(match("((a:1,b:1):1,c:1,x:1,x:1);")[0].tips) == 3
    with pytest.raises(ValueError, match="more than one tip named 'a'"):
        match("((a:1,b:1):1,c:1,a:1);")


@pytest.mark.parametrize(
    "newick",
    ["(c:3,(b:2,a:1):1);", "(((a:1,b:2):1,c:3):5):2;", "(((((a:0.5,x:9):0.5,b:2):1,c:3):4,y:nan):1,z);"],
)
def test_order_stems_and_unused_tips_change_nothing(newick):
    assert str(to_tree_node(match(newick)[0])) == "((a:1.0,b:2.0):1.0,c:3.0);\n"


def test_features_that_the_tree_lacks():
    tree, (note,) = match("(a:1,b:1);", "abc", [4, 4, 2])
    assert depths(tree) == {"a": 1, "b": 1, "c": 0}
    assert note.ids == ["c"] and "20.00% of all reads" in note.reason
    with pytest.raises(ValueError, match=r"60% of the reads.*'c'.*'a', 'b'.*collapse"):
        match("(a:1,b:1);", "abc", [2, 2, 6])


def test_a_deep_ladder_is_read_without_recursion():
    n = 3000
    tree, _ = match("(" * n + "t0:1" + "".join(f",t{k + 1}:1):1" for k in range(n)) + ";", ["t0", "t1", f"t{n}"])
    assert depths(tree) == {"t0": n, "t1": n, f"t{n}": 1}
