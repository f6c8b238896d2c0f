"""The CPU kernel as a torch operation."""

from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch

from ..compute.simd import LANES
from ..compute.threads import Threads
from . import kernel
from .layout import Layout


class FusedBands:
    """The band operation on the CPU, one member of one fold to a thread. See ``PhyNNs.forward``.

    Its hidden rows are reused, so only the latest call can be differentiated, and only once.
    """

    def __init__(self, layout: Layout, n_folds: int, threads: Threads) -> None:
        self.layout, self._threads, self._plan = layout, threads, kernel.Plan(layout, n_folds)
        self._shape = n_folds, self._plan.n_rows
        self._buffer = torch.empty(0)
        self._latest: kernel.Operands | None = None

    def __call__(
        self, x: torch.Tensor, parameters: torch.Tensor, statistics: torch.Tensor, training: bool
    ) -> torch.Tensor:
        return _Function.apply(x, parameters, statistics, training, self)

    def run_forward(
        self, x: torch.Tensor, parameters: torch.Tensor, statistics: torch.Tensor, training: bool
    ) -> kernel.Operands:
        plan, n_samples = self._plan, x.shape[-1]
        valid = _valid(n_samples)
        # Long rows of a power of two would compete for the same places in the cache.
        length = valid.shape[1] + 16 * (valid.shape[1] % 256 == 0)
        if len(self._buffer) < (size := self._shape[0] * self._shape[1] * length):
            self._buffer = torch.empty(size, dtype=torch.float32)  # torch aligns its memory
        operands = self._latest = kernel.Operands(
            parameters=parameters.detach().numpy(),
            statistics=statistics.numpy(),
            norms=np.empty(statistics.shape, np.float32),
            hidden=self._buffer.numpy()[:size].reshape(*self._shape, -1),
            x=_padded(x.detach().numpy()),
            layers=self.layout.layers,
            source=plan.source,
            groups=plan.groups,
            steps=plan.steps,
            valid=valid,
            n_samples=n_samples,
            training=training,
        )
        self._threads.share_out(partial(kernel.forward, tuple(operands), plan.tasks), len(plan.tasks))
        return operands

    def run_backward(self, operands: kernel.Operands, d_outputs: torch.Tensor) -> tuple[Any, Any]:
        if operands is not self._latest:
            raise RuntimeError("Only the latest call of the fused kernel can be differentiated, once.")
        self._latest = None
        n_given, n_inputs, n_columns = operands.x.shape
        operands.hidden[:, self.layout.output_rows, :n_columns] = _padded(d_outputs.numpy())
        gradient = np.empty_like(operands.parameters)
        d_x = np.empty((len(gradient), len(self.layout.members), n_inputs * (not operands.training), n_columns), "f4")
        tasks = self._plan.tasks
        self._threads.share_out(partial(kernel.backward, tuple(operands), gradient, d_x, tasks), len(tasks))
        if operands.training:
            return None, torch.from_numpy(gradient)
        return torch.from_numpy(d_x.reshape(n_given, -1, n_inputs, n_columns).sum(1)[..., : operands.n_samples]), None


@lru_cache(maxsize=16)
def _valid(n_samples: int) -> np.ndarray:
    return _padded(np.ones((1, n_samples), np.float32))


def _padded(values: np.ndarray) -> np.ndarray:
    """With zeros up to a whole number of vectors."""
    n_samples = values.shape[-1]
    if n_samples % LANES == 0:
        return np.ascontiguousarray(values, np.float32)
    padded = np.zeros((*values.shape[:-1], n_samples + -n_samples % LANES), np.float32)
    padded[..., :n_samples] = values
    return padded


class _Function(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> torch.Tensor:
        *inputs, ctx.bands = arguments
        ctx.operands = operands = ctx.bands.run_forward(*inputs)
        return torch.from_numpy(operands.hidden[:, ctx.bands.layout.output_rows, : operands.n_samples])

    @staticmethod
    def backward(ctx: Any, *d_outputs: torch.Tensor) -> tuple[Any, ...]:
        return *ctx.bands.run_backward(ctx.operands, *d_outputs), None, None, None
