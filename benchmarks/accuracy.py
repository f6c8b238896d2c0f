"""Our score beside each peer's, on a cohort folder's fixed folds."""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from cohorts import read_tasks, read_tsv
from sklearn.ensemble import RandomForestClassifier

VARIANTS = {
    "auto": {},
    "paper": {"preset": "paper"},
    "networks-only": {"n_trees": 0},
    "single-band": {"bandwidths": [1e9] * 4},
    "shuffled-tips": {},
}


def cross_validate(task, variant, seed, n_jobs):
    if variant == "shuffled-tips":
        tip_ids = np.random.default_rng(seed).permutation(task.tree.tip_ids).tolist()
        task = replace(task, tree=replace(task.tree, tip_ids=tip_ids))
    predicted = np.zeros((len(task.y), len(set(task.y)) if task.classify else 1))
    seconds, covered = [], np.full(len(task.y), np.nan)
    for fold in set(task.folds):
        test, start = task.folds == fold, time.perf_counter()
        estimator = task.fit(~test, random_state=seed, n_jobs=n_jobs, **VARIANTS[variant])
        seconds.append(time.perf_counter() - start)
        predicted[test] = task.predict(estimator, test)
        if not task.classify:
            lower, upper = estimator.predict_interval(task.counts[test]).T
            covered[test] = (lower <= task.y[test]) & (task.y[test] <= upper)
    return {
        "ours": task.score(predicted),
        "log_loss": task.log_loss(predicted),
        "coverage": covered.mean(),
        "seconds": np.median(seconds),
    }


def forest_log_loss(task):
    """The stock forest's log loss, which the peers' table lacks."""
    predicted = np.zeros((len(task.y), len(set(task.y))))
    for fold in set(task.folds):
        test = task.folds == fold
        forest = RandomForestClassifier(random_state=0).fit(task.counts[~test], task.y[~test])
        predicted[test] = forest.predict_proba(task.counts[test])
    return task.log_loss(predicted)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", type=Path)
    parser.add_argument("--variant", choices=VARIANTS, default="auto")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--tasks", nargs="+")
    parser.add_argument("--n-jobs", type=int)
    arguments = parser.parse_args()

    peers, rows = read_tsv(arguments.cohorts / "peers.tsv"), {}
    for task in read_tasks(arguments.cohorts, arguments.tasks):
        runs = pd.DataFrame(
            [cross_validate(task, arguments.variant, s, arguments.n_jobs) for s in range(arguments.seeds)]
        )
        row = {
            "metric": "ROC-AUC" if task.classify else "R2",
            **peers.loc[task.name],
            **runs.mean(),
            "sd": runs["ours"].std(),
        }
        if task.classify and arguments.variant == "auto":
            row["forest_log_loss"] = forest_log_loss(task)
        rows[task.name] = row
        print(f"{task.name}: {row['ours']:.4f}", flush=True)

    table = pd.DataFrame.from_dict(rows, orient="index").sort_values("metric", kind="stable")
    print(table.round(4).to_string(na_rep=""))
    for metric, lead in (table["ours"] - table["stock_forest"]).groupby(table["metric"]).mean().items():
        print(f"{metric} over stock_forest: {lead:+.4f}")
    lead = table["ours"] - table[peers.columns].max(axis=1)
    print(f"Over the best peer: mean {lead.mean():+.4f}, worst {lead.min():+.4f} ({lead.idxmin()})")


if __name__ == "__main__":
    main()
