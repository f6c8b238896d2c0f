"""Read a folder of cohorts, in the layout that docs/accuracy.md describes."""

from dataclasses import dataclass
from pathlib import Path

import biom
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import log_loss, r2_score, roc_auc_score

from q2_deepenphy import DeepEnPhyClassifier, DeepEnPhyRegressor
from q2_deepenphy.phylogeny.newick import read_newick
from q2_deepenphy.phylogeny.tree import Tree


@dataclass
class Task:
    """``repeats`` holds each repeat's fold numbers, and ``folds`` those in use."""

    name: str
    classify: bool
    counts: sparse.csr_matrix
    feature_ids: list[str]
    tree: Tree
    taxonomy: pd.Series
    y: np.ndarray
    groups: np.ndarray
    folds: np.ndarray
    repeats: list[np.ndarray]

    @property
    def by_study(self):
        return self.name.endswith("_by_study")

    def fit(self, rows, **settings):
        kind = DeepEnPhyClassifier if self.classify else DeepEnPhyRegressor
        estimator = kind(self.tree, feature_ids=self.feature_ids, verbose=False, **settings)
        return estimator.fit(self.counts[rows], self.y[rows], groups=self.groups[rows])

    def predict(self, estimator, rows):
        """``[samples, classes]`` or ``[samples, 1]``."""
        counts = self.counts[rows]
        return estimator.predict_proba(counts) if self.classify else estimator.predict(counts)[:, None]

    def score(self, predicted):
        """Macro ROC-AUC averaged over folds, or R2 of the pooled predictions."""
        if not self.classify:
            return r2_score(self.y, predicted[:, 0])
        truth = self.y[:, None] == np.unique(self.y)
        return np.mean([roc_auc_score(truth[self.folds == k], predicted[self.folds == k]) for k in set(self.folds)])

    def log_loss(self, predicted):
        return log_loss(self.y, predicted) if self.classify else np.nan


def read_tsv(path, **options):
    return pd.read_csv(path, sep="\t", index_col=0, comment="#", keep_default_na=False, **options)


def read_tasks(folder, names=None):
    folder = Path(folder)
    for name, row in read_tsv(folder / "tasks.tsv").iterrows():
        if names and name not in names:
            continue
        cohort, folds = folder / row["dataset"], read_tsv(folder / "folds" / f"{name}.tsv", dtype=str)
        table, metadata = biom.load_table(cohort / "table.biom"), read_tsv(cohort / "metadata.tsv", dtype=str)
        metadata, classify = metadata.loc[folds.index], row["kind"] == "classification"
        yield Task(
            name=name,
            classify=classify,
            counts=table.matrix_data.T.tocsr()[pd.Index(table.ids()).get_indexer(folds.index)],
            feature_ids=list(table.ids("observation")),
            tree=read_newick(cohort / "tree.nwk"),
            taxonomy=read_tsv(cohort / "taxonomy.tsv", dtype=str)["Taxon"],
            y=metadata[row["column"]].to_numpy(object if classify else float),
            groups=(metadata[row["group_column"]] if row["group_column"] else folds.index).to_numpy(),
            folds=folds["fold"].to_numpy(int),
            repeats=list(folds.to_numpy(int).T),
        )


def subsample(counts, share, rng):
    """Keep each read with probability ``share``, and one read of each sample's commonest feature."""
    thin = counts.copy()
    thin.data = rng.binomial(thin.data.astype(int), share).astype(float)
    rows = np.arange(counts.shape[0])
    return thin.maximum(sparse.csr_matrix((np.ones(len(rows)), (rows, counts.argmax(1).A1)), counts.shape))
