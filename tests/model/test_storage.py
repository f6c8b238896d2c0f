import hashlib
import io
import json
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from q2_deepenphy import load
from q2_deepenphy.model.storage.file import FORMAT_VERSION, ModelFileError, add_member, read_model

SAVED = Path(__file__).with_name("saved")
DESCRIPTION, ARRAYS = "deepenphy_model.json", "deepenphy_arrays.npz"


def unpack(path):
    with tarfile.open(path) as tar:
        arrays = dict(np.load(io.BytesIO(tar.extractfile(ARRAYS).read())))
        return json.load(tar.extractfile(DESCRIPTION)), arrays


def repack(description, arrays):
    file, packed = io.BytesIO(), io.BytesIO()
    np.savez(packed, **arrays)
    with tarfile.open(fileobj=file, mode="w") as tar:
        add_member(tar, DESCRIPTION, text := json.dumps(description).encode())
        if description["format_version"] > 1:
            add_member(tar, "deepenphy_sha256.txt", hashlib.sha256(text + packed.getvalue()).hexdigest().encode())
        add_member(tar, ARRAYS, packed.getvalue())
    return io.BytesIO(file.getvalue())


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("name", ["auto-regressor", "paper-classifier"])
def test_a_model_of_each_format_version_predicts_as_it_did(version, name):
    """These files were written on QIIME 2 2024.5's libraries. Never write them again."""
    samples = pd.read_csv(SAVED / "samples.tsv", sep="\t", index_col=0)
    model, expected = load(SAVED / f"v{version}-{name}.tar"), np.loadtxt(SAVED / f"v{version}-{name}.txt")
    predict = getattr(model, "predict_proba", None) or model.predict_interval
    np.testing.assert_allclose(predict(samples.filter(like="ASV"), samples[["age", "site"]]), expected, rtol=1e-4)


def test_a_round_trip_keeps_everything(classifier, cohort, tmp_path):
    classifier.save(tmp_path / "first")
    loaded = load(tmp_path / "first")
    loaded.save(tmp_path / "second")
    np.testing.assert_array_equal(loaded.predict_proba(cohort.table), classifier.predict_proba(cohort.table))
    np.testing.assert_equal(unpack(tmp_path / "second"), unpack(tmp_path / "first"))


def test_no_sample_is_stored(regressor, cohort, tmp_path):
    regressor.save(tmp_path / "model")
    description, arrays = unpack(tmp_path / "model")
    assert "simulated-" not in json.dumps(description) and "subject-" not in json.dumps(description)
    # Only the fingerprint, which holds one-way hashes, has an entry for each sample.
    by_sample = [name for name, array in arrays.items() if len(cohort.table) in array.shape]
    assert all(".fingerprint." in name and arrays[name].dtype.kind in "iu" for name in by_sample), by_sample


def test_a_newer_format_is_refused():
    with pytest.raises(ModelFileError, match="format version 99.*Upgrade"):
        read_model(repack({"format_version": 99}, {}))


def test_an_artifact_is_not_called_damaged():
    with pytest.raises(ModelFileError, match="is a QIIME 2 artifact.*qiime tools export"):
        load("sample_estimator.qza")


def test_pickles_are_refused():
    description, arrays = unpack(SAVED / "v1-auto-regressor.tar")
    with pytest.raises(ModelFileError, match="damaged"):
        read_model(repack(description, {**arrays, "model.tree.parent": np.array([object()])}))


def test_truncated_and_corrupted_bytes_never_give_other_errors():
    content, rng = (SAVED / "v1-auto-regressor.tar").read_bytes().rstrip(b"\0"), np.random.default_rng(0)
    for size in rng.integers(len(content), size=40):
        with pytest.raises(ModelFileError, match="damaged"):
            read_model(io.BytesIO(content[:size]))
    refused = 0
    for position in rng.integers(len(content), size=150):
        try:
            read_model(
                io.BytesIO(content[:position] + bytes([rng.integers(256)]) + content[position + 1 :] + bytes(2048))
            )
        except ModelFileError:
            refused += 1
    assert refused > 75


def test_any_flipped_bit_is_refused(classifier, tmp_path):
    classifier.save(tmp_path / "model")
    content, rng = (tmp_path / "model").read_bytes(), np.random.default_rng(0)
    with tarfile.open(tmp_path / "model") as tar:
        members = tar.getmembers()
    for member in members:
        for position in member.offset_data + rng.integers(member.size, size=30):
            flipped = bytearray(content)
            flipped[position] ^= 1 << rng.integers(8)
            with pytest.raises(ModelFileError, match="damaged"):
                read_model(io.BytesIO(flipped))


def test_a_failed_save_keeps_the_model_that_was_there(classifier, regressor, tmp_path, monkeypatch):
    classifier.save(tmp_path / "model")
    before = (tmp_path / "model").read_bytes()

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(tarfile.TarFile, "addfile", full_disk)
    with pytest.raises(OSError, match="No space.*model"):
        regressor.save(tmp_path / "model")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


@pytest.mark.parametrize("name", ["auto-regressor", "paper-classifier"])
def test_a_model_of_format_1_survives_being_saved_again(name, tmp_path):
    samples, old = pd.read_csv(SAVED / "samples.tsv", sep="\t", index_col=0), load(SAVED / f"v1-{name}.tar")
    old.save(tmp_path / "model")
    new = load(tmp_path / "model")
    assert (new.predict(samples) == old.predict(samples)).all() and new.model_.record.format_version == 1


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_inconsistent_arrays_are_refused(version):
    description, arrays = unpack(SAVED / f"v{version}-auto-regressor.tar")
    for name, array in arrays.items():
        changes = [array[None], array.astype(np.float32 if array.dtype == np.int64 else np.int64)]
        # Hashes and numbers of samples index nothing, so only the checksum guards their values.
        if array.dtype == np.int64 and ".fingerprint." not in name and name != "model.evidence.sizes":
            changes += [array + 10**6, array - 10**6]
        for changed in changes:
            with pytest.raises(ModelFileError, match="damaged"):
                read_model(repack(description, {**arrays, name: changed}))
