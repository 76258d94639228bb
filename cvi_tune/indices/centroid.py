"""The base class of the indices that use centroids."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np

from cvi_tune._typing import Data
from cvi_tune.exceptions import UndefinedIndexError
from cvi_tune.geometry import Geometry, Metric
from cvi_tune.geometry.centroids import CentroidSpace, Moments
from cvi_tune.indices.noise import RatioIndex
from cvi_tune.indices.partition import Partition


class CentroidIndex(RatioIndex):
    """An index of centroids and scatter. Noise joins the nearest centroid."""

    def __init__(
        self, geometry: Geometry, *, noise: str = "nearest", sample_weight: Data = None
    ) -> None:
        super().__init__(geometry, noise=noise, sample_weight=sample_weight)
        if geometry.metric != Metric():
            raise ValueError(
                f"{self.name} is built on centroids, so it needs features and the "
                f"Euclidean metric, not {geometry.metric}. Choose an index that takes "
                "any metric, such as 'silhouette' or 'viasckde'."
            )
        self.space = CentroidSpace(geometry.data, self.sample_weight)

    @classmethod
    def prepare_for(cls, X: Data, labels: Data, **params: Any) -> Self:
        """Skip the early validation of ``labels``: preparing costs less than it."""
        return cls.prepare(X, **params)

    @abstractmethod
    def score_moments(self, moments: Moments, partition: Partition) -> float:
        """Return the published value, given that some cluster has scatter."""

    def compute_ratio(self, partition: Partition) -> float:  # noqa: D102
        moments = self._compute_moments(partition)
        if not moments.scatter.sum():
            raise UndefinedIndexError("The within-cluster dispersion is 0.")
        return self.score_moments(moments, partition)

    def absorb_noise(self, partition: Partition) -> Partition:  # noqa: D102
        centroids = self._compute_moments(partition).centroids
        noise = np.flatnonzero(partition.codes < 0)
        return partition.assign_noise(
            self.space.find_nearest_centroids(centroids, noise)
        )

    def _compute_moments(self, partition: Partition) -> Moments:
        cluster_weights = partition.sum_by_cluster(self.sample_weight)
        return self.space.compute_moments(partition.codes, cluster_weights)
