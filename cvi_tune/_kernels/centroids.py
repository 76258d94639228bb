"""Centroids of labelled rows, and each row's squared distance to its own.

Sums are of offsets from one row of the cluster, its anchor. So translating the data
loses no precision, and a cluster of equal rows has a scatter of exactly zero.
"""

import numpy as np

from cvi_tune._kernels.minmax import fmax, fmin
from cvi_tune._kernels.runtime import inlined, kernel, reducing_kernel
from cvi_tune._typing import FloatArray, IntArray

# A difference below this fraction of its terms is recomputed without subtraction.
_CANCELLATION_THRESHOLD = 1e-4


@reducing_kernel
def find_largest_magnitude(values: FloatArray) -> float:
    """Return the largest absolute value in a flat array."""
    largest = 0.0
    for i in range(len(values)):
        largest = fmax(largest, abs(values[i]))
    return largest


@inlined
def _get_weight(weights: FloatArray | None, row: int) -> float:
    """Return a row's weight. Numba resolves the branch at compile time."""
    if weights is None:
        return 1.0
    return weights[row]


@kernel
def compute_mean_offsets(
    data: FloatArray,
    weights: FloatArray | None,
    codes: IntArray,
    cluster_weights: FloatArray,
    anchors: FloatArray,
    offsets: FloatArray,
) -> None:
    """Fill each cluster's first row, and add up its mean offset from that row."""
    seen = np.zeros(len(cluster_weights), np.bool_)
    for i in range(len(codes)):
        if codes[i] < 0:
            continue
        c = np.uintp(codes[i])
        if not seen[c]:
            seen[c] = True
            for f in range(data.shape[1]):
                anchors[c, f] = data[i, f]
        weight = _get_weight(weights, i)
        for f in range(data.shape[1]):
            offsets[c, f] += weight * (data[i, f] - anchors[c, f])
    for cluster, cluster_weight in enumerate(cluster_weights):
        for f in range(data.shape[1]):
            offsets[cluster, f] /= cluster_weight


@inlined
def _compute_deviation(
    value: float, anchor: float, offset: float, scale: float
) -> float:
    """Subtract in a fixed order; a reducing kernel could reassociate the terms."""
    return (value - anchor - offset) * scale


@reducing_kernel
def compute_dense_scatter(
    data: FloatArray,
    weights: FloatArray | None,
    scale: float,
    codes: IntArray,
    anchors: FloatArray,
    offsets: FloatArray,
    scatter: FloatArray,
    squared_distances: FloatArray,
) -> None:
    """Add up scaled squared deviations by cluster and feature, and by row."""
    for i in range(len(codes)):
        total = 0.0
        if codes[i] >= 0:
            c, weight = np.uintp(codes[i]), _get_weight(weights, i)
            for f in range(data.shape[1]):
                deviation = _compute_deviation(
                    data[i, f], anchors[c, f], offsets[c, f], scale
                )
                scatter[c, f] += weight * deviation * deviation
                total += deviation * deviation
        squared_distances[i] = total


@kernel
def compute_sparse_moments(
    csr: tuple[FloatArray, IntArray, IntArray],
    n_features: int,
    weights: FloatArray | None,
    rows: IntArray,
    sizes: IntArray,
    cluster_weights: FloatArray,
    centroids: tuple[FloatArray, IntArray, IntArray],
    scatter: FloatArray,
    squared_distances: FloatArray,
) -> None:
    """Fill CSR centroids, the scatter of their entries, and ``squared_distances``.

    ``rows`` holds the row indices, sorted by cluster.
    """
    values, features, indptr = csr
    means, centroid_features, centroid_indptr = centroids
    entry_of_feature = np.full(n_features, -1)
    anchors, stored_weights = np.empty(n_features), np.empty(n_features)
    last_row_of_feature = np.full(n_features, -1)
    end, row_offset = 0, 0
    for c, size in enumerate(sizes):
        first, members = end, rows[row_offset : row_offset + size]
        for row in members:
            weight = _get_weight(weights, row)
            for p in range(indptr[row], indptr[row + 1]):
                f = features[p]
                if entry_of_feature[f] < first:
                    entry_of_feature[f] = end
                    anchors[f], stored_weights[f] = values[p], 0.0
                    centroid_features[end], means[end] = f, 0.0
                    end += 1
                means[entry_of_feature[f]] += weight * (values[p] - anchors[f])
                stored_weights[f] += weight
        squared_norm, total = 0.0, cluster_weights[c]
        for q in range(first, end):
            f = centroid_features[q]
            means[q] = anchors[f] * (stored_weights[f] / total) + means[q] / total
            scatter[q] = (total - stored_weights[f]) * means[q] ** 2
            squared_norm += means[q] ** 2
        for row in members:
            weight = _get_weight(weights, row)
            stored_sum, implicit_sum = 0.0, squared_norm
            for p in range(indptr[row], indptr[row + 1]):
                q = entry_of_feature[features[p]]
                last_row_of_feature[features[p]] = row
                scatter[q] += weight * (values[p] - means[q]) ** 2
                stored_sum += (values[p] - means[q]) ** 2
                implicit_sum -= means[q] ** 2
            if stored_sum + implicit_sum < _CANCELLATION_THRESHOLD * squared_norm:
                implicit_sum = 0.0
                for q in range(first, end):
                    if last_row_of_feature[centroid_features[q]] != row:
                        implicit_sum += means[q] ** 2
            squared_distances[row] = stored_sum + implicit_sum
        centroid_indptr[c + 1], row_offset = end, row_offset + size


@reducing_kernel
def find_first_minima(tile: FloatArray, tolerance: float) -> IntArray:
    """Return each row's first column within a factor ``tolerance`` of its minimum."""
    indices, width = np.empty(len(tile), np.intp), tile.shape[1]
    for i in range(len(tile)):
        minimum = np.inf
        for j in range(width):
            minimum = fmin(minimum, tile[i, j])
        first = width
        for j in range(width):
            first = min(first, j if tile[i, j] <= minimum * tolerance else width)
        indices[i] = first
    return indices
