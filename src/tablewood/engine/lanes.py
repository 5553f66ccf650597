"""A small SIMD vector type for Numba. LLVM lowers it to AVX2, AVX-512 or NEON.

Arithmetic and comparisons work lane by lane, on two vectors of one type. Integer lanes are signed, and wrap.
"""

# ruff: noqa: ANN001, ANN201, ANN202
# mypy: ignore-errors
# The functions here take Numba types and emit LLVM code; annotations would describe neither.

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

Lanes = Any  # a vector, in annotations

_I32 = ir.IntType(32)
intrinsic: Any = extending.intrinsic  # its stubs count the typing context among the arguments

# Row m lists the set bits of m: `permute` by it moves the lanes chosen by a mask to the front.
CHOSEN_FIRST = np.array([sorted(range(8), key=lambda lane: not m >> lane & 1) for m in range(256)], np.int8).ravel()


class Vector(types.Type):
    def __init__(self, dtype: types.Type, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(name=f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager, vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.lanes))


def _is_float(vector):
    return isinstance(vector.dtype, types.Float)


def _pointer(context, builder, array_type, array, index, vector):
    array = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        for end in (index, builder.add(index, index.type(vector.lanes - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    return builder.bitcast(builder.gep(array.data, [index]), context.get_value_type(vector).as_pointer())


def loader(lanes):
    @intrinsic
    def load(_, array, index):
        vector = Vector(array.dtype, lanes)

        def emit(context, builder, signature, args):
            pointer = _pointer(context, builder, array, *args, vector)
            return builder.load(pointer, align=1, typ=context.get_value_type(vector))

        return vector(array, types.intp), emit

    return load


load8, load16 = loader(8), loader(16)


@intrinsic
def store(_, array, index, vector):
    def emit(context, builder, signature, args):
        builder.store(args[2], _pointer(context, builder, array, *args[:2], vector), align=1)

    return (types.void(array, types.intp, vector), emit) if array.dtype == vector.dtype else None


def splatter(lanes):
    @intrinsic
    def splat(_, value):
        vector = Vector(value, lanes)

        def emit(context, builder, signature, args):
            empty = ir.Constant(context.get_value_type(vector), None)
            first = builder.insert_element(empty, args[0], _I32(0))
            return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_I32, lanes), None))

        return vector(value), emit

    return splat


splat8, splat16 = splatter(8), splatter(16)


@intrinsic
def halves(_, vector):
    """The same bits as 16-bit lanes."""
    result = Vector(types.int16, vector.lanes * vector.dtype.bitwidth // 16)
    return result(vector), lambda context, builder, _, args: builder.bitcast(args[0], context.get_value_type(result))


@intrinsic
def doubled(_, vector):
    """The lanes, and then the same lanes again."""
    order = ir.VectorType(_I32, 2 * vector.lanes)([*range(vector.lanes)] * 2)
    result = Vector(vector.dtype, 2 * vector.lanes)
    return result(vector), lambda context, builder, _, args: builder.shuffle_vector(args[0], args[0], order)


@intrinsic
def prefetch(_, array, index):
    """Start to load an element into the cache."""

    def emit(context, builder, signature, args):
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
        hint = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(hint, [address, _I32(0), _I32(3), _I32(1)])  # to read, to keep, and data rather than code

    return types.void(array, types.intp), emit


@intrinsic
def to_float(_, vector):
    result = Vector(types.float32, vector.lanes)
    return result(vector), lambda context, builder, _, args: builder.sitofp(args[0], context.get_value_type(result))


@intrinsic
def to_int(_, vector):
    """Round toward zero."""
    result = Vector(types.int32, vector.lanes)
    return result(vector), lambda context, builder, _, args: builder.fptosi(args[0], context.get_value_type(result))


@intrinsic
def where(_, mask, then, otherwise):
    return then(mask, then, otherwise), lambda context, builder, _, args: builder.select(*args)


@intrinsic
def fraction_of(_, a, b):
    """a * b / 65,536, with 16-bit lanes read as unsigned."""

    def emit(context, builder, signature, args):
        wide = ir.VectorType(_I32, a.lanes)
        product = builder.mul(*(builder.zext(arg, wide) for arg in args))
        return builder.trunc(builder.lshr(product, ir.Constant(wide, [16] * a.lanes)), args[0].type)

    return a(a, b), emit


@intrinsic
def permute(_, vector, order):
    """Lane i of the result is lane order[i] of the vector. LLVM has no portable name for this instruction."""

    def emit(context, builder, signature, args):
        has_avx2 = "+avx2" in context.codegen().magic_tuple()[2].split(",")
        if has_avx2 and vector.lanes == 8 and vector.dtype.bitwidth in (16, 32):
            return _permute_with_avx2(builder, args[0], builder.zext(args[1], args[0].type))
        result = args[0]
        for lane in map(_I32, range(vector.lanes)):
            source = builder.zext(builder.extract_element(args[1], lane), _I32)
            result = builder.insert_element(result, builder.extract_element(args[0], source), lane)
        return result

    return vector(vector, order), emit


def _permute_with_avx2(builder, values, order):
    name, operand = "llvm.x86.avx2.permd", values.type
    if values.type.element.width == 16:  # shuffle bytes: lane k is bytes 2k and 2k + 1
        name, operand = "llvm.x86.ssse3.pshuf.b.128", ir.VectorType(ir.IntType(8), 16)
        order = builder.add(builder.mul(order, order.type([0x202] * 8)), order.type([0x100] * 8))
    shuffle = cgutils.get_or_insert_function(builder.module, ir.FunctionType(operand, [operand, operand]), name)
    return builder.bitcast(
        builder.call(shuffle, [builder.bitcast(arg, operand) for arg in (values, order)]), values.type
    )


@intrinsic
def bits(_, mask):
    """An integer whose bit i is lane i of the mask."""

    def emit(context, builder, signature, args):
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.lanes)), ir.IntType(64))

    return types.int64(mask), emit


