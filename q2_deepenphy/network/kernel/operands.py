"""The arrays that the kernel works on."""

from typing import Any, NamedTuple

import numpy as np

from ...compute.jit import compiled, inlined
from ...compute.simd import row


class Operands(NamedTuple):
    """One fold's arrays.

    ``norms`` holds the mean and inverse standard deviation that each batch norm last used. ``valid`` is 1 in the
    columns that hold samples. ``source``, ``groups`` and ``steps`` are the ``Plan``'s.
    """

    parameters: np.ndarray
    statistics: np.ndarray
    norms: np.ndarray
    hidden: np.ndarray
    x: np.ndarray
    layers: np.ndarray
    source: np.ndarray
    groups: np.ndarray
    steps: np.ndarray
    valid: np.ndarray
    n_samples: int
    training: bool


Arrays = tuple[Any, ...]
"""The ``Operands`` of all folds: the first five lead with an axis of folds, or for ``x`` with one for all.

numba takes far longer to check a named tuple's types at each call.
"""


@compiled
def of_fold(a: Arrays, fold: int) -> Operands:
    return Operands(a[0][fold], a[1][fold], a[2][fold], a[3][fold], a[4][fold % len(a[4])], *a[5:])


@inlined
def values(o: Operands, slot: int) -> Any:
    """The row that a slot reads; past the last slot, the last one's."""
    source = o.source[np.uint64(min(slot, len(o.source) - 1))]
    return row(o.x, source) if source < len(o.x) else row(o.hidden, source - len(o.x))


@inlined
def first_weight(layer: Any, slot: int) -> Any:
    """Where a slot's weights start. An unsigned index spares numba its check for a negative one."""
    return np.uint64(layer.weight + (slot - layer.slot) * layer.n_units)
