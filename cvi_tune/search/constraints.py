"""The caller's limits on the number of clusters and on noise."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from cvi_tune._typing import BoolArray, FloatArray, IntArray
from cvi_tune.search.rejection import Rejection, RejectionCode


@dataclass(frozen=True)
class Constraints:
    """Limits on a winner, in addition to the minimum of two clusters."""

    n_clusters_range: tuple[int, int] | None = None
    max_noise: float | None = None

    def __post_init__(self) -> None:
        bounds, fraction = self.n_clusters_range, self.max_noise
        if bounds is not None and not (
            np.shape(bounds) == (2,)
            and all(isinstance(bound, Real) for bound in bounds)
            and max(bounds[0], 2) <= bounds[1]
        ):
            raise ValueError(
                "n_clusters_range must be (low, high) with low <= high and high at "
                f"least 2; got {bounds!r}."
            )
        if fraction is not None and not (
            isinstance(fraction, Real) and 0 <= fraction <= 1
        ):
            raise ValueError(
                f"max_noise must be a fraction from 0 to 1; got {fraction!r}."
            )

    @property
    def cluster_bounds(self) -> tuple[float, float]:
        """The minimum and maximum number of clusters."""
        if self.n_clusters_range is None:
            return 2, np.inf
        return max(self.n_clusters_range[0], 2), self.n_clusters_range[1]

    def get_valid_mask(
        self, n_clusters: IntArray, noise_fraction: FloatArray
    ) -> BoolArray:
        """Mark the clusterings that meet every limit."""
        low, high = self.cluster_bounds
        max_noise = 1 if self.max_noise is None else self.max_noise
        return (
            (low <= n_clusters) & (n_clusters <= high) & (noise_fraction <= max_noise)
        )

    def find_violation(
        self, n_clusters: int, noise_fraction: float
    ) -> Rejection | None:
        """Return the first limit that a clustering violates."""
        low, high = self.cluster_bounds
        if n_clusters < 2:
            return Rejection(RejectionCode.SINGLE_CLUSTER, "fewer than two clusters")
        if n_clusters < low:
            message = "fewer clusters than n_clusters_range allows"
            return Rejection(RejectionCode.TOO_FEW_CLUSTERS, message)
        if n_clusters > high:
            message = "more clusters than n_clusters_range allows"
            return Rejection(RejectionCode.TOO_MANY_CLUSTERS, message)
        if self.max_noise is not None and noise_fraction > self.max_noise:
            message = "more noise than max_noise allows"
            return Rejection(RejectionCode.TOO_MUCH_NOISE, message)
        return None
