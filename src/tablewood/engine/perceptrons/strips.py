"""A strip: one unit's float32 values for a few rows, as two of this CPU's widest vectors."""

# ruff: noqa: ANN001, ANN201, ANN202
# mypy: ignore-errors
# The functions here take Numba types and emit LLVM code; annotations would describe neither.

from llvmlite import ir
from numba.core import cgutils
from numba.core.registry import cpu_target

from tablewood.engine.lanes import intrinsic, loader, splatter

STRIP = 32 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2].split(",") else 16  # rows
load, splat = loader(STRIP), splatter(STRIP)


@intrinsic
def multiply_add(_, a, b, c):
    """a * b + c, in one instruction where the CPU has it."""

    def emit(context, builder, signature, args):
        shape = ir.FunctionType(args[0].type, [args[0].type] * 3)
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, f"llvm.fmuladd.v{a.lanes}f32"), args)

    return a(a, b, c), emit
