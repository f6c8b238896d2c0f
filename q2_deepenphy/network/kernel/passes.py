"""The forward and the backward pass over a plan's tasks."""

from typing import Any, cast

import numpy as np

from ...compute.jit import NO, YES, compiled, inlined, next_turn
from . import light
from .operands import Arrays, Operands, of_fold
from .plan import GROUP_SIZE
from .products import add_slots, value_gradients, weight_gradients
from .units import activate, activate_backward

_FULL = cast(int, np.int64(GROUP_SIZE))  # See ``YES``.


@compiled
def forward(arrays: Arrays, tasks: np.ndarray, turns: np.ndarray) -> None:
    """Fill the output rows of each task's member."""
    while True:
        turn = next_turn(turns)
        if turn >= len(tasks):
            return
        task = tasks[turn]
        o = of_fold(arrays, task.fold)
        for step in o.steps[task.start : task.stop]:
            layer = o.layers[step.layer]
            for number in range(step.start, step.stop):
                group = o.groups[number]
                if group.opens >= 0:
                    light.forward(o, o.layers[group.opens], task.spare)
                # A full group gets a loop of its own.
                if number == step.start:
                    add_slots(o, layer, group.slot, group.count, NO, group.opens < 0)
                elif group.count == GROUP_SIZE:
                    add_slots(o, layer, group.slot, _FULL, YES, group.opens < 0)
                else:
                    add_slots(o, layer, group.slot, group.count, YES, group.opens < 0)
            activate(o, layer)


@inlined
def _group_backward(
    o: Operands, layer: Any, slot: int, count: int, spare: int, gradient: np.ndarray, d_x: np.ndarray
) -> None:
    if o.training:
        weight_gradients(o, layer, slot, count, gradient)
    # An MLP's slots list its inputs first.
    if not o.training or o.source[slot + count - 1] >= len(o.x):
        value_gradients(o, layer, layer.row, slot, count, spare, d_x)


@compiled
def backward(arrays: Arrays, gradients: np.ndarray, d_xs: np.ndarray, tasks: np.ndarray, turns: np.ndarray) -> None:
    """Run each task's layers backwards from the gradients in its member's output rows.

    Each hidden row has one reader, which overwrites it with its gradient. In training this fills ``gradients``
    ``[folds, parameters]``; otherwise it fills ``d_xs`` ``[folds, members, inputs, samples]`` with DeepLIFT's
    multipliers against the first sample.
    """
    while True:
        turn = next_turn(turns)
        if turn >= len(tasks):
            return
        task = tasks[turn]
        o, gradient, d_x = of_fold(arrays, task.fold), gradients[task.fold], d_xs[task.fold, task.member]
        for step in o.steps[task.start : task.stop][::-1]:
            layer = o.layers[step.layer]
            activate_backward(o, layer, task.spare, gradient)
            for number in range(step.start, step.stop):
                group = o.groups[number]
                if group.opens >= 0:
                    light.recompute(o, o.layers[group.opens], task.spare)
                if group.count == GROUP_SIZE:
                    _group_backward(o, layer, group.slot, _FULL, task.spare, gradient, d_x)
                else:
                    _group_backward(o, layer, group.slot, group.count, task.spare, gradient, d_x)
                if group.closes >= 0:
                    light.backward(o, o.layers[group.closes], task.spare, gradient, d_x)
