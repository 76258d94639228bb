"""One pass over a distance matrix that collects what its validation needs."""

import numpy as np

from cvi_tune._kernels.minmax import fmax, fmin
from cvi_tune._kernels.runtime import kernel
from cvi_tune._typing import FloatArray

_BLOCK_COLUMNS = 136  # A multiple of 4. A power of two would thrash the cache.
# A relative asymmetry that scikit-learn accepts and that changes no index.
_NEGLIGIBLE_ASYMMETRY = 1e-9


@kernel
def _transpose_block(rows: FloatArray, start: int, stop: int, out: FloatArray) -> None:
    """Copy ``rows[:, start:stop].T`` to ``out``, four rows at a time."""
    last = len(rows) - 1
    for j in range(0, len(rows), 4):
        a, b = rows[j, start:stop], rows[min(j + 1, last), start:stop]
        c, d = rows[min(j + 2, last), start:stop], rows[min(j + 3, last), start:stop]
        for i in range(stop - start):
            out[i, j], out[i, j + 1] = a[i], b[i]
            out[i, j + 2], out[i, j + 3] = c[i], d[i]


@kernel
def summarize_rows(matrix: FloatArray, start: int, stop: int) -> tuple[float, ...]:
    """Compare rows ``start:stop``, up to the diagonal, with their transposes.

    Returns the minimum, the maximum, the largest asymmetry that is not negligible,
    and a checksum that is finite only if all entries are.
    """
    minimum, maximum, asymmetry = np.inf, -np.inf, 0.0
    transposed = np.empty((stop - start, _BLOCK_COLUMNS))
    sums = np.zeros(_BLOCK_COLUMNS)
    for first in range(0, stop, _BLOCK_COLUMNS):
        width = min(_BLOCK_COLUMNS, stop - first)
        _transpose_block(matrix[first : first + width], start, stop, transposed)
        for i in range(stop - start):
            row, other = matrix[start + i, first : first + width], transposed[i]
            for j in range(len(row)):
                difference = abs(row[j] - other[j])
                sums[j] += difference
                # fmin and fmax take no NaN; the checksum reports it.
                value = row[j] if row[j] == row[j] else 0.0
                minimum, maximum = fmin(minimum, value), fmax(maximum, value)
                is_asymmetric = difference > _NEGLIGIBLE_ASYMMETRY * value
                asymmetry = fmax(asymmetry, difference if is_asymmetric else 0.0)
    return minimum, maximum, asymmetry, sums.sum()
