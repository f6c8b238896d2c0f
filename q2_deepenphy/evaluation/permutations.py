"""A permutation test that is cheap enough to run thousands of times.

Its statistic is the cross-validated score of a ridge regression on the inputs that our networks read. Nothing in it is
tuned or chosen by the outcome, and it is applied alike to the real and the permuted outcomes, so the test is valid.
One solution of each fold's equations serves all permutations.
"""

import numpy as np
import pandas as pd

from ..cohort.training import Cohort
from ..compute.devices import Machine
from ..compute.matrices import offsets
from ..compute.threads import using_threads
from ..features.covariates import fit_covariates
from ..features.views import CladeTotals
from . import metrics
from .records import PermutationTest
from .scored import combined, folds_mix_outcomes
from .tasks import kind_of_outcome

_N_FOLDS, _MAX_COMPONENTS, _CHUNK = 10, 256, 100


def permutation_test(
    cohort: Cohort, count: int, *, seed: int, machine: Machine, named: np.ndarray | None = None
) -> PermutationTest:
    """Within ``named`` folds, such as studies, outcomes are permuted and compared fold by fold."""
    with using_threads(machine.n_jobs):
        return _test(cohort, count, seed, named)


def _test(cohort: Cohort, count: int, seed: int, named: np.ndarray | None) -> PermutationTest:
    rng, outcome, groups = np.random.default_rng([seed, 3]), cohort.outcome, cohort.groups
    kind, strata = kind_of_outcome(outcome), np.zeros(len(cohort), int)
    if named is not None and folds_mix_outcomes(outcome.matrix, named):
        strata = combined(named)
    elif named is not None:
        groups = combined(np.where(pd.isna(named), groups, named))
    fold = (strata if strata.any() else rng.permutation(groups.max() + 1)[groups]) % _N_FOLDS
    x = metrics.centred_columns(_components(cohort, rng), strata)
    learners = [(fold == code, *_ridge(x, fold == code)) for code in np.unique(fold)]

    def scores(sources: list[np.ndarray]) -> list[float]:
        y = np.hstack([outcome.matrix[source] for source in sources])
        predicted = np.empty_like(y)
        for tested, inputs, slopes in learners:
            predicted[tested] = inputs @ (slopes @ y[~tested])
        pairs = zip(sources, np.hsplit(predicted, len(sources)), strict=True)
        return [kind.association(outcome.values[source], own, strata) for source, own in pairs]

    permuted: list[float] = []
    while len(permuted) < count:
        permuted += scores([permute(groups, strata, rng) for _ in range(min(_CHUNK, count - len(permuted)))])
    return PermutationTest(float(scores([np.arange(len(cohort))])[0]), np.array(permuted))


def permute(groups: np.ndarray, strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The sample whose outcome each sample takes.

    A stratum's groups trade outcomes, whatever their sizes. Each deals what it gets to its samples in random order,
    and starts again if it has more samples than outcomes.
    """
    sizes, stratum = np.bincount(groups), np.zeros(groups.max() + 1, int)
    stratum[groups] = strata
    donor = np.empty(len(sizes), int)
    donor[np.argsort(stratum, kind="stable")] = np.lexsort((rng.random(len(sizes)), stratum))
    takers, givers = (np.lexsort((rng.random(len(groups)), groups)) for _ in range(2))
    starts, own = offsets(sizes), groups[takers]
    source = np.empty(len(groups), int)
    source[takers] = givers[starts[donor[own]] + (np.arange(len(groups)) - starts[own]) % sizes[donor[own]]]
    return source


def _components(cohort: Cohort, rng: np.random.Generator) -> np.ndarray:
    """The samples' leading principal components, to within a rotation: all that a ridge regression sees."""
    covariates = fit_covariates(cohort.samples.covariates)
    inputs = CladeTotals.fit(cohort.tree, covariates, cohort.samples, centred=True)[1]
    values, centre = inputs.values, inputs.centre
    basis = rng.normal(size=(len(cohort), min(_MAX_COMPONENTS, *values.shape))).astype(np.float32)
    for _ in range(2):
        directions = np.linalg.qr(values.T @ basis - np.outer(centre, basis.sum(0)))[0]
        basis = values @ directions - centre @ directions
    return basis.astype(float)


def _ridge(x: np.ndarray, tested: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two matrices, whose product turns the training outcomes into predicted differences from their mean."""
    x = x - x[~tested].mean(0)
    training = x[~tested]
    squares = training.T @ training
    penalty = np.trace(squares) / len(training) + 1e-9
    return x[tested], np.linalg.solve(squares + penalty * np.eye(len(squares)), training.T)
