"""Weighted sums over the samples of a sparse table."""

import numpy as np
from scipy import sparse

from ..compute.jit import compiled


def weighted_sums(weights: np.ndarray, matrix: sparse.csr_array, *, squared: bool = False) -> np.ndarray:
    """``weights @ matrix`` for ``weights`` ``[k, samples]``, or the same of the matrix's squares.

    Unlike scipy, it adds float32 values as float64 without copying them.
    """
    sums = np.zeros((len(weights), matrix.shape[1]))
    indptr, indices = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False)
    _add_rows(
        indptr, indices, matrix.data.astype(np.float32, copy=False), np.array(weights, float, order="C"), squared, sums
    )
    return sums


@compiled
def _add_rows(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, weights: np.ndarray, squared: bool, sums: np.ndarray
) -> None:
    for sample in range(len(indptr) - 1):
        for row in range(len(weights)):
            weight = weights[row, sample]
            if weight != 0:
                for k in range(np.uint64(indptr[sample]), np.uint64(indptr[sample + 1])):
                    value = np.float64(data[k])
                    sums[row, np.uint32(indices[k])] += weight * (value * value if squared else value)
