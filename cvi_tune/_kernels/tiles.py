"""Tiles of distances between some rows and some columns.

Euclidean distances stay squared here; ``take_roots`` converts them.
"""

import math

import numpy as np

from cvi_tune._kernels.runtime import inlined, kernel, reducing_kernel
from cvi_tune._typing import FloatArray, IntArray

# A squared distance below this fraction of the squared norms has lost precision.
_CANCELLATION = 1e-4
_ROWS_IN_CACHE = 8
_ARCSINE_TERMS = tuple(
    math.comb(2 * k, k) / 4**k / (2 * k + 1) for k in range(7, -1, -1)
)


@inlined
def _add_features(
    points: FloatArray,
    rows: IntArray,
    columns: FloatArray,
    out: FloatArray,
    manhattan: bool,
) -> None:
    # Two rows by four features per pass is what fits in the vector registers. The
    # innermost loop indexes views: with 2-D indices its overlap check fails.
    last = len(rows) - 1
    for block in range(0, len(rows), _ROWS_IN_CACHE):
        for f in range(0, len(columns), 4):
            x0, x1, x2, x3 = columns[f], columns[f + 1], columns[f + 2], columns[f + 3]
            for i in range(block, min(block + _ROWS_IN_CACHE, len(rows)), 2):
                r, s = rows[i], rows[min(i + 1, last)]
                p0, p1 = points[r, f], points[r, f + 1]
                p2, p3 = points[r, f + 2], points[r, f + 3]
                q0, q1 = points[s, f], points[s, f + 1]
                q2, q3 = points[s, f + 2], points[s, f + 3]
                top, bottom = out[i], out[i + 1]
                for j in range(len(top)):
                    c0, c1, c2, c3 = x0[j], x1[j], x2[j], x3[j]
                    u, v = (top[j], bottom[j]) if f else (0.0, 0.0)
                    top[j] = _add_terms(
                        u, p0 - c0, p1 - c1, p2 - c2, p3 - c3, manhattan
                    )
                    bottom[j] = _add_terms(
                        v, q0 - c0, q1 - c1, q2 - c2, q3 - c3, manhattan
                    )


@inlined
def _add_terms(
    total: float, a: float, b: float, c: float, d: float, absolute: bool
) -> float:
    if absolute:
        return total + abs(a) + abs(b) + abs(c) + abs(d)
    return total + a * a + b * b + c * c + d * d


@kernel
def fill_squared_tile(
    points: FloatArray, rows: IntArray, columns: FloatArray, out: FloatArray
) -> None:
    """Sum squared differences.

    ``columns`` is features by columns, the features padded to a multiple of four,
    and ``out`` has an even number of rows.
    """
    _add_features(points, rows, columns, out, False)


@kernel
def fill_manhattan_tile(
    points: FloatArray, rows: IntArray, columns: FloatArray, out: FloatArray
) -> None:
    """Sum absolute differences, with the layout of ``fill_squared_tile``."""
    _add_features(points, rows, columns, out, True)


@kernel
def fill_gathered_tile(
    matrix: FloatArray, rows: IntArray, columns: IntArray, out: FloatArray
) -> None:
    """Copy entries of a distance matrix."""
    for i in range(len(rows)):
        row = np.uintp(rows[i])
        for j in range(len(columns)):
            out[i, j] = matrix[row, np.uintp(columns[j])]


@inlined
def _square_row(out: FloatArray, i: int, norm: float, norms: FloatArray) -> int:
    """Turn a row of dot products into squared distances; mark inexact ones with -1."""
    inexact_count = 0
    for j in range(len(norms)):
        total = norm + norms[j]
        square = total - 2 * out[i, j]
        is_inexact = square < _CANCELLATION * total
        out[i, j] = -1.0 if is_inexact else square
        inexact_count += is_inexact
    return inexact_count


@reducing_kernel
def square_dot_products(
    points: FloatArray,
    norms: FloatArray,
    rows: IntArray,
    columns: IntArray,
    out: FloatArray,
) -> None:
    """Turn dot products into squared distances, recomputing those that cancelled."""
    column_norms = norms[columns]
    for i, row in enumerate(rows):
        if not _square_row(out, i, norms[row], column_norms):
            continue
        for j, column in enumerate(columns):
            if out[i, j] < 0:
                total = 0.0
                for f in range(points.shape[1]):
                    total += (points[row, f] - points[column, f]) ** 2
                out[i, j] = total


@kernel
def fill_sparse_squared_tile(
    csr: tuple[FloatArray, IntArray, IntArray],
    norms: FloatArray,
    rows: IntArray,
    columns: IntArray,
    columns_csc: tuple[FloatArray, IntArray, IntArray],
    out: FloatArray,
) -> None:
    """Compute squared distances between sparse rows with sorted indices."""
    values, features, starts = csr
    column_values, column_indices, column_starts = columns_csc
    column_norms = norms[columns]
    for i, row in enumerate(rows):
        out[i] = 0.0
        for p in range(starts[row], starts[row + 1]):
            f = features[p]
            for q in range(np.uintp(column_starts[f]), np.uintp(column_starts[f + 1])):
                out[i, np.uintp(column_indices[q])] += values[p] * column_values[q]
        if _square_row(out, i, norms[row], column_norms):
            for j, column in enumerate(columns):
                if out[i, j] < 0:
                    out[i, j] = _compute_sparse_square(
                        values, features, starts, row, column
                    )


@inlined
def _compute_sparse_square(
    values: FloatArray, features: IntArray, starts: IntArray, a: int, b: int
) -> float:
    p, q, total = starts[a], starts[b], 0.0
    while p < starts[a + 1] or q < starts[b + 1]:
        f = features[p] if p < starts[a + 1] else math.inf
        g = features[q] if q < starts[b + 1] else math.inf
        total += ((values[p] if f <= g else 0) - (values[q] if g <= f else 0)) ** 2
        p, q = p + (f <= g), q + (g <= f)
    return total


@kernel
def take_roots(squares: FloatArray, unit: float) -> None:
    """Replace each value of a flat array by ``unit`` times its square root."""
    for i in range(len(squares)):
        squares[i] = math.sqrt(squares[i]) * unit


@kernel
def take_arcs(squares: FloatArray) -> None:
    """Replace each squared chord of the unit sphere, in a flat array, by its arc."""
    n_long = 0
    for i in range(len(squares)):
        # Numba's arcsine does not vectorise, and its series suffices for 1,200 km.
        s, series = squares[i] / 4, 0.0
        for term in _ARCSINE_TERMS:
            series = series * s + term
        is_short = s < 0.01
        squares[i] = 2 * math.sqrt(s) * series if is_short else -s
        n_long += not is_short
    for i in range(len(squares) if n_long else 0):
        if squares[i] < 0:
            squares[i] = 2 * math.asin(math.sqrt(min(-squares[i], 1.0)))
