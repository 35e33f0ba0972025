"""A SIMD vector of float32 for numba kernels.

numba vectorises a plain loop, but keeps no tile of sums in registers and has no vector exponential.
`Lanes` gives both, through LLVM's portable vector type. Its functions work inside kernels only.
Arithmetic takes two vectors, or a vector and a number.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import lower_builtin, models, register_model, type_callable

import speakerbench as sb
from speakerbench_plugins.kernels.jit import inline_kernel, operation

Lanes: TypeAlias = Any

# The features that numba files its cache under, so that no kernel meets arrays of another width.
_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
# Two registers wide, so that four running sums fill the processor's pipelines.
LANES = 32 if "+avx512f" in _FEATURES else 16

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_CACHE_LINE_BYTES = 64
_MANTISSA_BITS, _EXPONENT_BIAS = 23, 127
# Adding this rounds a number to a whole one, and leaves it as a biased exponent in the lowest bits.
# So `exp2` and `log2` are not for a `fast_kernel`, which would cancel the sum.
_ROUNDER = 2.0**_MANTISSA_BITS + _EXPONENT_BIAS


def aligned_empty(*shape: int) -> sb.Float32:
    """An array of the shape `(*shape, LANES)`, none of whose vectors straddles a cache line."""
    size = math.prod(shape) * LANES
    spare = np.empty(size + _CACHE_LINE_BYTES // 4, np.float32)
    return np.ndarray((*shape, LANES), np.float32, spare, -spare.ctypes.data % _CACHE_LINE_BYTES)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _constant(kind: Any, value: float) -> Any:
    return ir.Constant(kind, [value] * LANES)


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    return builder.shuffle_vector(vector, vector, mask)


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Hand `emit` a builder and vectors, with each number among the arguments spread over one."""

    def vector(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if kind == _lanes:
            return value
        number = context.cast(builder, value, kind, types.float32)
        first = builder.insert_element(_constant(_FLOATS, 0), number, ir.IntType(32)(0))
        return _shuffled(builder, first, [0] * LANES)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = zip(signature.args, values, strict=True)
        return emit(builder, *(vector(context, builder, *argument) for argument in arguments))

    return lower


def _define_operator(operation: Callable[..., Any], emit: Callable[..., Any]) -> None:
    type_callable(operation)(lambda _: lambda a, b: _lanes if _lanes in (a, b) else None)
    for kinds in ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)):
        lower_builtin(operation, *kinds)(_lowering(emit))


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, index_kinds = signature.args[:2]
    indices = zip(cgutils.unpack_tuple(builder, values[1]), index_kinds, strict=True)
    index = [context.cast(builder, value, of, types.intp) for value, of in indices]
    array = context.make_array(kind)(context, builder, values[0])
    first = cgutils.get_item_pointer(context, builder, kind, array, [*index, cgutils.intp_t(0)])
    return builder.bitcast(first, _FLOATS.as_pointer())


def _holds_vectors(array: Any, index: Any) -> bool:
    return bool(
        array.dtype == types.float32 and array.layout == "C" and array.ndim == len(index) + 1
    )


@operation
def load(_: Any, array: Any, index: Any) -> Any:
    """`array[index]`, where `index` is a tuple and the last axis is `LANES` long."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return (_lanes(array, index), lower) if _holds_vectors(array, index) else None


@operation
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """`array[index] = vector`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=4)
        return context.get_dummy_value()

    return (types.none(array, index, _lanes), lower) if _holds_vectors(array, index) else None


@operation
def spread(_: Any, number: Any) -> Any:
    """One number in every lane."""
    return _lanes(number), _lowering(lambda builder, vector: vector)


@operation
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a·b + c`, in one instruction where the processor has it."""

    def emit(builder: Any, *vectors: Any) -> Any:
        kind, name = ir.FunctionType(_FLOATS, [_FLOATS] * 3), f"llvm.fmuladd.v{LANES}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), vectors)

    return _lanes(a, b, c), _lowering(emit)


@operation
def maximum(_: Any, a: Any, b: Any) -> Any:
    """The greater in each lane, or `b` where either is NaN."""
    return _lanes(a, b), _lowering(lambda ir_, a, b: ir_.select(ir_.fcmp_ordered(">", a, b), a, b))


@operation
def minimum(_: Any, a: Any, b: Any) -> Any:
    """The lesser in each lane, or `b` where either is NaN."""
    return _lanes(a, b), _lowering(lambda ir_, a, b: ir_.select(ir_.fcmp_ordered("<", a, b), a, b))


@operation
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(builder: Any, vector: Any) -> Any:
        while half := vector.type.count // 2:
            low, high = list(range(half)), list(range(half, 2 * half))
            vector = builder.fadd(_shuffled(builder, vector, low), _shuffled(builder, vector, high))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float32(vector), _lowering(emit)


@operation
def _power_of_two(_: Any, rounded: Any) -> Any:
    """2ⁿ, from n + `_ROUNDER`."""

    def emit(builder: Any, rounded: Any) -> Any:
        bits = builder.shl(
            builder.bitcast(rounded, _INTEGERS), _constant(_INTEGERS, _MANTISSA_BITS)
        )
        return builder.bitcast(bits, _FLOATS)

    return _lanes(rounded), _lowering(emit)


@operation
def _biased_exponent(_: Any, vector: Any) -> Any:
    def emit(builder: Any, vector: Any) -> Any:
        bits = builder.bitcast(vector, _INTEGERS)
        return builder.sitofp(builder.lshr(bits, _constant(_INTEGERS, _MANTISSA_BITS)), _FLOATS)

    return _lanes(vector), _lowering(emit)


@inline_kernel
def exp2(x: Lanes) -> Lanes:
    """2ˣ for x ≤ 0, to 4 parts in a million. It stops at 2⁻⁶⁰, well above the slow subnormals."""
    clamped = maximum(-60.0, x)
    rounded = clamped + _ROUNDER
    f = clamped - (rounded - _ROUNDER)
    # The polynomial that meets 2ᶠ at the five Chebyshev nodes of [−½, ½].
    series = fma(fma(fma(fma(0.00966637, f, 0.05592198), f, 0.24022349), f, 0.69312105), f, 1.0)
    return series * _power_of_two(rounded)


@inline_kernel
def log2(x: Lanes) -> Lanes:
    """log₂ x for positive, normal x, by the series of 2·artanh((m − 1) / (m + 1)) for m near 1."""
    whole = _biased_exponent(x * math.sqrt(2.0)) - _EXPONENT_BIAS
    power = _power_of_two(whole + _ROUNDER)
    z = (x - power) / (x + power)
    square = z * z
    series = fma(fma(fma(1 / 7, square, 1 / 5), square, 1 / 3), square, 1.0)
    return fma(series * z, 2 / math.log(2.0), whole)
