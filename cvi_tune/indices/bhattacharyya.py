"""The base class of the indices that use the Bhattacharyya distance."""

from functools import cache
from typing import Any, cast

import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from cvi_tune._kernels.bhattacharyya import apply_kernel_distance
from cvi_tune._typing import Data, FloatArray, Params
from cvi_tune.geometry import Geometry, Metric
from cvi_tune.geometry.distances import Embedded
from cvi_tune.indices.base import UNCERTAIN_PARAMS
from cvi_tune.indices.noise import RatioIndex
from cvi_tune.uncertain import UncertainData
from cvi_tune.uncertain.settings import check_settings

_SIGMA_PER_MEANS_SPREAD = 1.5
_MIN_SIGMA_PER_SPREAD = 0.25


class BhattacharyyaIndex(RatioIndex):
    """An index of the distances between uncertain objects, or between exact points.

    Objects need a distance matrix. Between points the distance is an increasing
    function of the Euclidean distance, so they need no matrix.
    """

    def __init__(
        self, geometry: Geometry, *, noise: str = "nearest", sigma: float | None = None
    ) -> None:
        super().__init__(geometry, noise=noise)
        self._has_points = geometry.metric == Metric()
        if self._has_points:
            self._length_scale = sigma or _compute_spread(geometry) or 1.0
        elif geometry.metric.name != "precomputed":
            raise ValueError(
                f"{self.name} needs UncertainData, its precomputed distances, or "
                f"points with the Euclidean metric, not {geometry.metric}."
            )

    @classmethod
    @cache
    def get_default_params(cls) -> Params:  # noqa: D102
        return {k: v for k, v in super().get_default_params().items() if k != "sigma"}

    @classmethod
    def split_params(cls, params: Params) -> tuple[Params, Params]:  # noqa: D102
        geometry_params, index_params = super().split_params(params)
        if "sigma" in geometry_params:
            # For points, the index applies sigma instead of the geometry.
            index_params["sigma"] = geometry_params["sigma"]
        return geometry_params, index_params

    @classmethod
    def make_geometry(cls, X: Data, **params: Any) -> Geometry:  # noqa: D102
        uncertain_params = {
            k: params[k] for k in UNCERTAIN_PARAMS if params.get(k) is not None
        }
        check_settings(cls.uncertain_space, **uncertain_params)
        if not isinstance(X, UncertainData):  # A geometry of points takes none.
            params = {k: v for k, v in params.items() if k not in uncertain_params}
        elif cls.uncertain_space == "feature" and "sigma" not in uncertain_params:
            params["sigma"] = _compute_narrowed_sigma(X)
        return super().make_geometry(X, **params)

    def resolve_params(self, given: Params) -> Params:  # noqa: D102
        params = super().resolve_params(given)
        if self._has_points and self.uncertain_space == "feature":
            params["sigma"] = self._length_scale
        return params

    def convert_to_bhattacharyya(self, distances: FloatArray) -> FloatArray:
        """Convert a contiguous array of the geometry's distances, in place.

        Between points, the result is right up to a factor that cancels in a ratio.
        """
        if self._has_points and self.uncertain_space == "feature":
            apply_kernel_distance(distances.reshape(-1), float(self._length_scale))
        elif self._has_points:
            distances /= self._length_scale
            distances *= distances
        return distances


def _compute_narrowed_sigma(objects: UncertainData) -> float | None:
    """Return a sigma below ``objects.spread`` if the objects overlap, or else None.

    Where most variance is within objects, the widest ones determine ``spread``. A
    kernel of that width is almost constant over the narrower ones, and merges them.
    """
    spread = objects.spread
    means_spread = float(np.sqrt(2 * objects.means.var(axis=0).sum()))
    sigma = max(_SIGMA_PER_MEANS_SPREAD * means_spread, _MIN_SIGMA_PER_SPREAD * spread)
    return sigma if sigma < spread else None


def _compute_spread(geometry: Geometry) -> float:
    """Return the root-mean-square distance between two points."""
    distances = cast(Embedded, geometry.distances)
    points = distances.points
    is_sparse = sparse.issparse(points)
    variances = mean_variance_axis(points, 0)[1] if is_sparse else points.var(axis=0)
    return float(distances.unit * np.sqrt(2 * variances.sum()))
