"""Simulated cohorts, for the demo, the examples and the tests."""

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
    abundance, _ = _communities(tree, n_subjects, rng)
    subjects = _subjects(tree, abundance, "subject", rng)
    owner = np.repeat(np.arange(n_subjects), visits)
    table = _sequence(abundance.T[owner], tree.tip_ids, "simulated", rng)
    return SimulatedCohort(table, to_tree_node(tree), subjects.iloc[owner].set_axis(table.index), _taxonomy(tree))


def simulate_second_study(n_subjects: int = 80, *, seed: int = 0) -> SimulatedCohort:
    """Other subjects from the population of ``simulate_cohort(seed=seed)``, as other primers see them.

    No feature has an id of the first study. Each is a close relative of one of its features, but
    for a few contaminants. The tree holds both studies' features. Each subject gives one sample.

    Examples
    --------
    >>> table, joint_tree, metadata, taxonomy = simulate_second_study()
    >>> table.shape, joint_tree.count(tips=True)
    ((80, 405), 805)
    """
    rng = np.random.default_rng(seed)
    tree = random_tree(400, rng)
    _, habits = _communities(tree, 150, rng)
    abundance, _ = _communities(tree, n_subjects, rng, habits)
    subjects = _subjects(tree, abundance, "patient", rng)

    n_own, n_foreign = len(tree.tips), 5
    seen = np.vstack([abundance * rng.lognormal(0, 0.5, (n_own, 1)), rng.lognormal(-5, 1, (n_foreign, n_subjects))])
    names = [rng.bytes(4).hex() for _ in seen]
    table = _sequence(seen.T, names, "second", rng)
    nodes = np.append(tree.tips, np.zeros(n_foreign, int))
    joint = tree.with_tips(nodes, np.ones(len(nodes)), names)
    taxonomy = pd.Series([*_taxonomy(tree), *["Unassigned"] * n_foreign], pd.Index(names, name="Feature ID"))
    return SimulatedCohort(table, to_tree_node(joint), subjects.set_axis(table.index), taxonomy.rename("Taxon"))


def simulate_infants(n_subjects: int = 40, *, seed: int = 0) -> SimulatedCohort:
    """Three samples of each infant, whose microbes change with ``age`` in months.

    A quarter are in the ``group`` "malnourished", and have the microbes of a healthy infant a third younger.

    Examples
    --------
    >>> simulate_infants().metadata["group"].value_counts().to_dict()
    {'healthy': 90, 'malnourished': 30}
    """
    rng = np.random.default_rng(seed)
    tree, owner = random_tree(100, rng), np.repeat(np.arange(n_subjects), 3)
    age, delayed = rng.integers(3, 25, len(owner)).astype(float), owner % 4 == 3
    growth = np.outer(np.where(delayed, 2 / 3, 1) * age - 12, _drift(tree, 1, rng) / 5)
    table = _sequence(_communities(tree, n_subjects, rng)[0].T[owner] * np.exp(growth), tree.tip_ids, "stool", rng)
    group, subject = np.where(delayed, "malnourished", "healthy"), [f"infant-{number + 1}" for number in owner]
    metadata = pd.DataFrame({"age": age, "group": group, "subject": subject}, table.index)
    return SimulatedCohort(table, to_tree_node(tree), metadata, _taxonomy(tree))


def _drift(tree: Tree, n_subjects: int, rng: np.random.Generator) -> np.ndarray:
    """``[features, subjects]``: relatives rise and fall together."""
    drift = rng.normal(size=(len(tree), n_subjects)) * 2.5 * np.sqrt(tree.length)[:, None]
    for node in range(1, len(tree)):
        drift[node] += drift[tree.parent[node]]
    return drift[tree.tips]


def _communities(
    tree: Tree, n_subjects: int, rng: np.random.Generator, habits: tuple[np.ndarray, np.ndarray] | None = None
) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]:
    """Shares ``[features, subjects]``, and the population's ``habits``: each feature's prevalence and usual level."""
    drift = _drift(tree, n_subjects, rng)
    luck = rng.random(drift.shape)
    prevalence, level = habits or (rng.beta(0.7, 1.5, (len(drift), 1)), rng.normal(0, 1.2, (len(drift), 1)))
    abundance = np.exp(drift + level) * ((luck < prevalence) + 1e-4)
    return abundance / abundance.sum(0), (prevalence, level)


def _subjects(tree: Tree, abundance: np.ndarray, prefix: str, rng: np.random.Generator) -> pd.DataFrame:
    n_features, n_subjects = len(abundance), len(abundance.T)
    drivers = np.log(tree.clade_sums(abundance)[_disjoint_clades(tree, n_features / 12)[:3]] + 1e-3)
    risk = np.array([1.0, -0.8, 0.6])[: len(drivers)] @ _standardised(drivers)
    age = rng.integers(20, 75, n_subjects)
    risk = _standardised(risk) + 0.3 * _standardised(age)
    return pd.DataFrame(
        {
            "status": np.where(risk + rng.normal(0, 0.5, n_subjects) > 0.1, "case", "control"),
            "bmi": (26 + 3 * risk + rng.normal(0, 1.5, n_subjects)).round(1),
            "subject": [f"{prefix}-{number + 1}" for number in range(n_subjects)],
            "age": age.astype(float),
            "site": rng.choice(["north", "south", "west"], n_subjects),
        }
    )


def _sequence(abundance: np.ndarray, feature_ids: list[str], prefix: str, rng: np.random.Generator) -> pd.DataFrame:
    """Noisy counts of uneven depth from abundances ``[samples, features]``."""
    shares = abundance * rng.lognormal(0, 0.6, abundance.shape)
    counts = rng.multinomial(rng.lognormal(8.3, 0.7, len(shares)).astype(int) + 100, shares / shares.sum(1)[:, None])
    ids = pd.Index([f"{prefix}-{number + 1}" for number in range(len(shares))], name="sample-id")
    return pd.DataFrame(counts, index=ids, columns=feature_ids)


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
