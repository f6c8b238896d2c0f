"""Our score beside each peer's, on a cohort folder's fixed folds or after training on 60 samples."""

import argparse
import time
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from cohorts import read_tasks, read_tsv
from peers import big_forest, clr_ridge

from q2_deepenphy import tree_from_taxonomy
from q2_deepenphy.model.presets import PRESETS

N_SMALL = 60
VARIANTS = {
    "auto": {},
    "paper": {"preset": "paper"},
    "no-trees": {"n_trees": 0},
    "no-ridge": {},
    "single-band": {"bandwidths": [1e9]},
    "four-members": {},
    "shuffled-tips": {},
    "lineage-tree": {},
    "studies-as-groups": {},
}
PRESET_CHANGES = {
    "no-ridge": {"parts": ("boosting", "networks")},
    "four-members": {"bandwidth_shares": (0.2, 0.4, 0.6, 1.0)},
}


def varied(task, variant, seed):
    if variant == "shuffled-tips":
        tip_ids = np.random.default_rng(seed).permutation(task.tree.tip_ids).tolist()
        return replace(task, tree=replace(task.tree, tip_ids=tip_ids))
    if variant == "lineage-tree":
        return replace(task, tree=tree_from_taxonomy(task.taxonomy[task.feature_ids]))
    if variant == "studies-as-groups" and task.by_study and task.folds.max() > 1:
        return replace(task, groups=task.folds)
    return task


def cross_validate(task, **settings):
    predicted = np.zeros((len(task.y), len(set(task.y)) if task.classify else 1))
    seconds, covered = [], np.full(len(task.y), np.nan)
    for fold in set(task.folds):
        test, start = task.folds == fold, time.process_time()
        estimator = task.fit(~test, **settings)
        seconds.append(time.process_time() - start)
        predicted[test] = task.predict(estimator, test)
        if not task.classify:
            lower, upper = estimator.predict_interval(task.counts[test]).T
            covered[test] = (lower <= task.y[test]) & (task.y[test] <= upper)
    return {
        "ours": task.score(predicted),
        "log_loss": task.log_loss(predicted),
        "coverage": covered.mean(),
        "cpu_seconds": np.median(seconds),
    }


def on_folds(task, seed, **settings):
    """The mean over the task's repeats."""
    runs = [cross_validate(replace(task, folds=folds), random_state=seed, **settings) for folds in task.repeats]
    return pd.DataFrame(runs).mean()


def small_study(task, rng):
    """60 samples, at most three of a group and at least three of each class, and the samples of all other groups."""
    group = pd.factorize(task.groups)[0]
    while True:
        order = rng.permutation(len(group))
        order = order[np.argsort(rng.permutation(group.max() + 1)[group[order]], kind="stable")]
        training = order[pd.Series(order).groupby(group[order]).cumcount() < 3][:N_SMALL]
        if not task.classify or all(len(set(group[training][task.y[training] == y])) >= 3 for y in set(task.y)):
            return training, np.flatnonzero(~np.isin(group, group[training]))


def on_small_study(task, seed, **settings):
    training, test = small_study(task, np.random.default_rng(seed))
    truth = replace(task, y=task.y[test], folds=np.zeros(len(test)))
    return {
        "big_forest": truth.score(big_forest(task, training, test)),
        "clr_ridge": truth.score(clr_ridge(task, training, test)),
        "ours": truth.score(task.predict(task.fit(training, random_state=seed, **settings), test)),
    }


def report(table, peers):
    print(table.round(4).to_string(na_rep=""))
    for metric, lead in (table["ours"] - table[peers[0]]).groupby(table["metric"]).mean().items():
        print(f"{metric} over {peers[0]}: {lead:+.4f}")
    lead = table["ours"] - table[peers].max(axis=1)
    print(f"Over the best peer: mean {lead.mean():+.4f}, worst {lead.min():+.4f} ({lead.idxmin()})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", type=Path)
    parser.add_argument("--small", action="store_true", help="train on 60 samples, drawn anew for each seed")
    parser.add_argument("--variant", choices=VARIANTS, default="auto")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--tasks", nargs="+")
    parser.add_argument("--n-jobs", type=int)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    PRESETS["auto"] = replace(PRESETS["auto"], **PRESET_CHANGES.get(arguments.variant, {}))

    peers, rows = read_tsv(arguments.cohorts / "peers.tsv"), {}
    protocol, settings = on_small_study if arguments.small else on_folds, VARIANTS[arguments.variant]
    for task in read_tasks(arguments.cohorts, arguments.tasks):
        if arguments.small and task.classify and 10 * len(set(task.y)) > N_SMALL:
            continue
        runs = pd.DataFrame(
            protocol(varied(task, arguments.variant, seed), seed, n_jobs=arguments.n_jobs, **settings)
            for seed in range(arguments.seeds)
        )
        known = {} if arguments.small else peers.loc[task.name]
        metric = "ROC-AUC" if task.classify else "R2"
        rows[task.name] = {"metric": metric, **known, **runs.mean(), "sd": runs["ours"].std()}
        print(f"{task.name}: {rows[task.name]['ours']:.4f}", flush=True)

    table = pd.DataFrame.from_dict(rows, orient="index").sort_values("metric", kind="stable")
    report(table, [peer for peer in peers if peer in table])


if __name__ == "__main__":
    main()
