import numpy as np
import pandas as pd
from scipy import sparse

from q2_deepenphy.cohort.counts import as_counts
from q2_deepenphy.features.clades import clade_shares
from q2_deepenphy.features.inputs import Inputs
from q2_deepenphy.simulation import random_tree

RNG = np.random.default_rng(0)
DENSE = RNG.random((30, 40), np.float32) * (RNG.random((30, 40)) < 0.4)


def test_sums_of_sparse_inputs_equal_those_of_the_dense():
    inputs = Inputs(sparse.csr_array(DENSE), RNG.random(40, np.float32), RNG.random(30, np.float32), 37)
    x, weights = inputs.batch(np.arange(30)).double().numpy(), RNG.random((3, 30)) * (np.arange(30) > 4)
    np.testing.assert_allclose(inputs.sums(weights), weights @ x.T, atol=1e-5)
    np.testing.assert_allclose(inputs.squares(weights[0]), x**2 @ weights[0], atol=1e-5)


def test_clade_shares_are_right_for_any_choice_of_nodes():
    tree = random_tree(40, RNG)
    counts = as_counts(pd.DataFrame(DENSE, columns=tree.tip_ids))
    expected = tree.clade_sums(counts.proportions().toarray().T).T
    for nodes in np.arange(len(tree)), tree.tips[::3], np.array([0]), RNG.permutation(len(tree))[:7]:
        np.testing.assert_allclose(clade_shares(tree, nodes, counts).toarray(), expected[:, nodes], atol=1e-6)
