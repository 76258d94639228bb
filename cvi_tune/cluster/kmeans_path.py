"""K-means for every number of clusters, each solution starting from the last."""

import threading
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from cvi_tune._kernels.kmeans import (
    find_best_cut,
    project_on_principal_axis,
    run_lloyd,
)
from cvi_tune._typing import FloatArray, IntArray

# The next step continues the iteration, so a step need not converge.
_STEP_ITERATIONS = 10
# A step costs time in proportion to the clusters, so more are reached in one step.
_MAX_PATH_CLUSTERS = 256
_SWAPS_PER_CLUSTER, _MAX_SWAPS = 4, 40
# A swap is tried if its merge costs less than this multiple of its split's gain,
# since Lloyd's iteration then recovers part of the cost.
_MAX_SWAP_COST_RATIO = 2.0
_MIN_SWAP_IMPROVEMENT = 1e-6


class _Split(NamedTuple):
    #: The decrease in inertia.
    gain: float
    #: The points that leave the cluster.
    rows: IntArray


class KMeansPath:
    """Partitions of weighted points into 1, 2, 3, ... clusters. It is thread-safe.

    Each step splits the cluster whose principal axis offers the largest gain, and
    runs Lloyd's iteration. It then exchanges a merge for another split while that
    lowers the inertia. No step is random, so a partition depends on the points and
    the number of clusters alone.
    """

    def __init__(self, points: FloatArray, weights: FloatArray) -> None:
        centered = points - np.average(points, axis=0, weights=weights)
        # Unit scales keep the power iteration's products in range.
        self._points = np.ascontiguousarray(centered / (np.abs(centered).max() or 1))
        self._columns = self._points.T.copy()
        self._weights = weights / weights.max()
        self._centers = np.empty((0, points.shape[1]))
        self._distances = np.empty((0, len(points)))
        self._splits: dict[bytes, _Split] = {}
        self._partitions = [np.zeros(len(points), np.int16)]
        self._lock = threading.Lock()

    def get_labels(self, n_clusters: int) -> IntArray | None:
        """Return the points' labels, or None if too few of the points are distinct."""
        with self._lock:
            path_length = min(n_clusters, _MAX_PATH_CLUSTERS)
            while len(self._partitions) < path_length:
                labels = self._partitions[-1].astype(np.intp)
                if not self._add_clusters(labels, len(self._partitions) + 1):
                    return None
                self._partitions.append(labels.astype(np.int16))
            labels = self._partitions[path_length - 1].astype(np.intp)
            if n_clusters > path_length and not self._add_clusters(labels, n_clusters):
                return None
            return labels

    def _add_clusters(self, labels: IntArray, k: int) -> bool:
        """Raise the number of clusters to ``k`` in place; tell whether that worked."""
        swap_count = min(_SWAPS_PER_CLUSTER * (k - 1 - int(labels.max())), _MAX_SWAPS)
        if len(self._centers) < k:
            capacity = k + min(k, _MAX_PATH_CLUSTERS)
            self._centers = np.full((capacity, self._points.shape[1]), np.nan)
            self._distances = np.empty((capacity, len(labels)))
        inertia = np.inf
        # Lloyd's iteration can empty a cluster, which then needs another split.
        while not (sizes := np.bincount(labels, minlength=k)).all():
            for empty in np.flatnonzero(sizes == 0):
                split = max(self._find_splits(labels, k), key=lambda split: split.gain)
                labels[split.rows] = empty
            previous, inertia = inertia, self._run_lloyd(labels, k)
            if split.gain == 0 or inertia >= previous:
                return False

        for _ in range(swap_count):
            swapped = self._propose_swap(labels, k)
            if swapped is None:
                break
            swapped_inertia = self._run_lloyd(swapped, k)
            is_better = swapped_inertia < (1 - _MIN_SWAP_IMPROVEMENT) * inertia
            if not is_better or not np.bincount(swapped, minlength=k).all():
                break
            labels[:], inertia = swapped, swapped_inertia
        return True

    def _run_lloyd(self, labels: IntArray, k: int) -> float:
        cache = self._centers[:k], self._distances[:k]
        return run_lloyd(
            self._points, self._columns, self._weights, labels, *cache, _STEP_ITERATIONS
        )

    def _propose_swap(self, labels: IntArray, k: int) -> IntArray | None:
        """Merge two clusters and split a third, where the net cost is lowest."""
        if k < 3:
            return None
        splits = self._find_splits(labels, k)
        gains = np.array([split.gain for split in splits])
        inverse_sizes = 1 / np.bincount(labels, self._weights)
        merge_costs = cdist(self._centers[:k], self._centers[:k], "sqeuclidean")
        merge_costs /= inverse_sizes[:, None] + inverse_sizes
        np.fill_diagonal(merge_costs, np.inf)
        divided = gains.argmax()
        merge_costs[divided] = merge_costs[:, divided] = np.inf
        kept, removed = np.unravel_index(merge_costs.argmin(), merge_costs.shape)
        if merge_costs[kept, removed] >= _MAX_SWAP_COST_RATIO * gains[divided]:
            return None
        swapped = np.where(labels == removed, kept, labels)
        swapped[splits[divided].rows] = removed
        return swapped

    def _find_splits(self, labels: IntArray, k: int) -> list[_Split]:
        """Return each cluster's best split; unchanged clusters reuse theirs."""
        order = np.argsort(labels.astype(np.int16), kind="stable")
        ends = np.bincount(labels, minlength=k).cumsum().tolist()
        known, self._splits, splits = self._splits, {}, []
        for start, end in zip([0, *ends], ends, strict=False):
            key = order[start:end].tobytes()
            splits.append(known.get(key) or self._compute_split(order[start:end]))
            self._splits[key] = splits[-1]
        return splits

    def _compute_split(self, rows: IntArray) -> _Split:
        if len(rows) < 2:
            return _Split(0.0, rows[:0])
        centered, weights = self._points[rows], self._weights[rows]
        centered -= np.einsum("i,ij->j", weights / weights.sum(), centered)
        axis = centered[np.einsum("ij,ij->i", centered, centered).argmax()].copy()
        coordinates = np.empty(len(rows))
        project_on_principal_axis(centered, weights, axis, coordinates)
        order = coordinates.argsort()
        size, gain = find_best_cut(coordinates, weights, order)
        return _Split(gain, rows[order[:size]])
