"""The Calinski-Harabasz index: variance between clusters over variance within."""

from cvi_tune._typing import Data, FloatArray
from cvi_tune.exceptions import UndefinedIndexError
from cvi_tune.geometry.centroids import Moments, compute_between_scatter
from cvi_tune.indices.centroid import CentroidIndex
from cvi_tune.indices.partition import Partition
from cvi_tune.indices.weights import compute_degrees_of_freedom


def compute_variance_ratio(
    between: float,
    within: float,
    partition: Partition,
    sample_weight: FloatArray | None = None,
) -> float:
    """Divide two dispersions of the clustered rows, each by its degrees of freedom."""
    if within <= 0:
        raise UndefinedIndexError("The within-cluster dispersion is 0.")
    df_between, df_within = compute_degrees_of_freedom(partition, sample_weight)
    return between / within * df_within / df_between


class CalinskiHarabasz(CentroidIndex):
    """The prepared form of :func:`calinski_harabasz_score`."""

    name = "calinski_harabasz"

    def score_moments(self, moments: Moments, partition: Partition) -> float:  # noqa: D102
        between = compute_between_scatter(moments.centroids, moments.cluster_weights)
        return compute_variance_ratio(
            between.sum(), moments.scatter.sum(), partition, self.sample_weight
        )


def calinski_harabasz_score(
    X: Data,
    labels: Data,
    *,
    noise: str = "nearest",
    metric: str = "euclidean",
    sample_weight: Data = None,
) -> float:
    """Compute the Calinski-Harabasz index, or variance ratio criterion.

    It is ``(B / (k - 1)) / (W / (n - k))``, where ``B`` and ``W`` are the sums of
    squares between and within the ``k`` clusters.

    Parameters
    ----------
    X : array-like, frame or sparse matrix
        The rows.
    labels : array-like of shape (n_samples,)
        Each row's cluster. Negative numbers are noise.
    noise : {"nearest", "drop", "cluster"}, default="nearest"
        Noise joins the nearest centroid, and the value is multiplied by the fraction of
        rows that were clustered; or is removed first, with no penalty; or is one more
        cluster.
    metric : str, default="euclidean"
        Any other metric is refused, because centroids are Euclidean.
    sample_weight : array-like of shape (n_samples,), optional
        A row of weight 3 counts as three copies of it.

    Returns
    -------
    float
        From 0 up; larger is better.

    Raises
    ------
    UndefinedIndexError
        If there are fewer than two clusters, or each has only identical rows.

    References
    ----------
    T. Calinski and J. Harabasz, "A dendrite method for cluster analysis", 1974.
    """
    return CalinskiHarabasz.prepare_for(**locals())(labels)
