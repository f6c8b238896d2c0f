"""Warnings reach the user, once, on every version of the command line."""

import contextlib
import io
import warnings

import pytest
import qiime2
from helpers import QUICK, shell
from qiime2.core import exceptions

from q2_deepenphy.actions.artifacts import print_notes
from q2_deepenphy.notes import DeepEnPhyWarning, note, warn


@pytest.fixture(scope="module")
def with_gaps(cohort):
    metadata = cohort.metadata.copy()
    metadata.loc["simulated-1", "status"] = "NA"
    return qiime2.Metadata(metadata)


def test_a_pipeline_warns_once_in_the_frameworks_visible_class(plugin, artifacts, with_gaps):
    inputs = {**artifacts, "metadata": with_gaps.get_column("status")}
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        plugin.actions["classify_samples"](**inputs, **QUICK, cv=2, baselines=["none"])
    (only,) = [each for each in said if "taken as gaps" in str(each.message)]
    assert issubclass(only.category, DeepEnPhyWarning)
    assert issubclass(only.category, getattr(exceptions, "RachisWarning", UserWarning))
    with pytest.warns(DeepEnPhyWarning, match="afterwards") as later:
        warn("afterwards")
    assert later[0].category is DeepEnPhyWarning


def test_the_command_prints_a_warning_without_verbose(artifacts, with_gaps, tmp_path):
    artifacts["table"].save(str(tmp_path / "table.qza"))
    artifacts["phylogeny"].save(str(tmp_path / "tree.qza"))
    with_gaps.save(str(tmp_path / "metadata.tsv"))
    done = shell(
        "qiime deepenphy fit-classifier --i-table table.qza --i-phylogeny tree.qza --m-metadata-file metadata.tsv "
        "--m-metadata-column status --p-epochs 1 --p-n-trees 1 --output-dir model",
        tmp_path,
    )
    assert done.stderr.count("'status' has 'NA' in 1 samples ('simulated-1')") == 1
    assert "Saved" in done.stdout


def test_a_note_prints_where_its_ids_cannot_be_spelled(plugin):
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "ascii")) as log:
        print_notes(note("samples", "left out", ["Zoë"]))
    log.seek(0)
    assert log.read() == "Samples left out: 1 ('Zo\\xeb')\n"
