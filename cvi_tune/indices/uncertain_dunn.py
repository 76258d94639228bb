"""UFSDU and UOSDU: Dunn's index on the Bhattacharyya distance."""

import numpy as np

from cvi_tune._typing import Data
from cvi_tune.indices.base import METRIC_PARAMS
from cvi_tune.indices.bhattacharyya import BhattacharyyaIndex
from cvi_tune.indices.dunn import Dunn
from cvi_tune.indices.partition import Partition


class Ufsdu(BhattacharyyaIndex, Dunn):
    """The prepared form of :func:`ufsdu_score`."""

    name = "ufsdu"
    version = 2
    uncertain_space = "feature"

    def compute_extremes(self, partition: Partition) -> tuple[float, float]:  # noqa: D102
        extremes = np.array(super().compute_extremes(partition))
        separation, diameter = self.convert_to_bhattacharyya(extremes)
        return separation, diameter


class Uosdu(Ufsdu):
    """The prepared form of :func:`uosdu_score`."""

    name = "uosdu"
    version = 1
    uncertain_space = "original"
    geometry_params = (*METRIC_PARAMS, "rho")


def ufsdu_score(
    X: Data,
    labels: Data,
    *,
    sigma: float | None = None,
    rho: float | None = None,
    n_modes: int = 3,
    noise: str = "nearest",
    metric: str = "euclidean",
    sample_weight: Data = None,
) -> float:
    """Compute UFSDU, Dunn's index for uncertain objects in a kernel's feature space.

    It is the minimum Bhattacharyya distance between objects of different clusters,
    divided by the maximum between objects of one cluster.

    Parameters
    ----------
    X : UncertainData, array-like, frame or sparse matrix
        The objects. Plain rows are exact points, between which the distance is
        ``(1 - exp(-r**2 / (2 sigma**2))) / (4 rho)`` at a Euclidean distance ``r``.
    labels : array-like of shape (n_objects,)
        Each object's cluster. Negative numbers are noise.
    sigma, rho : float, optional
        As in :meth:`UncertainData.pairwise_distances`, but the default ``sigma`` is
        narrower if the objects overlap. Values under different settings are not
        comparable, so do not choose these by the index.
    n_modes : int, default=3
        Likewise. Neither it nor ``rho`` affects exact points.
    noise : {"nearest", "drop", "cluster"}, default="nearest"
        As in :func:`dunn_score`.
    metric : {"euclidean", "precomputed"}, default="euclidean"
        With ``"precomputed"``, X already holds the Bhattacharyya distances.
    sample_weight : None
        Not supported: any other value raises a ``ValueError``.

    Returns
    -------
    float
        From 0 up; larger is better. One object between two clusters makes it small.

    Raises
    ------
    UndefinedIndexError
        If there are fewer than two clusters, or each holds only equal objects.

    References
    ----------
    Ko, Baek, Tavakkol and Jeong, 2023, doi:10.3390/s23073708, equation 17.
    """
    return Ufsdu.prepare_for(**locals())(labels)


def uosdu_score(
    X: Data,
    labels: Data,
    *,
    rho: float | None = None,
    noise: str = "nearest",
    metric: str = "euclidean",
    sample_weight: Data = None,
) -> float:
    """Compute UOSDU, Dunn's index for uncertain objects taken to be Gaussian.

    It is :func:`ufsdu_score` on the original-space Bhattacharyya distance.

    Parameters
    ----------
    X : UncertainData, array-like, frame or sparse matrix
        The objects. Plain rows are exact points, and give Dunn's index squared.
    labels : array-like of shape (n_objects,)
        Each object's cluster. Negative numbers are noise.
    rho : float, optional
        As in :meth:`UncertainData.pairwise_distances`.
    noise : {"nearest", "drop", "cluster"}, default="nearest"
        As in :func:`dunn_score`.
    metric : {"euclidean", "precomputed"}, default="euclidean"
        With ``"precomputed"``, X already holds the Bhattacharyya distances.
    sample_weight : None
        Not supported: any other value raises a ``ValueError``.

    Returns
    -------
    float
        From 0 up; larger is better.

    Raises
    ------
    UndefinedIndexError
        If there are fewer than two clusters, or each holds only equal objects.
    """
    return Uosdu.prepare_for(**locals())(labels)
