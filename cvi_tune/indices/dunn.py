"""Dunn's index: the minimum separation over the maximum diameter."""

from collections.abc import Callable

from cvi_tune._typing import Data, Params
from cvi_tune.exceptions import UndefinedIndexError
from cvi_tune.geometry import Geometry
from cvi_tune.geometry.extremes import compute_separation_and_diameter
from cvi_tune.indices.noise import RatioIndex
from cvi_tune.indices.partition import Partition


class Dunn(RatioIndex):
    """The prepared form of :func:`dunn_score`."""

    name = "dunn"

    def __init__(self, geometry: Geometry, *, noise: str = "nearest") -> None:
        super().__init__(geometry, noise=noise)

    def compute_ratio(self, partition: Partition) -> float:  # noqa: D102
        separation, diameter = self.compute_extremes(partition)
        return separation / diameter

    def compute_extremes(self, partition: Partition) -> tuple[float, float]:
        """Return the separation and the diameter, which is never zero."""
        separation, diameter = compute_separation_and_diameter(
            self.geometry, partition.codes
        )
        if not diameter:
            raise UndefinedIndexError("Every cluster has a diameter of 0.")
        return separation, diameter


def dunn_score(
    X: Data,
    labels: Data,
    *,
    noise: str = "nearest",
    metric: str | Callable[..., float] = "euclidean",
    metric_params: Params | None = None,
    sample_weight: Data = None,
) -> float:
    """Compute Dunn's index.

    It is the minimum distance between rows of different clusters, divided by the
    maximum distance between rows of one cluster.

    Parameters
    ----------
    X : array-like, frame, sparse matrix or UncertainData
        The rows, or with ``metric="precomputed"`` their distances.
    labels : array-like of shape (n_samples,)
        Each row's cluster. Negative numbers are noise.
    noise : {"nearest", "drop", "cluster"}, default="nearest"
        Noise joins the cluster of the nearest clustered row, and the value is
        multiplied by the fraction of rows that were clustered; or is removed first, at
        no cost; or is one more cluster.
    metric : str or callable, default="euclidean"
        Any scikit-learn metric, or ``"precomputed"``.
    metric_params : dict, optional
        The metric's keyword arguments.
    sample_weight : None
        Not supported: any other value raises a ``ValueError``.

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
    J. C. Dunn, "Well-separated clusters and optimal fuzzy partitions", 1974.
    """
    return Dunn.prepare_for(**locals())(labels)
