"""``python -m q2_deepenphy.demo FOLDER`` writes simulated studies as the files that a user would have."""

import argparse
from pathlib import Path

import biom
from biom.util import biom_open

from .simulation import simulate_cohort, simulate_second_study


def write_demo(folder: Path) -> None:
    """The last 20 samples, of 10 subjects, are kept apart as new ones. A second study has other feature ids."""
    (table, tree, metadata, taxonomy), second = simulate_cohort(), simulate_second_study()
    folder.mkdir(parents=True, exist_ok=True)
    for name, part in ("table", table[:-20]), ("new-table", table[-20:]), ("second-table", second.table):
        with biom_open(str(folder / f"{name}.biom"), "w") as file:
            biom.Table(part.to_numpy().T, part.columns, part.index).to_hdf5(file, "q2-deepenphy simulation")
    tree.write(str(folder / "tree.nwk"))
    metadata[:-20].to_csv(folder / "metadata.tsv", sep="\t")
    taxonomy.to_csv(folder / "taxonomy.tsv", sep="\t")
    second.tree.write(str(folder / "joint-tree.nwk"))
    second.metadata.to_csv(folder / "second-metadata.tsv", sep="\t")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    write_demo(parser.parse_args().folder)
