"""The baselines that scikit-learn provides."""

import numpy as np
from scipy import sparse
from sklearn import config_context
from threadpoolctl import threadpool_limits

from .split import Pair, Split

_N_TREES, _N_PARTS = 128, 4


def random_forest(split: Split) -> np.ndarray:
    """On relative abundances, in parts that are averaged in one order whatever the threads.

    The trees are grown directly: on a small table, scikit-learn's forest spends half of its time copying and checking.
    """
    (x, test), n = split.proportions(), len(split.training)
    x = x.tocsc() if isinstance(x, sparse.csr_array) else x
    # In a large cohort, trees that each draw every sample would cost more than our model and gain little.
    n_drawn = min(n, max(1000, n // 4))

    @config_context(assume_finite=True, skip_parameter_validation=True)
    def grow(part: int) -> np.ndarray:
        rng = np.random.RandomState(np.random.MT19937([split.seed, 4, part]))
        draws = (np.bincount(rng.randint(n, size=n_drawn), minlength=n) for _ in range(_N_TREES // _N_PARTS))
        return np.mean([split.grow_tree(x, test, own * 1.0, rng) for own in draws], axis=0)

    return np.mean(split.threads.map(grow, range(_N_PARTS)), axis=0)


def gradient_boosting(split: Split) -> np.ndarray:
    model = split.boosting(
        max_iter=300,
        learning_rate=0.03,
        max_leaf_nodes=8,
        min_samples_leaf=10,
        max_bins=31,
        max_features=0.3,
        early_stopping=False,
        random_state=split.seed % 2**32,
    )
    with threadpool_limits(split.threads.available, "openmp"):
        return split.predict(model, split.proportions(limit=2000))


def _ridge(split: Split, inputs: Pair) -> np.ndarray:
    x, test = inputs
    if x.shape[1] > len(x):
        # Rotating onto the samples' span leaves ridge as it is, and makes it quicker.
        values, vectors = np.linalg.eigh((x @ x.T).astype(float))
        kept = values > 1e-6 * values[-1]
        inputs = vectors[:, kept] * np.sqrt(values[kept]), test @ x.T @ (vectors[:, kept] / np.sqrt(values[kept]))
    return split.predict_tuned([split.ridge(penalty) for penalty in np.logspace(2, -2, 9)], inputs)


def ridge(split: Split) -> np.ndarray:
    return _ridge(split, split.clr)


def covariates_alone(split: Split) -> np.ndarray:
    return _ridge(split, tuple(np.column_stack([x, np.zeros(len(x))]) for x in split.covariates))


def lasso(split: Split) -> np.ndarray:
    x, y = split.clr[0], split.training.outcome.matrix
    # At this penalty every coefficient is 0.
    highest = np.abs(x.T @ (y - y.mean(0))).max() + 1e-9
    return split.predict_tuned([split.lasso(penalty) for penalty in highest * np.logspace(-0.4, -2.5, 8)], split.clr)


def mlp(split: Split) -> np.ndarray:
    settings = {"hidden_layer_sizes": (32, 16), "learning_rate_init": 0.005, "max_iter": 60}
    candidates = [
        split.mlp(alpha=alpha, random_state=split.seed % 2**32, **settings) for alpha in (10, 3, 1, 0.3, 0.1, 0.01)
    ]
    return split.predict_tuned(candidates, tuple(4 * x for x in split.clr))
