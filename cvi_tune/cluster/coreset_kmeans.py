"""K-means centres for every number of clusters, from a coreset of the rows."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from cvi_tune._kernels.kmeans import move_single_points
from cvi_tune._kernels.runtime import limit_blas_threads
from cvi_tune._typing import FloatArray, IntArray
from cvi_tune.cluster.coreset import Coreset
from cvi_tune.cluster.kmeans_path import KMeansPath

# Wider points follow the path in this many principal components.
_MAX_PATH_FEATURES = 48
_MAX_ITER = 300
# The centres of an incomplete coreset are estimates, which need not converge.
_MAX_SAMPLE_ITER = 3
_MAX_HARTIGAN_PASSES = 10
_BLOCK_ROWS = 2048


class CoresetKMeans:
    """Follows a ``KMeansPath`` on a coreset of a dense or sparse matrix.

    If the coreset is complete, the centres are a fixed point of Lloyd's iteration.
    """

    def __init__(self, data: Any, coreset: Coreset) -> None:
        self._points = data[coreset.rows].astype(np.float64)
        self._feature_count = data.shape[1]
        self._columns: slice | IntArray = slice(None)
        if sparse.issparse(data) and self._points.nnz:
            self._columns = np.unique(self._points.nonzero()[1])
            self._points = self._points[:, self._columns]
        self._weights = coreset.weights
        self._is_complete = coreset.is_complete
        with limit_blas_threads():
            self._reduced = np.ascontiguousarray(_reduce_features(self._points))
        self._path = KMeansPath(self._reduced, self._weights)

    def compute_centers(self, n_clusters: int) -> FloatArray | None:
        """Return the centres, or None if the points do not fill that many clusters."""
        labels = self._path.get_labels(n_clusters)
        if labels is None:
            return None
        if self._is_complete:
            self._run_hartigan(labels, n_clusters)
        centers = compute_means(self._points, self._weights, labels, n_clusters)
        for _ in range(_MAX_ITER if self._is_complete else _MAX_SAMPLE_ITER):
            previous, labels = labels, assign_to_centers(self._points, centers)
            has_empty_cluster = not np.bincount(labels, minlength=n_clusters).all()
            if has_empty_cluster or np.array_equal(labels, previous):
                break
            centers = compute_means(self._points, self._weights, labels, n_clusters)
        full_centers = np.zeros((n_clusters, self._feature_count))
        full_centers[:, self._columns] = centers
        return full_centers

    def _run_hartigan(self, labels: IntArray, n_clusters: int) -> None:
        points, weights = self._reduced, self._weights
        centers = compute_means(points, weights, labels, n_clusters)
        sizes = np.bincount(labels, weights)
        for _ in range(_MAX_HARTIGAN_PASSES):
            if not move_single_points(points, weights, labels, centers, sizes):
                return


def compute_means(
    data: Any, weights: FloatArray, labels: IntArray, n_clusters: int
) -> FloatArray:
    """Return each cluster's weighted mean, as a dense array."""
    shares = weights / np.bincount(labels, weights)[labels]
    membership = sparse.csc_array(
        (shares, labels, np.arange(len(labels) + 1)), (n_clusters, len(labels))
    )
    means = membership @ data
    return means.toarray() if sparse.issparse(means) else means


def assign_to_centers(data: Any, centers: FloatArray) -> IntArray:
    """Return each row's nearest centre, computed in the precision of ``data``."""
    if sparse.issparse(data):
        # Hashed features are mostly empty, and columns without a centre add nothing.
        columns = np.flatnonzero(centers.any(axis=0))
        if 0 < len(columns) < centers.shape[1] // 2:
            data, centers = data[:, columns], centers[:, columns]
    # Relative to this origin, the rounding error grows with the data's offset
    # instead of with its square.
    origin = np.median(centers, axis=0)
    offsets = centers - origin
    thresholds = np.einsum("ij,ij->i", offsets, offsets / 2 + origin)
    directions = np.ascontiguousarray(offsets.T, data.dtype)
    labels = np.empty(data.shape[0], np.intp)
    with limit_blas_threads():
        for start in range(0, len(labels), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            products = data[block] @ directions
            products -= thresholds.astype(data.dtype)
            labels[block] = products.argmax(axis=1)
    return labels


def _reduce_features(points: Any) -> FloatArray:
    """Return dense points with at most ``_MAX_PATH_FEATURES`` features."""
    is_sparse = sparse.issparse(points)
    if points.shape[1] <= _MAX_PATH_FEATURES:
        return points.toarray() if is_sparse else points
    if not is_sparse:
        points = points - points.mean(axis=0)
    left, singular_values, _ = randomized_svd(
        points, _MAX_PATH_FEATURES, n_iter=3, random_state=0
    )
    return left * singular_values
