"""scikit-learn's Birch."""

from functools import partial
from numbers import Integral

from cvi_tune._typing import Params
from cvi_tune.geometry import Geometry
from cvi_tune.search import ranges
from cvi_tune.search.algorithms.base import (
    AlgorithmSpec,
    MemoryEstimate,
    estimate_pair_fraction,
)


class BirchSpec(AlgorithmSpec):
    """Searches ``threshold``, and ``n_clusters`` if that is a number."""

    class_names = ("sklearn.Birch",)
    uses_dot_products = True

    def get_ranges(self, params: Params) -> dict[str, ranges.RangeFunction]:
        threshold = partial(
            ranges.make_distance_range, low=0.005, high=0.15, factor=0.5
        )
        if isinstance(params["n_clusters"], Integral):
            return {"threshold": threshold, **super().get_ranges(params)}
        return {"threshold": threshold}  # None, or an estimator for the last step.

    def estimate_memory(self, params: Params, geometry: Geometry) -> MemoryEstimate:
        if params["n_clusters"] is None:
            return MemoryEstimate()
        # The last step, by default Ward's linkage, compares all pairs of subclusters.
        diameter = 2**0.5 * params["threshold"]
        neighbor_count = geometry.n * estimate_pair_fraction(geometry, diameter)
        subcluster_count = geometry.n / max(1, neighbor_count / 3)
        return MemoryEstimate(8.8 * subcluster_count**2, "Use a larger threshold")
