import gzip
import io
import zipfile

import numpy as np
import pytest
from helpers import SHARED, needs_shared
from skbio import TreeNode

from q2_deepenphy.phylogeny.newick import as_tree, from_tree_node, parse_newick, read_newick, write_newick
from q2_deepenphy.phylogeny.tree import Tree


def assert_same(tree, other):
    assert (tree.tip_ids, tree.labels) == (other.tip_ids, other.labels)
    np.testing.assert_array_equal(tree.parent, other.parent)
    np.testing.assert_array_equal(tree.length, other.length)


def by_skbio(text):
    return from_tree_node(TreeNode.read(io.StringIO(text), "newick", convert_underscores=False))


@pytest.mark.parametrize(
    "text",
    [
        "((a_1:1e-3,'b; (c), [d]:':2)0.98:1,(0012,'it''s':-1)'p__X; c__Y':1)root:5;",
        "[&R] ( a:1[&rate=1,x=(2)] ,\r\n b : 2 [it's [nested]], (c:nan,):1 ) ;\n",
        "(((a)),(,),b:inf);",
    ],
)
def test_reads_what_scikit_bio_reads(text):
    assert_same(parse_newick(text), by_skbio(text))


@needs_shared
@pytest.mark.parametrize("name", ["profilers/metaphlan2", "profilers/metaphlan3"])
def test_real_trees_are_read_as_scikit_bio_reads_them(name):
    text = gzip.decompress((SHARED / "reference" / f"{name}.nwk.gz").read_bytes()).decode()
    assert_same(parse_newick(text), by_skbio(text))


def test_written_names_come_back_under_scikit_bios_defaults(tmp_path):
    names = ["ASV_1", "a b", "k__B;g__[R] (x):1,2", "it's", "0012", "é|x"]
    tree = Tree(np.array([-1, 0, 1, 1, 0, 4, 4, 4, 0]), np.array([0, 0.1, np.nan, *range(6)]), names, {4: "g__X y"})
    write_newick(tree, path := tmp_path / "tree.nwk")
    assert_same(read_newick(path), tree)
    assert_same(from_tree_node(TreeNode.read(str(path))), tree)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("((a:1,b:1):1,c:1)", "does not end with ';'"),
        ("((a:1,b:1):1," * 500 + "c", "does not end with ';'"),
        ("((a:1,b:1):1,c:1;", "parentheses"),
        ("(a:1,b:1)):1;", "parentheses"),
        ("(k__B;g__X:1,k__B;g__Y:1);", "holds ';' lacks quotes"),
        ("(a(97):1,b:1);", "straight after 'a'"),
        ("(a:1,b:x:1);", "branch length.*'x:1'"),
        ("#NEXUS\nbegin trees;\ntree t = (a,b);\nend;", "NEXUS"),
    ],
)
def test_broken_text_names_its_fault(text, cause):
    with pytest.raises(ValueError, match=cause):
        as_tree(text)


def test_files_of_other_kinds_are_named(tmp_path):
    zipfile.ZipFile(archive := io.BytesIO(), "w").writestr("data/tree.nwk", "(a,b);")
    contents = {
        "gunzip": gzip.compress(b"(a,b);"),
        "qiime tools export": archive.getvalue(),
        "NEXUS": b"#nexus\nbegin trees;",
        "UTF-8": "(a,b);".encode("utf-16"),
        "not in Newick format": b"<phyloxml>",
        "does not end with ';'": b"(a,b)\n",
    }
    for cause, content in contents.items():
        (tmp_path / "tree").write_bytes(content)
        with pytest.raises(ValueError, match=cause):
            as_tree(str(tmp_path / "tree"))
