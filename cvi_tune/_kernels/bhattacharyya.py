"""Bhattacharyya distances from some objects (rows) to a tile of others (columns).

In either space, a pair comes down to a small symmetric matrix ``[[C, v], [v', t]]``,
of which ``ln det C`` and ``t - v' C^-1 v`` are needed. The matrices of a tile are
interleaved along the last axis, so that one elimination vectorises over its pairs.
"""

import math

import numpy as np

from cvi_tune._kernels.exponential import LOG2_E, exp2, exp2_in_place
from cvi_tune._kernels.runtime import kernel, reducing_kernel
from cvi_tune._kernels.small_matmul import LANES, small_matmul
from cvi_tune._typing import FloatArray, IntArray

_STRIP_SIZE = 2048  # A strip of the Gram matrix stays in the first-level cache.
_SERIES_THRESHOLD = 2e-3  # Below this x, 1 - exp(-x) loses three digits.


@kernel
def _eliminate_in_place(systems: FloatArray, log_dets: FloatArray) -> None:
    """Write ``ln det C``, and turn ``t`` into ``t - v' C^-1 v``.

    Only the upper triangles are read.
    """
    size, _, n_pairs = systems.shape
    factors = np.empty(n_pairs)
    for j in range(n_pairs):
        log_dets[j] = 0.0
    for k in range(size - 1):
        for j in range(n_pairs):
            log_dets[j] += math.log(systems[k, k, j])
        for a in range(k + 1, size):
            for j in range(n_pairs):
                factors[j] = systems[k, a, j] / systems[k, k, j]
            for b in range(a, size):
                for j in range(n_pairs):
                    systems[a, b, j] -= factors[j] * systems[k, b, j]


@kernel
def compute_original_space_tile(
    row_means: FloatArray,
    row_covariances: FloatArray,
    row_log_dets: FloatArray,
    means: FloatArray,
    covariances: FloatArray,
    log_dets: FloatArray,
) -> FloatArray:
    """Return distances between Gaussians; the tile's arrays have objects last."""
    n_features, n_columns = means.shape
    out = np.empty((len(row_means), n_columns))
    systems = np.empty((n_features + 1, n_features + 1, n_columns))
    pair_log_dets = np.empty(n_columns)
    for i in range(len(row_means)):
        for a in range(n_features):
            for b in range(a, n_features):
                row_value = row_covariances[i, a, b]
                for j in range(n_columns):
                    systems[a, b, j] = (row_value + covariances[a, b, j]) / 2
            row_value = row_means[i, a]
            for j in range(n_columns):
                systems[a, n_features, j] = row_value - means[a, j]
        for j in range(n_columns):
            systems[n_features, n_features, j] = 0.0
        _eliminate_in_place(systems, pair_log_dets)
        for j in range(n_columns):
            covariance_term = pair_log_dets[j] / 2 - (row_log_dets[i] + log_dets[j]) / 4
            out[i, j] = covariance_term - systems[n_features, n_features, j] / 8
    return out


@kernel
def _center_samples(
    samples: FloatArray, first: int, center: FloatArray, out: FloatArray
) -> None:
    """Write columns ``(y, -|y|^2 / 2, 1)``, for ``y = sample - center``."""
    d, width, offset = len(samples), out.shape[1], np.uint64(first)
    for s in range(width):
        out[d, s] = 0.0
        out[d + 1, s] = 1.0
    for a in range(d):
        origin = center[a]
        for s in range(width):
            y = samples[a, offset + np.uint64(s)] - origin
            out[a, s] = y
            out[d, s] -= y * y / 2


@kernel
def _allocate_aligned(size: int) -> FloatArray:
    """Return a buffer of at least ``size`` floats, aligned to a cache line."""
    buffer = np.empty(size + LANES)
    misalignment = buffer.ctypes.data // 8 % LANES
    return buffer[LANES - misalignment :]


@reducing_kernel
def _sum_by_object(
    left: FloatArray, right: FloatArray, starts: IntArray, out: FloatArray
) -> None:
    """Write ``left @ right.T`` over the samples of object j to ``out[:, :, j]``."""
    for j in range(len(starts) - 1):
        start, stop = np.uint64(starts[j]), np.uint64(starts[j + 1])
        for a in range(len(left)):
            for b in range(len(right)):
                total = 0.0
                for s in range(start, stop):
                    total += left[a, s] * right[b, s]
                out[a, b, j] = total


