"""The band operation in plain torch, for any device."""

from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from .layout import BATCH_NORM_EPSILON, BATCH_NORM_MOMENTUM, SECANT_GAP, Layout


class _Bucket(NamedTuple):
    """Layers of one level and shape, padded to one fan-in: ``[layer, slot]`` or ``[layer, unit]``."""

    source: torch.Tensor
    is_real: torch.Tensor
    weights: torch.Tensor
    norms: torch.Tensor
    skip_rows: torch.Tensor
    out_rows: torch.Tensor
    activates: bool


class PortableBands:
    """One batched product for each level of the network and each fan-in, over all folds. See ``PhyNNs.forward``."""

    def __init__(self, layout: Layout, device: torch.device) -> None:
        self._layout, self._output_rows = layout, torch.tensor(layout.output_rows, device=device)
        layers = layout.layers
        height = [0] * len(layout.reader)
        for mlp, reader in enumerate(layout.reader.tolist()):
            if reader >= 0:
                height[reader] = max(height[reader], height[mlp] + 1)
        level = np.array(height)[layers["mlp"]] * layout.n_layers + np.arange(len(layers)) % layout.n_layers
        fan_in = 2 ** np.ceil(np.log2(layers["n_slots"])).astype(int)
        keys = np.column_stack([level, fan_in, layers["n_units"], layers["n_normed"], layers["activates"]])
        shapes, bucket_of = np.unique(keys, axis=0, return_inverse=True)

        self._buckets = []
        for number, (_, n_slots, n_units, n_normed, activates) in enumerate(shapes.tolist()):
            layer = layers[bucket_of.ravel() == number][:, None]
            index = np.minimum(np.arange(n_slots), layer["n_slots"] - 1)
            arrays = (
                layout.source[layer["slot"] + index],
                np.arange(n_slots) < layer["n_slots"],
                (layer["weight"] + index * n_units)[:, None, :] + np.arange(n_units)[:, None],
                layer["norm"] + np.arange(n_normed),
                layer["row"] + np.arange(n_normed, n_units),
                layer["out_row"] + np.arange(n_normed),
            )
            self._buckets.append(_Bucket._make([*(torch.tensor(a, device=device) for a in arrays), activates]))

    def __call__(
        self, x: torch.Tensor, parameters: torch.Tensor, statistics: torch.Tensor, training: bool
    ) -> torch.Tensor:
        layout = self._layout
        scale, shift = parameters[:, layout.n_weights :, None].chunk(2, dim=1)
        hidden = x.new_zeros(len(parameters), layout.n_rows, x.shape[-1])
        for bucket in self._buckets:
            values = torch.where(
                (bucket.source < layout.n_inputs)[..., None],
                x[:, bucket.source.clamp(max=layout.n_inputs - 1)],
                hidden[:, (bucket.source - layout.n_inputs).clamp(min=0)],
            )
            units = (parameters[:, bucket.weights] * bucket.is_real[:, None]) @ values
            z, skip = units.split([bucket.norms.shape[1], bucket.skip_rows.shape[1]], dim=-2)
            running = statistics[:, :, bucket.norms]
            mean, variance = running[..., None].unbind(1)
            if training:
                mean, variance = z.mean(-1, keepdim=True), z.var(-1, correction=0, keepdim=True)
                seen = torch.stack([mean[..., 0], z.var(-1)], dim=1).detach()
                statistics[:, :, bucket.norms] = running.lerp(seen, BATCH_NORM_MOMENTUM)
            a = (z - mean) * (variance + BATCH_NORM_EPSILON).rsqrt() * scale[:, bucket.norms] + shift[:, bucket.norms]
            if bucket.activates:
                a = functional.elu(a) if training else _elu_with_secant(a)
            hidden[:, bucket.skip_rows] = skip
            hidden[:, bucket.out_rows] += a
        return hidden[:, self._output_rows]


def _elu_with_secant(a: torch.Tensor) -> torch.Tensor:
    """ELU whose gradient is the slope of the line to its value for the first sample."""
    with torch.no_grad():
        value, slope, gap = functional.elu(a), a.clamp(max=0).exp(), a - a[..., :1]
        secant = torch.where(gap.abs() > SECANT_GAP, (value - value[..., :1]) / gap, (slope + slope[..., :1]) / 2)
    return value + secant * (a - a.detach())
