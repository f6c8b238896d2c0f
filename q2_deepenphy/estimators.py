"""scikit-learn estimators. They need no QIIME 2."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, fields
from os import PathLike
from typing import ClassVar, TypeVar, cast

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.validation import check_is_fitted

from .cohort.arguments import Arguments, read_arguments
from .cohort.columns import label
from .cohort.counts import Table
from .cohort.outcome import ClassOutcome, NumberOutcome, Outcome
from .cohort.pairing import Column, as_column, pair
from .cohort.samples import Samples
from .cohort.training import build_cohort
from .compute.devices import Machine
from .compute.progress import Progress
from .estimator_base import TreeEstimator
from .model.ensemble import Model
from .model.fitting import choose_seed, fit_model
from .model.importance import feature_importance
from .model.objectives import Classes, Numbers
from .model.options import ClassWeight, Options, PresetName, Transform
from .model.priors import match_prior
from .model.storage.file import read_model_file, write_model_file
from .notes import some, warn
from .phylogeny.newick import TreeLike

Self = TypeVar("Self", bound="_DeepEnPhy")


class _DeepEnPhy(TreeEstimator):
    """
    Parameters
    ----------
    tree : skbio.TreeNode, Newick text or path, optional
        A rooted phylogeny with branch lengths, whose tips are the table's features. Without one, the
        features' ids must be lineages, and the tree is made from them.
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
    keep_outliers : bool
        For a regressor, train on an outcome that dwarfs the rest. By default it is refused as a likely slip.

    Attributes
    ----------
    feature_names_in_, n_features_in_
        The columns of ``X``; after ``load``, the model's features.
    feature_importances_ : ndarray
        For each of them, its mean absolute attribution in the training samples. Absent after ``load``.
    bandwidths_, n_mlps_, n_parameters_ : list
        One value for each member.
    notes_ : list of Note
        Everything that was left out or repaired.
    panel_ : list of list of str
        With ``panel_size``, the features of each taxon or clade in the panel, best first.
    positive_class_, threshold_
        A classifier's class to detect, and the probability above which it is called if ``specificity`` is set.
    """

    _outcome_kind: ClassVar[type[Outcome]]

    def __init__(
        self,
        tree: "TreeLike | None" = None,
        *,
        preset: PresetName = "auto",
        bandwidths: Sequence[float] | None = None,
        width: int | None = None,
        n_layers: int | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        l1: float | None = None,
        l2: float | None = None,
        transform: Transform | None = None,
        n_trees: int | None = None,
        class_weight: ClassWeight | None = None,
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
        keep_outliers: bool = False,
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
        self.keep_outliers = keep_outliers

    def fit(
        self: Self, X: Table, y: Column, groups: Column | None = None, covariates: pd.DataFrame | None = None
    ) -> Self:
        """Train on samples by features. pandas objects are paired by sample id, and arrays by position.

        Validation inside the fit never splits one of ``groups``.
        """
        parameters, seed = self.get_params(), choose_seed(self.random_state)
        options = Options.named({field.name: parameters[field.name] for field in fields(Options)})
        given = self._read(X, y, groups, covariates, self.covariate_columns)
        cohort = build_cohort(
            given.counts,
            self.tree,
            given.outcome,
            kind=self._outcome_kind,
            groups=given.groups,
            covariates=given.covariates,
            covariate_columns=self.covariate_columns,
            unit_lengths=self.unit_lengths,
            keep_outliers=self.keep_outliers,
        )
        prior = None if self.prior is None else match_prior(_prior_model(self.prior), cohort, self.tree, options)
        model = fit_model(
            cohort, options, seed=seed, machine=self.machine, progress=Progress(self.verbose), prior=prior
        )
        importance = feature_importance(model, cohort.samples, self.machine)
        self.feature_importances_ = importance.reindex(given.column_names, fill_value=0.0).to_numpy()
        return self._hold(model, given.column_names)

    @property
    def machine(self) -> Machine:
        return Machine(self.n_jobs, self.device)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model in the format that ``load`` opens in every later release."""
        check_is_fitted(self)
        write_model_file(self.model_, path)

    def align(self, X: Table, covariates: pd.DataFrame | None = None, *, skip_empty_samples: bool = False) -> Samples:
        """New samples as the model reads them. ``ids`` tells which were kept."""
        given = self.read_new(X, covariates)
        return self.model_.align(given.counts, given.covariates, skip_empty=skip_empty_samples)

    def read_new(self, X: Table, covariates: pd.DataFrame | None = None, y: Column | None = None) -> Arguments:
        """New samples as they were given, with any covariates among the columns of ``X`` set apart."""
        check_is_fitted(self)
        return self._read(X, y, None, covariates, self.model_.covariate_names)

    def _read(
        self,
        X: Table,
        y: Column | None,
        groups: Column | None,
        covariates: pd.DataFrame | None,
        covariate_names: Sequence[str] | None,
    ) -> Arguments:
        return read_arguments(X, y, groups, covariates, feature_ids=self.feature_ids, covariate_names=covariate_names)

    @abstractmethod
    def predict(self, X: Table, covariates: pd.DataFrame | None = None) -> np.ndarray:
        """A class or a number for each sample, in the order of ``X``."""

    def _predict(self, X: Table, covariates: pd.DataFrame | None, skip: bool) -> np.ndarray:
        samples = self.align(X, covariates, skip_empty_samples=skip)
        return self.model_.predict(samples, self.machine)

    def _scored(self, X: Table, y: Column, weights: Column | None, covariates: pd.DataFrame | None) -> pd.DataFrame:
        """The ``truth``, ``prediction`` and ``weight`` of each sample whose truth is known."""
        given = self.read_new(X, covariates, y)
        ids = given.counts.sample_ids
        truth = pair(as_column(given.outcome, ids, "outcome"), ids, "metadata", consequence=" and were not scored")
        scored = self._outcome_kind.read(truth.values).to_frame("truth")
        scored["prediction"] = self.predict(given.counts, given.covariates)
        scored["weight"] = 1.0 if weights is None else pair(weights, ids, "weights").values.to_numpy()
        if scored["truth"].isna().all():
            raise ValueError("The outcome is blank in every sample, so there is nothing to score.")
        return scored.dropna(subset="truth")

    def _hold(self: Self, model: Model, column_names: Sequence[str]) -> Self:
        self.model_ = model
        self.bandwidths_ = list(model.networks.bandwidths)
        self.n_mlps_ = [len(member.reader) for member in model.networks.layout.members]
        self.n_parameters_ = model.networks.layout.count_parameters()
        self.feature_names_in_, self.n_features_in_ = np.array(column_names, dtype=object), len(column_names)
        self.random_state_ = model.record.seed
        self.panel_ = model.panel_members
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
    _outcome_kind = ClassOutcome

    def predict_proba(
        self, X: Table, covariates: pd.DataFrame | None = None, *, skip_empty_samples: bool = False
    ) -> np.ndarray:
        """``[samples, classes]``, in the order of ``classes_``."""
        return self._predict(X, covariates, skip_empty_samples)

    def predict(
        self, X: Table, covariates: pd.DataFrame | None = None, *, skip_empty_samples: bool = False
    ) -> np.ndarray:
        probabilities = self._predict(X, covariates, skip_empty_samples)
        return self.classes_[cast(Classes, self.model_.objective).decide(probabilities)]

    def score(
        self, X: Table, y: Column, sample_weight: Column | None = None, covariates: pd.DataFrame | None = None
    ) -> float:
        """Accuracy. Samples are paired as in ``fit``, and those with no outcome are left out."""
        scored = self._scored(X, y, sample_weight, covariates)
        truth, known = scored["truth"].map(label), self.model_.objective.labels
        if not (is_known := truth.isin(known)).all():
            problem = f"The outcome has the classes {some(truth[~is_known])}, but the model knows only {some(known)}."
            if not set(known) <= set(truth):
                raise ValueError(f"{problem} Name the classes as in training.")
            warn(f"{problem} Those samples count as wrong.")
        return float(accuracy_score(truth, scored["prediction"].map(label), sample_weight=scored["weight"]))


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
    _outcome_kind = NumberOutcome

    def predict(
        self, X: Table, covariates: pd.DataFrame | None = None, *, skip_empty_samples: bool = False
    ) -> np.ndarray:
        return self._predict(X, covariates, skip_empty_samples)[:, 0]

    def predict_interval(
        self,
        X: Table,
        covariates: pd.DataFrame | None = None,
        *,
        confidence: float = 0.9,
        skip_empty_samples: bool = False,
    ) -> np.ndarray:
        """``[samples, 2]``: lower and upper bounds that hold the outcome for a share ``confidence`` of samples."""
        predictions = self._predict(X, covariates, skip_empty_samples)
        return cast(Numbers, self.model_.objective).intervals(predictions, confidence)

    def score(
        self, X: Table, y: Column, sample_weight: Column | None = None, covariates: pd.DataFrame | None = None
    ) -> float:
        """R². Samples are paired as in ``fit``, and those with no outcome are left out."""
        scored = self._scored(X, y, sample_weight, covariates)
        return float(r2_score(scored["truth"], scored["prediction"], sample_weight=scored["weight"]))


def _prior_model(prior: _DeepEnPhy | str | PathLike[str]) -> Model:
    if isinstance(prior, _DeepEnPhy):
        check_is_fitted(prior, msg="The prior is not fitted. Give a fitted estimator, or the path of a saved one.")
        return prior.model_
    return read_model_file(prior)


def as_estimator(model: Model) -> DeepEnPhyClassifier | DeepEnPhyRegressor:
    kind = DeepEnPhyClassifier if isinstance(model.objective, Classes) else DeepEnPhyRegressor
    names, seed = model.covariate_names or None, model.record.seed
    estimator = kind(model.tree, covariate_columns=names, random_state=seed, **asdict(model.record.options))
    return estimator._hold(model, model.tree.tip_ids)


def load(path: str | PathLike[str]) -> DeepEnPhyClassifier | DeepEnPhyRegressor:
    """Open a file from ``save``, or the ``sklearn_pipeline.tar`` that ``qiime tools export`` gives."""
    return as_estimator(read_model_file(path))