@kernel
def _fill_systems(
    products: FloatArray,
    row_mean_products: FloatArray,
    mean_products: FloatArray,
    systems: FloatArray,
) -> None:
    """Write the matrices of Woodbury's identity, for two objects' modes together."""
    n_modes = len(row_mean_products) - 1
    last = 2 * n_modes
    n_pairs = len(mean_products)
    for a in range(last):
        for b in range(a, last):
            for j in range(n_pairs):
                systems[a, b, j] = 1.0 if a == b else 0.0
    for a in range(n_modes):
        for b in range(n_modes):
            for j in range(n_pairs):
                systems[a, n_modes + b, j] = products[a + 1, b + 1, j]
        for j in range(n_pairs):
            systems[a, last, j] = row_mean_products[a + 1] - products[a + 1, 0, j]
            systems[n_modes + a, last, j] = (
                products[0, a + 1, j] - mean_products[j, a + 1]
            )
    for j in range(n_pairs):
        systems[last, last, j] = (
            row_mean_products[0] + mean_products[j, 0] - 2 * products[0, 0, j]
        )


@kernel
def compute_feature_space_tile(
    row_centers: FloatArray,
    row_samples: FloatArray,
    row_starts: IntArray,
    row_bases: FloatArray,
    row_mean_products: FloatArray,
    samples: FloatArray,
    starts: IntArray,
    bases: FloatArray,
    mean_products: FloatArray,
    rho: float,
) -> FloatArray:
    """Return kernel distances, without the per-object log-determinant terms.

    Lengths are in units of sigma. ``row_samples`` has rows ``(x, 1, -|x|^2 / 2)``
    over ``ln 2``, with x measured from its object's centre. So one matrix product
    gives every exponent, accurately however far the object lies from the origin.
    The tile's ``samples`` and ``bases`` have samples last, and ``samples`` is padded
    to a multiple of ``LANES``.
    """
    n_rows, n_columns, n_vectors = len(row_centers), len(mean_products), len(bases)
    depth, width = len(samples) + 2, samples.shape[1]
    max_size = 0
    for i in range(n_rows):
        max_size = max(max_size, row_starts[i + 1] - row_starts[i])
    out = np.empty((n_rows, n_columns))
    centered_buffer = _allocate_aligned(depth * width)
    gram_buffer = _allocate_aligned(max(_STRIP_SIZE, max_size * LANES))
    projected = np.empty((n_vectors, width))
    products = np.empty((n_vectors, n_vectors, n_columns))
    systems = np.empty((2 * n_vectors - 1, 2 * n_vectors - 1, n_columns))
    log_dets = np.empty(n_columns)
    for i in range(n_rows):
        start, stop = row_starts[i], row_starts[i + 1]
        size = stop - start
        step = LANES * max(1, _STRIP_SIZE // (LANES * size))
        for first in range(0, width, step):
            strip_width = min(step, width - first)
            centered = centered_buffer[: depth * strip_width].reshape(
                (depth, strip_width)
            )
            gram = gram_buffer[: size * strip_width].reshape((size, strip_width))
            _center_samples(samples, first, row_centers[i], centered)
            small_matmul(row_samples[start:stop], centered, gram)
            exp2_in_place(gram_buffer[: size * strip_width], 1.0)
            small_matmul(
                row_bases[start:stop].T, gram, projected[:, first : first + strip_width]
            )
        _sum_by_object(projected, bases, starts, products)
        _fill_systems(products, row_mean_products[i], mean_products, systems)
        _eliminate_in_place(systems, log_dets)
        for j in range(n_columns):
            out[i, j] = systems[-1, -1, j] / (8 * rho) + log_dets[j] / 2
    return out


@kernel
def apply_kernel_distance(distances: FloatArray, sigma: float) -> None:
    """Replace each distance ``r`` by ``1 - exp(-r**2 / (2 * sigma**2))``."""
    for i in range(len(distances)):
        x = (distances[i] / sigma) ** 2 / 2
        series = x * (1 - x * (1 / 2 - x * (1 / 6 - x * (1 / 24 - x * (1 / 120)))))
        direct = 1 - exp2(-LOG2_E * x)
        distances[i] = series if x < _SERIES_THRESHOLD else direct
