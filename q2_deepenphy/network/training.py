"""Train all members of an ensemble, in all validation folds, together."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch.optim.adam import adam

from ..compute.simd import LANES
from ..compute.threads import Threads
from .feed import Feed
from .phynn import PhyNNs, State
from .schedule import Schedule

Loss = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
"""Gives the losses ``[...]`` of scores ``[..., outputs, samples]`` for targets ``[..., columns, samples]``."""
_STEPS_DRAWN = 25


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A fold's state after ``step``, and its ``scores`` ``[members, outputs, samples]`` for the validation samples."""

    step: int
    state: State
    scores: torch.Tensor


class Optimiser:
    """Adam on the summed losses and penalties of all folds and members, which keeps them independent.

    It calls torch's functional Adam: the class would import torch's compiler, which takes a second.
    """

    def __init__(self, network: PhyNNs, schedule: Schedule, loss: Loss) -> None:
        self._network, self._schedule, self._loss = network, schedule, loss
        self._vector = network.vector.detach()
        self._penalised = self._vector[:, : network.layout.n_weights + network.layout.n_norms]  # all but the shifts
        self._moments = [torch.zeros_like(network.vector)], [torch.zeros_like(network.vector)]
        self._count = torch.zeros((), dtype=torch.float32, device=network.device)
        self._fixed = torch.from_numpy(network.layout.identity_weights).to(network.device)

    def gradient(self, x: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        """Of the losses, for ``x`` ``[folds, inputs, samples]`` and ``targets`` ``[folds, columns, samples]``."""
        return torch.autograd.grad(self._loss(self._network(x), targets[:, None]).sum(), self._network.vector)[0]

    def step(self, gradient: torch.Tensor, rate: float) -> None:
        schedule, values = self._schedule, self._penalised
        # The penalties are lambda * sum / (2 * batch size).
        if schedule.l1:
            gradient.narrow(1, 0, values.shape[1]).add_(values.sign(), alpha=schedule.l1 / (2 * schedule.batch_size))
        if schedule.l2:
            gradient.narrow(1, 0, values.shape[1]).add_(values, alpha=schedule.l2 / schedule.batch_size)
        gradient.index_fill_(1, self._fixed, 0)
        adam(
            [self._vector], [gradient], *self._moments, [], [self._count],
            fused=True, amsgrad=False, beta1=0.9, beta2=0.999, lr=rate, weight_decay=0, eps=1e-8, maximize=False,
        )  # fmt: skip


def train(
    network: PhyNNs,
    feed: Feed,
    targets: torch.Tensor,
    *,
    loss: Loss,
    batches: Sequence[Iterator[np.ndarray]],
    masks: Iterator[np.ndarray | None],
    validation: Sequence[np.ndarray],
    schedule: Schedule,
    threads: Threads,
    on_step: Callable[[], None],
) -> Iterator[list[Snapshot]]:
    """Train each fold on its own ``batches`` of rows, and yield the folds' snapshots at each check."""
    optimiser, checks = Optimiser(network, schedule, loss), set(schedule.checks)
    draws, validation_rows = _draws(batches, masks, targets, network.device), _in_whole_vectors(validation)

    def next_batch(last: torch.Tensor | None) -> tuple[torch.Tensor, torch.Tensor]:
        rows, own_masks, wanted = next(draws)
        return feed(rows, own_masks, over=last), wanted

    x, wanted = next_batch(None)
    for step in range(1, schedule.steps + 1):
        update = partial(optimiser.step, optimiser.gradient(x, wanted), schedule.rate(step))
        (x, wanted), _ = threads.run(partial(next_batch, x), update)
        on_step()
        if step in checks:
            scores = _scores(network, feed, validation_rows, max(schedule.batch_size, 64))
            folds = zip(network.states(), scores, validation, strict=True)
            yield [Snapshot(step, state, own[..., : len(rows)]) for state, own, rows in folds]


def _draws(
    batches: Sequence[Iterator[np.ndarray]],
    masks: Iterator[np.ndarray | None],
    targets: torch.Tensor,
    device: torch.device,
) -> Iterator[tuple[np.ndarray, np.ndarray | None, torch.Tensor]]:
    """Each step's rows, masks and targets. They are drawn for some steps at once, and so sent to a GPU less often."""
    while True:
        drawn, own_masks = [], []
        for _ in range(_STEPS_DRAWN):  # in this order, since the masks share a generator with the batches
            drawn.append([next(own) for own in batches])
            own_masks.append(next(masks))
        rows = np.array(drawn)
        wanted = torch.from_numpy(np.moveaxis(targets.numpy()[:, rows], 0, 2).copy()).to(device)
        yield from zip(rows, own_masks, wanted, strict=True)


def _in_whole_vectors(rows: Sequence[np.ndarray]) -> np.ndarray:
    """Each fold's rows, repeated until all folds have as many."""
    length = -(-max(map(len, rows)) // LANES) * LANES
    return np.array([np.resize(own, length) for own in rows])


def _scores(network: PhyNNs, feed: Feed, rows: np.ndarray, size: int) -> torch.Tensor:
    """Each fold's scores for its own ``rows``."""
    network.eval()
    x, blocks = None, []
    for start in range(0, rows.shape[1], size):
        x = feed(rows[:, start : start + size], over=x)
        blocks.append(network(x).cpu())
    network.train()
    return torch.cat(blocks, dim=-1)
