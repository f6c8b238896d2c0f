"""The band operation fused for the CPU: one layer at a time, while its rows are in cache.

Matrices are ``[row, sample]`` with a multiple of ``LANES`` columns; ``valid`` is 1 in the columns that hold samples.

Most MLPs of a narrow band read a tip or two, so their units cost less to compute again than to fetch from memory.
Such a *light* layer works in a few spare rows, and only its outputs are kept for the backward pass.
"""

from typing import Any, NamedTuple

import numpy as np

from ..compute.jit import compiled, inlined
from ..compute.simd import LANES, exp_below_zero, if_greater, load, prefetch, row, splat, store, totals
from .layout import BATCH_NORM_EPSILON, BATCH_NORM_MOMENTUM, SECANT_GAP

_GROUP = 4
"""Products take this many slots at a time, held in registers."""


class Operands(NamedTuple):
    """One fold's arrays. ``norms`` holds the mean and inverse standard deviation that each batch norm last used."""

    parameters: np.ndarray
    statistics: np.ndarray
    norms: np.ndarray
    hidden: np.ndarray
    x: np.ndarray
    layers: np.ndarray
    source: np.ndarray
    valid: np.ndarray
    n_samples: int
    training: bool


Arrays = tuple[Any, ...]
"""The ``Operands`` of all folds: the first five lead with an axis of folds, or for ``x`` with one for all.

numba takes far longer to check a named tuple's types at each call.
"""
TASK = np.dtype([(name, np.int64) for name in ("fold", "member", "start", "stop", "spare")])
"""One member's layers ``start:stop`` in one fold. Its spare hidden rows are one more than any layer's units."""


@compiled
def _of_fold(a: Arrays, fold: int) -> Operands:
    return Operands(a[0][fold], a[1][fold], a[2][fold], a[3][fold], a[4][fold % len(a[4])], *a[5:])


@inlined
def _values(o: Operands, slot: int) -> Any:
    source = o.source[np.uint64(min(max(slot, 0), len(o.source) - 1))]
    return row(o.x, source) if source < len(o.x) else row(o.hidden, source - len(o.x))


@inlined
def _is_light(layer: Any) -> bool:
    return layer.n_slots <= _GROUP and layer.is_last and layer.n_units > layer.n_normed


@inlined
def _rows(layer: Any, spare: int) -> tuple[int, int]:
    """Where a layer's units start, and the skip that its activations are added to."""
    return (spare + 1, spare + 1 + layer.n_normed) if _is_light(layer) else (layer.row, layer.out_row)


@inlined
def _affine(o: Operands, norm: int) -> tuple[int, int]:
    """Where a batch norm's scale and shift lie among the parameters."""
    shift = len(o.parameters) - o.statistics.shape[1] + norm
    return shift - o.statistics.shape[1], shift


@inlined
def _line(o: Operands, norm: int) -> tuple[float, float]:
    """A batch norm as a factor and an offset."""
    scale_at, shift_at = _affine(o, norm)
    factor = o.parameters[scale_at] * o.norms[1, norm]
    return factor, o.parameters[shift_at] - factor * o.norms[0, norm]


@inlined
def _elu(a: Any) -> Any:
    curve = exp_below_zero(a) - 1.0
    return if_greater(a, curve, a, curve)


@inlined
def _add_slots(o: Operands, layer: Any, units: int, n_units: int, index: int, count: int, adding: bool) -> None:
    """Set the rows from ``units`` on to the products of ``count`` slots from ``index`` on, or add those."""
    slot, step, w = layer.slot + index, np.uint64(layer.n_units), o.parameters
    first = np.uint64(layer.weight + index * layer.n_units)
    x0, x1, x2, x3 = _values(o, slot), _values(o, slot + 1), _values(o, slot + 2), _values(o, slot + 3)
    # Slots read rows in no order that the processor could guess.
    ahead = _values(o, slot + 8), _values(o, slot + 9), _values(o, slot + 10), _values(o, slot + 11)
    for j in range(0, o.x.shape[1], LANES):
        if adding:
            for coming in ahead:
                prefetch(coming, j)
        a, b, c, d = load(x0, j), load(x1, j), load(x2, j), load(x3, j)
        for unit in range(n_units):
            target, at = row(o.hidden, units + unit), first + np.uint64(unit)
            total = load(target, j) + a * w[at] if adding else a * w[at]
            if count > 1:
                total = total + b * w[at + step]
            if count > 2:
                total = total + c * w[at + step + step]
            if count > 3:
                total = total + d * w[at + step + step + step]
            store(target, j, total)


