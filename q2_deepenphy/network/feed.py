"""The batches that all folds' networks train on."""

from collections.abc import Iterator

import numpy as np
import torch

from ..compute.threads import Threads
from ..features.inputs import Inputs
from .schedule import Schedule

N_MASKS = 509
"""Dropout masks drawn for each batch. Inputs use them in turn, which costs far less than one each."""
_POOL = 8
"""Masks are drawn once, this many times over, and each batch takes a random run of them."""
_MAX_DEVICE_CELLS = 2**30
"""A table up to this size is kept on a GPU. The batches of a larger one are filled on the CPU."""


class Feed:
    """Makes inputs ``[folds, inputs, samples]``, each times its fold's ``gain`` ``[folds, inputs]``.

    With a ``device``, the whole table is kept there. Otherwise each batch is filled from the sparse table.
    """

    def __init__(self, inputs: Inputs, gain: np.ndarray, threads: Threads, device: str | None = None) -> None:
        self._inputs, self._gain, self._threads = inputs, gain, threads
        self._table = None
        if device is not None and len(inputs) * len(inputs.centre) <= _MAX_DEVICE_CELLS:
            self._table = inputs.batch(np.arange(len(inputs))).to(device)
            self._table_gain = torch.from_numpy(gain[..., None]).to(device)

    def __call__(
        self, rows: np.ndarray, masks: np.ndarray | None = None, over: torch.Tensor | None = None
    ) -> torch.Tensor:
        """The samples ``rows`` ``[folds, samples]``, with dropout ``masks`` ``[N_MASKS, samples]``.

        They may be written ``over`` an earlier batch of this size or more: new memory is slow to touch.
        """
        inputs, (n_folds, n_samples) = self._inputs, rows.shape
        if self._table is not None:
            x = self._table[:, torch.from_numpy(rows).to(self._table.device)].transpose(0, 1) * self._table_gain
            if masks is not None:
                turns = torch.arange(inputs.n_microbial, device=x.device) % N_MASKS
                x[:, : inputs.n_microbial] *= torch.from_numpy(masks).to(x.device)[turns]
            return x
        size = rows.size * len(inputs.centre)
        x = (torch.empty(size, dtype=torch.float32) if over is None else over.view(-1)[:size]).view(
            n_folds, -1, n_samples
        )
        inputs.fill(x.numpy(), rows, self._gain, masks, self._threads)
        return x


def draw_rows(
    training: np.ndarray, chances: np.ndarray | None, size: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Full batches of the samples ``training``, that run on from one epoch into the next, without end.

    Given ``chances``, each sample takes part in an epoch with its own chance.
    """
    queue = training[:0]
    while True:
        while len(queue) < size:
            epoch = training if chances is None else training[rng.random(len(training)) < chances]
            queue = np.concatenate([queue, rng.permutation(epoch)])
        yield queue[:size]
        queue = queue[size:]


def draw_masks(schedule: Schedule, rng: np.random.Generator) -> Iterator[np.ndarray | None]:
    """Each batch's dropout masks ``[N_MASKS, samples]``, without end; None if there is no dropout."""
    rate, shape = schedule.dropout, (_POOL * N_MASKS if schedule.dropout else 0, schedule.batch_size)
    pool = (rng.random(shape, np.float32) >= rate) / np.float32(1 - rate)
    while True:
        # Drawn even with no dropout: the batches share the generator, and a seed keeps its `paper` model.
        first = rng.integers((_POOL - 1) * N_MASKS)
        yield pool[first : first + N_MASKS] if rate else None
