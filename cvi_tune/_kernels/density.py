"""Gaussian density, from tiles of distances or in linear time through a grid.

A Gaussian is the convolution of two narrower ones, and the trapezoid rule integrates
that convolution to machine precision. So points are spread onto a grid with one narrow
Gaussian and read back with the other.
"""

import math

import numpy as np

from cvi_tune._kernels.exponential import LOG2_E, exp2
from cvi_tune._kernels.minmax import fmin
from cvi_tune._kernels.runtime import inlined, kernel, reducing_kernel
from cvi_tune._typing import FloatArray, IntArray

# In bandwidths. The rule's error and the stencil's truncation are both about 1e-15.
SPACING = 0.375
STENCIL = 32
_NORMALIZATION = math.sqrt(SPACING * math.sqrt(2 / math.pi))

# Terms below 2**-120 are 1e-24 of the smallest density range that VIASCKDE resolves.
_MIN_EXPONENT = -120.0
_CHUNK_SIZE = 128


@kernel
def apply_gaussian(values: FloatArray, factor: float) -> None:
    """Replace each value of a flat array by ``exp2(factor * value)``; factor < 0.

    A chunk in which every result is negligible is set to 0 without evaluating it.
    """
    for start in range(0, len(values), _CHUNK_SIZE):
        chunk = values[start : start + _CHUNK_SIZE]
        minimum = np.inf
        for i in range(len(chunk)):
            minimum = fmin(minimum, chunk[i])
        if factor * minimum < _MIN_EXPONENT:
            for i in range(len(chunk)):
                chunk[i] = 0.0
        else:
            for i in range(len(chunk)):
                chunk[i] = exp2(factor * chunk[i])


@inlined
def _fill_stencil(
    coordinates: FloatArray, i: int, strides: IntArray, stencil: FloatArray
) -> int:
    """Fill point ``i``'s stencil along each axis; return its first grid cell."""
    corner = 0
    for axis in range(coordinates.shape[1]):
        cell = int(coordinates[i, axis])
        center = coordinates[i, axis] - cell + (STENCIL // 2 - 1)
        corner += cell * strides[axis]
        for t in range(STENCIL):
            stencil[axis, t] = -(((t - center) * SPACING) ** 2)
    flat = stencil.reshape(-1)
    for t in range(coordinates.shape[1] * STENCIL):
        flat[t] = _NORMALIZATION * exp2(LOG2_E * flat[t])
    return corner


@kernel
def spread_to_grid(
    coordinates: FloatArray, weights: FloatArray, strides: IntArray, grid: FloatArray
) -> None:
    """Add points, in grid units, to a flat grid whose first axis is contiguous."""
    stencil = np.ones((3, STENCIL))
    for i in range(len(coordinates)):
        corner = _fill_stencil(coordinates, i, strides, stencil)
        for a in range(STENCIL if coordinates.shape[1] > 2 else 1):
            for b in range(STENCIL if coordinates.shape[1] > 1 else 1):
                offset = corner + a * strides[2] + b * strides[1]
                line = grid[offset : offset + STENCIL]
                weight = weights[i] * stencil[2, a] * stencil[1, b]
                for t in range(len(line)):
                    line[t] += weight * stencil[0, t]


@reducing_kernel
def gather_from_grid(
    coordinates: FloatArray, strides: IntArray, grid: FloatArray, out: FloatArray
) -> None:
    """Read the density at each point from a grid that ``spread_to_grid`` filled."""
    stencil = np.ones((3, STENCIL))
    for i in range(len(coordinates)):
        corner, total = _fill_stencil(coordinates, i, strides, stencil), 0.0
        for a in range(STENCIL if coordinates.shape[1] > 2 else 1):
            for b in range(STENCIL if coordinates.shape[1] > 1 else 1):
                offset = corner + a * strides[2] + b * strides[1]
                line, line_sum = grid[offset : offset + STENCIL], 0.0
                for t in range(len(line)):
                    line_sum += line[t] * stencil[0, t]
                total += line_sum * stencil[2, a] * stencil[1, b]
        out[i] = total
