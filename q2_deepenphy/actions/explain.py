"""Explain and encode samples, and draw the clades."""

import biom
import pandas as pd
import qiime2
from q2_sample_classifier import SampleEstimatorDirFmt
from q2_types.feature_table import BIOMV210Format

from .artifacts import (
    as_machine,
    as_metadata,
    as_samples,
    read_model,
    write_dense_table,
)
from .registration import action


@action(
    "Find the microbes and clades behind predictions.",
    "Split each sample's prediction among its features and covariates with DeepLIFT, and rank the tree's clades "
    "by their features' summed shares. The taxonomy names them. Draw the result with plot-clades.",
    "attributions clades",
    cite=["shrikumar2017deeplift"],
)
def explain(
    table: biom.Table,
    sample_estimator: SampleEstimatorDirFmt,
    taxonomy: pd.Series | None = None,
    covariates: qiime2.Metadata | None = None,
    target_class: str | None = None,
    skip_empty_samples: bool = False,
    n_jobs: int | str = 0,
    device: str = "auto",
) -> tuple[BIOMV210Format, qiime2.Metadata]:
    model = read_model(sample_estimator)
    samples = as_samples(model, table, covariates=covariates, skip_empty=skip_empty_samples)
    from ..explanation.attribution import attribute
    from ..explanation.clades import rank_clades

    result = attribute(model, samples, target_class, as_machine(n_jobs, device))
    return write_dense_table(result.values), as_metadata(rank_clades(model, samples, result, taxonomy))


@action(
    "Describe samples as the model sees them.",
    "The values that enter each network's root, for other models or for ordination. They were learned from the "
    "outcome, so training samples separate by it even where there is no real signal.",
    "encodings",
)
def encode(
    table: biom.Table,
    sample_estimator: SampleEstimatorDirFmt,
    covariates: qiime2.Metadata | None = None,
    skip_empty_samples: bool = False,
    n_jobs: int | str = 0,
    device: str = "auto",
) -> qiime2.Metadata:
    model = read_model(sample_estimator)
    samples = as_samples(model, table, covariates=covariates, skip_empty=skip_empty_samples)
    from ..explanation.encodings import encode_samples

    return as_metadata(encode_samples(model, samples, as_machine(n_jobs, device)).astype(float))


@action(
    "Draw the clades behind predictions.",
    "The tree coloured by effect, the top clades' attributions across samples, and what pushed any one sample "
    "up and down. Takes the outputs of explain, and the model that was explained.",
)
def plot_clades(
    output_dir: str,
    attributions: biom.Table,
    clades: qiime2.Metadata,
    sample_estimator: SampleEstimatorDirFmt,
    top: int = 10,
    sample: str | None = None,
) -> None:
    from ..reports.clades import write_clades

    if not {"rank", "node", "tips"} <= set(clades.columns):
        raise ValueError("These are not clades. Give the clades output of `qiime deepenphy explain`.")
    values = pd.DataFrame(attributions.matrix_data.toarray().T, attributions.ids(), attributions.ids("observation"))
    write_clades(output_dir, read_model(sample_estimator).tree, values, clades.to_dataframe(), top=top, sample=sample)
