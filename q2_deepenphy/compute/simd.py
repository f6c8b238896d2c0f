"""A vector of float32 lanes for numba, so that the kernel need not hope for auto-vectorisation.

The usual vector spans two registers, which hides the latency of chained multiply-adds. LLVM lowers it
to whatever the processor has.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic, models, overload, register_model
from numpy.polynomial import polynomial

from .jit import inlined

# These are the features that numba compiles for and keys its cache by, so a cached kernel has this width.
_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
REGISTER = 16 if "+avx512f" in _FEATURES else 8
"""The lanes of a vector for loops that keep many sums."""
LANES = 2 * REGISTER
"""The lanes of the usual vector."""

_INT = ir.IntType(32)
_POINTS = np.cos(np.linspace(0, np.pi, 64)) / 2
_SECANTS = polynomial.polyfit(_POINTS, (2**_POINTS - 1) / _POINTS, 3, w=_POINTS / 2**_POINTS)
_POWERS_OF_TWO: list[float] = [1.0, *_SECANTS.tolist()]
"""A polynomial's coefficients, from the constant up, that gives ``2 ** x`` from -0.5 to 0.5 and is exact at 0."""


class Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes, self.llvm = lanes, ir.VectorType(ir.FloatType(), lanes)
        super().__init__(name=f"float32x{lanes}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Vector) -> None:
        super().__init__(manager, numba_type, numba_type.llvm)


vector = Vector(LANES)


def _address(builder: ir.IRBuilder, kind: Vector, pointer: ir.Value, column: ir.Value) -> ir.Value:
    return builder.bitcast(builder.gep(pointer, [column]), kind.llvm.as_pointer())


def _shuffle(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, lanes: list[int]) -> ir.Value:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INT, len(lanes)), lanes))


