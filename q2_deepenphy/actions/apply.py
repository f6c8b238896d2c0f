"""Use a trained ensemble on samples: predict, explain and encode."""

from typing import Any

import biom
import pandas as pd
import qiime2
from q2_sample_classifier import SampleEstimatorDirFmt
from q2_types.feature_table import BIOMV210Format

from .artifacts import as_metadata, class_outputs, machine, read_model_and_samples, value_outputs, write_dense_table


def predict_classification(
    table: biom.Table,
    sample_estimator: SampleEstimatorDirFmt,
    covariates: qiime2.Metadata | None = None,
    skip_empty_samples: bool = False,
    n_jobs: int | str = 0,
    device: str = "auto",
) -> tuple[pd.Series, pd.DataFrame]:
    model, predicted = _predict(locals(), classify=True)
    return class_outputs(predicted.set_axis(model.labels, axis=1))


def predict_regression(
    table: biom.Table,
    sample_estimator: SampleEstimatorDirFmt,
    covariates: qiime2.Metadata | None = None,
    confidence: float = 0.9,
    skip_empty_samples: bool = False,
    n_jobs: int | str = 0,
    device: str = "auto",
) -> tuple[pd.Series, qiime2.Metadata]:
    model, predicted = _predict(locals(), classify=False)
    intervals = model.intervals(predicted.to_numpy(), confidence)
    return value_outputs(predicted[0], pd.DataFrame(intervals, predicted.index, ["lower", "upper"]))


def _predict(arguments: dict[str, Any], *, classify: bool) -> tuple[Any, pd.DataFrame]:
    model, samples = read_model_and_samples(arguments)
    if classify != bool(model.classes):
        kind, command = ("regressor", "predict-regression") if classify else ("classifier", "predict-classification")
        raise ValueError(f"This model is a {kind}. Use `qiime deepenphy {command}`.")
    return model, pd.DataFrame(model.predict(samples, **machine(arguments)), samples.ids)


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
    arguments = dict(locals())
    model, samples = read_model_and_samples(arguments)
    from ..analysis.attribution import attribute
    from ..analysis.clades import rank_clades

    result = attribute(model, samples, target_class, **machine(arguments))
    return write_dense_table(result.values), as_metadata(rank_clades(model, samples, result, taxonomy))


def encode(
    table: biom.Table,
    sample_estimator: SampleEstimatorDirFmt,
    covariates: qiime2.Metadata | None = None,
    skip_empty_samples: bool = False,
    n_jobs: int | str = 0,
    device: str = "auto",
) -> qiime2.Metadata:
    arguments = dict(locals())
    model, samples = read_model_and_samples(arguments)
    from ..analysis.encodings import encode_samples

    return as_metadata(encode_samples(model, samples, **machine(arguments)).astype(float))
