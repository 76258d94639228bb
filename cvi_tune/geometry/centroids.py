"""Centroids and scatter of labelled rows, dense or sparse, in Euclidean space."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import norm as sparse_norm

from cvi_tune._kernels import centroids as kernels
from cvi_tune._typing import FloatArray, IntArray
from cvi_tune.geometry.distances import Embedded, get_exact_unit, make_distances
from cvi_tune.geometry.metric import Metric
from cvi_tune.geometry.scan import get_rows_per_tile, group_rows

_TIE_FACTOR = 1 + 1e-12
_BLOCK_ROWS = 8192


class Moments(NamedTuple):
    """The first two moments of each cluster. Matrices are sparse if the data is."""

    #: Clusters by features.
    centroids: Any
    #: Clusters by features: the sums of squared deviations from the centroid.
    scatter: Any
    #: Each row's squared distance to its centroid, and 0 for noise.
    squared_distances: FloatArray
    #: Each cluster's total weight, which without sample weights is its size.
    cluster_weights: FloatArray


class CentroidSpace:
    """Rows, normalised so that sums of squares neither overflow nor cancel.

    All results are in this space, whose lengths are multiples of ``unit``.
    """

    def __init__(self, data: Any, weights: FloatArray | None = None) -> None:
        self._weights = weights
        self._is_sparse = sparse.issparse(data)
        largest = kernels.find_largest_magnitude(
            data.data if self._is_sparse else data.ravel()
        )
        self.unit = get_exact_unit(largest)
        if self._is_sparse:
            self._data = data / self.unit
        else:
            self._data = data
            # The median of three rows is robust to one outlier.
            rows = range(len(data)) if weights is None else np.flatnonzero(weights)
            a, b, c = data[rows[0]], data[rows[len(rows) // 2]], data[rows[-1]]
            self._origin = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))

    def compute_moments(self, labels: IntArray, cluster_weights: FloatArray) -> Moments:
        """Summarise the clusters ``0..k-1``, given their total weights; -1 is noise."""
        if self._is_sparse:
            return self._compute_sparse_moments(labels, cluster_weights)
        data, squared_distances = self._data, np.empty(len(labels))
        anchors, offsets, scatter = np.zeros((3, len(cluster_weights), data.shape[1]))
        kernels.compute_mean_offsets(
            data, self._weights, labels, cluster_weights, anchors, offsets
        )
        kernels.compute_dense_scatter(
            data,
            self._weights,
            1 / self.unit,
            labels,
            anchors,
            offsets,
            scatter,
            squared_distances,
        )
        centroids = (anchors - self._origin + offsets) / self.unit
        return Moments(centroids, scatter, squared_distances, cluster_weights)

    def _compute_sparse_moments(
        self, labels: IntArray, cluster_weights: FloatArray
    ) -> Moments:
        data, squared_distances = self._data, np.zeros(len(labels))
        shape = len(cluster_weights), data.shape[1]
        capacity = min(data.nnz, math.prod(shape))
        means, scatter = np.empty((2, capacity))
        indices, indptr = (
            np.empty(capacity, np.intp),
            np.zeros(len(cluster_weights) + 1, np.intp),
        )
        kernels.compute_sparse_moments(
            (data.data, data.indices, data.indptr),
            data.shape[1],
            self._weights,
            group_rows(labels),
            np.bincount(labels + 1)[1:],
            cluster_weights,
            (means, indices, indptr),
            scatter,
            squared_distances,
        )
        centroids, scatter = (
            sparse.csr_matrix((values, indices, indptr), shape).sorted_indices()
            for values in (means, scatter)
        )
        return Moments(centroids, scatter, squared_distances, cluster_weights)

    def iterate_squared_distances(
        self, centroids: Any, rows: IntArray
    ) -> Iterator[tuple[IntArray, FloatArray]]:
        """Yield blocks of the rows, with their squared distances to the centroids."""
        k = centroids.shape[0]
        for start in range(0, len(rows), _BLOCK_ROWS):
            chunk = rows[start : start + _BLOCK_ROWS]
            if self._is_sparse:
                points = sparse.vstack([self._data[chunk], centroids], "csr")
            else:
                scaled = (self._data.take(chunk, axis=0) - self._origin) / self.unit
                points = np.concatenate([scaled, centroids])
            columns = len(chunk) + np.arange(k)
            for block, tile in _iterate_squared_tiles(points, len(chunk), columns):
                yield chunk[block], tile

    def find_nearest_centroids(self, centroids: Any, rows: IntArray) -> IntArray:
        """Find each row's nearest centroid. Ties ignore the centroids' numbering."""
        order = make_distances(centroids, Metric()).canonical_order
        centroids = centroids[order]
        tiles = self.iterate_squared_distances(centroids, rows)
        nearest = [kernels.find_first_minima(tile, _TIE_FACTOR) for _, tile in tiles]
        return order[np.concatenate(nearest)]


def _iterate_squared_tiles(
    points: Any, n_rows: int, columns: IntArray
) -> Iterator[tuple[IntArray, FloatArray]]:
    """Yield blocks of the first ``n_rows`` points and their squared distances."""
    distances = make_distances(points, Metric())
    assert isinstance(distances, Embedded)
    compute_tile = distances.make_tile_function(columns)
    step = get_rows_per_tile(len(columns))
    for start in range(0, n_rows, step):
        block = np.arange(start, min(start + step, n_rows))
        tile = compute_tile(block)
        tile *= distances.unit**2
        yield block, tile


def iterate_centroid_distances(centroids: Any) -> Iterator[tuple[IntArray, FloatArray]]:
    """Yield blocks of rows of the centroid distance matrix; its diagonal is inf."""
    k = centroids.shape[0]
    for block, tile in _iterate_squared_tiles(centroids, k, np.arange(k)):
        np.fill_diagonal(tile[:, block[0] :], np.inf)
        yield block, np.sqrt(tile, out=tile)


def compute_row_norms(matrix: Any) -> FloatArray:
    """Return the Euclidean norm of each row of a dense or sparse matrix."""
    if sparse.issparse(matrix):
        return sparse_norm(matrix, axis=1)
    return np.linalg.norm(matrix, axis=1)


def compute_between_scatter(centroids: Any, cluster_weights: FloatArray) -> FloatArray:
    """Return, by feature, the scatter of the centroids with the given weights."""
    mean = cluster_weights @ centroids / cluster_weights.sum()
    if not sparse.issparse(centroids):
        return cluster_weights @ (centroids - mean) ** 2
    entries = centroids.tocoo()
    features, weights = entries.col, cluster_weights[entries.row]
    stored_scatter = weights * (entries.data - mean[features]) ** 2
    # Summed in the order of bincount, a feature without zeros gives exactly 0.
    total_weight = cluster_weights.cumsum()[-1]
    implicit_weights = total_weight - np.bincount(features, weights, len(mean))
    return np.bincount(features, stored_scatter, len(mean)) + implicit_weights * mean**2
