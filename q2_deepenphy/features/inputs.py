"""A network's inputs for many samples: sparse in memory, dense one batch at a time."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse

from ..compute.jit import compiled
from ..compute.simd import LANES, load, row, splat, store
from ..compute.threads import Threads

_BLOCK = 8192 // LANES
"""Inputs in a tile of one vector of samples."""


@dataclass(frozen=True, eq=False)
class Inputs:
    """Input ``i`` of sample ``s`` is ``values[s, i] - centre[i]``, less ``level[s]`` for the first ``n_microbial``.

    The indices in each row of ``values`` ascend.
    """

    values: sparse.csr_array
    centre: np.ndarray
    level: np.ndarray
    n_microbial: int

    def __len__(self) -> int:
        return self.values.shape[0]

    def batch(
        self, rows: np.ndarray, buffer: torch.Tensor | None = None, threads: Threads | None = None
    ) -> torch.Tensor:
        """``[inputs, samples]``, written into the flat ``buffer`` if there is one."""
        size, values = len(self.centre) * len(rows), self.values
        x = (torch.empty(size, dtype=torch.float32) if buffer is None else buffer[:size]).view(-1, len(rows))
        starts, stops = values.indptr[rows].astype(np.int64), values.indptr[rows + 1].astype(np.int64)
        arrays = x.numpy(), starts, stops, values.indices, values.data, self.centre, self.level[None, rows]
        step = LANES * math.ceil(len(rows) / LANES / (threads.count if threads else 1))

        def fill(first: int) -> None:
            _fill(*arrays, self.n_microbial, first, min(first + step, len(rows)))

        if threads:
            threads.map(fill, range(0, len(rows), step))
        else:
            fill(0)
        return x

    def moments(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For ``weights`` ``[k, samples]``, sums of the inputs ``[k, inputs]``, and of their squares for the first."""
        sums, squares = np.zeros((len(weights), len(self.centre))), np.zeros(len(self.centre))
        rows = np.flatnonzero(weights[0])
        buffer = torch.empty(len(self.centre) * 128, dtype=torch.float32)
        for start in range(0, len(rows), 128):
            x = self.batch(rows[start : start + 128], buffer)
            w = torch.from_numpy(weights[:, rows[start : start + 128]].T.astype(np.float32))
            sums += (x @ w).numpy().T
            squares += (x.square_() @ w[:, 0]).numpy()
        return sums, squares


@compiled
def _fill(
    x: np.ndarray,
    cursor: np.ndarray,
    stops: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    centre: np.ndarray,
    level: np.ndarray,
    n_microbial: int,
    first_sample: int,
    last_sample: int,
) -> None:
    """Transpose sparse rows into some columns of ``x``, through a tile that stays in the fastest cache."""
    tile = np.zeros((_BLOCK, LANES), np.float32)
    for first in range(0, len(x), _BLOCK):
        last = min(first + _BLOCK, len(x))
        for left in range(first_sample, last_sample, LANES):
            n_samples = min(LANES, last_sample - left)
            for s in range(n_samples):
                k, stop = np.uint64(cursor[left + s]), np.uint64(stops[left + s])
                while k < stop and indices[k] < last:
                    tile[np.uint64(indices[k] - first), s] = data[k]
                    k += np.uint64(1)
                cursor[left + s] = k
            for i in range(first, last):
                offset, share = centre[i], np.float32(i < n_microbial)
                source, target = row(tile, i - first), row(x, i)
                if n_samples == LANES:
                    store(target, left, load(source, 0) - offset - load(row(level, 0), left) * share)
                else:
                    for s in range(n_samples):
                        target[left + s] = source[s] - offset - level[0, left + s] * share
                store(source, 0, splat(0.0))
