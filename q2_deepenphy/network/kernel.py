"""The band operation fused for the CPU: one layer at a time, while its rows are in cache.

Matrices are ``[row, sample]`` with a multiple of ``LANES`` columns; ``valid`` is 1 in the columns
that hold samples. Products take four slots at a time, held in registers, over any number of units.
"""

from typing import Any, NamedTuple

import numpy as np

from ..compute.jit import compiled, inlined
from ..compute.simd import LANES, exp_below_zero, if_greater, load, prefetch, row, splat, store, totals
from .layout import BATCH_NORM_EPSILON, BATCH_NORM_MOMENTUM, SECANT_GAP

_AHEAD = 8
"""Slots read rows in no order that the processor could guess, so they are fetched this many slots early."""


class Operands(NamedTuple):
    layers: np.ndarray
    source: np.ndarray
    gain: np.ndarray
    noise_row: np.ndarray
    parameters: np.ndarray
    statistics: np.ndarray
    x: np.ndarray
    noise: np.ndarray
    valid: np.ndarray
    hidden: np.ndarray
    inverse_sd: np.ndarray
    n_samples: int
    training: bool


@inlined
def _values(o: Operands, slot: int) -> Any:
    source = o.source[np.uint64(min(max(slot, 0), len(o.source) - 1))]
    return row(o.x, source) if source < len(o.x) else row(o.hidden, source - len(o.x))


@inlined
def _read(o: Operands, layer: Any, index: int) -> tuple[Any, Any, Any, Any]:
    """A slot's values, dropout mask, gain and first weight. Past the last slot, the gain is 0."""
    inside = min(index, layer.n_slots - 1)
    slot = layer.slot + inside
    values = _values(o, slot)
    gain = o.gain[slot] if index == inside else np.float32(0)
    return values, row(o.noise, o.noise_row[slot]), gain, np.uint64(layer.weight + inside * layer.n_units)


@inlined
def _elu(a: Any) -> Any:
    return if_greater(a, 0.0, a, exp_below_zero(a) - 1.0)


@inlined
def _project(o: Operands, layer: Any) -> None:
    n_columns, w = o.x.shape[1], o.parameters
    units = row(o.hidden, layer.row)
    for position in range(0, layer.n_units * n_columns, LANES):
        store(units, position, splat(0.0))
    for index in range(0, layer.n_slots, 4):
        x0, m0, g0, w0 = _read(o, layer, index)
        x1, m1, g1, w1 = _read(o, layer, index + 1)
        x2, m2, g2, w2 = _read(o, layer, index + 2)
        x3, m3, g3, w3 = _read(o, layer, index + 3)
        ahead = layer.slot + index + _AHEAD
        next_rows = _values(o, ahead), _values(o, ahead + 1), _values(o, ahead + 2), _values(o, ahead + 3)
        for j in range(0, n_columns, LANES):
            for next_row in next_rows:
                prefetch(next_row, j)
            a, b = load(x0, j) * load(m0, j) * g0, load(x1, j) * load(m1, j) * g1
            c, d = load(x2, j) * load(m2, j) * g2, load(x3, j) * load(m3, j) * g3
            for unit in range(layer.n_units):
                u, at = np.uint64(unit), unit * n_columns + j
                store(units, at, load(units, at) + a * w[w0 + u] + b * w[w1 + u] + c * w[w2 + u] + d * w[w3 + u])


@inlined
def _affine(o: Operands, norm: int) -> tuple[int, int]:
    """Where a batch norm's scale and shift lie among the parameters."""
    shift = len(o.parameters) - o.statistics.shape[1] + norm
    return shift - o.statistics.shape[1], shift


@inlined
def _activate(o: Operands, layer: Any, unit: int) -> None:
    """Normalise a unit's row in place, and write its activation."""
    n_columns, norm, valid = o.x.shape[1], layer.norm + unit, row(o.valid, 0)
    z, out = row(o.hidden, layer.row + unit), row(o.hidden, layer.out_row + unit)
    mean, variance = o.statistics[0, norm], o.statistics[1, norm]
    if o.training:
        # Moments about the first value lose no precision to a large mean.
        first, second, origin = splat(0.0), splat(0.0), z[0]
        for j in range(0, n_columns, LANES):
            gap = (load(z, j) - origin) * load(valid, j)
            first, second = first + gap, second + gap * gap
        gaps, squares, _, _ = totals(first, second, first, second)
        mean = origin + gaps / o.n_samples
        variance = max(squares / o.n_samples - (gaps / o.n_samples) ** 2, 0.0)
        unbiased = variance * o.n_samples / (o.n_samples - 1)
        o.statistics[0, norm] += BATCH_NORM_MOMENTUM * (mean - o.statistics[0, norm])
        o.statistics[1, norm] += BATCH_NORM_MOMENTUM * (unbiased - o.statistics[1, norm])
    o.inverse_sd[norm] = 1 / np.sqrt(variance + BATCH_NORM_EPSILON)
    scale_at, shift_at = _affine(o, norm)
    inverse_sd, scale, shift = o.inverse_sd[norm], o.parameters[scale_at], o.parameters[shift_at]
    for j in range(0, n_columns, LANES):
        normed = (load(z, j) - mean) * inverse_sd
        store(z, j, normed)
        a = normed * scale + shift
        if layer.activates:
            a = _elu(a)
        store(out, j, a + load(out, j) if layer.is_last else a)


