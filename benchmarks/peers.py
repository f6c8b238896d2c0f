"""The peers for splits that a cohort folder has no scores for. Each gives what ``Task.predict`` would."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedGroupKFold
from sklearn.preprocessing import normalize


def _predict(task, estimator, x):
    return estimator.predict_proba(x) if task.classify else estimator.predict(x)[:, None]


def big_forest(task, training, test):
    """500 trees on relative abundances."""
    shares = normalize(task.counts, "l1")
    forest = RandomForestClassifier(500) if task.classify else RandomForestRegressor(500, max_features=0.05)
    forest.set_params(random_state=0).fit(shares[training].toarray(), task.y[training])
    return _predict(task, forest, shares[test].toarray())


def clr_ridge(task, training, test):
    """A ridge whose penalty grouped folds choose. Percentages and proportions are taken to be 100,000 reads."""
    whole = (task.counts.data % 1 == 0).all()
    x = np.log1p((task.counts if whole else 1e5 * normalize(task.counts, "l1")).toarray())
    x -= x.mean(1, keepdims=True)
    x -= x[training].mean(0)
    # The training samples' span holds the whole solution, and is far smaller than the table.
    x = x @ np.linalg.svd(x[training], full_matrices=False)[2].T
    penalties = 10.0 ** np.arange(0, 5.1, 0.5)
    if task.classify:
        ridge, grid = LogisticRegression(solver="newton-cholesky"), {"C": 1 / penalties}
        search = GridSearchCV(ridge, grid, cv=StratifiedGroupKFold(3), scoring="neg_log_loss")
    else:
        search = GridSearchCV(Ridge(), {"alpha": penalties}, cv=GroupKFold(3), scoring="neg_mean_squared_error")
    return _predict(task, search.fit(x[training], task.y[training], groups=task.groups[training]), x[test])
