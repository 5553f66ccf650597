"""The vector operations that only lists of walkers need."""

# ruff: noqa: ANN001, ANN201, ANN202
# mypy: ignore-errors
# The functions here take Numba types and emit LLVM code; annotations would describe neither.

from llvmlite import ir
from numba import types
from numba.core import cgutils

from tablewood.engine.lanes import Vector, intrinsic

_I32, _I64 = ir.IntType(32), ir.IntType(64)


@intrinsic
def gather(_, array, start, offsets):
    """Lane i is array[start + offsets[i]]. Offsets are not negative."""
    result = Vector(array.dtype, offsets.lanes)

    def emit(context, builder, signature, args):
        source = context.make_array(array)(context, builder, args[0])
        first = builder.gep(source.data, [args[1]])
        values = ir.Constant(context.get_value_type(result), None)
        for lane in map(_I32, range(offsets.lanes)):
            offset = builder.zext(builder.extract_element(args[2], lane), _I64)
            if context.enable_boundscheck:
                cgutils.do_boundscheck(context, builder, builder.add(args[1], offset), source.nitems)
            values = builder.insert_element(values, builder.load(builder.gep(first, [offset])), lane)
        return values

    return result(array, types.intp, offsets), emit


@intrinsic
def goes_right(_, values, threshold, gaps):
    """Bit i says whether lane i is above the threshold; for a gap, it is bit i of `gaps`."""

    def emit(context, builder, signature, args):
        wide = ir.VectorType(ir.DoubleType(), values.lanes)
        numbers = args[0] if args[0].type == wide else builder.fpext(args[0], wide)
        limit = builder.insert_element(wide(None), args[1], _I32(0))
        limit = builder.shuffle_vector(limit, limit, ir.VectorType(_I32, values.lanes)(None))
        above, missing = (
            builder.zext(builder.bitcast(mask, ir.IntType(values.lanes)), _I64)
            for mask in (builder.fcmp_ordered(">", numbers, limit), builder.fcmp_unordered("uno", args[0], args[0]))
        )
        return builder.or_(above, builder.and_(missing, args[2]))

    return types.int64(values, types.float64, types.int64), emit


@intrinsic
def shifted(_, vector, places):
    """Each 32-bit lane moved right by some bits."""

    def emit(context, builder, signature, args):
        amounts = builder.insert_element(args[0].type(None), args[1], _I32(0))
        return builder.lshr(args[0], builder.shuffle_vector(amounts, amounts, args[0].type(None)))

    return vector(vector, types.int32), emit
