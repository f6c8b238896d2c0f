"""A network's inputs for many samples: sparse in memory, dense one batch at a time."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse

from ..jit import compiled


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

    def batch(self, rows: np.ndarray, buffer: torch.Tensor | None = None) -> torch.Tensor:
        """``[inputs, samples]``, written into the flat ``buffer`` if there is one."""
        size = len(self.centre) * len(rows)
        x = (torch.empty(size, dtype=torch.float32) if buffer is None else buffer[:size]).view(-1, len(rows))
        starts, stops = self.values.indptr[rows].astype(np.int64), self.values.indptr[rows + 1].astype(np.int64)
        level = self.level[rows]
        _fill(x.numpy(), starts, stops, self.values.indices, self.values.data, self.centre, level, self.n_microbial)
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
) -> None:
    """Transpose sparse rows into ``x``, a block of inputs at a time so that the block stays in cache."""
    n_inputs, n_samples = x.shape
    for first in range(0, n_inputs, 256):
        last = min(first + 256, n_inputs)
        for i in range(first, last):
            offset, share = centre[i], np.float32(i < n_microbial)
            for s in range(n_samples):
                x[i, s] = -offset - share * level[s]
        for s in range(n_samples):
            k, stop = np.uint64(cursor[s]), np.uint64(stops[s])
            while k < stop and indices[k] < last:
                x[np.uint32(indices[k]), s] += data[k]
                k += np.uint64(1)
            cursor[s] = k
