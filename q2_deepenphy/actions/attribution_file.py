"""Attributions as a BIOM 2.1 file that QIIME 2 can zip quickly.

Every cell is filled, and BIOM holds the table twice. biom's own writer widens each value to 64 bits and spells out
each index, and zipping those takes ten times as long as computing them. Here values keep their 32 bits, and the
indices, which only count up, are packed by HDF5. Any BIOM reader reads the result.
"""

from datetime import datetime

import h5py
import numpy as np
import pandas as pd
from q2_types.feature_table import BIOMV210Format
from scipy import sparse

_CHUNK = 2**18


def write_attributions(values: pd.DataFrame, shares: pd.DataFrame, target: str) -> BIOMV210Format:
    """``values`` is ``[samples, features]``. ``shares`` ``[samples, clades]`` become the samples' metadata.

    The table's id is the ``target`` that was explained.
    """
    result, matrix = BIOMV210Format(), values.to_numpy(np.float32)
    with result.open() as file:
        file.attrs.update(
            {
                "id": target,
                "type": "",
                "format-url": "http://biom-format.org",
                "format-version": (2, 1),
                "generated-by": "q2-deepenphy",
                "creation-date": datetime.now().isoformat(),
                "shape": matrix.T.shape,
                "nnz": matrix.size,
            }
        )
        _write_axis(file.create_group("observation"), values.columns, matrix.T)
        _write_axis(file.create_group("sample"), values.index, matrix)
        for clade, column in shares.items():
            file["sample/metadata"][clade] = column.to_numpy()
    return result


def read_attributions(attributions: BIOMV210Format) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    """What ``write_attributions`` was given."""
    with attributions.open() as file:
        samples, features = (pd.Index(file[f"{axis}/ids"].asstr()[:]) for axis in ("sample", "observation"))
        arrays = tuple(file[f"sample/matrix/{name}"][:] for name in ("data", "indices", "indptr"))
        values = sparse.csr_array(arrays, shape=(len(samples), len(features))).toarray()
        shares = pd.DataFrame({clade: column[:] for clade, column in file["sample/metadata"].items()}, samples)
        return pd.DataFrame(values, samples, features), shares, file.attrs["id"]


def _write_axis(group: h5py.Group, ids: pd.Index, rows: np.ndarray) -> None:
    n_rows, n_columns = rows.shape
    group.create_group("metadata")
    group.create_group("group-metadata")
    group.create_dataset("ids", data=ids.tolist(), dtype=h5py.string_dtype())
    group["matrix/data"] = rows.ravel()
    group["matrix/indptr"] = np.arange(n_rows + 1, dtype=np.int32) * n_columns
    indices, chunk = np.tile(np.arange(n_columns, dtype=np.int32), n_rows), min(_CHUNK, rows.size)
    group.create_dataset("matrix/indices", data=indices, chunks=(chunk,), shuffle=True, compression=1)
