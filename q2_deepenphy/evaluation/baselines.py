"""Other predictors, each set up as a careful user would, on the same samples and covariates as ours."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context, ensemble, linear_model, neural_network
from sklearn.base import clone
from sklearn.multiclass import OneVsRestClassifier
from threadpoolctl import threadpool_limits

from ..cohort.outcome import ClassOutcome
from ..cohort.samples import Samples
from ..cohort.training import Cohort
from ..compute.threads import Threads
from ..features.covariates import Covariate, encode_covariates
from ..features.views import LogRatios
from ..model.folds import assign_folds

_MAX_DENSE_FEATURES = 5000
"""Baselines that need a dense table read the most prevalent features."""

Pair = Sequence[Any]
"""Inputs for the training samples and for the test samples."""


@dataclass(frozen=True, eq=False)
class Split:
    """One fold. Each baseline gives ``[test samples, classes]`` probabilities, or ``[test samples, 1]`` values."""

    training: Cohort
    test: Samples
    seed: int
    threads: Threads
    balanced: bool

    @property
    def classify(self) -> bool:
        return isinstance(self.training.outcome, ClassOutcome)

    @property
    def class_weight(self) -> str | None:
        return "balanced" if self.balanced else None

    @cached_property
    def covariates(self) -> Pair:
        fitted = [Covariate.fit(column) for _, column in self.training.samples.covariates.items()]
        return self._both(lambda samples: encode_covariates(fitted, samples.covariates).T)

    @cached_property
    def _prevalent(self) -> np.ndarray:
        """The features found in at least two training samples, most often first."""
        matrix = self.training.samples.counts.matrix
        prevalence = np.bincount(matrix.indices, minlength=matrix.shape[1])
        return np.argsort(-prevalence, kind="stable")[: max(2, (prevalence > 1).sum())]

    def proportions(self, limit: int | None = None) -> Pair:
        """Sparse if that is much smaller."""
        pair = self._both(lambda samples: samples.counts.proportions()[:, self._prevalent[:limit]])
        pair = [
            sparse.hstack([m, sparse.csr_array(c)], "csr", np.float32)
            for m, c in zip(pair, self.covariates, strict=True)
        ]
        if limit or np.prod(pair[0].shape) < 1e8:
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

    def _both(self, function: Callable[[Samples], Any]) -> Any:
        return function(self.training.samples), function(self.test)

    @config_context(assume_finite=True, skip_parameter_validation=True)
    def predict(self, estimator: Any, inputs: Pair, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Fit on the training ``rows``, with a numeric outcome standardised, and predict."""
        outcome, x = self.training.outcome, inputs[0] if isinstance(rows, slice) else inputs[0][rows]
        y, estimator = outcome.values[rows], clone(estimator)
        if not self.classify:
            mean, sd = y.mean(), y.std() or 1
            return (mean + sd * estimator.fit(x, (y - mean) / sd).predict(inputs[1])).clip(y.min(), y.max())[:, None]
        probabilities, seen = np.zeros((inputs[1].shape[0], outcome.matrix.shape[1])), np.unique(y)
        probabilities[:, seen] = estimator.fit(x, y).predict_proba(inputs[1]) if len(seen) > 1 else 1
        return probabilities

    def predict_tuned(self, candidates: list[Any], inputs: Pair) -> np.ndarray:
        """Choose by squared error in three grouped folds of the training samples.

        ``candidates`` run from the most regularised to the least; the search ends once they get worse.
        """
        outcome, groups, x = self.training.outcome, self.training.groups, inputs[0]
        fold = assign_folds(outcome, groups, np.ones(min(3, groups.max() + 1)), np.random.default_rng(self.seed))

        def error(candidate: Any, held: np.ndarray) -> float:
            return ((self.predict(candidate, (x, x[held]), np.flatnonzero(~held)) - outcome.matrix[held]) ** 2).sum()

        errors: list[float] = []
        for candidate in candidates:
            held_out = [(candidate, fold == k) for k in np.unique(fold)]
            errors.append(sum(self.threads.map(lambda task: error(*task), held_out)))
            if errors[-1] > min(errors):
                break
        return self.predict(candidates[int(np.argmin(errors))], inputs)


