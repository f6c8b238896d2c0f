"""The docs' ``bash`` and ``python`` blocks run, in order. Blocks marked otherwise need conda, a cluster or Galaxy."""

import re
import shutil

import pytest
import qiime2
from helpers import ROOT, shell

from q2_deepenphy.demo import write_demo

PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def imported(plugin, tmp_path_factory):
    """The files that the tutorial's first steps leave, from which every other page continues."""
    write_demo(folder := tmp_path_factory.mktemp("imported"))
    for file, kind in {
        "table.biom": "FeatureTable[Frequency]",
        "new-table.biom": "FeatureTable[Frequency]",
        "second-table.biom": "FeatureTable[Frequency]",
        "tree.nwk": "Phylogeny[Rooted]",
        "joint-tree.nwk": "Phylogeny[Rooted]",
        "taxonomy.tsv": "FeatureData[Taxonomy]",
    }.items():
        qiime2.Artifact.import_data(kind, folder / file).save(str((folder / file).with_suffix("")))
    return folder


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "(?:bash|python)")], ids=lambda page: page.stem
)
def test_commands_and_code_run(page, imported, tmp_path):
    if page.stem != "tutorial":
        shutil.copytree(imported, tmp_path, dirs_exist_ok=True)
    (tmp_path / "page.py").write_text("\n".join(blocks(page, "python")))
    shell("\n".join([*blocks(page, "bash"), "python page.py"]), tmp_path)


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"(?:\]\(|src=\")(?!http)([^)#\"]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)
