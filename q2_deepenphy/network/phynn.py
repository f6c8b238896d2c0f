"""Several PhyNNs as one torch module."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from ..compute.threads import Threads
from .fused import FusedBands
from .layout import Layout
from .portable import PortableBands


@dataclass(frozen=True, eq=False)
class State:
    """What training learns, as float32 arrays.

    Attributes
    ----------
    parameters : ndarray
        Weights, batch-norm scales and shifts, in the order of the ``Layout``.
    statistics : ndarray
        ``[2, norms]``: each batch norm's running mean and variance.
    """

    parameters: np.ndarray
    statistics: np.ndarray


def initial_state(layout: Layout, rng: np.random.Generator, *, small_around: np.ndarray | None = None) -> State:
    """torch's usual start for linear layers and batch norm.

    With ``small_around`` ``[outputs]``, weights and the outputs' scale start ten times smaller, and the
    outputs about those values, so that a short training has no random signal to unlearn.
    """
    layers, shrink = layout.layers, 1.0 if small_around is None else 0.1
    bound = np.repeat((shrink / np.sqrt(layers["n_slots"])).astype("f4"), layers["n_slots"] * layers["n_units"])
    weights = (2 * rng.random(layout.n_weights, np.float32) - 1) * bound
    sizes = layers["n_slots"][layout.has_identity_skip]
    weights[layout.identity_weights] = np.concatenate([[], *(np.eye(size).ravel() for size in sizes)])
    ones, zeros = np.ones(layout.n_norms, np.float32), np.zeros(layout.n_norms, np.float32)
    scale, shift = ones.copy(), zeros.copy()
    if small_around is not None:
        outputs = layers["norm"][layout.first_layer[1:] - 1, None] + np.arange(layout.n_outputs)
        scale[outputs], shift[outputs] = shrink, small_around
    return State(np.concatenate([weights, scale, shift]), np.stack([zeros, ones]))


def with_gain(layout: Layout, state: State, gain: np.ndarray) -> State:
    """The state that makes of plain inputs what ``state`` makes of them times ``gain`` ``[inputs]``."""
    layers, parameters = layout.layers, state.parameters.copy()
    by_slot = np.append(gain, np.float32(1))[np.minimum(layout.source, layout.n_inputs)]
    parameters[: layout.n_weights] *= np.repeat(by_slot, np.repeat(layers["n_units"], layers["n_slots"]))
    return State(parameters, state.statistics)


class PhyNNs(torch.nn.Module):
    """The members of a ``Layout`` in one state for each fold, all run together.

    ``fused`` says whether to use the fused kernel on the CPU.
    """

    statistics: torch.Tensor

    def __init__(
        self, layout: Layout, states: Sequence[State], threads: Threads, *, device: str = "cpu", fused: bool = True
    ) -> None:
        super().__init__()
        self.layout, self.device = layout, torch.device(device)
        self.vector = torch.nn.Parameter(torch.from_numpy(np.stack([own.parameters for own in states])).to(device))
        self.register_buffer("statistics", torch.from_numpy(np.stack([own.statistics for own in states])).to(device))
        self._bands = (
            FusedBands(layout, len(states), threads)
            if fused and device == "cpu"
            else PortableBands(layout, self.device)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Map ``x`` ``[folds or 1, inputs, samples]`` to ``[folds, members, outputs, samples]``.

        In training mode, gradients flow to the parameters. In evaluation mode they flow to ``x``, and are DeepLIFT's
        multipliers against the first sample.
        """
        parameters = self.vector if self.training else self.vector.detach()
        return self._bands(x.to(self.device), parameters, self.statistics, self.training)

    def states(self) -> list[State]:
        """A copy of each fold's present state."""
        parameters, statistics = (values.detach().cpu().numpy().copy() for values in (self.vector, self.statistics))
        return list(map(State, parameters, statistics))