@inlined
def _project(o: Operands, layer: Any, units: int, n_units: int) -> None:
    """Fill the first ``n_units`` of a layer's units. A constant count gets a loop of its own."""
    odd = (layer.n_slots - 1) % _GROUP + 1
    if odd == 1:
        _add_slots(o, layer, units, n_units, 0, 1, False)
    elif odd == 2:
        _add_slots(o, layer, units, n_units, 0, 2, False)
    else:
        _add_slots(o, layer, units, n_units, 0, odd, False)
    for index in range(odd, layer.n_slots, _GROUP):
        _add_slots(o, layer, units, n_units, index, _GROUP, True)


@inlined
def _measure(o: Operands, z: Any, norm: int) -> None:
    """Settle a batch norm's mean and spread: in training those of the row ``z``, which the running ones follow."""
    mean, variance = o.statistics[0, norm], o.statistics[1, norm]
    if o.training:
        # Moments about the first value lose no precision to a large mean.
        first, second, origin, valid = splat(0.0), splat(0.0), z[0], row(o.valid, 0)
        for j in range(0, o.x.shape[1], LANES):
            gap = (load(z, j) - origin) * load(valid, j)
            first, second = first + gap, second + gap * gap
        gaps, squares, _, _ = totals(first, second, first, second)
        share = 1 / o.n_samples
        mean, variance = origin + gaps * share, max(squares * share - (gaps * share) ** 2, 0.0)
        unbiased = variance * (o.n_samples / (o.n_samples - 1))
        o.statistics[0, norm] += BATCH_NORM_MOMENTUM * (mean - o.statistics[0, norm])
        o.statistics[1, norm] += BATCH_NORM_MOMENTUM * (unbiased - o.statistics[1, norm])
    o.norms[0, norm], o.norms[1, norm] = mean, 1 / np.sqrt(variance + BATCH_NORM_EPSILON)


@inlined
def _activate(o: Operands, layer: Any, unit: int, units: int, skips: int) -> None:
    z, skip, out = row(o.hidden, units + unit), row(o.hidden, skips + unit), row(o.hidden, layer.out_row + unit)
    (factor, offset), activates, is_last = _line(o, layer.norm + unit), layer.activates, layer.is_last
    # The next layer's inputs and outputs are fetched while the processor is busy with the exponentials.
    coming = _values(o, layer.slot + layer.n_slots + unit), row(o.hidden, layer.out_row + layer.n_units + unit)
    for j in range(0, o.x.shape[1], LANES):
        prefetch(coming[0], j)
        prefetch(coming[1], j)
        a = load(z, j) * factor + offset
        if activates:
            a = _elu(a)
        store(out, j, a + load(skip, j) if is_last else a)


@compiled
def forward(arrays: Arrays, tasks: np.ndarray) -> None:
    """Fill the output rows of each ``TASK``'s layers."""
    for task in tasks:
        o = _of_fold(arrays, task.fold)
        for layer in o.layers[task.start : task.stop]:
            units, skips = _rows(layer, task.spare)
            _project(o, layer, units, layer.n_units)
            for unit in range(layer.n_normed):
                _measure(o, row(o.hidden, units + unit), layer.norm + unit)
            for unit in range(layer.n_normed):
                _activate(o, layer, unit, units, skips)


@inlined
def _activate_backward(o: Operands, layer: Any, unit: int, spare: int, gradient: np.ndarray) -> None:
    """Replace a unit's row, and its skip's, by their gradients."""
    n_columns, norm, valid, (units, skips) = o.x.shape[1], layer.norm + unit, row(o.valid, 0), _rows(layer, spare)
    z, skip, d_out = row(o.hidden, units + unit), row(o.hidden, skips + unit), row(o.hidden, layer.out_row + unit)
    (factor, offset), mean, inverse_sd = _line(o, norm), o.norms[0, norm], o.norms[1, norm]
    d_shift, d_scale, d_a, activates = splat(0.0), splat(0.0), row(o.hidden, spare), layer.activates
    reference = splat(z[0]) * factor + offset
    coming = row(o.hidden, layer.row - layer.n_normed + unit)
    for j in range(0, n_columns, LANES):
        prefetch(coming, j)
        d = load(d_out, j)
        store(skip, j, d)
        if activates:
            a = load(z, j) * factor + offset
            slope = exp_below_zero(a)
            if not o.training:
                gap, near = a - reference, (slope + exp_below_zero(reference)) * 0.5
                slope = if_greater(gap * gap, SECANT_GAP**2, (_elu(a) - _elu(reference)) / gap, near)
            d = d * slope
        store(d_a, j, d)
        d_shift, d_scale = d_shift + d, d_scale + d * (load(z, j) - mean)
    shift_sum, scale_sum, _, _ = totals(d_shift, d_scale, d_shift, d_scale)
    scale_at, shift_at = _affine(o, norm)
    gradient[scale_at], gradient[shift_at] = scale_sum * inverse_sd, shift_sum
    share = factor * np.float32(1 / o.n_samples if o.training else 0)
    along, level = scale_sum * inverse_sd * inverse_sd * share, shift_sum * share
    for j in range(0, n_columns, LANES):
        store(z, j, (load(d_a, j) * factor - level - (load(z, j) - mean) * along) * load(valid, j))


