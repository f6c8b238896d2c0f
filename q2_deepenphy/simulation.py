"""A simulated cohort, for the demo, the examples and the tests."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from .phylogeny.newick import to_tree_node
from .phylogeny.tree import Tree

if TYPE_CHECKING:
    from skbio import TreeNode


class SimulatedCohort(NamedTuple):
    table: pd.DataFrame
    tree: "TreeNode"
    metadata: pd.DataFrame
    taxonomy: pd.Series


def simulate_cohort(n_subjects: int = 150, n_features: int = 400, *, visits: int = 2, seed: int = 0) -> SimulatedCohort:
    """Sparse counts of uneven depth, with outcomes that three clades drive.

    The metadata holds the outcomes ``status`` and ``bmi``, the ``subject`` that each sample came
    from, and the covariates ``age`` and ``site``. No value comes from a real person.

    Examples
    --------
    >>> table, tree, metadata, taxonomy = simulate_cohort(n_subjects=20, n_features=50)
    >>> table.shape, list(metadata)
    ((40, 50), ['status', 'bmi', 'subject', 'age', 'site'])
    """
    rng = np.random.default_rng(seed)
    tree = random_tree(n_features, rng)

    # Relatives rise and fall together, and each subject carries only some features.
    drift = rng.normal(size=(len(tree), n_subjects)) * 2.5 * np.sqrt(tree.length)[:, None]
    for node in range(1, len(tree)):
        drift[node] += drift[tree.parent[node]]
    carried = rng.random((n_features, n_subjects)) < rng.beta(0.7, 1.5, (n_features, 1))
    abundance = np.exp(drift[tree.tips] + rng.normal(0, 1.2, (n_features, 1))) * (carried + 1e-4)
    abundance /= abundance.sum(0)

    drivers = np.log(tree.clade_sums(abundance)[_disjoint_clades(tree, n_features / 12)[:3]] + 1e-3)
    risk = np.array([1.0, -0.8, 0.6])[: len(drivers)] @ _standardised(drivers)
    age = rng.integers(20, 75, n_subjects)
    risk = _standardised(risk) + 0.3 * _standardised(age)
    subjects = pd.DataFrame(
        {
            "status": np.where(risk + rng.normal(0, 0.5, n_subjects) > 0.1, "case", "control"),
            "bmi": (26 + 3 * risk + rng.normal(0, 1.5, n_subjects)).round(1),
            "subject": [f"subject-{number + 1}" for number in range(n_subjects)],
            "age": age.astype(float),
            "site": rng.choice(["north", "south", "west"], n_subjects),
        }
    )

    owner = np.repeat(np.arange(n_subjects), visits)
    shares = abundance.T[owner] * rng.lognormal(0, 0.6, (len(owner), n_features))
    counts = rng.multinomial(rng.lognormal(8.3, 0.7, len(owner)).astype(int) + 100, shares / shares.sum(1)[:, None])
    ids = pd.Index([f"simulated-{number + 1}" for number in range(len(owner))], name="sample-id")
    table = pd.DataFrame(counts, index=ids, columns=tree.tip_ids)
    return SimulatedCohort(table, to_tree_node(tree), subjects.iloc[owner].set_axis(ids), _taxonomy(tree))


def random_tree(n_tips: int, rng: np.random.Generator) -> Tree:
    """A binary tree from uneven random splits, with tips ``ASV_1``, ``ASV_2``..."""
    parent: list[int] = []
    pending = [(-1, n_tips)]
    while pending:
        above, size = pending.pop()
        if size > 1:
            left = int(rng.integers(1, size))
            pending += [(len(parent), left), (len(parent), size - left)]
        parent.append(above)
    length = np.append(0, rng.exponential(0.05, len(parent) - 1).round(5))
    return Tree(np.array(parent), length, [f"ASV_{number + 1}" for number in range(n_tips)])


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(-1, keepdims=True)) / values.std(-1, keepdims=True)


def _tops(tree: Tree, size: float) -> np.ndarray:
    """The largest clades of at most ``size`` tips, which together hold every tip."""
    small = tree.n_tips <= max(size, 1)
    return np.flatnonzero(small & ~small[np.maximum(tree.parent, 0)])


def _disjoint_clades(tree: Tree, size: float) -> np.ndarray:
    tops = _tops(tree, size)
    return tops[np.argsort(-tree.n_tips[tops], kind="stable")]


def _taxonomy(tree: Tree) -> pd.Series:
    lineages = pd.Series("k__Simulated", index=pd.Index(tree.tip_ids, name="Feature ID"), name="Taxon")
    for rank, parts in ("Phylum", 2), ("Class", 4), ("Order", 8), ("Family", 12), ("Genus", 40):
        sizes = tree.n_tips[_tops(tree, len(tree.tips) / parts)]
        lineages += [f"; {rank[0].lower()}__{rank}{number + 1}" for number in np.repeat(np.arange(len(sizes)), sizes)]
    return lineages
