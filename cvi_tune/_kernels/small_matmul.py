"""A product of matrices that fit in the first-level cache.

At this size BLAS spends half its time repacking its operands, and LLVM cannot keep
the sums of a plain loop in vector registers. So the innermost block is LLVM IR.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from cvi_tune._typing import FloatArray

#: The number of columns must be a multiple of this.
LANES = 8
_BLOCK_ROWS = 4


def small_matmul(left: FloatArray, right: FloatArray, out: FloatArray) -> None:
    """Write ``left @ right``. Rows of ``right`` and ``out`` must be contiguous."""
    np.matmul(left, right, out=out)


@overload(small_matmul)
def _overload_small_matmul(left, right, out) -> Callable[..., None]:  # type: ignore[no-untyped-def]
    def multiply_blocks(left, right, out) -> None:  # type: ignore[no-untyped-def]
        last = len(left) - 1
        for i in range(0, len(left), _BLOCK_ROWS):
            # A short last block repeats its last row.
            rows = i, min(i + 1, last), min(i + 2, last), min(i + 3, last)
            for column in range(0, right.shape[1], LANES):
                _multiply_block(left, right, out, rows, column)  # type: ignore[call-arg]

    return multiply_blocks


@intrinsic
def _multiply_block(
    _: Any, left: Any, right: Any, out: Any, rows: Any, column: Any
) -> Any:
    """Write ``(left @ right)[rows, column : column + LANES]`` to that slice of out."""
    vector = ir.VectorType(ir.DoubleType(), LANES)
    zeros = ir.Constant(vector, None)
    lane_zero = ir.Constant(ir.IntType(32), 0)
    all_lane_zero = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        left, right, out = (
            (array_type, context.make_array(array_type)(context, builder, value))
            for array_type, value in zip(signature.args[:3], values[:3], strict=True)
        )
        rows, column = cgutils.unpack_tuple(builder, values[3]), values[4]

        def get_pointer(array: Any, *index: Any) -> Any:
            array_type, value = array
            return cgutils.get_item_pointer(context, builder, array_type, value, index)

        def get_vector_pointer(array: Any, row: Any) -> Any:
            return builder.bitcast(get_pointer(array, row, column), vector.as_pointer())

        sums = [cgutils.alloca_once_value(builder, zeros) for _ in rows]
        depth = builder.extract_value(right[1].shape, 0)
        with cgutils.for_range(builder, depth) as loop:
            strip = builder.load(get_vector_pointer(right, loop.index), align=8)
            for row, total in zip(rows, sums, strict=True):
                factor = builder.load(get_pointer(left, row, loop.index))
                factor = builder.insert_element(zeros, factor, lane_zero)
                factor = builder.shuffle_vector(factor, zeros, all_lane_zero)
                term = builder.fmul(factor, strip, flags=["contract"])
                updated = builder.fadd(builder.load(total), term, flags=["contract"])
                builder.store(updated, total)
        for row, total in zip(rows, sums, strict=True):
            builder.store(builder.load(total), get_vector_pointer(out, row), align=8)

    return types.void(left, right, out, rows, column), generate