@intrinsic
def count_bits(_, number):
    return types.int64(types.int64), lambda context, builder, _, args: builder.ctpop(args[0])


@intrinsic
def first_bit(_, number):
    return types.int64(types.int64), lambda context, builder, _, args: builder.cttz(args[0], ir.IntType(1)(0))


@intrinsic
def lane_of(_, vector, lane):
    return vector.dtype(vector, types.intp), lambda context, builder, _, args: builder.extract_element(*args)


def _define(function, emit, gives_mask=False):
    @type_callable(function)
    def _(context):
        def result(a, b):
            if isinstance(a, Vector) and a == b:
                return Vector(types.boolean, a.lanes) if gives_mask else a
            return None

        return result

    lower_builtin(function, Vector, Vector)(
        lambda _, builder, call, args: emit(builder, _is_float(call.args[0]), *args)
    )


def _arithmetic(on_integers, on_floats):
    return lambda builder, floats, a, b: getattr(builder, on_floats if floats else on_integers)(a, b)


def _comparison(sign):
    return lambda builder, floats, a, b: (builder.fcmp_ordered if floats else builder.icmp_signed)(sign, a, b)


def _extreme(sign):
    return lambda builder, floats, a, b: builder.select(_comparison(sign)(builder, floats, a, b), a, b)


def _reduction(combine):
    @intrinsic
    def reduce(_, vector):
        def emit(context, builder, signature, args):
            result, half = args[0], vector.lanes // 2
            while half:
                turn = ir.VectorType(_I32, vector.lanes)([lane ^ half for lane in range(vector.lanes)])
                result = combine(builder, _is_float(vector), result, builder.shuffle_vector(result, result, turn))
                half //= 2
            return builder.extract_element(result, _I32(0))

        return vector.dtype(vector), emit

    return reduce


greatest, total = _reduction(_extreme(">")), _reduction(_arithmetic("add", "fadd"))

_define(operator.add, _arithmetic("add", "fadd"))
_define(operator.sub, _arithmetic("sub", "fsub"))
_define(operator.mul, _arithmetic("mul", "fmul"))
_define(operator.truediv, _arithmetic(None, "fdiv"))
_define(operator.and_, _arithmetic("and_", None))
_define(operator.or_, _arithmetic("or_", None))
_define(operator.xor, _arithmetic("xor", None))
_define(operator.gt, _comparison(">"), gives_mask=True)
_define(operator.eq, _comparison("=="), gives_mask=True)
_define(min, _extreme("<"))
_define(max, _extreme(">"))
