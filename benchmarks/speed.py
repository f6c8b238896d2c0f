"""Time the paper's job, large inputs and the estimators. Run it while nothing else does."""

import argparse
import contextlib
import io
import os
import resource
import sys
import time
from dataclasses import replace
from pathlib import Path

import biom
import numpy as np
import pandas as pd
import torch
from scipy import sparse

from q2_deepenphy import DeepEnPhyRegressor, encode, explain
from q2_deepenphy.cohort.counts import as_counts
from q2_deepenphy.cohort.outcome import NumberOutcome
from q2_deepenphy.cohort.training import build_cohort
from q2_deepenphy.compute.devices import Machine
from q2_deepenphy.compute.progress import Progress
from q2_deepenphy.evaluation.cross_validation import CrossValidation
from q2_deepenphy.evaluation.request import Request
from q2_deepenphy.model.options import Options
from q2_deepenphy.phylogeny.newick import read_newick, to_tree_node
from q2_deepenphy.simulation import random_tree

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from oracle import PhyNN


@contextlib.contextmanager
def timed(label):
    start, cpu = time.perf_counter(), time.process_time()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        yield
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    print(f"{label}: {seconds:.2f} s ({cpu:.1f} CPU s; peak so far {peak:.2f} GB)", flush=True)


def sparse_cohort(n_samples, feature_ids, density, seed=0):
    """Counts whose features differ in prevalence, and an outcome that the first twentieth of them drives."""
    rng, n_features = np.random.default_rng(seed), len(feature_ids)
    prevalence = rng.lognormal(0, 1, n_features)
    prevalence *= density / prevalence.mean()
    rows = [np.flatnonzero(rng.random(n_features) < prevalence) for _ in range(n_samples)]
    indices, indptr = np.concatenate(rows), np.cumsum([0, *map(len, rows)])
    counts = sparse.csr_matrix((np.ceil(rng.lognormal(1, 1.5, len(indices))), indices, indptr), (n_samples, n_features))
    signal = np.log1p(counts[:, : n_features // 20].sum(1).A1)
    return counts, signal + rng.normal(0, signal.std(), n_samples)


def warm_up():
    tree = random_tree(50, np.random.default_rng(0))
    counts, y = sparse_cohort(40, tree.tip_ids, 0.5)
    DeepEnPhyRegressor(tree, feature_ids=tree.tip_ids).fit(counts, y).predict(counts)


def fit_synthetic(n_samples, n_features, density):
    tree = random_tree(n_features, np.random.default_rng(0))
    counts, y = sparse_cohort(n_samples, tree.tip_ids, density)
    with timed(f"fit {n_samples:,} x {n_features:,} at {density:.0%} density"):
        return DeepEnPhyRegressor(tree, feature_ids=tree.tip_ids, random_state=0).fit(counts, y)


def plain_seconds(members, n_tips, steps):
    """What plain PyTorch, with one module for each MLP, needs for the same training: a few steps, scaled up.

    Validation, penalties and set-up are left out, which favours it.
    """
    total = 0.0
    for member in members:
        network, times = PhyNN(member, 1, 5, 1), []
        optimiser = torch.optim.Adam(network.parameters(), lr=0.005)
        for _ in range(9):
            x, y, start = torch.randn(512, n_tips), torch.rand(512, 1).round(), time.perf_counter()
            optimiser.zero_grad()
            torch.nn.functional.binary_cross_entropy_with_logits(network(x), y).backward()
            optimiser.step()
            times.append(time.perf_counter() - start)
        total += steps * np.median(times)
    return total


def paper(arguments):
    """The paper's job through the QIIME 2 API, in turns with plain PyTorch."""
    import qiime2
    from qiime2.plugins.deepenphy.actions import fit_classifier

    from q2_deepenphy.actions.artifacts import read_model

    tree = random_tree(1190, np.random.default_rng(0))
    tree = read_newick(arguments.tree) if arguments.tree else replace(tree, length=tree.length * 1.24 / tree.height)
    ids = pd.Index([f"s{k}" for k in range(6300)], name="id")
    counts, y = sparse_cohort(6300, tree.tip_ids, 0.2)
    table = qiime2.Artifact.import_data("FeatureTable[Frequency]", biom.Table(counts.T, tree.tip_ids, ids))
    phylogeny = qiime2.Artifact.import_data("Phylogeny[Rooted]", to_tree_node(tree))
    column = qiime2.CategoricalMetadataColumn(pd.Series(np.where(y > np.median(y), "yes", "no"), ids, name="smokes"))
    ours, plain = [], []
    for run in "first", *["warm"] * 5:
        start = time.perf_counter()
        with timed(f"paper's job, {run}"):
            fitted, _ = fit_classifier(
                table, phylogeny, column, preset="paper", bandwidths=[0.2, 0.4, 0.6, 0.8, 1.0, 1.2]
            )
        ours.append(time.perf_counter() - start)
        networks = read_model(fitted.view(fitted.format)).networks
        plain.append(plain_seconds(networks.layout.members, len(tree.tip_ids), networks.schedule.steps))
    ours, plain = np.median(ours[1:]), np.median(plain[1:])
    print(f"ours: {ours:.2f} s; plain PyTorch: {plain:.0f} s, {plain / ours:.0f} times ours")


def threads(_):
    """A default cross-validation of 1,000 x 7,000, with its baselines, on one thread and on all."""
    warm_up()
    tree = random_tree(7000, np.random.default_rng(0))
    counts, y = sparse_cohort(1000, tree.tip_ids, 0.05)
    cohort = build_cohort(as_counts(counts, tree.tip_ids), tree, y, kind=NumberOutcome)
    request = Request(classify=False, options=Options(), baselines=["random-forest", "ridge"])
    for n_jobs in [1, os.cpu_count()] * 2:
        with timed(f"n_jobs {n_jobs}"):
            CrossValidation(cohort, request).run(request.folds(cohort, None), Machine(n_jobs), Progress(), final=True)


def large(_):
    warm_up()
    fit_synthetic(10_000, 50_000, 0.01)


def scaling(_):
    warm_up()
    for shape in (500, 2000, 0.1), (5000, 2000, 0.1), (500, 20_000, 0.1):
        fit_synthetic(*shape)
    estimator = fit_synthetic(1000, 7000, 0.05)
    counts, _ = sparse_cohort(10_000, estimator.feature_ids, 0.05)
    with timed("predict 10,000 x 7,000"):
        estimator.predict(counts)


def big_tree(_):
    warm_up()
    tree = random_tree(220_000, np.random.default_rng(0))
    keep = np.arange(220_000) % 734 == 0
    pruned = tree.restrict(tree.spanning_nodes(keep))
    counts, y = sparse_cohort(200, pruned.tip_ids, 0.2)
    for label, own in ("pruned", pruned), ("220,000-tip", tree):
        text = str(to_tree_node(own))
        with timed(f"fit 300 features with the {label} tree"):
            DeepEnPhyRegressor(text, feature_ids=pruned.tip_ids, random_state=0).fit(counts, y)


def estimators(arguments):
    from cohorts import read_tasks

    warm_up()
    for task in read_tasks(arguments.cohorts, ["ravel_ph", "twinsuk_bmi", "hmp_subsite"]):
        with timed(f"{task.name}: fit four folds' samples"):
            estimator = task.fit(task.folds > 0, random_state=0)
        for label, function in ("predict", type(estimator).predict), ("explain", explain), ("encode", encode):
            with timed(f"{task.name}: {label} all samples"):
                function(estimator, task.counts)


def main():
    jobs = {job.__name__: job for job in (paper, threads, large, scaling, big_tree, estimators)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument(
        "--tree", type=Path, help="for paper: a tree of 1,190 tips and height 1.24; simulated by default"
    )
    parser.add_argument("--cohorts", type=Path, help="cohort folder, for estimators")
    arguments = parser.parse_args()
    jobs[arguments.job](arguments)


if __name__ == "__main__":
    main()
