"""Predict new samples."""

from typing import Any

import biom
import pandas as pd
import qiime2
from q2_sample_classifier import SampleEstimatorDirFmt

from .arguments import CLASSIFIER, REGRESSOR
from .artifacts import class_outputs, machine, read_model_and_samples, value_outputs
from .registration import action


@action(
    "Predict the class of new samples.",
    "Features are matched by id. Each sample is predicted on its own, with a probability for each class.",
    "predictions probabilities",
    **CLASSIFIER,
)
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


@action(
    "Predict a number for new samples.",
    "Features are matched by id. Each sample is predicted on its own, with a conformal interval.",
    "predictions intervals",
    **REGRESSOR,
)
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
