"""A layer's matrix product and its two gradients, for a group of ``count`` slots from ``slot`` on."""

from typing import Any

import numpy as np

from ...compute.jit import inlined
from ...compute.simd import LANES, REGISTER, load, load_lanes, prefetch, row, store, totals, zeros
from .operands import Operands, first_weight, values


@inlined
def _group(o: Operands, slot: int) -> Any:
    return values(o, slot), values(o, slot + 1), values(o, slot + 2), values(o, slot + 3), values(o, slot + 4)


@inlined
def add_slots(o: Operands, layer: Any, slot: int, count: int, adding: bool, fetching: bool) -> None:
    """Set the layer's units to the slots' products, or add those. Meanwhile it may fetch the next slots' rows."""
    first, step, w = first_weight(layer, slot), np.uint64(layer.n_units), o.parameters
    units, n_units = layer.row, layer.n_units
    (x0, x1, x2, x3, x4), ahead = _group(o, slot), _group(o, slot + count)
    for j in range(0, o.x.shape[1], LANES):
        if fetching:
            for coming in ahead:
                prefetch(coming, j, LANES)
        a, b, c, d, e = load(x0, j), load(x1, j), load(x2, j), load(x3, j), load(x4, j)
        for unit in range(n_units):
            target, at = row(o.hidden, units + unit), first + np.uint64(unit)
            total = load(target, j) + a * w[at] if adding else a * w[at]
            if count > 1:
                total = total + b * w[at + step]
            if count > 2:
                total = total + c * w[at + step + step]
            if count > 3:
                total = total + d * w[at + step + step + step]
            if count > 4:
                total = total + e * w[at + step + step + step + step]
            store(target, j, total)


@inlined
def _add_pair(sums: Any, x: Any, j: int, first: Any, second: Any) -> Any:
    value = load_lanes(x, j, REGISTER)
    return sums[0] + value * first, sums[1] + value * second


@inlined
def weight_gradients(o: Operands, layer: Any, slot: int, count: int, gradient: np.ndarray) -> None:
    """From the gradients in the units' rows, two units at a time. An odd one out is done twice."""
    (x0, x1, x2, x3, x4), first, n_units, units = _group(o, slot), first_weight(layer, slot), layer.n_units, layer.row
    for unit in range(0, n_units, 2):
        other = min(unit + 1, n_units - 1)
        d0, d1 = row(o.hidden, units + unit), row(o.hidden, units + other)
        a = b = c = d = e = zeros(REGISTER), zeros(REGISTER)
        coming = values(o, slot + count + unit // 2)
        for j in range(0, o.x.shape[1], REGISTER):
            prefetch(coming, j, REGISTER)
            g0, g1 = load_lanes(d0, j, REGISTER), load_lanes(d1, j, REGISTER)
            a = _add_pair(a, x0, j, g0, g1)
            if count > 1:
                b = _add_pair(b, x1, j, g0, g1)
            if count > 2:
                c = _add_pair(c, x2, j, g0, g1)
            if count > 3:
                d = _add_pair(d, x3, j, g0, g1)
            if count > 4:
                e = _add_pair(e, x4, j, g0, g1)
        sums = totals((*a, *b, *c, *d, *e))
        for k in range(count):
            at = first + np.uint64(k * n_units)
            gradient[at + np.uint64(unit)], gradient[at + np.uint64(other)] = sums[2 * k], sums[2 * k + 1]


@inlined
def _gradient_row(o: Operands, slot: int, spare: int, d_x: np.ndarray) -> Any:
    """Where a slot's gradient goes. In training, an input's is thrown away."""
    source = o.source[np.uint64(min(slot, len(o.source) - 1))]
    if source >= len(o.x):
        return row(o.hidden, source - len(o.x))
    return row(o.hidden, spare) if o.training else row(d_x, source)


@inlined
def value_gradients(o: Operands, layer: Any, units: int, slot: int, count: int, spare: int, d_x: np.ndarray) -> None:
    """From the gradients in the rows from ``units`` on. Those of hidden rows replace their values."""
    first, step, w, n_units = first_weight(layer, slot), np.uint64(layer.n_units), o.parameters, layer.n_units
    t0, t1 = _gradient_row(o, slot, spare, d_x), _gradient_row(o, slot + 1, spare, d_x)
    t2, t3 = _gradient_row(o, slot + 2, spare, d_x), _gradient_row(o, slot + 3, spare, d_x)
    t4 = _gradient_row(o, slot + 4, spare, d_x)
    for j in range(0, o.x.shape[1], LANES):
        a = b = c = d = e = zeros(LANES)
        for unit in range(n_units):
            g, at = load(row(o.hidden, units + unit), j), first + np.uint64(unit)
            a = a + g * w[at]
            if count > 1:
                b = b + g * w[at + step]
            if count > 2:
                c = c + g * w[at + step + step]
            if count > 3:
                d = d + g * w[at + step + step + step]
            if count > 4:
                e = e + g * w[at + step + step + step + step]
        store(t0, j, a)
        if count > 1:
            store(t1, j, b)
        if count > 2:
            store(t2, j, c)
        if count > 3:
            store(t3, j, d)
        if count > 4:
            store(t4, j, e)
