"""Make the tree that matches a table: by summing its features by taxon, or from their lineages."""

import biom
import pandas as pd
from q2_types.feature_data import FeatureData, Taxonomy
from q2_types.feature_table import FeatureTable, Frequency, RelativeFrequency
from q2_types.tree import NewickFormat, Phylogeny, Rooted
from qiime2.plugin import TypeMatch
from scipy import sparse

from ..cohort.counts import as_counts
from ..cohort.matching import clean_profile
from ..cohort.profiles import unstack
from ..phylogeny.lineage_tree import lineage_tree
from ..phylogeny.lineages import feature_lineages
from ..phylogeny.newick import read_newick, write_newick
from ..phylogeny.taxa import collapse_tree
from ..phylogeny.tree import Tree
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
    table: biom.Table, phylogeny: NewickFormat, taxonomy: pd.Series, level: int, unit_lengths: bool = False
) -> tuple[biom.Table, NewickFormat]:
    counts, _, _ = unstack(as_counts(table))
    tree, taxa = collapse_tree(
        read_newick(phylogeny.path),
        taxonomy,
        counts.feature_ids,
        counts.feature_totals,
        level,
        unit_lengths=unit_lengths,
    )
    summed = counts.summed(pd.Index(tree.tip_ids).get_indexer(taxa), tree.tip_ids)
    return biom.Table(sparse.csr_matrix(summed.matrix.T), tree.tip_ids, list(counts.sample_ids)), _as_newick(tree)


@action(
    "Make a tree from lineages, or complete a tree with them.",
    "For tables that have no tree, such as shotgun profiles, genera or pathways. Give a taxonomy, a table whose "
    "feature ids are lineages, or both. Every branch is 1 long. If a phylogeny is given too, it is kept, and the "
    "features that it lacks are hung from their nearest named relatives.",
    "rooted_tree",
    taxonomy=(FeatureData[Taxonomy], "The features' lineages. Not needed if the table's feature ids are lineages."),
    table=(FeatureTable[Frequency | RelativeFrequency], "The table whose features need tips. By default, all do."),
    phylogeny=(Phylogeny[Rooted], "A tree to complete, which lacks some of the features."),
    rooted_tree=(Phylogeny[Rooted], "A tree with a tip for each feature."),
)
def tree_from_taxonomy(
    taxonomy: pd.Series | None = None, table: biom.Table | None = None, phylogeny: NewickFormat | None = None
) -> NewickFormat:
    if table is not None:
        counts, _ = clean_profile(as_counts(table))
        feature_ids = counts.feature_ids
        feature_lineages(taxonomy, feature_ids, counts.feature_totals)  # Refuses another table's taxonomy.
    elif taxonomy is not None:
        feature_ids = taxonomy.index
    else:
        raise ValueError("Give a taxonomy (--i-taxonomy), or a table whose feature ids are lineages (--i-table).")
    given = None if phylogeny is None else read_newick(phylogeny.path)
    return _as_newick(lineage_tree(list(feature_ids), taxonomy, given))


def _as_newick(tree: Tree) -> NewickFormat:
    result = NewickFormat()
    write_newick(tree, str(result))
    return result
