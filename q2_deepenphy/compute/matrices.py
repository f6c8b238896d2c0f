"""What many steps do with matrices, sparse ones and ragged rows."""

import math

import numpy as np
from scipy import sparse


def holding(matrix: sparse.csr_array, data: np.ndarray) -> sparse.csr_array:
    """A matrix with ``data`` where ``matrix`` has its own."""
    return sparse.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def for_each_value(matrix: sparse.csr_array, by_row: np.ndarray) -> np.ndarray:
    """Each row's entry of ``by_row``, once for each of the row's values."""
    return np.repeat(by_row, np.diff(matrix.indptr))


def column_means(matrix: sparse.csr_array) -> np.ndarray:
    """scipy's own method copies the matrix first."""
    return np.full(matrix.shape[0], 1 / matrix.shape[0]) @ matrix


def moves(targets: np.ndarray, n_columns: int) -> sparse.csr_array:
    """The matrix that, on the right of a product, adds each column to its place in ``targets``, or drops it at -1.

    Examples
    --------
    >>> np.array([[1, 2, 4]]) @ moves(np.array([1, -1, 1]), 2)
    array([[0., 5.]])
    """
    kept = np.flatnonzero(targets >= 0)
    return sparse.csr_array((np.ones(len(kept)), (kept, targets[kept])), shape=(len(targets), n_columns))


def offsets(sizes: np.ndarray) -> np.ndarray:
    """Where each of some runs starts, if they lie end to end."""
    return np.cumsum(sizes) - sizes


def spans(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """``concatenate([arange(start, start + size) ...])``."""
    return np.repeat(starts - offsets(sizes), sizes) + np.arange(sizes.sum())


def running_sums(values: np.ndarray) -> np.ndarray:
    """A row of zeros, then ``cumsum(values, axis=0)``. That goes one column at a time, which is far slower.

    Examples
    --------
    >>> running_sums(np.arange(1, 8))
    array([ 0.,  1.,  3.,  6., 10., 15., 21., 28.])
    """
    sums, size = np.zeros((len(values) + 1, *values.shape[1:])), math.isqrt(len(values) + 1)
    sums[1:] = values
    for place in range(1, size):  # within all blocks of this size at once
        sums[place::size] += sums[place - 1 : -1 : size]
    for first in range(size, len(sums), size):
        sums[first : first + size] += sums[first - 1]
    return sums
