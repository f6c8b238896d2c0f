"""Time whole `qiime` commands: beside q2-sample-classifier's, and each action. Run it while nothing else does."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import biom
import numpy as np
import pandas as pd
import qiime2
from cohorts import read_tasks
from scipy import sparse

from q2_deepenphy import simulate_cohort
from q2_deepenphy.phylogeny.newick import to_tree_node

QIIME = str(Path(sys.executable).with_name("qiime"))
SHAPES = [("twinsuk_bmi", 490, 4900), ("turnbaugh_obese", 170, 2200), ("hmp_subsite", 4500, 255)]
"""Each shape is cut from a real task, and simulated. Many classes become two."""
WITHOUT_AVX512 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+popcnt",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
}

DATA = "--i-table table.qza --i-phylogeny tree.qza"
OUTCOME = "--m-metadata-file metadata.tsv --m-metadata-column y"


def write_study(folder, counts, feature_ids, tree, y, taxonomy):
    """The first half of the samples is also an earlier study, and the second a later one."""
    ids = pd.Index([f"s{k}" for k in range(len(y))], name="id")
    for name, rows in ("table", slice(None)), ("earlier", slice(len(y) // 2)), ("later", slice(len(y) // 2, None)):
        table = biom.Table(sparse.csr_matrix(counts[rows]).T, feature_ids, ids[rows])
        qiime2.Artifact.import_data("FeatureTable[Frequency]", table).save(f"{folder}/{name}")
    qiime2.Artifact.import_data("Phylogeny[Rooted]", tree).save(f"{folder}/tree")
    qiime2.Artifact.import_data("FeatureData[Taxonomy]", taxonomy.rename_axis("Feature ID")).save(f"{folder}/taxonomy")
    pd.DataFrame({"y": y}, ids).to_csv(f"{folder}/metadata.tsv", sep="\t")


def write_real(folder, task, n_samples=None, n_features=None):
    rows = np.random.default_rng(0).permutation(len(task.y))[:n_samples]
    columns = np.argsort(-(task.counts[rows] > 0).sum(0).A1, kind="stable")[:n_features]
    counts, y = task.counts[rows][:, columns], task.y[rows]
    if task.classify and len(classes := np.unique(y)) > 2:
        y = np.where(np.isin(y, classes[::2]), "odd", "even")
    keep, feature_ids = counts.sum(1).A1 > 0, [task.feature_ids[k] for k in columns]
    write_study(folder, counts[keep], feature_ids, to_tree_node(task.tree), y[keep], task.taxonomy)


def write_simulated(folder, task, n_samples, n_features):
    table, tree, metadata, taxonomy = simulate_cohort(n_samples, n_features, visits=1)
    y = metadata["status" if task.classify else "bmi"].to_numpy()
    write_study(folder, table.to_numpy(), list(table), tree, y, taxonomy)


def seconds(folder, line, name=None, settings=None):
    """Outputs go into the folder ``name``."""
    start, name = time.perf_counter(), name or f"out-{time.monotonic_ns()}"
    command = [QIIME, *line.split(), "--output-dir", name]
    done = subprocess.run(command, cwd=folder, env=os.environ | (settings or {}), capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{line}\n{done.stderr}")
    return time.perf_counter() - start


def against_stock(arguments):
    """The commands take turns, so that a busy spell of the machine slows all alike. A slow one runs only once."""
    for name, n_samples, n_features in SHAPES:
        (task,) = read_tasks(arguments.cohorts, [name])
        verb = "classify" if task.classify else "regress"
        ours = f"deepenphy {verb}-samples {DATA} {OUTCOME}"
        commands = {
            "stock": (f"sample-classifier {verb}-samples-ncv --i-table table.qza {OUTCOME}", {}),
            "ours": (ours, {}),
            "ours without AVX-512": (ours, WITHOUT_AVX512),
        }
        for write in write_real, write_simulated:
            times = {who: [] for who in commands}
            with tempfile.TemporaryDirectory() as folder:
                write(folder, task, n_samples, n_features)
                for _ in range(arguments.runs):
                    for who, (line, settings) in commands.items():
                        if sum(times[who]) < 100:
                            times[who].append(seconds(folder, line, settings=settings))
            usual = {who: statistics.median(own) for who, own in times.items()}
            results = "; ".join(f"{who} {own:.1f} s, ratio {usual['stock'] / own:.2f}" for who, own in usual.items())
            print(f"{n_samples} x {n_features}, {write.__name__.removeprefix('write_')}: {results}", flush=True)


def every_action(arguments):
    model, later = "--i-sample-estimator fit/sample_estimator.qza", "--i-table later.qza"
    truth = OUTCOME.replace("m-metadata", "m-truth")
    commands = {
        "fit": f"fit-regressor --i-table earlier.qza --i-phylogeny tree.qza {OUTCOME}",
        "predict": f"predict-regression {later} {model}",
        "check": f"check-samples {later} {model}",
        "validate": f"validate {later} {model} {truth}",
        "map": f"map-features {later} {model} --i-phylogeny tree.qza",
        "explain": f"explain --i-table table.qza {model} --i-taxonomy taxonomy.qza",
        "plot-clades": f"plot-clades --i-attributions explain/attributions.qza --i-clades explain/clades.qza {model}",
        "encode": f"encode {later} {model}",
        "summarize": f"summarize {model}",
        "evaluate": f"evaluate-regressor --i-predictions predict/predictions.qza {truth}",
        "plot-predictions": "plot-predictions --i-predictions predict/predictions.qza",
        "collapse": f"collapse {DATA} --i-taxonomy taxonomy.qza --p-level 6",
        "lineage-tree": "tree-from-taxonomy --i-taxonomy taxonomy.qza",
        "cv": f"regress-samples {DATA} {OUTCOME}",
        "cv-permutations": f"regress-samples {DATA} {OUTCOME} --p-permutations 99",
        "cv-repeats": f"regress-samples {DATA} {OUTCOME} --p-repeats 3",
        "cv-panel": f"regress-samples {DATA} {OUTCOME} --p-panel-size 20",
        "cv-prior": f"regress-samples {later} --i-phylogeny tree.qza {OUTCOME} {model.replace('sample-', 'prior-')}",
    }
    for task in read_tasks(arguments.cohorts, ["ravel_ph", "twinsuk_bmi"]):
        with tempfile.TemporaryDirectory() as folder:
            write_real(folder, task)
            for name, line in commands.items():
                print(f"{task.name}, {name}: {seconds(folder, f'deepenphy {line}', name):.1f} s", flush=True)


def main():
    jobs = {job.__name__: job for job in (against_stock, every_action)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("cohorts", type=Path)
    parser.add_argument("--runs", type=int, default=3, help="of each command in against_stock, whose median is taken")
    arguments = parser.parse_args()
    jobs[arguments.job](arguments)


if __name__ == "__main__":
    main()
