"""Train all members of an ensemble together."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch.optim.adam import adam

from .phynn import N_MASKS, PhyNNs, State
from .schedule import Schedule

Batches = Callable[[np.ndarray], torch.Tensor]
"""Gives the inputs ``[inputs, samples]`` of some samples."""
Loss = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
"""Gives each member's loss, from scores ``[members, outputs, samples]`` and targets ``[columns, samples]``."""


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The state after ``step``, and its ``scores`` ``[members, outputs, samples]`` for the validation samples."""

    step: int
    state: State
    scores: torch.Tensor


class Optimiser:
    """Adam on all members' summed losses and penalties, which keeps the members independent.

    It calls torch's functional Adam: the class would import torch's compiler, which takes a second.
    """

    def __init__(self, network: PhyNNs, schedule: Schedule, loss: Loss) -> None:
        self._network, self._schedule, self._loss = network, schedule, loss
        self._moments = [torch.zeros_like(network.vector)], [torch.zeros_like(network.vector)]
        self._count = torch.zeros((), dtype=torch.float32, device=network.device)
        self._fixed = torch.from_numpy(network.layout.identity_weights).to(network.device)

    def step(self, x: torch.Tensor, targets: torch.Tensor, rate: float, masks: torch.Tensor | None = None) -> None:
        network, schedule = self._network, self._schedule
        total = self._loss(network(x, masks), targets).sum()
        (gradient,) = torch.autograd.grad(total, network.vector)
        vector = network.vector.detach()
        # The penalties are lambda * sum / (2 * batch size), over weights and batch-norm scales.
        penalised = slice(network.layout.n_weights + network.layout.n_norms)
        if schedule.l1:
            gradient[penalised].add_(vector[penalised].sign(), alpha=schedule.l1 / (2 * x.shape[1]))
        if schedule.l2:
            gradient[penalised].add_(vector[penalised], alpha=schedule.l2 / x.shape[1])
        gradient.index_fill_(0, self._fixed, 0)
        adam(
            [vector], [gradient], *self._moments, [], [self._count],
            fused=True, amsgrad=False, beta1=0.9, beta2=0.999, lr=rate, weight_decay=0, eps=1e-8, maximize=False,
        )  # fmt: skip


def train(
    network: PhyNNs,
    batches: Batches,
    targets: torch.Tensor,
    *,
    loss: Loss,
    training: np.ndarray,
    chances: np.ndarray | None,
    validation: np.ndarray,
    schedule: Schedule,
    rng: np.random.Generator,
    on_step: Callable[[], None],
) -> Iterator[Snapshot]:
    """Train on the samples ``training``, in full batches that run on from one epoch into the next.

    Given ``chances``, each sample takes part in an epoch with its own chance.
    Yields a snapshot at each of the schedule's checks.
    """
    optimiser, device = Optimiser(network, schedule, loss), network.device
    size, checks, queue = schedule.batch_size, set(schedule.checks), training[:0]
    masks = None
    if schedule.dropout:
        kept = rng.random((8 * N_MASKS, size), np.float32) >= schedule.dropout
        masks = torch.from_numpy(kept / np.float32(1 - schedule.dropout)).to(device)

    for step in range(1, schedule.steps + 1):
        while len(queue) < size:
            epoch = training if chances is None else training[rng.random(len(training)) < chances]
            queue = np.concatenate([queue, rng.permutation(epoch)])
        rows, queue = queue[:size], queue[size:]
        x, y = batches(rows).to(device), targets[:, rows].to(device)
        first = rng.integers(7 * N_MASKS)
        optimiser.step(x, y, schedule.rate(step), None if masks is None else masks[first : first + N_MASKS])
        on_step()

        if step in checks:
            yield Snapshot(step, network.state(), _scores(network, batches, validation, size))


def _scores(network: PhyNNs, batches: Batches, rows: np.ndarray, size: int) -> torch.Tensor:
    network.eval()
    size = max(size, 64)
    scores = [network(batches(rows[start : start + size])).cpu() for start in range(0, len(rows), size)]
    network.train()
    return torch.cat(scores, dim=-1)
