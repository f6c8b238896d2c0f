"""A network's inputs for many samples: sparse in memory, dense one batch at a time."""

import math
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch
from scipy import sparse

from ..compute.jit import compiled, next_turn
from ..compute.simd import LANES, load, prefetch, row, splat, store
from ..compute.threads import Threads
from .sums import weighted_sums

_TILE_INPUTS, _TILE_SAMPLES = 256, 128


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

    @cached_property
    def _bounds(self) -> np.ndarray:
        """Of one type, whichever scipy chose, so that one kernel serves all."""
        return self.values.indptr.astype(np.int64)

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
        masks = np.empty((0, rows.shape[1]), np.float32) if masks is None else masks
        table = self._bounds, self.values.indices, self.values.data, self.centre, self.level, self.n_microbial
        fill = partial(_fill, x, np.ascontiguousarray(rows, np.int64), gain, masks, *table)
        if threads:
            threads.share_out(fill, len(rows) * math.ceil(rows.shape[1] / _TILE_SAMPLES))
        else:
            fill(np.zeros(1, np.int64))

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
    rows: np.ndarray,
    gain: np.ndarray,
    masks: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    centre: np.ndarray,
    level: np.ndarray,
    n_microbial: int,
    turns: np.ndarray,
) -> None:
    """Transpose sparse rows into ``x``, through a tile that stays in cache. A turn is a tile's samples of one batch."""
    # Rows of a power of two would compete for the same places in the cache.
    tile, n_masks = np.zeros((_TILE_INPUTS, _TILE_SAMPLES + 16), np.float32), len(masks)
    cursor, levels = np.empty(_TILE_SAMPLES, np.int64), np.empty((1, _TILE_SAMPLES), np.float32)
    sources, n_tiles = (data.reshape(1, -1), indices.view(np.float32).reshape(1, -1)), -(-x.shape[2] // _TILE_SAMPLES)
    while True:
        batch, number = divmod(next_turn(turns), n_tiles)
        if batch >= len(x):
            return
        own, left = x[batch], number * _TILE_SAMPLES
        samples = rows[batch, left : left + _TILE_SAMPLES]
        size, whole = len(samples), len(samples) - len(samples) % LANES
        for s in range(size):
            cursor[s], levels[0, s] = indptr[samples[s]], level[samples[s]]
        for first in range(0, len(own), _TILE_INPUTS):
            last = min(first + _TILE_INPUTS, len(own))
            for s in range(size):
                for source in sources:
                    prefetch(row(source, 0), cursor[min(s + 4, size - 1)], 128)
                k, stop = np.uint64(cursor[s]), np.uint64(indptr[samples[s] + 1])
                while k < stop and indices[k] < last:
                    tile[np.uint64(indices[k] - first), np.uint64(s)] = data[k]
                    k += np.uint64(1)
                cursor[s] = k

            turn = first % max(n_masks, 1)
            for i in range(first, last):
                offset, share, factor = centre[i], np.float32(i < n_microbial), gain[batch, i]
                values, target, mask = row(tile, i - first), row(own, i), row(masks, turn)
                is_masked, turn = n_masks > 0 and i < n_microbial, turn + 1 if turn + 1 < n_masks else 0
                prefetch(row(own, i + 6), left, _TILE_SAMPLES)
                for s in range(0, whole, LANES):
                    value = (load(values, s) - offset - load(row(levels, 0), s) * share) * factor
                    store(target, left + s, value * load(mask, left + s) if is_masked else value)
                    store(values, s, splat(0.0))
                for s in range(whole, size):
                    single = (values[s] - offset - levels[0, s] * share) * factor
                    target[left + s], values[s] = single * mask[left + s] if is_masked else single, 0
