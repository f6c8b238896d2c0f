"""Time the paper's job, large inputs, and every action. Run it while nothing else does."""

import argparse
import contextlib
import io
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import biom
import numpy as np
import pandas as pd
from scipy import sparse

from q2_deepenphy import DeepEnPhyRegressor, encode, explain
from q2_deepenphy.phylogeny.newick import read_newick, to_tree_node
from q2_deepenphy.simulation import random_tree

QIIME = str(Path(sys.executable).with_name("qiime"))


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


def paper(arguments):
    """The paper's job through the QIIME 2 API, against plain PyTorch in the same run."""
    import qiime2
    from qiime2.plugins.deepenphy.actions import fit_classifier

    newick = arguments.reference / "genus1190.nwk"
    tip_ids, ids = read_newick(newick).tip_ids, pd.Index([f"s{k}" for k in range(6300)], name="id")
    counts, y = sparse_cohort(6300, tip_ids, 0.2)
    table = qiime2.Artifact.import_data("FeatureTable[Frequency]", biom.Table(counts.T, tip_ids, ids))
    tree = qiime2.Artifact.import_data("Phylogeny[Rooted]", str(newick))
    column = qiime2.CategoricalMetadataColumn(pd.Series(np.where(y > np.median(y), "yes", "no"), ids, name="smokes"))
    seconds = []
    for run in "first", "warm", "warm", "warm":
        start = time.perf_counter()
        with timed(f"paper's job, {run}"):
            fit_classifier(table, tree, column, preset="paper", bandwidths=[0.2, 0.4, 0.6, 0.8, 1.0, 1.2], n_jobs=2)
        seconds.append(time.perf_counter() - start)
    plain = float(subprocess.check_output([sys.executable, arguments.reference / "yardstick.py", "2"]))
    print(f"plain PyTorch: {plain} s, {plain / np.median(seconds[1:]):.0f} times ours")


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


def cli(arguments):
    """Whole commands, on one cohort's numeric column."""
    cohort = (arguments.cohorts / arguments.cohort).resolve()
    metadata = f"--m-metadata-file {cohort}/metadata.tsv --m-metadata-column {arguments.column}"
    data, new = (
        f"--i-table table.qza --i-phylogeny tree.qza {metadata}",
        "--i-table table.qza --i-sample-estimator fit/sample_estimator.qza",
    )
    truth = metadata.replace("m-metadata", "m-truth")
    imports = {
        "table": ("FeatureTable[Frequency]", "biom"),
        "tree": ("Phylogeny[Rooted]", "nwk"),
        "taxonomy": ("FeatureData[Taxonomy]", "tsv"),
    }
    commands = {
        "fit": f"deepenphy fit-regressor {data}",
        "predict": f"deepenphy predict-regression {new}",
        "cv": f"deepenphy regress-samples {data}",
        "cv-without-baselines": f"deepenphy regress-samples {data} --p-baselines none",
        "explain": f"deepenphy explain {new} --i-taxonomy taxonomy.qza",
        "encode": f"deepenphy encode {new}",
        "collapse": "deepenphy collapse --i-table table.qza --i-phylogeny tree.qza --i-taxonomy taxonomy.qza "
        "--p-level 6",
        "evaluate": f"deepenphy evaluate-regressor --i-predictions cv/predictions.qza {truth}",
        "summarize": "deepenphy summarize --i-sample-estimator fit/sample_estimator.qza",
        "plot-predictions": "deepenphy plot-predictions --i-predictions predict/predictions.qza",
        "plot-clades": "deepenphy plot-clades --i-attributions explain/attributions.qza --i-clades explain/clades.qza "
        "--i-sample-estimator fit/sample_estimator.qza",
        "stock-fit": f"sample-classifier fit-regressor --i-table table.qza {metadata} --p-n-estimators 5 "
        "--p-missing-samples ignore",
        "stock-predict": f"sample-classifier predict-regression {new.replace('fit/', 'stock-fit/')}",
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, (kind, suffix) in imports.items():
            line = f"tools import --type {kind} --input-path {cohort}/{name}.{suffix} --output-path {name}.qza"
            subprocess.run([QIIME, *line.split()], cwd=folder, check=True, capture_output=True)
        for name, line in commands.items():
            start = time.perf_counter()
            done = subprocess.run([QIIME, *line.split(), "--output-dir", name], cwd=folder, capture_output=True)
            print(f"{name}: {time.perf_counter() - start:.1f} s{' (failed)' if done.returncode else ''}", flush=True)


def main():
    jobs = {job.__name__: job for job in (paper, large, scaling, big_tree, estimators, cli)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--reference", type=Path, help="folder with genus1190.nwk and yardstick.py, for paper")
    parser.add_argument("--cohorts", type=Path, help="cohort folder, for estimators and cli")
    parser.add_argument("--cohort", default="ravel")
    parser.add_argument("--column", default="ph")
    arguments = parser.parse_args()
    jobs[arguments.job](arguments)


if __name__ == "__main__":
    main()
