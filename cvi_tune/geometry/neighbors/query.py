"""Exact neighbours of new rows among the training rows."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from cvi_tune._kernels.runtime import get_thread_count
from cvi_tune._typing import IntArray
from cvi_tune.geometry.distances import (
    AnyMetric,
    Distances,
    Embedded,
    get_rows_per_chunk,
    make_distances,
)
from cvi_tune.geometry.metric import Metric
from cvi_tune.geometry.neighbors.base import Neighbors
from cvi_tune.geometry.neighbors.brute import scan_neighbors
from cvi_tune.geometry.neighbors.sparse_graph import list_stored_neighbors

_MAX_MAGNITUDE = 1e150  # The tree finds nothing at a distance whose square overflows.


class TreeQuery:
    """Queries on a k-d tree of some rows. Indices refer to ``rows``."""

    def __init__(self, distances: Embedded, rows: IntArray) -> None:
        self._distances = distances
        points = distances.embed_rows(distances.data[rows])
        self._tree = KDTree(points, balanced_tree=False)

    def query_neighbors(self, X: np.ndarray, k: int) -> Neighbors:
        """Return the ``k`` nearest rows, or all of them, to each row of ``X``."""
        power = 1 if self._distances.manhattan else 2
        distances, indices = self._tree.query(
            self._distances.embed_rows(X).clip(-_MAX_MAGNITUDE, _MAX_MAGNITUDE),
            range(1, min(k, self._tree.n) + 1),
            p=power,
            workers=get_thread_count(),
        )
        return Neighbors(self._distances.expand(distances**power), indices)


def query_by_scan(training: Distances, metric: Metric, X: Any, k: int) -> Neighbors:
    """Compare every row of ``X`` with every training row."""
    if isinstance(training, AnyMetric):  # New rows must not change fitted keywords.
        metric = Metric(metric.name, training.params)
    stack = sparse.vstack if sparse.issparse(X) else np.vstack
    distances = make_distances(stack([X, training.data]), metric)
    count, columns = X.shape[0], training.canonical_order + X.shape[0]
    # The first column is the sentinel that the kernel needs.
    reduced = np.full((count, k + 1), np.inf)
    reduced[:, 0] = -1.0
    indices = np.empty(reduced.shape, np.int32)
    scan_neighbors(distances, np.arange(count), columns, reduced, indices)
    return Neighbors(distances.expand(reduced[:, 1:].copy()), indices[:, 1:] - count)


def query_precomputed(X: Any, k: int) -> Neighbors:
    """Return the ``k`` least entries in each row of dense or sparse distances."""
    if sparse.issparse(X):
        return list_stored_neighbors(X, k)
    lists = Neighbors(np.empty((len(X), k)), np.empty((len(X), k), np.int32))
    step = get_rows_per_chunk(X)
    for start in range(0, len(X), step):
        rows = slice(start, start + step)
        nearest = np.argpartition(X[rows], k - 1)[:, :k]
        distances = np.take_along_axis(X[rows], nearest, axis=1)
        order = np.lexsort((nearest, distances))
        lists.distances[rows] = np.take_along_axis(distances, order, axis=1).clip(0)
        lists.indices[rows] = np.take_along_axis(nearest, order, axis=1)
    return lists
