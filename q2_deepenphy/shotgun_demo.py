"""``python -m q2_deepenphy.shotgun_demo FOLDER`` writes a simulated study as MetaPhlAn's merged profile."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from .phylogeny.lineages import split_lineage
from .simulation import simulate_cohort


def stack_ranks(table: pd.DataFrame) -> pd.DataFrame:
    """Turn a table whose columns are lineages, joined by ``|``, into one with a column for each taxon of each rank."""
    steps = [name.split("|") for name in table.columns]
    levels = range(1, max(map(len, steps)) + 1)
    taxa = [np.array(["|".join(path[:level]) if len(path) >= level else None for path in steps]) for level in levels]
    return pd.concat([table.T.groupby(names).sum() for names in taxa]).T


def simulate_profile(n_samples: int = 120, n_species: int = 100, *, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A merged profile, in percent and with a row for each taxon, and its metadata. No value comes from a person."""
    table, _, metadata, taxonomy = simulate_cohort(n_samples, n_species, visits=1, seed=seed)
    genera = [split_lineage(text)[:6] for text in taxonomy[table.columns]]
    table.columns = [
        "|".join([*steps, f"s__{steps[-1].removeprefix('g__')}_species{number}"]).replace(" ", "_")
        for number, steps in enumerate(genera, 1)
    ]
    unclassified = np.random.default_rng(seed).uniform(10, 60, n_samples)
    profile = stack_ranks(table.mul((100 - unclassified) / table.sum(axis=1), axis=0))
    profile.insert(0, "UNKNOWN", unclassified)
    return profile.round(5).T.rename_axis(index="clade_name", columns=None), metadata[["status", "bmi"]]


def write_shotgun_demo(folder: Path) -> None:
    """The profile has MetaPhlAn 3's comment line and its column of taxon numbers."""
    profile, metadata = simulate_profile()
    number = {name: str(row) for row, name in enumerate(profile.index, 1)} | {"UNKNOWN": "-1"}
    paths = [name.split("|") for name in profile.index]
    numbers = ["|".join(number["|".join(path[: level + 1])] for level in range(len(path))) for path in paths]
    profile.insert(0, "NCBI_tax_id", numbers)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "merged.txt").write_text("#mpa_v30_simulated\n" + profile.to_csv(sep="\t", lineterminator="\n"))
    metadata.to_csv(folder / "samples.tsv", sep="\t")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    write_shotgun_demo(parser.parse_args().folder)
