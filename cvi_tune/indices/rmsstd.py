"""RMSSTD: the pooled standard deviation within clusters."""

import math

from cvi_tune._typing import Data
from cvi_tune.geometry.centroids import Moments
from cvi_tune.indices.centroid import CentroidIndex
from cvi_tune.indices.partition import Partition
from cvi_tune.indices.weights import compute_degrees_of_freedom


class Rmsstd(CentroidIndex):
    """The prepared form of :func:`rmsstd_score`."""

    name = "rmsstd"
    greater_is_better = False
    drifts_with_k = True

    def score_moments(self, moments: Moments, partition: Partition) -> float:  # noqa: D102
        _, df_within = compute_degrees_of_freedom(partition, self.sample_weight)
        variance = moments.scatter.sum() / (df_within * moments.scatter.shape[1])
        return self.space.unit * math.sqrt(variance)


def rmsstd_score(
    X: Data,
    labels: Data,
    *,
    noise: str = "nearest",
    metric: str = "euclidean",
    sample_weight: Data = None,
) -> float:
    """Compute the root-mean-square standard deviation within clusters.

    It is ``sqrt(W / (d (n - k)))``, where ``W`` is the sum of squares within the ``k``
    clusters and ``d`` the number of features. It falls as clusters are split, so it
    compares partitions of one size but cannot choose their number.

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
        Positive, in the units of ``X``; smaller is better.

    Raises
    ------
    UndefinedIndexError
        If there are fewer than two clusters, or each has only identical rows.
    """
    return Rmsstd.prepare_for(**locals())(labels)
