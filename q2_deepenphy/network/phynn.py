"""Several PhyNNs as one torch module."""

from dataclasses import dataclass

import numpy as np
import torch

from ..compute.threads import Threads
from .fused import FusedBands
from .layout import Layout
from .portable import PortableBands

N_MASKS = 509
"""Dropout masks drawn for each batch. Slots use them in turn, which costs far less than one each."""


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


class PhyNNs(torch.nn.Module):
    """The members of a ``Layout``, run together.

    On the CPU the module works on the arrays of ``state`` in place.

    Parameters
    ----------
    gain : ndarray, optional
        ``[inputs]``: a fixed factor on each input.
    droppable : int
        Dropout applies to this many inputs, from the first on.
    fused : bool
        Whether to use the fused kernel on the CPU.
    """

    statistics: torch.Tensor

    def __init__(
        self,
        layout: Layout,
        state: State,
        threads: Threads,
        *,
        device: str = "cpu",
        gain: np.ndarray | None = None,
        droppable: int = 0,
        fused: bool = True,
    ) -> None:
        super().__init__()
        self.layout, self.device = layout, torch.device(device)
        self.vector = torch.nn.Parameter(torch.from_numpy(state.parameters).to(device))
        self.register_buffer("statistics", torch.from_numpy(state.statistics).to(device))
        self._gain = np.ones(len(layout.source), np.float32)
        if gain is not None:
            is_input = layout.source < layout.n_inputs
            self._gain[is_input] = gain[layout.source[is_input]]
        self._n_masks = N_MASKS if droppable else 0
        noise_row = np.where(layout.source < droppable, 1 + np.arange(len(layout.source)) % N_MASKS, 0)
        self._bands = (
            FusedBands(layout, self._gain, noise_row, threads)
            if fused and device == "cpu"
            else PortableBands(layout, self._gain, noise_row, self.device)
        )

    def forward(self, x: torch.Tensor, masks: torch.Tensor | None = None) -> torch.Tensor:
        """Map ``x`` ``[inputs, samples]`` to ``[members, outputs, samples]``.

        In training mode, gradients flow to the parameters, and ``masks`` ``[N_MASKS, samples]``
        multiply the droppable inputs. In evaluation mode they flow to ``x``, which must then be
        ``[members, inputs, samples]`` with the same values for each member, and are DeepLIFT's
        multipliers against the first sample.
        """
        noise = torch.ones(1 + self._n_masks, x.shape[-1], device=self.device)
        if masks is not None:
            noise[1:] = masks
        parameters = self.vector if self.training else self.vector.detach()
        return self._bands(x.to(self.device), parameters, self.statistics, noise, self.training)

    def state(self) -> State:
        """A copy of the present state, with ``gain`` folded into the weights."""
        layers, parameters = self.layout.layers, self.vector.detach().cpu().numpy().copy()
        if (self._gain != 1).any():
            parameters[: self.layout.n_weights] *= np.repeat(
                self._gain, np.repeat(layers["n_units"], layers["n_slots"])
            )
        return State(parameters, self.statistics.cpu().numpy().copy())
