"""Bring another study's table to a model, and check its samples."""

import biom
import pandas as pd
import qiime2
from q2_sample_classifier import SampleEstimatorDirFmt
from q2_types.feature_data import FeatureData, Sequence, Taxonomy
from q2_types.feature_table import FeatureTable, Frequency, RelativeFrequency
from q2_types.metadata import ImmutableMetadata
from q2_types.tree import NewickFormat, Phylogeny, Rooted
from qiime2.plugin import TypeMatch
from scipy import sparse

from ..cohort.counts import as_counts
from ..features.checks.admission import check_table, warn_of_flags
from ..phylogeny.newick import read_newick
from .artifacts import as_metadata, frame, read_model
from .registration import action

Content = TypeMatch([Frequency, RelativeFrequency])


@action(
    "Rewrite another study's table in a model's features.",
    "Gives each feature's reads to the model's feature with the same sequence, to its nearest relative in a tree that "
    "holds both, or to those of the same taxon. Every other action then takes the mapped table. No outcome is read.",
    "mapped_table mapping",
    table=(FeatureTable[Content], "The other study's counts or relative frequencies."),
    phylogeny=(Phylogeny[Rooted], "A tree that holds both the table's features and the model's."),
    taxonomy=(FeatureData[Taxonomy], "The lineages of the table's features. Not needed if their ids are lineages."),
    model_taxonomy=(FeatureData[Taxonomy], "The lineages of the model's features."),
    sequences=(FeatureData[Sequence], "The sequences of the table's features, if they overlap the model's."),
    model_sequences=(FeatureData[Sequence], "The sequences of the model's features."),
    mapped_table=(FeatureTable[Content], "The table in the model's features. Other reads are kept as 'not-in-model'."),
    mapping=(ImmutableMetadata, "Where each feature went, by what route and how far."),
)
def map_features(
    table: biom.Table,
    sample_estimator: SampleEstimatorDirFmt,
    phylogeny: NewickFormat | None = None,
    taxonomy: pd.Series | None = None,
    model_taxonomy: pd.Series | None = None,
    sequences: pd.Series | None = None,
    model_sequences: pd.Series | None = None,
) -> tuple[biom.Table, qiime2.Metadata]:
    from ..features.mapping.table import map_table

    model = read_model(sample_estimator)
    mapped, mapping = map_table(
        as_counts(table),
        model.tree,
        model.familiarity,
        tree=None if phylogeny is None else read_newick(phylogeny.path),
        taxonomy=taxonomy,
        model_taxonomy=model_taxonomy,
        sequences=sequences,
        model_sequences=model_sequences,
    )
    result = biom.Table(sparse.csr_matrix(mapped.matrix.T), list(mapped.feature_ids), list(mapped.sample_ids))
    return result, as_metadata(mapping)


@action(
    "Flag the samples that a model should not be trusted on.",
    "Looks for too few reads, unknown or renumbered features, transformed or filtered counts, another body site, and "
    "the model's own training samples. The predict actions warn of the same.",
    "checks",
    checks=(ImmutableMetadata, "A row for each sample. Its column 'flag' is 'ok' or the reason for doubt."),
)
def check_samples(
    table: biom.Table, sample_estimator: SampleEstimatorDirFmt, covariates: qiime2.Metadata | None = None
) -> qiime2.Metadata:
    checks = check_table(read_model(sample_estimator), as_counts(table), frame(covariates))
    warn_of_flags(checks["flag"])
    return as_metadata(checks)
