"""A network's inputs for many samples: sparse in memory, dense one batch at a time."""

import math
from dataclasses import dataclass
from functools import partial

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

    def batch(self, rows: np.ndarray, buffer: torch.Tensor | None = None) -> torch.Tensor:
        """``[inputs, samples]``, written into the flat ``buffer`` if there is one."""
        size = len(self.centre) * len(rows)
        x = (torch.empty(size, dtype=torch.float32) if buffer is None else buffer[:size]).view(-1, len(rows))
        self.fill(x.numpy()[None], rows[None], np.ones((1, len(x)), np.float32), np.ones((1, 0, len(rows)), np.float32))
        return x

    def fill(
        self, x: np.ndarray, rows: np.ndarray, gain: np.ndarray, masks: np.ndarray, threads: Threads | None = None
    ) -> None:
        """Write several batches ``x`` ``[batches, inputs, samples]``, of the samples ``rows`` ``[batches, samples]``.

        Each input is multiplied by its ``gain`` ``[batches, inputs]``. The microbial ones take turns to be multiplied
        by the ``masks`` ``[batches, masks, samples]``, if there are any.
        """
        values, (n_batches, size) = self.values, rows.shape
        starts, stops = values.indptr[rows].astype(np.int64), values.indptr[rows + 1].astype(np.int64)
        table = values.indices, values.data, self.centre, self.n_microbial
        step = LANES * math.ceil(size / LANES / math.ceil((threads.available if threads else 1) / n_batches))
        tasks = [(k, first, min(first + step, size)) for k in range(n_batches) for first in range(0, size, step)]
        fill = partial(_fill, x, starts, stops, self.level[rows], gain, masks, *table)
        if threads:
            threads.share_out(fill, np.array(tasks))
        else:
            fill(np.array(tasks))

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
    level: np.ndarray,
    gain: np.ndarray,
    masks: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    centre: np.ndarray,
    n_microbial: int,
    tasks: np.ndarray,
) -> None:
    """Transpose sparse rows into ``x``, through a tile that stays in the fastest cache.

    Each task names a batch, its first sample and the one after its last.
    """
    tile, n_masks = np.zeros((_BLOCK, LANES), np.float32), masks.shape[1]
    for batch, first_sample, last_sample in tasks:
        own, own_masks, levels = x[batch], masks[batch], row(level, batch)
        for first in range(0, len(own), _BLOCK):
            last = min(first + _BLOCK, len(own))
            for left in range(first_sample, last_sample, LANES):
                n_samples = min(LANES, last_sample - left)
                for s in range(n_samples):
                    k, stop = np.uint64(cursor[batch, left + s]), np.uint64(stops[batch, left + s])
                    while k < stop and indices[k] < last:
                        tile[np.uint64(indices[k] - first), s] = data[k]
                        k += np.uint64(1)
                    cursor[batch, left + s] = k
                turn = first % max(n_masks, 1)
                for i in range(first, last):
                    offset, share, factor = centre[i], np.float32(i < n_microbial), gain[batch, i]
                    source, target, mask = row(tile, i - first), row(own, i), row(own_masks, turn)
                    is_masked, turn = n_masks > 0 and i < n_microbial, turn + 1 if turn + 1 < n_masks else 0
                    if n_samples == LANES:
                        value = (load(source, 0) - offset - load(levels, left) * share) * factor
                        store(target, left, value * load(mask, left) if is_masked else value)
                    else:
                        for s in range(left, left + n_samples):
                            target[s] = (source[s - left] - offset - levels[s] * share) * factor
                            if is_masked:
                                target[s] *= mask[s]
                    store(source, 0, splat(0.0))
