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
from .sums import weighted_sums

_BLOCK = 512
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

    def batch(self, rows: np.ndarray) -> torch.Tensor:
        """``[inputs, samples]``."""
        x = torch.empty(len(self.centre), len(rows), dtype=torch.float32)
        self.fill(x.numpy()[None], rows[None], np.ones((1, len(x)), np.float32))
        return x

    def fill(
        self,
        x: np.ndarray,
        rows: np.ndarray,
        gain: np.ndarray,
        masks: np.ndarray | None = None,
        threads: Threads | None = None,
    ) -> None:
        """Write several batches ``x`` ``[batches, inputs, samples]``, of the samples ``rows`` ``[batches, samples]``.

        Each input is multiplied by its ``gain`` ``[batches, inputs]``. The microbial ones take turns to be multiplied
        by the ``masks`` ``[masks, samples]``.
        """
        values, (n_batches, size) = self.values, rows.shape
        starts, stops = values.indptr[rows].astype(np.int64), values.indptr[rows + 1].astype(np.int64)
        masks = np.empty((0, size), np.float32) if masks is None else masks
        table = values.indices, values.data, self.centre, self.n_microbial
        step = LANES * math.ceil(size / LANES / math.ceil((threads.available if threads else 1) / n_batches))
        tasks = [(k, first, min(first + step, size)) for k in range(n_batches) for first in range(0, size, step)]
        fill = partial(_fill, x, starts, stops, self.level[rows], gain, masks, *table)
        if threads:
            threads.share_out(fill, np.array(tasks))
        else:
            fill(np.array(tasks))

    @property
    def mean(self) -> np.ndarray:
        return self.sums(np.full((1, len(self)), 1 / len(self)))[0].astype(np.float32)

    def sums(self, weights: np.ndarray) -> np.ndarray:
        """``[k, inputs]``: the inputs' sums for ``weights`` ``[k, samples]``."""
        sums = weighted_sums(weights, self.values) - np.outer(weights.sum(1), self.centre)
        sums[:, : self.n_microbial] -= weights @ self.level[:, None]
        return sums

    def squares(self, weights: np.ndarray) -> np.ndarray:
        """``[inputs]``: the sums of the inputs' squares for ``weights`` ``[samples]``."""
        centre, level = self.centre.astype(float), self.level.astype(float)
        plain, by_level = weighted_sums(np.array([weights, weights * level]), self.values)
        squares = weighted_sums(weights[None], self.values, squared=True)[0] + centre * (
            centre * weights.sum() - 2 * plain
        )
        squares[: self.n_microbial] += (weights @ level**2 + 2 * (centre * (weights @ level) - by_level))[
            : self.n_microbial
        ]
        return np.maximum(squares, 0)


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
    """Transpose sparse rows into ``x``, through a tile that stays in cache.

    Each task names a batch, its first sample and the one after its last.
    """
    tile, n_masks = np.zeros((_BLOCK, LANES), np.float32), len(masks)
    for batch, first_sample, last_sample in tasks:
        own, levels = x[batch], row(level, batch)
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
                    source, target, mask = row(tile, i - first), row(own, i), row(masks, turn)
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
