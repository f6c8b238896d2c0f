"""CPU seconds to read, match and build trees: ``python benchmarks/trees.py``. All inputs are simulated."""

import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import qiime2

from q2_deepenphy.phylogeny.lineage_tree import tree_from_taxonomy
from q2_deepenphy.phylogeny.matching import match_tree
from q2_deepenphy.phylogeny.newick import read_newick, write_newick
from q2_deepenphy.simulation import random_tree

SIZES = {"small": (1_000, 1_000), "large": (330_000, 50_000)}
"""The tree's tips, and the features, of which a tenth are not among them."""


def seconds(work: Callable[[], object]) -> float:
    def used() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    start = used()
    work()
    return used() - start


def measure(n_tips: int, n_features: int, folder: Path) -> dict[str, float]:
    tree = random_tree(n_tips, np.random.default_rng(0))
    write_newick(tree, path := folder / "tree.nwk")
    tips = np.linspace(0, n_tips - 1, n_features).astype(int).tolist()
    ids = [f"new_{k}" if k % 10 == 0 else tree.tip_ids[tip] for k, tip in enumerate(tips)]
    ranks = list(zip("kpcofgs", [10**6, 4000, 1000, 250, 60, 15, 4], strict=True))
    lineages = ["; ".join(f"{rank}__{rank.upper()}{k // size}" for rank, size in ranks) for k in range(n_features)]
    taxonomy = pd.Series(lineages, pd.Index(ids, name="Feature ID"), name="Taxon")
    qiime2.Artifact.import_data("FeatureData[Taxonomy]", taxonomy).save(str(folder / "taxonomy.qza"))
    qiime2.Artifact.import_data("Phylogeny[Rooted]", path).save(str(folder / "tree.qza"))

    def command(*options: str) -> None:
        action = ["qiime", "deepenphy", "tree-from-taxonomy", "--i-taxonomy", "taxonomy.qza", "--o-rooted-tree", "out"]
        subprocess.run([*action, *options], cwd=folder, check=True, capture_output=True)

    def match() -> object:
        return match_tree(read_newick(path), ids, np.ones(n_features))

    steps: dict[str, Callable[[], object]] = {
        "read the tree": lambda: read_newick(path),
        "match it to the features": match,
        "read and match again": match,
        "tree from lineages, Python": lambda: tree_from_taxonomy(taxonomy),
        "tree from lineages, command": command,
        "complete the tree, Python": lambda: tree_from_taxonomy(taxonomy, path),
        "complete the tree, command": lambda: command("--i-phylogeny", "tree.qza"),
    }
    return {name: seconds(work) for name, work in steps.items()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(pd.DataFrame({name: measure(*size, Path(scratch)) for name, size in SIZES.items()}).round(2))
