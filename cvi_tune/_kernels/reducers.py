"""Reductions of one tile of distances.

The group reducers use each pair twice. Rows and columns are sorted by group:
``column_results[g, j]`` reduces the rows of group ``g``, and
``row_results[s, offset + i]`` the columns ``bounds[s]:bounds[s + 1]``. Unsigned indices
let the loops vectorise.
"""

import numpy as np

from cvi_tune._kernels.minmax import fmin
from cvi_tune._kernels.runtime import reducing_kernel
from cvi_tune._typing import FloatArray, IntArray


@reducing_kernel
def sum_by_group(
    tile: FloatArray,
    offset: int,
    groups: IntArray,
    bounds: IntArray,
    column_results: FloatArray,
    row_results: FloatArray,
    weights: FloatArray,
    column_weights: FloatArray,
    take_roots: bool,
) -> None:
    """Accumulate weighted sums of the entries, or of their square roots."""
    for i in range(len(tile)):
        group, weight = np.uintp(groups[offset + i]), weights[offset + i]
        for s in range(len(bounds) - 1):
            total = 0.0
            for j in range(np.uintp(bounds[s]), np.uintp(bounds[s + 1])):
                value = np.sqrt(tile[i, j]) if take_roots else tile[i, j]
                total += value * column_weights[j]
                column_results[group, j] += value * weight
            row_results[s, offset + i] = total


@reducing_kernel
def min_by_group(
    tile: FloatArray,
    offset: int,
    groups: IntArray,
    bounds: IntArray,
    column_results: FloatArray,
    row_results: FloatArray,
) -> None:
    """Accumulate the minima of the entries."""
    for i in range(len(tile)):
        group = np.uintp(groups[offset + i])
        for s in range(len(bounds) - 1):
            minimum = np.inf
            for j in range(np.uintp(bounds[s]), np.uintp(bounds[s + 1])):
                value = tile[i, j]
                minimum = fmin(minimum, value)
                column_results[group, j] = fmin(column_results[group, j], value)
            row_results[s, offset + i] = minimum
