"""The CPU kernel as a torch operation."""

from typing import Any

import numpy as np
import torch

from ..compute.simd import LANES
from ..compute.threads import Threads
from . import kernel
from .layout import Layout


class FusedBands:
    """The band operation on the CPU, one member to a thread. See ``PhyNNs.forward``.

    Its hidden rows are reused, so only the latest call can be differentiated, and only once.
    """

    def __init__(self, layout: Layout, gain: np.ndarray, noise_row: np.ndarray, threads: Threads) -> None:
        self.layout, self._gain, self._noise_row, self._threads = layout, gain, noise_row, threads
        cost = np.diff(layout.bounds("weight")) + 50 * np.diff(layout.bounds("norm"))
        self._members = [(m, *layout.first_layer[m : m + 2].tolist()) for m in np.argsort(-cost)]
        self._buffer = torch.empty(0)
        self._latest: kernel.Operands | None = None

    def __call__(
        self, x: torch.Tensor, parameters: torch.Tensor, statistics: torch.Tensor, noise: torch.Tensor, training: bool
    ) -> torch.Tensor:
        return _Function.apply(x, parameters, statistics, noise, training, self)

    def run_forward(
        self, x: torch.Tensor, parameters: torch.Tensor, statistics: torch.Tensor, noise: torch.Tensor, training: bool
    ) -> kernel.Operands:
        layout, n_samples = self.layout, x.shape[-1]
        valid = _padded(torch.ones(1, n_samples))
        size = layout.n_rows * valid.shape[1]
        if len(self._buffer) < size:
            self._buffer = torch.empty(size, dtype=torch.float32)
        operands = self._latest = kernel.Operands(
            layers=layout.layers,
            source=layout.source,
            gain=self._gain,
            noise_row=self._noise_row,
            parameters=parameters.detach().numpy(),
            statistics=statistics.numpy(),
            x=_padded(x if x.dim() == 2 else x[0]),
            noise=_padded(noise),
            valid=valid,
            hidden=self._buffer[:size].view(layout.n_rows, -1).numpy(),
            inverse_sd=np.empty(layout.n_norms, np.float32),
            n_samples=n_samples,
            training=training,
        )
        self._threads.map(lambda member: kernel.forward(operands, *member[1:]), self._members)
        return operands

    def run_backward(self, operands: kernel.Operands, d_outputs: torch.Tensor) -> tuple[Any, Any]:
        if operands is not self._latest:
            raise RuntimeError("Only the latest call of the fused kernel can be differentiated, once.")
        self._latest = None
        n_inputs, n_columns = operands.x.shape
        operands.hidden[self.layout.output_rows] = _padded(d_outputs)
        gradient = np.empty_like(operands.parameters)
        d_x = np.zeros((len(self._members), 0 if operands.training else n_inputs, n_columns), np.float32)

        def run(member: tuple[int, int, int]) -> None:
            work = torch.empty(1, 4 * n_columns, dtype=torch.float32).numpy()  # torch aligns its memory
            kernel.backward(operands, *member[1:], gradient, d_x[member[0]], work)

        self._threads.map(run, self._members)
        if operands.training:
            return None, torch.from_numpy(gradient)
        return torch.from_numpy(d_x[:, :, : operands.n_samples]), None


def _padded(values: torch.Tensor) -> np.ndarray:
    missing = -values.shape[-1] % LANES
    values = values.detach().float()
    return (torch.nn.functional.pad(values, (0, missing)) if missing else values).contiguous().numpy()


class _Function(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> torch.Tensor:
        *inputs, ctx.bands = arguments
        ctx.operands = operands = ctx.bands.run_forward(*inputs)
        return torch.from_numpy(operands.hidden[ctx.bands.layout.output_rows, : operands.n_samples])

    @staticmethod
    def backward(ctx: Any, *d_outputs: torch.Tensor) -> tuple[Any, ...]:
        return *ctx.bands.run_backward(ctx.operands, *d_outputs), None, None, None, None
