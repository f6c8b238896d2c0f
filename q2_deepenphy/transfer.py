"""Take a fitted model to another study's table."""

from typing import NamedTuple

import pandas as pd

from .cohort.counts import Table
from .estimators import DeepEnPhyClassifier, DeepEnPhyRegressor
from .features.checks.admission import check_table
from .features.mapping.clues import ById
from .features.mapping.table import map_table
from .phylogeny.newick import TreeLike, as_tree


class MappedTable(NamedTuple):
    table: pd.DataFrame
    mapping: pd.DataFrame


def map_features(
    estimator: DeepEnPhyClassifier | DeepEnPhyRegressor,
    X: Table,
    *,
    tree: "TreeLike | None" = None,
    taxonomy: ById | None = None,
    model_taxonomy: ById | None = None,
    sequences: ById | None = None,
    model_sequences: ById | None = None,
) -> MappedTable:
    """Rewrite another study's table in a fitted model's features. No outcome is read.

    Parameters
    ----------
    X : DataFrame or biom.Table
        Samples by features. Columns that the model reads as covariates are passed through.
    tree : skbio.TreeNode, Newick text or path, optional
        A tree that holds both the table's features and the model's.
    taxonomy, model_taxonomy : Series or dict, optional
        The lineage of each of the table's features, and of the model's.
    sequences, model_sequences : Series or dict, optional
        Their sequences, where both studies read the same region of a gene.

    Returns
    -------
    table : DataFrame
        The model's features, and ``not-in-model`` for each sample's reads that have no place among them.
    mapping : DataFrame
        For each feature, where it went, by what route and how far. See docs/reference/transfer.md.

    Examples
    --------
    >>> from q2_deepenphy import simulate_cohort, simulate_second_study
    >>> table, tree, metadata, _ = simulate_cohort()
    >>> model = DeepEnPhyClassifier(tree, epochs=1, n_trees=0).fit(table, metadata["status"])
    >>> second = simulate_second_study()
    >>> mapped, mapping = map_features(model, second.table, tree=second.tree)
    >>> mapping["route"].value_counts().to_dict()
    {'tree': 400, 'unmapped': 5}
    >>> model.predict(mapped).shape
    (80,)
    """
    given = estimator.read_new(X)
    mapped, mapping = map_table(
        given.counts,
        estimator.model_.tree,
        estimator.model_.familiarity,
        tree=None if tree is None else as_tree(tree),
        taxonomy=taxonomy,
        model_taxonomy=model_taxonomy,
        sequences=sequences,
        model_sequences=model_sequences,
    )
    table = pd.DataFrame(mapped.matrix.toarray(), mapped.sample_ids, mapped.feature_ids)
    return MappedTable(table if given.covariates is None else table.assign(**given.covariates), mapping)


def check_samples(
    estimator: DeepEnPhyClassifier | DeepEnPhyRegressor, X: Table, covariates: pd.DataFrame | None = None
) -> pd.DataFrame:
    """A row for each sample, whose ``flag`` is ``ok`` or the reason not to trust the model on it.

    Examples
    --------
    >>> from q2_deepenphy import simulate_cohort
    >>> table, tree, metadata, _ = simulate_cohort(n_subjects=40, n_features=60)
    >>> model = DeepEnPhyClassifier(tree, epochs=1, n_trees=0).fit(table[:-2], metadata["status"][:-2])
    >>> check_samples(model, table[-3:])["flag"].tolist()
    ['training sample', 'ok', 'ok']
    """
    given = estimator.read_new(X, covariates)
    return check_table(estimator.model_, given.counts, given.covariates)
