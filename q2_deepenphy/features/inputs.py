"""A network's inputs for many samples: sparse in memory, dense one batch at a time."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from scipy import sparse

from ..compute.jit import compiled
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
        step = _TILE_SAMPLES * math.ceil(
            size / _TILE_SAMPLES / math.ceil((threads.available if threads else 1) / n_batches)
        )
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
    tile, n_masks = np.zeros((_TILE_INPUTS, _TILE_SAMPLES), np.float32), len(masks)
    sources = data.reshape(1, -1), indices.view(np.float32).reshape(1, -1)
    for batch, first_sample, last_sample in tasks:
        own, starts, levels = x[batch], cursor[batch], row(level, batch)
        for first in range(0, len(own), _TILE_INPUTS):
            last = min(first + _TILE_INPUTS, len(own))
            for left in range(first_sample, last_sample, _TILE_SAMPLES):
                right = min(left + _TILE_SAMPLES, last_sample)
                for s in range(left, right):
                    coming = starts[min(s + 2, last_sample - 1)]
                    for ahead in range(coming, coming + 128, LANES):
                        prefetch(row(sources[0], 0), ahead)
                        prefetch(row(sources[1], 0), ahead)
                    k, stop = np.uint64(starts[s]), np.uint64(stops[batch, s])
                    while k < stop and indices[k] < last:
                        tile[np.uint64(indices[k] - first), np.uint64(s - left)] = data[k]
                        k += np.uint64(1)
                    starts[s] = k

                turn, rest = first % max(n_masks, 1), right - (right - left) % LANES
                for i in range(first, last):
                    offset, share, factor = centre[i], np.float32(i < n_microbial), gain[batch, i]
                    source, target, mask = row(tile, i - first), row(own, i), row(masks, turn)
                    is_masked, turn = n_masks > 0 and i < n_microbial, turn + 1 if turn + 1 < n_masks else 0
                    for s in range(left, rest, LANES):
                        value = (load(source, s - left) - offset - load(levels, s) * share) * factor
                        store(target, s, value * load(mask, s) if is_masked else value)
                    for s in range(rest, right):
                        single = (source[s - left] - offset - levels[s] * share) * factor
                        target[s] = single * mask[s] if is_masked else single
                    for s in range(0, right - left, LANES):
                        store(source, s, splat(0.0))
