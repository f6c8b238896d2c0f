"""Whole cohorts and their studies, for the benchmarks of models that travel."""

from dataclasses import dataclass, replace
from pathlib import Path

import biom
import numpy as np
import pandas as pd
from cohorts import read_tsv

from q2_deepenphy.cohort.counts import Counts, as_counts
from q2_deepenphy.phylogeny.newick import read_newick
from q2_deepenphy.phylogeny.tree import Tree

PRETERM_V1 = ["Brown2018", "Fettweis2019", "Kindinger2017", "Romero2014", "Stafford2017"]


@dataclass
class Study:
    counts: Counts
    metadata: pd.DataFrame
    tree: Tree
    taxonomy: pd.Series

    @classmethod
    def read(cls, folder):
        folder = Path(folder)
        counts = as_counts(biom.load_table(folder / "table.biom"))
        metadata = read_tsv(folder / "metadata.tsv", dtype=str).reindex(counts.sample_ids)
        taxonomy = read_tsv(folder / "taxonomy.tsv", dtype=str)["Taxon"].rename(str)
        return cls(counts, metadata, read_newick(folder / "tree.nwk"), taxonomy)

    @property
    def groups(self):
        return self.metadata.get("subject", self.metadata.get("family", self.metadata.index.to_series()))

    def where(self, keep):
        """These samples, and the features that they have."""
        rows = np.flatnonzero(keep)
        return replace(self, counts=without_empty(self.counts.take(rows)), metadata=self.metadata.iloc[rows])

    def split(self, inside):
        return self.where(inside), self.where(~np.asarray(inside))

    def thirds(self, k=0):
        """Two thirds of the groups, and the other third."""
        return self.split(pd.factorize(self.groups)[0] % 3 != k)


def without_empty(counts):
    return counts.with_features(counts.feature_ids[counts.feature_totals > 0])
