"""Explanations and encodings for the scikit-learn estimators."""

from typing import Any, NamedTuple

import pandas as pd

from ..estimators import DeepEnPhyClassifier, DeepEnPhyRegressor
from .attribution import attribute
from .clades import rank_clades
from .encodings import encode_samples


class Explanation(NamedTuple):
    """Each row of ``attributions`` adds up to that sample's prediction less ``reference``."""

    attributions: pd.DataFrame
    clades: pd.DataFrame
    reference: float


def explain(
    estimator: DeepEnPhyClassifier | DeepEnPhyRegressor,
    X: Any,
    covariates: pd.DataFrame | None = None,
    *,
    taxonomy: pd.Series | None = None,
    target_class: object = None,
    skip_empty_samples: bool = False,
) -> Explanation:
    """Attribute predictions to features and covariates, and rank the clades behind them.

    Parameters
    ----------
    taxonomy : Series, optional
        Each feature's lineage, to name the clades.
    target_class : optional
        The class whose probability is explained; by default the model's positive class.

    Examples
    --------
    >>> from q2_deepenphy import DeepEnPhyRegressor, simulate_cohort
    >>> table, tree, metadata, taxonomy = simulate_cohort(n_subjects=40, n_features=60)
    >>> model = DeepEnPhyRegressor(tree, random_state=0).fit(table, metadata["bmi"], groups=metadata["subject"])
    >>> attributions, clades, reference = explain(model, table, taxonomy=taxonomy)
    >>> bool(abs(reference + attributions.sum(axis=1) - model.predict(table)).max() < 1e-3)
    True
    """
    samples = estimator.align(X, covariates, skip_empty_samples=skip_empty_samples)
    result = attribute(estimator.model_, samples, target_class, estimator.machine)
    return Explanation(result.values, rank_clades(estimator.model_, samples, result, taxonomy), result.reference)


def encode(
    estimator: DeepEnPhyClassifier | DeepEnPhyRegressor,
    X: Any,
    covariates: pd.DataFrame | None = None,
    *,
    skip_empty_samples: bool = False,
) -> pd.DataFrame:
    """The values that enter each network's root MLP, for other models or for ordination."""
    samples = estimator.align(X, covariates, skip_empty_samples=skip_empty_samples)
    return encode_samples(estimator.model_, samples, estimator.machine)
