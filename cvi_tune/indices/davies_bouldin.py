"""The Davies-Bouldin index: the mean similarity of each cluster to its most similar."""

import numpy as np

from cvi_tune._typing import Data
from cvi_tune.exceptions import UndefinedIndexError
from cvi_tune.geometry.centroids import Moments, iterate_centroid_distances
from cvi_tune.indices.centroid import CentroidIndex
from cvi_tune.indices.partition import Partition

# Centroids closer than this fraction of their clusters' radii differ only by rounding.
_RELATIVE_TOLERANCE = 1e-12


class DaviesBouldin(CentroidIndex):
    """The prepared form of :func:`davies_bouldin_score`."""

    name = "davies_bouldin"
    greater_is_better = False

    def score_moments(self, moments: Moments, partition: Partition) -> float:  # noqa: D102
        row_radii = np.sqrt(moments.squared_distances)
        if self.sample_weight is not None:
            row_radii *= self.sample_weight
        radii = partition.sum_by_cluster(row_radii) / moments.cluster_weights
        total = 0.0
        for clusters, distances in iterate_centroid_distances(moments.centroids):
            radius_sums = radii[clusters, None] + radii
            if (distances <= _RELATIVE_TOLERANCE * radius_sums).any():
                raise UndefinedIndexError("Two clusters have the same centroid.")
            total += np.max(radius_sums / distances, axis=1).sum()
        return total / partition.k


def davies_bouldin_score(
    X: Data,
    labels: Data,
    *,
    noise: str = "nearest",
    metric: str = "euclidean",
    sample_weight: Data = None,
) -> float:
    """Compute the Davies-Bouldin index.

    It is the mean over clusters ``i`` of the largest ``(s_i + s_j) / d_ij``, where
    ``s`` is a cluster's mean distance to its centroid and ``d`` the distance between
    two centroids.

    Parameters
    ----------
    X : array-like, frame or sparse matrix
        The rows.
    labels : array-like of shape (n_samples,)
        Each row's cluster. Negative numbers are noise.
    noise : {"nearest", "drop", "cluster"}, default="nearest"
        Noise joins the nearest centroid, and the value is divided by the fraction of
        rows that were clustered; or is removed first, with no penalty; or is one more
        cluster.
    metric : str, default="euclidean"
        Any other metric is refused, because centroids are Euclidean.
    sample_weight : array-like of shape (n_samples,), optional
        A row of weight 3 counts as three copies of it.

    Returns
    -------
    float
        Positive; smaller is better.

    Raises
    ------
    UndefinedIndexError
        If there are fewer than two clusters, or each has only identical rows, or
        two share a centroid. scikit-learn gives such cases its best value.

    References
    ----------
    D. L. Davies and D. W. Bouldin, "A cluster separation measure", 1979.
    """
    return DaviesBouldin.prepare_for(**locals())(labels)
