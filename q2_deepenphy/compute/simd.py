"""A vector of float32 lanes for numba, so that the kernel need not hope for auto-vectorisation.

A vector spans several registers, which hides the latency of chained multiply-adds. LLVM lowers it
to whatever the processor has.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic, models, overload, register_model
from numpy.polynomial import Chebyshev, Polynomial

# These are the features that numba compiles for and keys its cache by, so a cached kernel has this width.
_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
LANES = 64 if "+avx512f" in _FEATURES else 16

NARROW = 8
"""The lanes of a vector for work that has only a few columns."""

_INT = ir.IntType(32)
_SECANTS = Chebyshev.interpolate(lambda x: (2**x - 1) / x, 5, (-0.5, 0.5)).truncate(5)
_POWERS_OF_TWO: list[float] = [1.0, *_SECANTS.convert(kind=Polynomial).coef.real.tolist()]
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


def _loader(kind: Vector) -> Any:
    @intrinsic
    def load(_: Any, pointer: Any, column: Any) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
            return builder.load(_address(builder, kind, *values), align=4)

        return kind(pointer, types.intp), generate

    return load


load, load_narrow = _loader(vector), _loader(Vector(NARROW))


@intrinsic
def store(_: Any, pointer: Any, column: Any, value: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(builder, value, *values[:2]), align=4)

    return types.void(pointer, types.intp, value), generate


@intrinsic
def prefetch(_: Any, pointer: Any, column: Any) -> Any:
    """Start fetching a vector into the cache. An address outside the array does no harm."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        start = builder.bitcast(builder.gep(values[0], [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [start.type, _INT, _INT, _INT])
        fetch = builder.module.declare_intrinsic("llvm.prefetch", [start.type], kind)
        for offset in range(0, 4 * LANES, 64):
            builder.call(fetch, [builder.gep(start, [_INT(offset)]), _INT(0), _INT(3), _INT(1)])

    return types.void(pointer, types.intp), generate


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """A vector with ``number`` in every lane."""
    return _lanewise(lambda builder, value: value, number)


@intrinsic
def if_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def emit(builder: ir.IRBuilder, *v: ir.Value) -> ir.Value:
        return builder.select(builder.fcmp_ordered(">", v[0], v[1]), v[2], v[3])

    return _lanewise(emit, a, b, then, otherwise)


@intrinsic
def exp_below_zero(_: Any, value: Any) -> Any:
    """``exp(min(value, 0))`` to float32 accuracy, as a power of two times a polynomial."""

    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        def constant(number: float) -> ir.Constant:
            return ir.Constant(vector.llvm, [number] * LANES)

        for comparison, bound in ("<", constant(0.0)), (">", constant(-30.0)):
            x = builder.select(builder.fcmp_ordered(comparison, x, bound), x, bound)
        # Adding 1.5 * 2**23 rounds to a whole number, and leaves that number in the lowest bits.
        log2, rounder = builder.fmul(x, constant(1 / math.log(2)), flags=["contract"]), constant(1.5 * 2**23)
        rounded = builder.fadd(log2, rounder, flags=["contract"])
        rest = builder.fsub(log2, builder.fsub(rounded, rounder), flags=["contract"])
        result = constant(_POWERS_OF_TWO[-1])
        for coefficient in _POWERS_OF_TWO[-2::-1]:
            product = builder.fmul(result, rest, flags=["contract"])
            result = builder.fadd(product, constant(coefficient), flags=["contract"])
        ints = ir.VectorType(_INT, LANES)
        exponent = builder.shl(builder.bitcast(rounded, ints), ir.Constant(ints, [23] * LANES))
        return builder.bitcast(builder.add(builder.bitcast(result, ints), exponent), vector.llvm)

    return _lanewise(emit, value)


@intrinsic
def totals(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The sum of each of four vectors' lanes. Adding them together shares the shuffles."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        def fold(left: ir.Value, right: ir.Value, size: int, run: int) -> ir.Value:
            """Add the halves of each ``run`` of the first ``size`` lanes of both."""
            low = [lane for lane in range(size) if lane % run < run // 2]
            high = [lane + run // 2 for lane in low]
            return builder.fadd(_shuffle(builder, left, right, low), _shuffle(builder, left, right, high))

        run = LANES
        while run > LANES // 4:
            values, run = [fold(v, v, run, run) for v in values], run // 2
        pairs = [fold(values[i], values[i + 1], 2 * run, run) for i in (0, 2)]
        joined, run = fold(pairs[0], pairs[1], 2 * run, run // 2), run // 4
        while run > 1:
            joined, run = fold(joined, joined, 4 * run, run), run // 2
        sums = [builder.extract_element(joined, _INT(lane)) for lane in range(4)]
        return context.make_tuple(builder, signature.return_type, sums)

    return types.UniTuple(types.float32, 4)(vector, vector, vector, vector), generate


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
