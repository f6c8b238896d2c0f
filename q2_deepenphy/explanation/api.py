"""Explanations and encodings for the scikit-learn estimators."""

from typing import NamedTuple

import pandas as pd

from ..cohort.counts import Table
from ..estimators import DeepEnPhyClassifier, DeepEnPhyRegressor
from ..features.checks.flags import Flag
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
    X: Table,
    covariates: pd.DataFrame | None = None,
    *,
    taxonomy: pd.Series | None = None,
    target_class: object = None,
    skip_empty_samples: bool = False,
) -> Explanation:
    """Attribute predictions to features and covariates, and rank the clades behind them.

    Only clades that the training data support are listed, so ``clades`` can be empty.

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
    given, model = estimator.read_new(X, covariates), estimator.model_
    samples = model.align(given.counts, given.covariates, skip_empty=skip_empty_samples, expected=[Flag.TRAINING])
    result = attribute(model, samples, target_class, estimator.machine)
    ranking = rank_clades(model, samples, result, taxonomy)
    return Explanation(result.values, ranking.clades, result.reference)


def encode(
    estimator: DeepEnPhyClassifier | DeepEnPhyRegressor,
    X: Table,
    covariates: pd.DataFrame | None = None,
    *,
    skip_empty_samples: bool = False,
) -> pd.DataFrame:
    """The values that enter each network's root MLP, for other models or for ordination."""
    samples = estimator.align(X, covariates, skip_empty_samples=skip_empty_samples)
    return encode_samples(estimator.model_, samples, estimator.machine)
