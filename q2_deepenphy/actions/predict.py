"""Predict new samples."""

import biom
import pandas as pd
import qiime2
from q2_sample_classifier import SampleEstimatorDirFmt

from ..model.objectives import Classes, Numbers
from .arguments import CLASSIFIER, REGRESSOR
from .artifacts import as_machine, as_samples, class_outputs, read_model, value_outputs
from .registration import action

_MATCHING = (
    "Features are matched by id: bring another study's table through map-features first. Warns of the samples that "
    "check-samples would flag."
)


@action(
    "Predict the class of new samples.",
    f"Each sample is predicted on its own, with a probability for each class. {_MATCHING}",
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
    model = read_model(sample_estimator)
    if not isinstance(model.objective, Classes):
        raise ValueError("This model is a regressor. Use `qiime deepenphy predict-regression`.")
    samples = as_samples(model, table, covariates=covariates, skip_empty=skip_empty_samples)
    predicted = pd.DataFrame(model.predict(samples, as_machine(n_jobs, device)), samples.ids, model.objective.labels)
    predictions, probabilities = class_outputs(predicted)
    predictions[:] = predicted.columns[model.objective.decide(predicted.to_numpy())]
    return predictions, probabilities


@action(
    "Predict a number for new samples.",
    f"Each sample is predicted on its own, with a conformal interval. {_MATCHING}",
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
    model = read_model(sample_estimator)
    if not isinstance(model.objective, Numbers):
        raise ValueError("This model is a classifier. Use `qiime deepenphy predict-classification`.")
    samples = as_samples(model, table, covariates=covariates, skip_empty=skip_empty_samples)
    predicted = pd.DataFrame(model.predict(samples, as_machine(n_jobs, device)), samples.ids)
    intervals = model.objective.intervals(predicted.to_numpy(), confidence)
    return value_outputs(predicted[0], pd.DataFrame(intervals, predicted.index, ["lower", "upper"]))
