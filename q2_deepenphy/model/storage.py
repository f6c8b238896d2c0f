"""The stored model: versioned JSON and plain arrays, as two flat members of a tar file.

Reading runs no code from the file and writes nothing to disk. The JSON mirrors the dataclasses
under ``Model``, so renaming or adding a field there changes the format: see docs/reference/model-format.md.
"""

import dataclasses
import io
import json
import tarfile
import types
import typing
import zipfile
import zlib
from os import PathLike
from typing import Any, BinaryIO

import numpy as np

from ..notes import Note
from .consistency import check_consistency
from .ensemble import Model

FORMAT_VERSION = 1

_DESCRIPTION, _ARRAYS = "deepenphy_model.json", "deepenphy_arrays.npz"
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
    arrays: dict[str, Any] = {}
    description = {"format_version": FORMAT_VERSION, "model": _encode(model, "model", arrays)}
    packed = io.BytesIO()
    np.savez(packed, **arrays)
    with tarfile.open(fileobj=file, mode="w") as tar:
        add_member(tar, _DESCRIPTION, json.dumps(description, allow_nan=False).encode())
        add_member(tar, _ARRAYS, packed.getvalue())


def read_model_file(path: str | PathLike[str]) -> Model:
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
            description = json.load(_member(tar, _DESCRIPTION))
            if (version := description["format_version"]) > FORMAT_VERSION:
                raise ModelFileError(
                    f"This model is in format version {version}, and this release reads up to version "
                    f"{FORMAT_VERSION}. Upgrade q2-deepenphy to open it."
                )
            with np.load(_member(tar, _ARRAYS), allow_pickle=False) as arrays:
                model = _decode(Model, description["model"], arrays)
        check_consistency(model)
    except ModelFileError:
        raise
    except _DAMAGE as error:
        raise ModelFileError(
            f"The model file is damaged or incomplete ({error}). Copy it again, or train the model again."
        ) from error
    return model


def _member(tar: tarfile.TarFile, name: str) -> Any:
    return tar.extractfile(name)


def _encode(value: Any, path: str, arrays: dict[str, Any]) -> Any:
    if dataclasses.is_dataclass(value):
        return {f.name: _encode(getattr(value, f.name), f"{path}.{f.name}", arrays) for f in dataclasses.fields(value)}
    if isinstance(value, list) and value and dataclasses.is_dataclass(value[0]):
        return [_encode(item, f"{path}.{position}", arrays) for position, item in enumerate(value)]
    if isinstance(value, np.ndarray):
        arrays[path] = value
        return path
    return value


def _decode(kind: Any, value: Any, arrays: Any) -> Any:
    """Rebuild a value of the annotated type ``kind``, refusing anything else."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return None if value is None else _decode(arguments[0], value, arrays)
    if kind is Note:
        return Note(**value)
    if origin is list and isinstance(value, list):
        return [_decode(arguments[0], item, arrays) for item in value]
    if kind is np.ndarray:
        if (array := arrays[value]).dtype not in (np.int64, np.float32, np.float64):
            raise TypeError(f"{value} holds {array.dtype}")
        return np.ascontiguousarray(array)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return kind(**{name: _decode(hint, value[name], arrays) for name, hint in typing.get_type_hints(kind).items()})
    allowed = {Any: (str, int, float), float: (int, float)}.get(kind, origin or kind)
    if not isinstance(value, allowed) or (isinstance(value, float) and not np.isfinite(value)):
        raise TypeError(f"unexpected value {str(value)[:40]!r}")
    return value
