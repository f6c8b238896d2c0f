"""One fold as the baselines read it. Each kind of outcome has its own estimators."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.random import RandomState
from scipy import sparse
from sklearn import config_context, ensemble, linear_model, neural_network, tree
from sklearn.base import BaseEstimator, clone
from sklearn.multiclass import OneVsRestClassifier

from ...cohort.samples import Samples
from ...cohort.training import Cohort
from ...compute.threads import Threads
from ...features.covariates import encode_covariates, fit_covariates
from ...features.views import LogRatios
from ...model.folds import assign_folds

_MAX_DENSE_CELLS = 10**8
_MAX_DENSE_FEATURES = 5000
"""Baselines that need a dense table read the most prevalent features."""

Matrix: TypeAlias = np.ndarray | sparse.csr_array
Pair = Sequence[Matrix]
"""Inputs for the training samples and for the test samples."""


@dataclass(frozen=True, eq=False)
class Split(ABC):
    """One fold. Each baseline gives ``[test samples, classes]`` probabilities, or ``[test samples, 1]`` values."""

    training: Cohort
    test: Samples
    seed: int
    threads: Threads
    balanced: bool

    @cached_property
    def covariates(self) -> Pair:
        fitted = fit_covariates(self.training.samples.covariates)
        return self._both(lambda samples: encode_covariates(fitted, samples.covariates).T)

    @cached_property
    def _prevalent(self) -> np.ndarray:
        """The features found in at least two training samples, most often first."""
        prevalence = self.training.samples.counts.prevalence
        return np.argsort(-prevalence, kind="stable")[: max(2, (prevalence > 1).sum())]

    def proportions(self, limit: int | None = None) -> Pair:
        """Sparse if that is much smaller."""
        pair = self._both(lambda samples: samples.counts.proportions()[:, self._prevalent[:limit]])
        pair = [
            sparse.hstack([m, sparse.csr_array(c)], "csr", np.float32)
            for m, c in zip(pair, self.covariates, strict=True)
        ]
        if limit or np.prod(pair[0].shape) < _MAX_DENSE_CELLS:
            return np.asfortranarray(pair[0].toarray()), pair[1].toarray()
        for matrix in pair:
            matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
        return pair[0], pair[1]

    @cached_property
    def clr(self) -> Pair:
        """Centred, and scaled as a whole so that a sample's length is about 1."""
        view, _ = LogRatios.fit(self.training.tree, [], self.training.samples, centred=True)
        kept = self._prevalent[:_MAX_DENSE_FEATURES]

        def dense(samples: Samples) -> np.ndarray:
            inputs = view.inputs(samples)
            return inputs.values[:, kept].toarray() - inputs.level[:, None] - inputs.centre[kept]

        pair = self._both(dense)
        length = np.sqrt((pair[0] ** 2).sum(1).mean()) + 1e-6
        return np.hstack([pair[0] / length, self.covariates[0] / 2]), np.hstack(
            [pair[1] / length, self.covariates[1] / 2]
        )

    def _both(self, function: Callable[[Samples], Matrix]) -> Pair:
        return function(self.training.samples), function(self.test)

    @config_context(assume_finite=True, skip_parameter_validation=True)
    def predict(self, estimator: BaseEstimator, inputs: Pair, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Fit a copy on the training ``rows``, and predict."""
        x = inputs[0] if isinstance(rows, slice) else inputs[0][rows]
        return self._predict(clone(estimator), x, self.training.outcome.values[rows], inputs[1])

    def predict_tuned(self, candidates: list[BaseEstimator], inputs: Pair) -> np.ndarray:
        """Choose by squared error in three grouped folds of the training samples.

        ``candidates`` run from the most regularised to the least; the search ends once they get worse.
        """
        outcome, groups, x = self.training.outcome, self.training.groups, inputs[0]
        fold = assign_folds(outcome, groups, np.ones(min(3, groups.max() + 1)), np.random.default_rng(self.seed))

        def error(candidate: BaseEstimator, held: np.ndarray) -> float:
            return ((self.predict(candidate, (x, x[held]), np.flatnonzero(~held)) - outcome.matrix[held]) ** 2).sum()

        errors: list[float] = []
        for candidate in candidates:
            held_out = [(candidate, fold == k) for k in np.unique(fold)]
            errors.append(sum(self.threads.map(lambda task: error(*task), held_out)))
            if errors[-1] > min(errors):
                break
        return self.predict(candidates[int(np.argmin(errors))], inputs)

    @abstractmethod
    def _predict(self, estimator: BaseEstimator, x: Matrix, y: np.ndarray, test: Matrix) -> np.ndarray: ...

    @abstractmethod
    def grow_tree(self, x: Matrix, test: Matrix, weights: np.ndarray, rng: RandomState) -> np.ndarray:
        """The predictions of one tree of a forest. The inputs are as scikit-learn's trees need them."""

    @abstractmethod
    def boosting(self, **settings: object) -> BaseEstimator: ...

    @abstractmethod
    def ridge(self, penalty: float) -> BaseEstimator: ...

    @abstractmethod
    def lasso(self, penalty: float) -> BaseEstimator:
        """``penalty`` is on the scale of the inputs' products with the outcome."""

    @abstractmethod
    def mlp(self, **settings: object) -> BaseEstimator: ...


class ClassSplit(Split):
    @cached_property
    def _n_classes(self) -> int:
        return self.training.outcome.matrix.shape[1]

    @property
    def _class_weight(self) -> str | None:
        return "balanced" if self.balanced else None

    def _predict(self, estimator: BaseEstimator, x: Matrix, y: np.ndarray, test: Matrix) -> np.ndarray:
        return self._all_classes(
            estimator.fit(x, y).predict_proba(test) if np.ptp(y) else np.ones((test.shape[0], 1)), y
        )

    def _all_classes(self, seen: np.ndarray, y: np.ndarray) -> np.ndarray:
        probabilities = np.zeros((len(seen), self._n_classes))
        probabilities[:, np.unique(y)] = seen
        return probabilities

    def grow_tree(self, x: Matrix, test: Matrix, weights: np.ndarray, rng: RandomState) -> np.ndarray:
        y = self.training.outcome.values
        weights = weights / np.bincount(y)[y] if self.balanced else weights
        if self._n_classes == 2:
            # For two classes, squared error is the Gini impurity, and a regression tree checks its outcome far less.
            grown = tree.DecisionTreeRegressor(max_features="sqrt", random_state=rng)
            second = grown.fit(x, y, weights, check_input=False).predict(test, check_input=False)
            return np.column_stack([1 - second, second])
        grown = tree.DecisionTreeClassifier(max_features="sqrt", random_state=rng).fit(x, y, weights, check_input=False)
        return self._all_classes(grown.predict_proba(test, check_input=False), y)

    def boosting(self, **settings: object) -> BaseEstimator:
        return ensemble.HistGradientBoostingClassifier(class_weight=self._class_weight, **settings)

    def ridge(self, penalty: float) -> BaseEstimator:
        return linear_model.LogisticRegression(C=5 / penalty, class_weight=self._class_weight, tol=1e-3)

    def lasso(self, penalty: float) -> BaseEstimator:
        return OneVsRestClassifier(
            linear_model.LogisticRegression(
                penalty="l1", C=1 / penalty, solver="liblinear", class_weight=self._class_weight, random_state=0
            )
        )

    def mlp(self, **settings: object) -> BaseEstimator:
        return neural_network.MLPClassifier(**settings)


class _Ridge(BaseEstimator):
    """scikit-learn's holds the GIL while it solves, which would stall every other thread."""

    def __init__(self, penalty: float) -> None:
        self.penalty = penalty

    def fit(self, x: np.ndarray, y: np.ndarray) -> "_Ridge":
        centred = x - (mean := x.mean(0))
        wanted, penalties = (y - y.mean()).astype(x.dtype), self.penalty * np.eye(min(x.shape), dtype=x.dtype)
        if len(x) < len(mean):
            self.weights_ = np.linalg.solve(centred @ centred.T + penalties, wanted) @ centred
        else:
            self.weights_ = np.linalg.solve(centred.T @ centred + penalties, wanted @ centred)
        self.bias_ = y.mean() - mean @ self.weights_
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        return x @ self.weights_ + self.bias_


class NumberSplit(Split):
    def _predict(self, estimator: BaseEstimator, x: Matrix, y: np.ndarray, test: Matrix) -> np.ndarray:
        mean, sd = y.mean(), y.std() or 1
        return (mean + sd * estimator.fit(x, (y - mean) / sd).predict(test)).clip(y.min(), y.max())[:, None]

    def grow_tree(self, x: Matrix, test: Matrix, weights: np.ndarray, rng: RandomState) -> np.ndarray:
        y = self.training.outcome.values
        mean, sd = y.mean(), y.std() or 1
        grown = tree.DecisionTreeRegressor(max_features="sqrt", min_samples_leaf=3, random_state=rng)
        grown.fit(x, (y - mean) / sd, weights, check_input=False)
        return mean + sd * grown.predict(test, check_input=False)[:, None]

    def boosting(self, **settings: object) -> BaseEstimator:
        return ensemble.HistGradientBoostingRegressor(**settings)

    def ridge(self, penalty: float) -> BaseEstimator:
        return _Ridge(penalty)

    def lasso(self, penalty: float) -> BaseEstimator:
        y = self.training.outcome.values
        return linear_model.Lasso(penalty / (y.std() or 1) / len(y), tol=1e-3)

    def mlp(self, **settings: object) -> BaseEstimator:
        return neural_network.MLPRegressor(**settings)
