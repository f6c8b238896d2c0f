"""Sum a table by taxon, and give the tree that matches it."""

import biom
import numpy as np
import pandas as pd
from q2_types.feature_table import FeatureTable, Frequency, RelativeFrequency
from q2_types.tree import NewickFormat
from qiime2.plugin import TypeMatch
from scipy import sparse

from ..cohort.counts import as_counts
from ..phylogeny.newick import read_newick, to_tree_node
from ..phylogeny.taxa import collapse_tree
from .registration import action

Content = TypeMatch([Frequency, RelativeFrequency])


@action(
    "Sum features by taxon, and make the matching tree.",
    "The table is the one that `qiime taxa collapse` gives. Each taxon takes the tip of its most abundant feature.",
    "collapsed_table collapsed_phylogeny",
    table=(FeatureTable[Content], "The table to collapse."),
    collapsed_table=(FeatureTable[Content], "The table with one feature for each taxon."),
)
def collapse(
    table: biom.Table, phylogeny: NewickFormat, taxonomy: pd.Series, level: int
) -> tuple[biom.Table, NewickFormat]:
    counts = as_counts(table)
    tree, taxa = collapse_tree(read_newick(phylogeny.path), taxonomy, counts.feature_ids, counts.feature_totals, level)
    taxon = pd.Index(tree.tip_ids).get_indexer(taxa)
    members = sparse.csr_array((np.ones(len(taxon)), (np.arange(len(taxon)), taxon)))
    result = NewickFormat()
    to_tree_node(tree).write(str(result))
    return biom.Table(sparse.csr_matrix((counts.matrix @ members).T), tree.tip_ids, list(counts.sample_ids)), result
