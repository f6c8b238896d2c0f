"""The model's file: versioned JSON, plain arrays and their checksum, as flat members of a tar file.

Reading runs no code from the file and writes nothing to disk.
"""

import hashlib
import io
import json
import os
import secrets
import tarfile
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ...stored import Fields, Value
from ..ensemble import Model
from .migrations import MIGRATIONS
from .schema import FORMAT_VERSION, load_model, store_model

_DESCRIPTION, _ARRAYS, _CHECKSUM = "deepenphy_model.json", "deepenphy_arrays.npz", "deepenphy_sha256.txt"
_DAMAGE = (
    tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, KeyError, IndexError, TypeError, ValueError,
    AttributeError, MemoryError, NotImplementedError, OSError, OverflowError, RuntimeError,
)  # fmt: skip


class ModelFileError(ValueError):
    """The file is not a model that this release can open."""


def add_member(tar: tarfile.TarFile, name: str, content: bytes) -> None:
    info = tarfile.TarInfo(name)
    info.size = len(content)
    tar.addfile(info, io.BytesIO(content))


def write_model(model: Model, file: BinaryIO) -> None:
    arrays: dict[str, np.ndarray] = {}
    values = {"format_version": FORMAT_VERSION, "model": _without_arrays(store_model(model), "model", arrays)}
    description, packed = json.dumps(values, allow_nan=False).encode(), io.BytesIO()
    np.savez(packed, **arrays)  # type: ignore[arg-type, unused-ignore]
    with tarfile.open(fileobj=file, mode="w") as tar:
        add_member(tar, _DESCRIPTION, description)
        add_member(tar, _ARRAYS, packed.getvalue())
        add_member(tar, _CHECKSUM, _checksum(description, packed.getvalue()))


def write_model_file(model: Model, path: str | os.PathLike[str]) -> None:
    """Whatever was at ``path`` stays there until the new file is whole."""
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with open(draft, "xb") as file:
            write_model(model, file)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def read_model_file(path: str | os.PathLike[str]) -> Model:
    if Path(path).suffix == ".qza":
        raise ModelFileError(
            f"{os.fspath(path)!r} is a QIIME 2 artifact. Unpack it with `qiime tools export`, and open the "
            "sklearn_pipeline.tar that this gives."
        )
    with open(path, "rb") as file:
        return read_model(file)


def read_model(file: BinaryIO) -> Model:
    try:
        with tarfile.open(fileobj=file, mode="r:") as tar:
            if tar.getnames() == ["sklearn_pipeline.pkl"]:
                raise ModelFileError(
                    "This estimator was not trained by deepenphy. Use `qiime sample-classifier "
                    "predict-classification` or `predict-regression`, or train one with `qiime deepenphy`."
                )
            description, packed = _member(tar, _DESCRIPTION), _member(tar, _ARRAYS)
            values = json.loads(description)
            version = Fields(values, "file").whole("format_version", 1)
            signed = _CHECKSUM in tar.getnames() or 1 < version <= FORMAT_VERSION  # Format 1 has no checksum.
            if signed and _member(tar, _CHECKSUM) != _checksum(description, packed):
                raise ValueError("its checksum does not match")
        if version > FORMAT_VERSION:
            raise ModelFileError(
                f"This model is in format version {version}, and this release reads up to version "
                f"{FORMAT_VERSION}. Upgrade q2-deepenphy to open it."
            )
        with np.load(io.BytesIO(packed), allow_pickle=False) as arrays:
            fields = Fields({"model": _with_arrays(values["model"], "model", dict(arrays))}).section("model")
        for older in range(version, FORMAT_VERSION):
            fields = Fields(MIGRATIONS[older](fields))
        return load_model(Fields(fields.values))
    except ModelFileError:
        raise
    except _DAMAGE as error:
        raise ModelFileError(
            f"The model file is damaged or incomplete ({error}). Copy it again, or train the model again."
        ) from error


def _member(tar: tarfile.TarFile, name: str) -> bytes:
    if (member := tar.extractfile(name)) is None:
        raise KeyError(name)
    return member.read()


def _checksum(description: bytes, packed: bytes) -> bytes:
    return hashlib.sha256(description + packed).hexdigest().encode()


def _without_arrays(value: Value, path: str, arrays: dict[str, np.ndarray]) -> Value:
    """Move each array into ``arrays`` under its path, which stands in its place."""
    if isinstance(value, np.ndarray):
        arrays[path] = value
        return path
    if isinstance(value, Mapping):
        return {name: _without_arrays(item, f"{path}.{name}", arrays) for name, item in value.items()}
    if isinstance(value, list) and value and isinstance(value[0], Mapping | np.ndarray):
        return [_without_arrays(item, f"{path}.{position}", arrays) for position, item in enumerate(value)]
    return value


def _with_arrays(value: Value, path: str, arrays: dict[str, np.ndarray]) -> Value:
    if isinstance(value, Mapping):
        return {name: _with_arrays(item, f"{path}.{name}", arrays) for name, item in value.items()}
    if isinstance(value, list) and value and (isinstance(value[0], Mapping) or f"{path}.0" in arrays):
        return [_with_arrays(item, f"{path}.{position}", arrays) for position, item in enumerate(value)]
    return arrays.get(path, value)