@inlined
def _weight_gradients(o: Operands, layer: Any, units: int, index: int, gradient: np.ndarray) -> None:
    """For the slot ``index`` and the next, two units at a time. An odd one out is done twice."""
    n_units, other_index = layer.n_units, min(index + 1, layer.n_slots - 1)
    x0, x1 = _values(o, layer.slot + index), _values(o, layer.slot + other_index)
    at0, at1 = layer.weight + index * n_units, layer.weight + other_index * n_units
    for unit in range(0, n_units, 2):
        other = min(unit + 1, n_units - 1)
        d0, d1 = row(o.hidden, units + unit), row(o.hidden, units + other)
        coming = _values(o, layer.slot + index - 4 + unit // 2 % 2)
        a = b = c = d = splat(0.0)
        for j in range(0, o.x.shape[1], LANES):
            if unit < 4:
                prefetch(coming, j)
            v0, v1, g0, g1 = load(x0, j), load(x1, j), load(d0, j), load(d1, j)
            a, b, c, d = a + v0 * g0, b + v0 * g1, c + v1 * g0, d + v1 * g1
        sums = totals(a, b, c, d)
        gradient[np.uint64(at0 + unit)], gradient[np.uint64(at0 + other)] = sums[0], sums[1]
        gradient[np.uint64(at1 + unit)], gradient[np.uint64(at1 + other)] = sums[2], sums[3]


@inlined
def _gradient_row(o: Operands, layer: Any, index: int, spare: int, d_x: np.ndarray) -> tuple[Any, Any]:
    """Where a slot's gradient goes, and its first weight. In training, an input's is thrown away."""
    index = min(index, layer.n_slots - 1)
    source, at = o.source[layer.slot + index], np.uint64(layer.weight + index * layer.n_units)
    if source >= len(o.x):
        return row(o.hidden, source - len(o.x)), at
    return row(o.hidden, spare) if o.training else row(d_x, source), at


@inlined
def _value_gradients(o: Operands, layer: Any, index: int, spare: int, d_x: np.ndarray) -> None:
    """For a group of slots from ``index`` on."""
    units, n_units, w = _rows(layer, spare)[0], layer.n_units, o.parameters
    (t0, w0), (t1, w1) = _gradient_row(o, layer, index, spare, d_x), _gradient_row(o, layer, index + 1, spare, d_x)
    (t2, w2), (t3, w3) = _gradient_row(o, layer, index + 2, spare, d_x), _gradient_row(o, layer, index + 3, spare, d_x)
    for j in range(0, o.x.shape[1], LANES):
        a = b = c = d = splat(0.0)
        for unit in range(n_units):
            g, u = load(row(o.hidden, units + unit), j), np.uint64(unit)
            a, b, c, d = a + g * w[w0 + u], b + g * w[w1 + u], c + g * w[w2 + u], d + g * w[w3 + u]
        store(t0, j, a)
        store(t1, j, b)
        store(t2, j, c)
        store(t3, j, d)


@compiled
def backward(arrays: Arrays, gradients: np.ndarray, d_xs: np.ndarray, tasks: np.ndarray) -> None:
    """Run each ``TASK``'s layers backwards from the gradients in its member's output rows.

    Each hidden row has one reader, which overwrites it with its gradient. In training this fills ``gradients``
    ``[folds, parameters]``; otherwise it fills ``d_xs`` ``[folds, members, inputs, samples]`` with DeepLIFT's
    multipliers against the first sample.
    """
    for task in tasks:
        o, gradient, d_x = _of_fold(arrays, task.fold), gradients[task.fold], d_xs[task.fold, task.member]
        for layer in o.layers[task.start : task.stop][::-1]:
            units = _rows(layer, task.spare)[0]
            if _is_light(layer):
                _project(o, layer, units, layer.n_normed)
            for unit in range(layer.n_normed):
                _activate_backward(o, layer, unit, task.spare, gradient)
            for first in range((layer.n_slots - 1) // _GROUP * _GROUP, -1, -_GROUP):
                stop = min(first + _GROUP, layer.n_slots)
                if o.training:
                    for index in range(first, stop, 2):
                        _weight_gradients(o, layer, units, index, gradient)
                # An MLP's slots list its inputs first.
                if not o.training or o.source[layer.slot + stop - 1] >= len(o.x):
                    _value_gradients(o, layer, first, task.spare, d_x)
