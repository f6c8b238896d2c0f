"""Checks on real cohorts beside accuracy: planted clades, random labels, depth, long branches, rare classes."""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from cohorts import read_tasks, subsample
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import roc_auc_score

from q2_deepenphy import explain
from q2_deepenphy.phylogeny.tree import Tree

ONE_TASK_A_COHORT = ["ravel_ph", "ecam_age", "turnbaugh_obese", "hmp_plaque", "gevers_cd", "twinsuk_age"]
EVERYONE = slice(None)


def branches_between(tree, a, b):
    steps = 0
    while a != b:
        a, b, steps = min(a, b), tree.parent[max(a, b)], steps + 1
    return steps


def planted(task, rng):
    """The outcome is the log abundance of one clade of 30 to 60 tips, plus noise of half its spread."""
    tree = task.fit(EVERYONE, epochs=1, n_trees=0).model_.tree
    counts = task.counts[:, pd.Index(task.feature_ids).get_indexer(tree.tip_ids)].toarray()
    totals = tree.clade_sums(counts.T) / counts.sum(1)
    eligible = (tree.n_tips >= 30) & (tree.n_tips <= 60) & ((totals > 0).mean(1) > 0.3)
    for node in rng.permutation(np.flatnonzero(eligible))[:8]:
        signal = np.log(totals[node] + 1e-4)
        y = signal / signal.std() + rng.normal(0, 0.5, len(signal))
        attributions, clades, _ = explain(replace(task, classify=False, y=y).fit(EVERYONE, random_state=0), task.counts)
        tips, sizes = slice(*(bound[node] for bound in tree.tip_range)), attributions.abs().sum()
        forest = RandomForestRegressor(20, random_state=0).fit(counts, y)
        yield {
            "found": branches_between(tree, node, clades["node"].iloc[0]) <= 2,
            "share": sizes.iloc[tips].sum() / sizes.sum(),
            "forest_share": forest.feature_importances_[tips].sum(),
        }


def random_labels(task, rng):
    """Each group gets a random class, 30% of them ``True``."""
    group, test = pd.factorize(task.groups)[0], task.folds == 0
    for _ in range(2):
        task = replace(task, classify=True, y=(rng.permutation(group.max() + 1) < 0.3 * group.max())[group])
        estimator = task.fit(~test, random_state=0)
        yield {
            "distance_from_share": np.abs(task.predict(estimator, test)[:, 1] - task.y[~test].mean()).mean(),
            "top_agreement": explain(estimator, task.counts[~test]).clades["agreement"].max(),
        }


def depth(task, rng):
    """The mean shift of predictions, in standard deviations of the outcome, at a tenth and ten times the depth."""
    thin, test = replace(task, counts=subsample(task.counts, 0.1, rng)), task.folds == 0
    sd, shifts = (task.y == max(task.y)).std() if task.classify else task.y.std(), {}
    for name, trained, other in ("shallower", task, thin), ("deeper", thin, task):
        estimator = trained.fit(~test, random_state=0)
        shifts[name] = (other.predict(estimator, test) - trained.predict(estimator, test))[:, -1].mean() / sd
    yield shifts


def long_branch(task, rng):
    """One tip's branch made 1,000 long."""
    length = task.tree.length.copy()
    length[task.tree.tips[pd.Index(task.tree.tip_ids).get_loc(task.feature_ids[task.counts.sum(0).argmax()])]] = 1000
    row, test = {}, task.folds == 0
    for name, tree in ("usual", task.tree), ("long", Tree(task.tree.parent, length, task.tree.tip_ids)):
        estimator = replace(task, tree=tree).fit(~test, random_state=0)
        row[f"{name}_mlps"] = sum(estimator.n_mlps_)
        row[f"{name}_score"] = replace(task, y=task.y[test], folds=task.folds[test]).score(
            task.predict(estimator, test)
        )
    yield row


def rare_class(task, rng):
    """A classification task with its last class thinned to 5% of the training samples."""
    if task.classify:
        task, test = replace(task, y=task.y == max(task.y)), task.folds == 0
        common = np.flatnonzero(~test & ~task.y)
        rows = np.append(common, rng.choice(np.flatnonzero(~test & task.y), max(3, len(common) // 19), replace=False))
        chance = task.predict(task.fit(rows, random_state=0), test)[:, 1]
        mean = 0.05 * chance[task.y[test]].mean() + 0.95 * chance[~task.y[test]].mean()
        yield {"cases": task.y[rows].sum(), "auc": roc_auc_score(task.y[test], chance), "mean_probability": mean}


def main():
    checks = {check.__name__: check for check in (planted, random_labels, depth, long_branch, rare_class)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts")
    parser.add_argument("--checks", nargs="+", choices=checks, default=list(checks))
    arguments = parser.parse_args()
    tasks = list(read_tasks(arguments.cohorts, ONE_TASK_A_COHORT))
    for name in arguments.checks:
        rng = np.random.default_rng(2027)
        rows = pd.DataFrame([{"task": task.name, **row} for task in tasks for row in checks[name](task, rng)])
        table = rows.groupby("task").mean()
        table.loc["mean"] = rows.drop(columns="task").mean()
        print(f"\n{name} ({len(rows)} runs)\n{table.round(3).to_string()}", flush=True)


if __name__ == "__main__":
    main()