def _vectors(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> list[ir.Value]:
    """The arguments as vectors: a number fills all lanes."""
    vectors, result = [], signature.return_type
    for kind, value in zip(signature.args, values, strict=True):
        if kind != result:
            number = context.cast(builder, value, kind, types.float32)
            first = builder.insert_element(ir.Constant(result.llvm, ir.Undefined), number, _INT(0))
            value = _shuffle(builder, first, first, [0] * result.lanes)
        vectors.append(value)
    return vectors


def _lanewise(emit: Callable[..., ir.Value], *arguments: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return emit(builder, *_vectors(context, builder, signature, values))

    return next((kind for kind in arguments if isinstance(kind, Vector)), vector)(*arguments), generate


@intrinsic
def row(_: Any, array: Any, index: Any) -> Any:
    """A pointer to one row of a C-ordered float32 matrix."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        matrix = context.make_array(signature.args[0])(context, builder, values[0])
        n_columns = cgutils.unpack_tuple(builder, matrix.shape)[1]
        return builder.gep(matrix.data, [builder.mul(values[1], n_columns)])

    return types.CPointer(types.float32)(array, types.intp), generate


@intrinsic(prefer_literal=True)
def load_lanes(_: Any, pointer: Any, column: Any, lanes: Any) -> Any:
    """A vector of a constant number of ``lanes``."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return builder.load(_address(builder, signature.return_type, *values[:2]), align=4)

    return Vector(lanes.literal_value)(pointer, types.intp, lanes), generate


@inlined
def load(pointer: Any, column: int) -> Any:
    return load_lanes(pointer, column, LANES)


@intrinsic
def store(_: Any, pointer: Any, column: Any, value: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(builder, value, *values[:2]), align=4)

    return types.void(pointer, types.intp, value), generate


@intrinsic(prefer_literal=True)
def prefetch(_: Any, pointer: Any, column: Any, lanes: Any) -> Any:
    """Start fetching a constant number of ``lanes`` into the cache. An address outside the array does no harm."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        start = builder.bitcast(builder.gep(values[0], [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [start.type, _INT, _INT, _INT])
        fetch = builder.module.declare_intrinsic("llvm.prefetch", [start.type], kind)
        for offset in range(0, 4 * lanes.literal_value, 64):
            builder.call(fetch, [builder.gep(start, [_INT(offset)]), _INT(0), _INT(3), _INT(1)])

    return types.void(pointer, types.intp, lanes), generate


@intrinsic(prefer_literal=True)
def zeros(_: Any, lanes: Any) -> Any:
    """A vector of a constant number of ``lanes``."""
    kind = Vector(lanes.literal_value)
    return kind(lanes), lambda *_: ir.Constant(kind.llvm, None)


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """A vector with ``number`` in every lane."""
    return _lanewise(lambda builder, value: value, number)


@intrinsic
def if_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def emit(builder: ir.IRBuilder, *v: ir.Value) -> ir.Value:
        return builder.select(builder.fcmp_ordered(">", v[0], v[1]), v[2], v[3])

    return _lanewise(emit, a, b, then, otherwise)


def _bounded(builder: ir.IRBuilder, x: ir.Value, compare: Callable[..., ir.Value], sign: str, bound: float) -> ir.Value:
    """``x`` where its bits compare so with those of ``bound``, and else that. Integers leave the multipliers free."""
    ints = ir.VectorType(_INT, LANES)
    bits, limit = builder.bitcast(x, ints), builder.bitcast(ir.Constant(vector.llvm, [bound] * LANES), ints)
    return builder.bitcast(builder.select(compare(sign, bits, limit), bits, limit), vector.llvm)


@intrinsic
def above_zero(_: Any, value: Any) -> Any:
    """``max(value, 0)``."""
    return _lanewise(lambda builder, x: _bounded(builder, x, builder.icmp_signed, ">", 0.0), value)


@intrinsic
def exp_below_zero(_: Any, value: Any) -> Any:
    """``exp(min(value, 0))`` to four parts in a million, as a power of two times a polynomial."""

    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        def constant(number: float) -> ir.Constant:
            return ir.Constant(vector.llvm, [number] * LANES)

        def multiply_add(*operands: ir.Value) -> ir.Value:
            kind = ir.FunctionType(vector.llvm, [vector.llvm] * 3)
            return builder.call(
                cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32"), operands
            )

        # As unsigned integers, negative numbers lie above positive ones and grow with their size.
        x = _bounded(builder, _bounded(builder, x, builder.icmp_signed, "<", 0.0), builder.icmp_unsigned, "<", -30.0)
        # Adding 1.5 * 2**23 rounds to a whole number. That lands in the lowest bits, with the 127 of an exponent.
        log2_e, rounder = constant(1 / math.log(2)), constant(1.5 * 2**23 + 127)
        rounded = multiply_add(x, log2_e, rounder)
        rest, result = multiply_add(x, log2_e, builder.fsub(rounder, rounded)), constant(_POWERS_OF_TWO[-1])
        for coefficient in _POWERS_OF_TWO[-2::-1]:
            result = multiply_add(result, rest, constant(coefficient))
        ints = ir.VectorType(_INT, LANES)
        power = builder.shl(builder.bitcast(rounded, ints), ir.Constant(ints, [23] * LANES))
        return builder.fmul(result, builder.bitcast(power, vector.llvm), flags=["contract"])

    return _lanewise(emit, value)


@intrinsic
def totals(_: Any, vectors: Any) -> Any:
    """The sum of each vector's lanes, for a tuple of them. Adding them in pairs shares the shuffles."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        sums, size = cgutils.unpack_tuple(builder, values[0]), vectors.dtype.lanes
        while size > REGISTER:
            size //= 2
            halves = list(range(size)), list(range(size, 2 * size))
            sums = [builder.fadd(*(_shuffle(builder, v, v, half) for half in halves)) for v in sums]
        # Each round adds the lanes that lie ``gap`` apart. Of a pair of vectors, the second's land in the upper ones.
        places, gap = [(number, 0) for number in range(len(sums))], size // 2
        while gap:
            low = [lane - gap + size if lane & gap else lane for lane in range(size)]
            halves = low, [lane + gap for lane in low]
            pairs = zip(sums[::2], [*sums[1::2], sums[-1]], strict=False)
            sums = [builder.fadd(*(_shuffle(builder, a, b, half) for half in halves)) for a, b in pairs]
            places, gap = [(number // 2, lane + gap * (number % 2)) for number, lane in places], gap // 2
        numbers = [builder.extract_element(sums[number], _INT(lane)) for number, lane in places]
        return context.make_tuple(builder, signature.return_type, numbers)

    return types.UniTuple(types.float32, len(vectors))(vectors), generate


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    """The number of bits that are set in a 64-bit word."""
    return types.int64(types.uint64), lambda context, builder, signature, values: builder.ctpop(values[0])


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _lanewise(lambda builder, *v: getattr(builder, instruction)(*v, flags=["contract"]), a, b)

    @overload(function)
    def choose(a, b):  # type: ignore[no-untyped-def]  # numba compares this signature with the lambda's
        return (lambda a, b: apply(a, b)) if isinstance(a, Vector) or isinstance(b, Vector) else None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
