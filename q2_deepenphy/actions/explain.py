"""Explain and encode samples, and draw the clades."""

import biom
import pandas as pd
import qiime2
from q2_sample_classifier import SampleEstimatorDirFmt
from q2_types.feature_table import BIOMV210Format
from qiime2.plugin import Int, Range

from ..features.checks.flags import Flag
from .artifacts import as_machine, as_metadata, as_samples, read_model
from .attribution_file import read_attributions, write_attributions
from .registration import action

_NO_CLADE = {"rank": 0, "name": "No clade is supported", "n_tips": 0}
"""QIIME 2's metadata cannot be empty, so this row stands in."""


@action(
    "Find the microbes and clades behind predictions.",
    "Split each sample's prediction among its features and covariates, and list the clades that the model relies on "
    "and the training data support. The taxonomy names them. Draw the result with plot-clades.",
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
    samples = as_samples(model, table, covariates=covariates, skip_empty=skip_empty_samples, expected=[Flag.TRAINING])
    from ..explanation.attribution import attribute
    from ..explanation.clades import rank_clades

    result = attribute(model, samples, target_class, as_machine(n_jobs, device))
    clades, shares = rank_clades(model, samples, result, taxonomy)
    if clades.empty:
        clades = pd.DataFrame([_NO_CLADE | result.facts], ["none"], clades.columns)
    return write_attributions(result.values, shares, result.target), as_metadata(clades)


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
    "Each supported clade's effect, members and abundance by outcome, its place on the tree, and what pushed any "
    "one sample up and down. Takes the outputs of explain, and the model that was explained.",
    top=(Int % Range(1, 50, inclusive_end=True), "How many clades the figures show. The table and the tree show all."),
)
def plot_clades(
    output_dir: str,
    attributions: BIOMV210Format,
    clades: qiime2.Metadata,
    sample_estimator: SampleEstimatorDirFmt,
    top: int = 10,
    sample: str | None = None,
) -> None:
    table = clades.to_dataframe()
    if not {"rank", "node", "tips"} <= set(table.columns):
        raise ValueError("These are not clades. Give the clades output of `qiime deepenphy explain`.")
    if "members" not in table:
        raise ValueError("These clades come from version 0.1.0, and lack what this page shows. Run explain again.")
    values, shares, target = read_attributions(attributions)
    if target != table["target"].iloc[0]:
        raise ValueError(
            f"The attributions explain the {target}, and the clades the {table['target'].iloc[0]}. "
            "Give those of one `explain` run."
        )
    model = read_model(sample_estimator)
    from ..reports.clades import write_clades

    write_clades(output_dir, model, values, shares, table, top=top, sample=sample)
