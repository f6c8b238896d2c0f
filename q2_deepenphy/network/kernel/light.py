"""Layers that read only one or two inputs, ``x0`` and ``x1``, as most MLPs of a narrow band do.

Their units cost less to compute again than to fetch from memory, so nothing of them is kept. Each unit is a weighted
sum of the inputs, so its batch norm and that norm's gradients follow from the inputs' moments.
"""

from typing import Any

import numpy as np

from ...compute.jit import NO, YES, inlined
from ...compute.simd import LANES, REGISTER, exp_below_zero, load, load_lanes, row, splat, store, totals, zeros
from .operands import Operands, values
from .products import value_gradients
from .units import elu_plus, line, norm_backward, secant, settle


@inlined
def _weights(o: Operands, layer: Any, unit: int, two: bool) -> tuple[Any, Any]:
    at = layer.weight + unit
    return o.parameters[np.uint64(at)], o.parameters[np.uint64(at + layer.n_units)] if two else np.float32(0)


@inlined
def _spare_rows(o: Operands, layer: Any, spare: int, unit: int) -> tuple[Any, Any]:
    """The rows for a unit's slopes and for its outputs, where the ``Plan`` has its reader look."""
    return row(o.hidden, spare + 1 + unit), row(o.hidden, spare + 1 + layer.n_normed + unit)


@inlined
def _moments(o: Operands, layer: Any, two: bool) -> tuple[float, float, float, float, float]:
    """The inputs' two means, then their covariances: of ``x0`` with itself, with ``x1``, and of ``x1`` with itself."""
    x0, x1, valid = values(o, layer.slot), values(o, layer.slot + two), row(o.valid, 0)
    s0 = s1 = s00 = s01 = s11 = zeros(REGISTER)
    for j in range(0, o.x.shape[1] * o.training, REGISTER):
        a = (load_lanes(x0, j, REGISTER) - x0[0]) * load_lanes(valid, j, REGISTER)
        s0, s00 = s0 + a, s00 + a * a
        if two:
            b = (load_lanes(x1, j, REGISTER) - x1[0]) * load_lanes(valid, j, REGISTER)
            s1, s01, s11 = s1 + b, s01 + a * b, s11 + b * b
    sums, share = totals((s0, s1, s00, s01, s11)), 1 / o.n_samples
    m0, m1 = sums[0] * share, sums[1] * share
    return x0[0] + m0, x1[0] + m1, sums[2] * share - m0 * m0, sums[3] * share - m0 * m1, sums[4] * share - m1 * m1


@inlined
def _activate(o: Operands, layer: Any, spare: int, two: bool, with_slopes: bool) -> None:
    """Fill the spare rows with the outputs and, ahead of those, with ELU's slopes."""
    x0, x1, width = values(o, layer.slot), values(o, layer.slot + two), layer.n_normed
    for unit in range(width):
        slopes, out = _spare_rows(o, layer, spare, unit)
        (factor, offset), (w0, w1) = line(o, layer.norm + unit), _weights(o, layer, unit, two)
        w0, w1, (p0, p1) = w0 * factor, w1 * factor, _weights(o, layer, width + unit, two)
        reference = splat(x0[0]) * w0 + offset + splat(x1[0]) * w1
        for j in range(0, o.x.shape[1], LANES):
            a, skip = load(x0, j) * w0 + offset, load(x0, j) * p0
            if two:
                a, skip = a + load(x1, j) * w1, skip + load(x1, j) * p1
            total = elu_plus(a, skip)
            if with_slopes:
                store(slopes, j, exp_below_zero(a) if o.training else secant(a, reference) * factor)
            store(out, j, total)


@inlined
def _forward(o: Operands, layer: Any, spare: int, two: bool) -> None:
    m0, m1, c00, c01, c11 = _moments(o, layer, two)
    for unit in range(layer.n_normed):
        w0, w1 = _weights(o, layer, unit, two)
        settle(o, layer.norm + unit, w0 * m0 + w1 * m1, w0 * (w0 * c00 + w1 * c01) + w1 * (w0 * c01 + w1 * c11))
    _activate(o, layer, spare, two, NO)


@inlined
def _weight_gradients(o: Operands, layer: Any, spare: int, two: bool, gradient: np.ndarray) -> None:
    x0, x1, width = values(o, layer.slot), values(o, layer.slot + two), layer.n_normed
    m0, m1, c00, c01, c11 = _moments(o, layer, two)
    for unit in range(width):
        slopes, d_out = _spare_rows(o, layer, spare, unit)
        plain = by_gap0 = by_gap1 = skip0 = skip1 = zeros(REGISTER)
        for j in range(0, o.x.shape[1], REGISTER):
            d, a = load_lanes(d_out, j, REGISTER), load_lanes(x0, j, REGISTER)
            d_a = d * load_lanes(slopes, j, REGISTER)
            plain, by_gap0, skip0 = plain + d_a, by_gap0 + d_a * (a - m0), skip0 + d * a
            if two:
                b = load_lanes(x1, j, REGISTER)
                by_gap1, skip1 = by_gap1 + d_a * (b - m1), skip1 + d * b
        d_sum, gap0, gap1, p0, p1 = totals((plain, by_gap0, by_gap1, skip0, skip1))
        (w0, w1), factor, at = _weights(o, layer, unit, two), line(o, layer.norm + unit)[0], layer.weight + unit
        along = norm_backward(o, layer.norm + unit, d_sum, w0 * gap0 + w1 * gap1, gradient)[1] * o.n_samples
        gradient[at], gradient[at + width] = factor * gap0 - along * (w0 * c00 + w1 * c01), p0
        if two:
            gradient[at + 2 * width], gradient[at + 3 * width] = factor * gap1 - along * (w0 * c01 + w1 * c11), p1


# A constant number of inputs gets loops of its own.


@inlined
def forward(o: Operands, layer: Any, spare: int) -> None:
    if layer.n_slots == 2:
        _forward(o, layer, spare, YES)
    else:
        _forward(o, layer, spare, NO)


@inlined
def recompute(o: Operands, layer: Any, spare: int) -> None:
    """The outputs again, and the slopes that ``backward`` needs."""
    if not o.training:
        _activate(o, layer, spare, layer.n_slots == 2, YES)
    elif layer.n_slots == 2:
        _activate(o, layer, spare, YES, YES)
    else:
        _activate(o, layer, spare, NO, YES)


@inlined
def backward(o: Operands, layer: Any, spare: int, gradient: np.ndarray, d_x: np.ndarray) -> None:
    """Go on from the gradients that have replaced the outputs."""
    if not o.training:
        for unit in range(layer.n_normed):
            slopes, d_out = _spare_rows(o, layer, spare, unit)
            for j in range(0, o.x.shape[1], LANES):
                store(slopes, j, load(slopes, j) * load(d_out, j))
        value_gradients(o, layer, spare + 1, layer.slot, layer.n_slots, spare, d_x)
    elif layer.n_slots == 2:
        _weight_gradients(o, layer, spare, YES, gradient)
    else:
        _weight_gradients(o, layer, spare, NO, gradient)
