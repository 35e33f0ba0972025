"""The two float64 vector operations of sifting. numba's own vectoriser finds neither.

They work inside kernels only, through LLVM's portable vector type, and check no bounds.
"""

from typing import Any

from llvmlite import ir
from numba import types

from speakerbench_plugins.kernels.jit import operation

COMPARED = 64
EVALUATED = 8


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, width: int) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return builder.bitcast(first, ir.VectorType(ir.DoubleType(), width).as_pointer())


def _spread(builder: Any, number: Any) -> Any:
    blank = ir.Constant(ir.VectorType(ir.DoubleType(), EVALUATED), None)
    vector = builder.insert_element(blank, number, ir.IntType(32)(0))
    firsts = ir.Constant(ir.VectorType(ir.IntType(32), EVALUATED), None)
    return builder.shuffle_vector(vector, vector, firsts)


@operation
def rising_bits(_: Any, signal: Any, start: Any) -> Any:
    """Bit j, of `COMPARED`, is set where `signal[start + j + 1] > signal[start + j]`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, index = values
        here, after = (
            builder.load(_address(context, builder, signal, array, at, COMPARED), align=8)
            for at in (index, builder.add(index, index.type(1)))
        )
        return builder.bitcast(builder.fcmp_ordered(">", after, here), ir.IntType(COMPARED))

    return types.int64(signal, types.intp), lower


@operation
def subtract_cubic(_: Any, source: Any, target: Any, start: Any, offset: Any, cubic: Any) -> Any:
    """`target[start + j] = source[start + j] − cubic(offset + j)`, for j under `EVALUATED`.

    `cubic` is four coefficients, the highest power first.
    """

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        before, after, index, first, terms = values
        steps = ir.Constant(ir.VectorType(ir.DoubleType(), EVALUATED), list(range(EVALUATED)))
        x = builder.fadd(_spread(builder, first), steps)
        value, *rest = (_spread(builder, builder.extract_value(terms, i)) for i in range(4))
        for term in rest:
            value = builder.fadd(
                builder.fmul(value, x, flags=["contract"]), term, flags=["contract"]
            )
        old = builder.load(_address(context, builder, source, before, index, EVALUATED), align=8)
        place = _address(context, builder, target, after, index, EVALUATED)
        builder.store(builder.fsub(old, value), place, align=8)
        return context.get_dummy_value()

    coefficients = types.UniTuple(types.float64, 4)
    return types.none(source, target, types.intp, types.float64, coefficients), lower