@compiled
def forward(o: Operands, start: int, stop: int) -> None:
    """Fill ``hidden`` for layers ``start:stop``."""
    for layer in o.layers[start:stop]:
        _project(o, layer)
        for unit in range(layer.n_normed):
            _activate(o, layer, unit)


@inlined
def _activate_backward(o: Operands, layer: Any, unit: int, gradient: np.ndarray, scratch: Any) -> None:
    """Replace a unit's normalised row by the gradient before batch norm."""
    n_columns, norm, valid = o.x.shape[1], layer.norm + unit, row(o.valid, 0)
    z, d_out = row(o.hidden, layer.row + unit), row(o.hidden, layer.out_row + unit)
    scale_at, shift_at = _affine(o, norm)
    scale, shift = o.parameters[scale_at], o.parameters[shift_at]
    d_shift, d_scale = splat(0.0), splat(0.0)
    reference = splat(z[0] * scale + shift)
    for j in range(0, n_columns, LANES):
        d, normed = load(d_out, j), load(z, j)
        if layer.activates:
            a = normed * scale + shift
            slope = exp_below_zero(a)
            if not o.training:
                gap, near = a - reference, (slope + exp_below_zero(reference)) * 0.5
                slope = if_greater(gap * gap, SECANT_GAP**2, (_elu(a) - _elu(reference)) / gap, near)
            d = d * slope
        store(scratch, j, d)
        d_shift, d_scale = d_shift + d, d_scale + d * normed
    gradient[shift_at], gradient[scale_at], _, _ = totals(d_shift, d_scale, d_shift, d_scale)
    share = 1 / o.n_samples if o.training else 0.0
    along, mean, factor = gradient[scale_at] * share, gradient[shift_at] * share, scale * o.inverse_sd[norm]
    for j in range(0, n_columns, LANES):
        store(z, j, (load(scratch, j) - mean - load(z, j) * along) * factor * load(valid, j))


@inlined
def _weight_gradients(o: Operands, layer: Any, index: int, gradient: np.ndarray, scratch: Any) -> None:
    n_columns, n_slots = o.x.shape[1], min(4, layer.n_slots - index)
    for k in range(4):
        values, mask, gain, _ = _read(o, layer, index + k)
        next_row = _values(o, layer.slot + index + k - _AHEAD)
        for j in range(0, n_columns, LANES):
            prefetch(next_row, j)
            store(scratch, 4 * j + k * LANES, load(values, j) * load(mask, j) * gain)
    step = np.uint64(layer.n_units)
    for unit in range(layer.n_units):
        d_unit = row(o.hidden, layer.row + unit)
        a = b = c = d = splat(0.0)
        for j in range(0, n_columns, LANES):
            g = load(d_unit, j)
            a, b = a + g * load(scratch, 4 * j), b + g * load(scratch, 4 * j + LANES)
            c, d = c + g * load(scratch, 4 * j + 2 * LANES), d + g * load(scratch, 4 * j + 3 * LANES)
        sums, at = totals(a, b, c, d), np.uint64(layer.weight + index * layer.n_units + unit)
        gradient[at] = sums[0]
        if n_slots > 1:
            gradient[at + step] = sums[1]
        if n_slots > 2:
            gradient[at + step + step] = sums[2]
        if n_slots > 3:
            gradient[at + step + step + step] = sums[3]


@inlined
def _value_gradient(o: Operands, layer: Any, index: int, target: Any) -> None:
    _, _, gain, weights = _read(o, layer, index)
    for j in range(0, o.x.shape[1], LANES):
        d = splat(0.0)
        for unit in range(layer.n_units):
            d = d + load(row(o.hidden, layer.row + unit), j) * o.parameters[weights + np.uint64(unit)]
        store(target, j, d * gain)


@compiled
def backward(o: Operands, start: int, stop: int, gradient: np.ndarray, d_x: np.ndarray, work: np.ndarray) -> None:
    """Run layers ``start:stop`` backwards from the gradients in their member's output rows.

    Each hidden row has one reader, which overwrites it with its gradient. In training this fills
    ``gradient``; otherwise it fills ``d_x`` with DeepLIFT's multipliers against the first sample.
    """
    scratch = row(work, 0)
    for layer in o.layers[start:stop][::-1]:
        for unit in range(layer.n_normed):
            _activate_backward(o, layer, unit, gradient, scratch)
        for first in range((layer.n_slots - 1) // 4 * 4, -1, -4):
            if o.training:
                _weight_gradients(o, layer, first, gradient, scratch)
            for index in range(first, min(first + 4, layer.n_slots)):
                source = o.source[layer.slot + index]
                if source >= len(o.x) or not o.training:
                    target = row(d_x, source) if source < len(o.x) else row(o.hidden, source - len(o.x))
                    _value_gradient(o, layer, index, target)
