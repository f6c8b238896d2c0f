"""Checks beside accuracy: clades (planted, random, replicated), depth, long branches, rare classes."""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from cohorts import read_tasks, subsample
from sklearn.metrics import roc_auc_score

from q2_deepenphy import explain
from q2_deepenphy.cohort.counts import as_counts
from q2_deepenphy.cohort.outcome import ClassOutcome, NumberOutcome
from q2_deepenphy.cohort.training import build_cohort
from q2_deepenphy.explanation.support import MAX_Q, Association
from q2_deepenphy.features.evidence import Evidence
from q2_deepenphy.phylogeny.tree import Tree

ONE_TASK_A_COHORT = ["ravel_ph", "ecam_age", "turnbaugh_obese", "hmp_plaque", "gevers_cd", "twinsuk_age"]
EVERYONE = slice(None)


def branches_between(tree, a, b):
    steps = 0
    while a != b:
        a, b, steps = min(a, b), tree.parent[max(a, b)], steps + 1
    return steps


def cohort_of(task):
    kind = ClassOutcome if task.classify else NumberOutcome
    return build_cohort(as_counts(task.counts, task.feature_ids), task.tree, task.y, kind=kind, groups=task.groups)


def planted(task, rng):
    """The outcome is the log abundance of one clade of 30 to 60 tips, plus noise of half its spread."""
    tree = cohort_of(task).tree
    counts = task.counts[:, pd.Index(task.feature_ids).get_indexer(tree.tip_ids)].toarray()
    totals = tree.clade_sums(counts.T) / counts.sum(1)
    eligible = (tree.n_tips >= 30) & (tree.n_tips <= 60) & ((totals > 0).mean(1) > 0.3)
    for node in rng.permutation(np.flatnonzero(eligible))[:8]:
        signal = np.log(totals[node] + 1e-4)
        y = signal / signal.std() + rng.normal(0, 0.5, len(signal))
        attributions, clades, _ = explain(replace(task, classify=False, y=y).fit(EVERYONE, random_state=0), task.counts)
        tips, sizes = slice(*(bound[node] for bound in tree.tip_range)), attributions.abs().sum()
        best = clades["node"].iloc[0] if len(clades) else 0
        inner, outer = max(best, node), min(best, node)
        yield {
            "found": branches_between(tree, node, best) <= 2,
            "same_reads": inner < tree.stop[outer] and totals[inner].sum() >= 0.99 * totals[outer].sum(),
            "others_listed": len(clades[1:]),
            "share": sizes.iloc[tips].sum() / sizes.sum(),
        }


def random_labels(task, rng):
    """Each group gets a random outcome: a class, 30% of them ``True``, or a number. No clade should be named.

    A model can name only clades that pass the test of association, so none is trained where no clade does.
    """
    group = pd.factorize(task.groups)[0]
    for classify in [True, False] * 10:
        y = rng.permutation(group.max() + 1) < 0.3 * group.max() if classify else rng.normal(size=group.max() + 1)
        cohort = cohort_of(task := replace(task, classify=classify, y=y[group]))
        row = {"any_clade_passes": (Association.of(Evidence.fit(cohort), 0, len(cohort.tree)).q <= MAX_Q).any()}
        for preset in "auto", "paper":
            row[f"{preset}_names_a_clade"] = False
            if row["any_clade_passes"]:
                estimator = task.fit(EVERYONE, preset=preset, random_state=0)
                row[f"{preset}_names_a_clade"] = not explain(estimator, task.counts).clades.empty
        yield row


def replication(task, rng):
    """The ten leading clades of half the groups, looked at again in a model of the other half."""
    group = pd.factorize(task.groups)[0]
    half = (rng.permutation(group.max() + 1) % 2 == 0)[group]
    first, second = (explain(task.fit(rows, random_state=0), task.counts[rows]) for rows in (half, ~half))
    shares = pd.DataFrame(task.counts[~half].toarray() / task.counts[~half].sum(1).A, columns=task.feature_ids)
    for _, clade in first.clades[:10].iterrows():
        tips = clade["tips"].split(",")
        y = task.y[~half] == clade["target_class"] if task.classify else task.y[~half]
        trend = shares[tips].sum(axis=1).corr(pd.Series(y, dtype=float), method="spearman")
        effect = second.attributions[tips].sum(axis=1).abs().mean()
        # Both halves' effects are uncertain, so their difference varies more, by the square root of 2.
        reach = 2**0.5 * (clade["effect_high"] - clade["effect"])
        yield {
            "same_direction": trend > 0 if clade["direction"] == "raises" else trend < 0,
            "within_interval": abs(effect - clade["effect"]) <= reach,
            "effect_kept": effect / clade["effect"],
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
    checks = {check.__name__: check for check in (planted, random_labels, replication, depth, long_branch, rare_class)}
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
