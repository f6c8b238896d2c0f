"""scikit-learn estimators. They need no QIIME 2."""

import copy
from collections.abc import Sequence
from dataclasses import asdict
from os import PathLike
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.validation import check_is_fitted

from .cohort.counts import Counts, as_counts
from .cohort.outcome import ClassOutcome, NumberOutcome
from .cohort.samples import Samples
from .cohort.training import build_cohort
from .compute.devices import Machine
from .compute.progress import Progress
from .model.ensemble import Model
from .model.fitting import choose_seed, described, fit_model
from .model.objectives import Classes, Numbers
from .model.options import Options
from .model.storage.file import read_model_file, write_model_file

Self = TypeVar("Self", bound="_DeepEnPhy")


class _DeepEnPhy(BaseEstimator):
    """
    Parameters
    ----------
    tree : skbio.TreeNode, Newick text or path
        A rooted phylogeny with branch lengths, whose tips are the table's features.
    preset : {"auto", "paper"}
        ``auto`` adapts to the cohort's size and calibrates its predictions. ``paper`` is the published method.
    bandwidths : list of float, optional
        One member for each, in units of branch length.
    width, n_layers, epochs, batch_size, learning_rate, l1, l2, transform, n_trees : optional
        Each follows the preset unless set. See docs/reference/method.md.
    class_weight : {None, "balanced"}
        For a classifier, ``balanced`` treats all classes as equally common.
    feature_ids : list of str, optional
        The columns of a sparse matrix or array. DataFrames and biom tables bring their own.
    covariate_columns : list of str, optional
        The covariates to use: columns of ``covariates`` if that is passed, otherwise of ``X``.
    unit_lengths : bool
        Count every branch as 1, for a tree without lengths.
    random_state : int, optional
        The same seed gives the same model. ``random_state_`` holds the one used.
    n_jobs : int, optional
        Threads; all cores by default. Results do not depend on it.
    device : {"auto", "cpu", "cuda"}
    verbose : bool
        Print progress once a fit has run for two seconds.
    positive_class : optional
        For a classifier, the class to detect. By default the rarest that is not named like a control.
    specificity : float, optional
        For two classes, ``predict`` calls a sample positive at the threshold that keeps this specificity.
    panel_size : int, optional
        Use only this many taxa or clades, chosen on the training samples.
    prior : fitted estimator or path, optional
        An earlier model of the same outcome, trained on other samples, to build on.

    Attributes
    ----------
    bandwidths_, n_mlps_, n_parameters_ : list
        One value for each member.
    notes_ : list of Note
        Everything that was left out or repaired.
    positive_class_, threshold_
        A classifier's class to detect, and the probability above which it is called if ``specificity`` is set.
    """

    def __init__(
        self,
        tree: Any = None,
        *,
        preset: str = "auto",
        bandwidths: Sequence[float] | None = None,
        width: int | None = None,
        n_layers: int | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        l1: float | None = None,
        l2: float | None = None,
        transform: str | None = None,
        n_trees: int | None = None,
        class_weight: str | None = None,
        feature_ids: Sequence[str] | None = None,
        covariate_columns: Sequence[str] | None = None,
        unit_lengths: bool = False,
        random_state: int | None = None,
        n_jobs: int | None = None,
        device: str = "auto",
        verbose: bool = True,
        positive_class: object = None,
        specificity: float | None = None,
        panel_size: int | None = None,
        prior: "_DeepEnPhy | str | PathLike[str] | None" = None,
    ) -> None:
        self.tree = tree
        self.preset = preset
        self.bandwidths = bandwidths
        self.width = width
        self.n_layers = n_layers
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.l1 = l1
        self.l2 = l2
        self.transform = transform
        self.n_trees = n_trees
        self.class_weight = class_weight
        self.feature_ids = feature_ids
        self.covariate_columns = covariate_columns
        self.unit_lengths = unit_lengths
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device
        self.verbose = verbose
        self.positive_class = positive_class
        self.specificity = specificity
        self.panel_size = panel_size
        self.prior = prior

    def __sklearn_clone__(self: Self) -> Self:
        """Clones share the tree and the fitted prior, which never change. Copying a tree fails in scikit-bio 0.6."""
        parameters = self.get_params(deep=False)
        return type(self)(parameters.pop("tree"), prior=parameters.pop("prior"), **copy.deepcopy(parameters))

    def fit(self: Self, X: Any, y: Any, groups: Any = None, covariates: pd.DataFrame | None = None) -> Self:
        """Train on samples by features. pandas objects are aligned by sample id, and arrays by position.

        Validation inside the fit never splits one of ``groups``.
        """
        options, seed = Options.checked(self.get_params(deep=False)), choose_seed(self.random_state)
        counts, covariates = self._split(X, covariates, self.covariate_columns)
        cohort = build_cohort(
            counts,
            self.tree,
            y,
            kind=ClassOutcome if is_classifier(self) else NumberOutcome,
            groups=groups,
            covariates=covariates,
            covariate_columns=self.covariate_columns,
            unit_lengths=self.unit_lengths,
        )
        prior = _prior_model(self.prior)
        model = fit_model(
            cohort, options, seed=seed, machine=self.machine, progress=Progress(self.verbose), prior=prior
        )
        return self._hold(described(model, cohort))

    @property
    def machine(self) -> Machine:
        return Machine(self.n_jobs, self.device)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model in the format that ``load`` opens in every later release."""
        check_is_fitted(self)
        write_model_file(self.model_, path)

    def align(self, X: Any, covariates: pd.DataFrame | None = None, *, skip_empty_samples: bool = False) -> Samples:
        """New samples as the model reads them. ``ids`` tells which were kept."""
        check_is_fitted(self)
        return self.model_.align(
            *self._split(X, covariates, self.model_.covariate_names), skip_empty=skip_empty_samples
        )

    def _predict(self, X: Any, covariates: pd.DataFrame | None, skip: bool) -> np.ndarray:
        samples = self.align(X, covariates, skip_empty_samples=skip)
        return self.model_.predict(samples, self.machine)

    def _split(self, X: Any, covariates: Any, names: Sequence[str] | None) -> tuple[Counts, Any]:
        if covariates is None and names and isinstance(X, pd.DataFrame) and set(names) <= set(X.columns):
            X, covariates = X.drop(columns=list(names)), X[list(names)]
        return as_counts(X, self.feature_ids), covariates

    def _hold(self: Self, model: Model) -> Self:
        self.model_ = model
        self.bandwidths_ = list(model.networks.bandwidths)
        self.n_mlps_ = [len(member.reader) for member in model.networks.layout.members]
        self.n_parameters_ = model.networks.layout.count_parameters()
        self.n_features_in_ = len(model.tree.tip_ids)
        self.random_state_ = model.record.seed
        self.notes_ = model.record.notes
        if isinstance(model.objective, Classes):
            classes, positive = model.objective.classes, model.objective.positive
            self.classes_ = np.array(classes, dtype=object if isinstance(classes[0], str) else None)
            self.positive_class_ = None if positive is None else classes[positive]
            self.threshold_ = model.objective.threshold
        return self


class DeepEnPhyClassifier(ClassifierMixin, _DeepEnPhy):
    __doc__ = f"""Predict a class from a microbiome and its phylogeny.
    {_DeepEnPhy.__doc__}
    Examples
    --------
    >>> from q2_deepenphy import simulate_cohort
    >>> table, tree, metadata, _ = simulate_cohort(n_subjects=40, n_features=60)
    >>> model = DeepEnPhyClassifier(tree, random_state=0).fit(table, metadata["status"], groups=metadata["subject"])
    >>> model.predict_proba(table.iloc[:3]).shape
    (3, 2)
    """

    def predict_proba(
        self, X: Any, covariates: pd.DataFrame | None = None, *, skip_empty_samples: bool = False
    ) -> np.ndarray:
        """``[samples, classes]``, in the order of ``classes_``."""
        return self._predict(X, covariates, skip_empty_samples)

    def predict(
        self, X: Any, covariates: pd.DataFrame | None = None, *, skip_empty_samples: bool = False
    ) -> np.ndarray:
        probabilities = self._predict(X, covariates, skip_empty_samples)
        return self.classes_[cast(Classes, self.model_.objective).decide(probabilities)]


class DeepEnPhyRegressor(RegressorMixin, _DeepEnPhy):
    __doc__ = f"""Predict a number from a microbiome and its phylogeny.
    {_DeepEnPhy.__doc__}
    Examples
    --------
    >>> from q2_deepenphy import simulate_cohort
    >>> table, tree, metadata, _ = simulate_cohort(n_subjects=40, n_features=60)
    >>> model = DeepEnPhyRegressor(tree, random_state=0).fit(table, metadata["bmi"], groups=metadata["subject"])
    >>> model.predict_interval(table.iloc[:3], confidence=0.8).shape
    (3, 2)
    """

    def predict(
        self, X: Any, covariates: pd.DataFrame | None = None, *, skip_empty_samples: bool = False
    ) -> np.ndarray:
        return self._predict(X, covariates, skip_empty_samples)[:, 0]

    def predict_interval(
        self,
        X: Any,
        covariates: pd.DataFrame | None = None,
        *,
        confidence: float = 0.9,
        skip_empty_samples: bool = False,
    ) -> np.ndarray:
        """``[samples, 2]``: lower and upper bounds that hold the outcome for a share ``confidence`` of samples."""
        predictions = self._predict(X, covariates, skip_empty_samples)
        return cast(Numbers, self.model_.objective).intervals(predictions, confidence)


def _prior_model(prior: _DeepEnPhy | str | PathLike[str] | None) -> Model | None:
    if isinstance(prior, _DeepEnPhy):
        check_is_fitted(prior, msg="The prior is not fitted. Give a fitted estimator, or the path of a saved one.")
        return prior.model_
    return None if prior is None else read_model_file(prior)


def as_estimator(model: Model) -> DeepEnPhyClassifier | DeepEnPhyRegressor:
    kind = DeepEnPhyClassifier if isinstance(model.objective, Classes) else DeepEnPhyRegressor
    names, seed = model.covariate_names or None, model.record.seed
    return kind(model.tree, covariate_columns=names, random_state=seed, **asdict(model.record.options))._hold(model)


def load(path: str | PathLike[str]) -> DeepEnPhyClassifier | DeepEnPhyRegressor:
    """Open a file from ``save``, or the ``sklearn_pipeline.tar`` that ``qiime tools export`` gives."""
    return as_estimator(read_model_file(path))
