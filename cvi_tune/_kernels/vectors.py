"""Vector operations on padded rows, which Numba does not generate from loops."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

#: Matrices are C-ordered, and their rows are zero-padded to a multiple of this.
LANE_COUNT = 16
CACHE_LINE_BYTES = 64

_INT32 = ir.IntType(32)
# To a type checker, callers would appear to omit the typing context.
_intrinsic: Callable[[Any], Any] = intrinsic


def _get_row(context: Any, builder: Any, array_type: Any, array: Any, row: Any) -> Any:
    """Return a pointer to the vectors of a matrix's row, and their count."""
    matrix = context.make_array(array_type)(context, builder, array)
    width = builder.extract_value(matrix.shape, 1)
    start = builder.gep(matrix.data, [builder.mul(row, width)])
    vector_type = ir.VectorType(context.get_data_type(array_type.dtype), LANE_COUNT)
    count = builder.udiv(width, width.type(LANE_COUNT))
    return builder.bitcast(start, vector_type.as_pointer()), count


def _load_vector(builder: Any, pointer: Any, index: Any) -> Any:
    return builder.load(builder.gep(pointer, [index]), align=1)


def _select_lanes(builder: Any, vector: Any, lanes: range) -> Any:
    mask = ir.VectorType(_INT32, len(lanes))(list(lanes))
    return builder.shuffle_vector(vector, vector, mask)


def _sum_lanes(builder: Any, vector: Any, add: Any) -> Any:
    while half := vector.type.count // 2:
        vector = add(
            _select_lanes(builder, vector, range(half)),
            _select_lanes(builder, vector, range(half, 2 * half)),
        )
    return builder.extract_element(vector, _INT32(0))


@_intrinsic
def prefetch_row(_: Any, matrix: Any, row: Any) -> Any:
    """Start loading ``matrix[row]`` into the cache."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start, count = _get_row(context, builder, matrix, *args)
        start = builder.bitcast(start, cgutils.voidptr_t)
        size = builder.mul(count, count.type(LANE_COUNT * matrix.dtype.bitwidth // 8))
        prefetch = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(ir.VoidType(), [start.type, _INT32, _INT32, _INT32]),
            "llvm.prefetch.p0",
        )
        step = size.type(CACHE_LINE_BYTES)
        with cgutils.for_range_slice(builder, size.type(0), size, step) as (offset, _):
            # A read, of data, to be kept in every cache level.
            options = _INT32(0), _INT32(3), _INT32(1)
            builder.call(prefetch, [builder.gep(start, [offset]), *options])

    return types.void(matrix, types.intp), generate_code


@_intrinsic
def compute_squared_distance(_: Any, left: Any, i: Any, right: Any, j: Any) -> Any:
    """Return the squared distance between float32 rows ``left[i]`` and ``right[j]``."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        x, count = _get_row(context, builder, left, *args[:2])
        y, _ = _get_row(context, builder, right, *args[2:])
        total = cgutils.alloca_once_value(
            builder, ir.VectorType(ir.FloatType(), LANE_COUNT)(None)
        )
        with cgutils.for_range(builder, count) as loop:
            difference = builder.fsub(
                _load_vector(builder, x, loop.index),
                _load_vector(builder, y, loop.index),
            )
            square = builder.fmul(difference, difference)
            builder.store(builder.fadd(builder.load(total), square), total)
        return _sum_lanes(builder, builder.load(total), builder.fadd)

    return types.float32(left, types.intp, right, types.intp), generate_code


@_intrinsic
def compute_integer_dot(_: Any, left: Any, i: Any, right: Any, j: Any) -> Any:
    """Return the dot product of int8 rows ``left[i]`` and ``right[j]``."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        x, count = _get_row(context, builder, left, *args[:2])
        y, _ = _get_row(context, builder, right, *args[2:])
        widened = ir.VectorType(_INT32, LANE_COUNT)
        total = cgutils.alloca_once_value(
            builder, ir.VectorType(_INT32, LANE_COUNT // 2)(None)
        )
        with cgutils.for_range(builder, count) as loop:
            products = builder.mul(
                builder.sext(_load_vector(builder, x, loop.index), widened),
                builder.sext(_load_vector(builder, y, loop.index), widened),
            )
            # Adding adjacent products compiles to one multiply-add instruction.
            pairs = builder.add(
                _select_lanes(builder, products, range(0, LANE_COUNT, 2)),
                _select_lanes(builder, products, range(1, LANE_COUNT, 2)),
            )
            builder.store(builder.add(builder.load(total), pairs), total)
        return _sum_lanes(builder, builder.load(total), builder.add)

    return types.int32(left, types.intp, right, types.intp), generate_code
