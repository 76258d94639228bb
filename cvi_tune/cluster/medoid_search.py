"""Two local searches for medoids, which read distances a block of rows at a time."""

import numpy as np

from cvi_tune._kernels.medoids import (
    compute_intra_cluster_sums,
    group_by_label,
    swap_eagerly,
)
from cvi_tune._typing import IntArray
from cvi_tune.cluster.distance_rows import DistanceRows


def run_fasterpam(
    rows: DistanceRows, medoids: IntArray, max_iter: int
) -> tuple[int, bool]:
    """Swap medoids, in place, for any other point while that lowers the loss.

    Returns the number of passes, and whether they reached a local optimum.
    """
    medoid_rows = rows.take_rows(medoids)
    n_since_swap = 0
    for n_iter in range(1, max_iter + 1):
        for first, block in rows.iterate_blocks():
            n_since_swap = swap_eagerly(
                block, first, medoids, medoid_rows, n_since_swap
            )
            if n_since_swap >= rows.n:
                return n_iter, True
    return max_iter, False


def run_alternating(
    rows: DistanceRows, medoids: IntArray, max_iter: int
) -> tuple[int, bool]:
    """Assign points and re-centre the medoids, in place, until neither changes.

    Returns the number of passes, and whether they reached a fixed point.
    """
    order = np.empty(rows.n, np.uint32)
    bounds = np.empty(len(medoids) + 1, np.int64)
    for n_iter in range(1, max_iter + 1):
        labels = _assign_labels(rows, medoids)
        group_by_label(labels, order, bounds)
        sums = np.concatenate(
            [
                compute_intra_cluster_sums(block, labels[first:], order, bounds)
                for first, block in rows.iterate_blocks()
            ]
        )
        best = np.lexsort((sums, labels))[bounds[:-1]]
        improved = sums[best] < sums[medoids]
        if not improved.any():
            return n_iter, True
        medoids[improved] = best[improved]
    return max_iter, False


def _assign_labels(rows: DistanceRows, medoids: IntArray) -> IntArray:
    """Label every point, after moving any duplicate medoid to the farthest point."""
    medoid_rows = rows.take_rows(medoids)
    labels = medoid_rows.argmin(axis=0)
    for repeated in np.flatnonzero(labels[medoids] != np.arange(len(medoids))):
        nearest_distances = medoid_rows.min(axis=0)
        if nearest_distances.any():
            medoids[repeated] = nearest_distances.argmax()
            medoid_rows[repeated] = rows.take_rows(medoids[[repeated]])[0]
            labels = medoid_rows.argmin(axis=0)
    labels[medoids] = np.arange(len(medoids))
    return labels