def random_forest(split: Split) -> np.ndarray:
    """128 trees on relative abundances, in four parts that are averaged in one order whatever the threads."""
    inputs = split.proportions()
    if split.classify:
        forest = ensemble.RandomForestClassifier(32, class_weight=split.class_weight)
    else:
        forest = ensemble.RandomForestRegressor(32, max_features="sqrt", min_samples_leaf=3)
    # In a large cohort, trees that each draw every sample would cost more than our model and gain little.
    forest.set_params(max_samples=min(len(split.training), max(1000, len(split.training) // 4)))
    parts = [clone(forest).set_params(random_state=(split.seed + part) % 2**32) for part in range(4)]
    return np.mean(split.threads.map(lambda part: split.predict(part, inputs), parts), axis=0)


def gradient_boosting(split: Split) -> np.ndarray:
    settings = {
        "max_iter": 300, "learning_rate": 0.03, "max_leaf_nodes": 8, "min_samples_leaf": 10, "max_bins": 31,
        "max_features": 0.3, "early_stopping": False, "random_state": split.seed % 2**32,
    }  # fmt: skip
    if split.classify:
        model = ensemble.HistGradientBoostingClassifier(class_weight=split.class_weight, **settings)
    else:
        model = ensemble.HistGradientBoostingRegressor(**settings)
    with threadpool_limits(split.threads.count, "openmp"):
        return split.predict(model, split.proportions(limit=2000))


def _ridge(split: Split, inputs: Pair) -> np.ndarray:
    x, test = inputs
    if x.shape[1] > len(x):
        # Rotating onto the samples' span leaves ridge as it is, and makes it quicker.
        values, vectors = np.linalg.eigh((x @ x.T).astype(float))
        kept = values > 1e-6 * values[-1]
        inputs = vectors[:, kept] * np.sqrt(values[kept]), test @ x.T @ (vectors[:, kept] / np.sqrt(values[kept]))
    candidates = [
        linear_model.LogisticRegression(C=5 / alpha, class_weight=split.class_weight, tol=1e-3)
        if split.classify
        else linear_model.Ridge(alpha)
        for alpha in np.logspace(2, -2, 9)
    ]
    return split.predict_tuned(candidates, inputs)


def ridge(split: Split) -> np.ndarray:
    return _ridge(split, split.clr)


def covariates_alone(split: Split) -> np.ndarray:
    return _ridge(split, tuple(np.column_stack([x, np.zeros(len(x))]) for x in split.covariates))


def lasso(split: Split) -> np.ndarray:
    x, y = split.clr[0], split.training.outcome.matrix
    # At this penalty every coefficient is 0.
    highest = np.abs(x.T @ (y - y.mean(0))).max() / (1 if split.classify else y.std() or 1) + 1e-9
    candidates = [
        OneVsRestClassifier(
            linear_model.LogisticRegression(
                penalty="l1", C=1 / penalty, solver="liblinear", class_weight=split.class_weight, random_state=0
            )
        )
        if split.classify
        else linear_model.Lasso(penalty / len(x), tol=1e-3)
        for penalty in highest * np.logspace(-0.4, -2.5, 8)
    ]
    return split.predict_tuned(candidates, split.clr)


def mlp(split: Split) -> np.ndarray:
    """Its 32 first units hold as many weights per input as one fold of our default ensemble."""
    kind = neural_network.MLPClassifier if split.classify else neural_network.MLPRegressor
    candidates = [
        kind(
            hidden_layer_sizes=(32, 16),
            alpha=alpha,
            learning_rate_init=0.005,
            max_iter=60,
            random_state=split.seed % 2**32,
        )
        for alpha in (10, 3, 1, 0.3, 0.1, 0.01)
    ]
    return split.predict_tuned(candidates, tuple(4 * x for x in split.clr))
