"""Batch norm and ELU, on units whose rows are kept from the forward pass for the backward one."""

from typing import Any

import numpy as np

from ...compute.jit import inlined
from ...compute.simd import LANES, above_zero, exp_below_zero, if_greater, load, row, splat, store, totals
from ..layout import BATCH_NORM_EPSILON, BATCH_NORM_MOMENTUM, SECANT_GAP
from .operands import Operands


@inlined
def _affine(o: Operands, norm: int) -> tuple[int, int]:
    """Where a batch norm's scale and shift lie among the parameters."""
    shift = len(o.parameters) - o.statistics.shape[1] + norm
    return shift - o.statistics.shape[1], shift


@inlined
def line(o: Operands, norm: int) -> tuple[float, float]:
    """A batch norm as a factor and an offset."""
    scale_at, shift_at = _affine(o, norm)
    factor = o.parameters[scale_at] * o.norms[1, norm]
    return factor, o.parameters[shift_at] - factor * o.norms[0, norm]


@inlined
def elu_plus(a: Any, skip: Any) -> Any:
    """ELU of ``a``, plus ``skip``. The exponential comes last, since it takes longest."""
    return above_zero(a) + (skip - 1.0) + exp_below_zero(a)


@inlined
def secant(a: Any, reference: Any) -> Any:
    """The slope of the line between ELU's values for ``a`` and for ``reference``."""
    gap, near = a - reference, (exp_below_zero(a) + exp_below_zero(reference)) * 0.5
    return if_greater(gap * gap, SECANT_GAP**2, (elu_plus(a, 0.0) - elu_plus(reference, 0.0)) / gap, near)


@inlined
def settle(o: Operands, norm: int, mean: float, variance: float) -> None:
    """Give a batch norm its mean and spread: in training these of the batch, which the running ones follow."""
    if o.training:
        variance = max(variance, 0.0)
        unbiased = variance * (o.n_samples / (o.n_samples - 1))
        o.statistics[0, norm] += BATCH_NORM_MOMENTUM * (mean - o.statistics[0, norm])
        o.statistics[1, norm] += BATCH_NORM_MOMENTUM * (unbiased - o.statistics[1, norm])
    else:
        mean, variance = o.statistics[0, norm], o.statistics[1, norm]
    o.norms[0, norm], o.norms[1, norm] = mean, 1 / np.sqrt(variance + BATCH_NORM_EPSILON)


@inlined
def norm_backward(o: Operands, norm: int, d_sum: float, d_gap_sum: float, gradient: np.ndarray) -> tuple[Any, Any]:
    """Fill in a batch norm's gradients from the sums of its output's gradient ``d``, and of ``d * (z - mean)``.

    The gradient of ``z`` is then ``d * factor - level - (z - mean) * along``. This gives ``level`` and ``along``.
    """
    (scale_at, shift_at), inverse_sd = _affine(o, norm), o.norms[1, norm]
    gradient[scale_at], gradient[shift_at] = d_gap_sum * inverse_sd, d_sum
    share = line(o, norm)[0] * np.float32(1 / o.n_samples if o.training else 0)
    return d_sum * share, d_gap_sum * inverse_sd * inverse_sd * share


@inlined
def _moments(o: Operands, z: Any) -> tuple[float, float]:
    """A row's mean and variance. Moments about the first value lose no precision to a large mean."""
    first, second, origin, valid = splat(0.0), splat(0.0), z[0], row(o.valid, 0)
    for j in range(0, o.x.shape[1] * o.training, LANES):
        gap = (load(z, j) - origin) * load(valid, j)
        first, second = first + gap, second + gap * gap
    (gaps, squares), share = totals((first, second)), 1 / o.n_samples
    return origin + gaps * share, squares * share - (gaps * share) ** 2


@inlined
def activate(o: Operands, layer: Any) -> None:
    """Fill the layer's output rows from its units."""
    activates, is_last = layer.activates, layer.is_last
    for unit in range(layer.n_normed):
        settle(o, layer.norm + unit, *_moments(o, row(o.hidden, layer.row + unit)))
    for unit in range(layer.n_normed):
        z, out = row(o.hidden, layer.row + unit), row(o.hidden, layer.out_row + unit)
        factor, offset = line(o, layer.norm + unit)
        for j in range(0, o.x.shape[1], LANES):
            a = load(z, j) * factor + offset
            skip = load(out, j) if is_last else splat(0.0)
            store(out, j, elu_plus(a, skip) if activates else a + skip)


@inlined
def activate_backward(o: Operands, layer: Any, spare: int, gradient: np.ndarray) -> None:
    """Replace the normed units' rows by their gradients. The skip's rows are the outputs', and hold theirs already."""
    n_columns, valid, d_a, activates = o.x.shape[1], row(o.valid, 0), row(o.hidden, spare), layer.activates
    for unit in range(layer.n_normed):
        z, d_out, norm = row(o.hidden, layer.row + unit), row(o.hidden, layer.out_row + unit), layer.norm + unit
        (factor, offset), mean = line(o, norm), o.norms[0, norm]
        d_sum, d_gap_sum, reference = splat(0.0), splat(0.0), splat(z[0]) * factor + offset
        for j in range(0, n_columns, LANES):
            d = load(d_out, j)
            if activates:
                a = load(z, j) * factor + offset
                d = d * (exp_below_zero(a) if o.training else secant(a, reference))
            store(d_a, j, d)
            d_sum, d_gap_sum = d_sum + d, d_gap_sum + d * (load(z, j) - mean)
        sums = totals((d_sum, d_gap_sum))
        level, along = norm_backward(o, norm, sums[0], sums[1], gradient)
        for j in range(0, n_columns, LANES):
            store(z, j, (load(d_a, j) * factor - level - (load(z, j) - mean) * along) * load(valid, j))
