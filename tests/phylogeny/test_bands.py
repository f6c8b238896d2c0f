from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from helpers import SHARED, needs_shared, reference_networks

from q2_deepenphy.network.layout import Layout, Member
from q2_deepenphy.phylogeny.bands import count_mlps, cut_bands
from q2_deepenphy.phylogeny.newick import parse_newick, read_newick
from q2_deepenphy.phylogeny.tree import Tree
from q2_deepenphy.simulation import random_tree


def describe(mlps):
    """A network as nested text, whatever the order of its MLPs."""
    texts = []
    for mlp in mlps:
        texts.append("(" + " ".join(sorted([*mlp["tips"], *(texts[child] for child in mlp["mlps"])])) + ")")
    return texts[-1]


def network(tree, bandwidth):
    wiring = cut_bands(tree, bandwidth)
    mlps = [{"tips": [], "mlps": []} for _ in wiring.reader]
    for name, owner in zip(tree.tip_ids, wiring.owner[tree.tips], strict=True):
        mlps[owner]["tips"].append(name)
    for mlp, reader in enumerate(wiring.reader[:-1]):
        mlps[reader]["mlps"].append(mlp)
    return describe(mlps)


@pytest.mark.parametrize(
    ("newick", "bandwidth", "expected"),
    [
        ("(a:1,b:1);", 2, "(a b)"),
        ("(a:1,b:1);", 0.3, "(a b)"),  # all the root's branches cross the first cut
        ("(a:1,b:0.1);", 0.4, "(((a)) b)"),  # a long branch gets an MLP at each cut
        ("((a:0.4,b:0.4):0.6,c:0.2);", 0.3, "(((a b)) c)"),  # the clade's node lies just above the first cut
        ("((a:0.8,b:0.8):0.2,c:0.05);", 0.3, "((((a) (b))) c)"),  # it lies a band higher
        ("(a:1,b:0.5,c:0.25);", 0.5, "((a) (b) c)"),  # a tip exactly on a cut crosses it
    ],
)
def test_worked_cases(newick, bandwidth, expected):
    assert network(parse_newick(newick), bandwidth) == expected


@needs_shared
def test_the_authors_networks():
    cases = reference_networks()
    assert len(cases) == 30
    for case in cases:
        tree = parse_newick(case["newick"]) if "newick" in case else read_newick(SHARED / "reference/genus1190.nwk")
        assert network(tree, case["bandwidth"]) == describe(case["mlps"])
        wiring = cut_bands(tree, case["bandwidth"])
        for width in 2, 5:
            member = Member(wiring.reader, wiring.owner[tree.tips])
            layout = Layout([member], n_inputs=len(tree.tips), n_outputs=1, width=width, n_layers=1)
            assert layout.count_parameters() == [case[f"n_parameters_width{width}"]]


@pytest.mark.parametrize("seed", range(20))
def test_properties(seed):
    rng = np.random.default_rng(seed)
    tree = random_tree(int(rng.integers(2, 80)), rng)
    tree = replace(tree, length=tree.length.round(2))  # zero lengths, and nodes exactly on cuts
    bandwidth = rng.choice([0.02, 0.05, 0.1, 0.13])
    text = network(tree, bandwidth)

    assert Counter(text.replace("(", " ").replace(")", " ").split()) == Counter(tree.tip_ids)
    assert "()" not in text
    assert text.count("(") == count_mlps(tree, bandwidth)
    assert network(tree.in_name_order(), bandwidth) == text
    for scale in 1e-3, 7.3:
        assert network(replace(tree, length=tree.length * scale), bandwidth * scale) == text


def test_a_deep_ladder():
    n = 50_000
    inner = 2 * np.arange(n)
    parent = np.concatenate([[-1], np.repeat(inner, 2)])
    tree = Tree(parent, np.full(len(parent), 1.0), [f"t{k}" for k in range(n + 1)]).in_name_order()
    assert tree.height == n
    assert len(cut_bands(tree, n / 10).reader) == 10
