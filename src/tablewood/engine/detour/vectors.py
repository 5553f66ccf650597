"""The vector operations that only lists of walkers need."""

# ruff: noqa: ANN001, ANN201, ANN202
# mypy: ignore-errors
# The functions here take Numba types and emit LLVM code; annotations would describe neither.

from llvmlite import ir
from numba import types
from numba.core import cgutils

from tablewood.engine.jit import inlined
from tablewood.engine.lanes import Vector, bits, intrinsic

_I32, _I64 = ir.IntType(32), ir.IntType(64)


@intrinsic
def gather(_, array, start, offsets):
    """Lane i is array[start + offsets[i]]. Offsets are not negative."""
    result = Vector(array.dtype, offsets.lanes)

    def emit(context, builder, signature, args):
        source = context.make_array(array)(context, builder, args[0])
        first = builder.gep(source.data, [args[1]])
        values = ir.Constant(context.get_value_type(result), None)
        for lane in map(_I32, range(offsets.lanes)):  # faster than AVX2's own instruction
            offset = builder.zext(builder.extract_element(args[2], lane), _I64)
            if context.enable_boundscheck:
                cgutils.do_boundscheck(context, builder, builder.add(args[1], offset), source.nitems)
            values = builder.insert_element(values, builder.load(builder.gep(first, [offset])), lane)
        return values

    return result(array, types.intp, offsets), emit


@intrinsic
def limit_for(_, array, threshold):
    """Eight copies of the largest number of the array's type that is not above the threshold."""
    result = Vector(array.dtype, 8)

    def emit(context, builder, signature, args):
        limit = args[1]
        if array.dtype == types.float32:
            nearest = builder.fptrunc(limit, ir.FloatType())
            code, too_high = (
                builder.bitcast(nearest, _I32),
                builder.fcmp_ordered(">", builder.fpext(nearest, limit.type), limit),
            )
            down = builder.select(builder.icmp_signed("<", code, _I32(0)), _I32(1), _I32(-1))
            limit = builder.bitcast(builder.add(code, builder.mul(down, builder.zext(too_high, _I32))), nearest.type)
        return _splat(builder, context.get_value_type(result), limit)

    return result(array, types.float64), emit


@inlined
def goes_right(values, limit, gaps):
    """Bit i says whether lane i is above the limit; for a gap, it is bit i of `gaps`."""
    return bits(values > limit) | ((bits(values == values) ^ 0xFF) & gaps)


@intrinsic
def shifted(_, vector, places):
    """Each 32-bit lane moved right by some bits."""

    def emit(context, builder, signature, args):
        return builder.lshr(args[0], _splat(builder, args[0].type, args[1]))

    return vector(vector, types.int32), emit


def _splat(builder, vector_type, value):
    first = builder.insert_element(vector_type(None), value, _I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_I32, vector_type.count)(None))
