"""scikit-learn's AffinityPropagation."""

from optuna.distributions import FloatDistribution

from cvi_tune._typing import Params
from cvi_tune.geometry import Geometry
from cvi_tune.search import ranges
from cvi_tune.search.algorithms.base import (
    AlgorithmSpec,
    MemoryEstimate,
    get_matrix_bytes,
)
from cvi_tune.search.fit_input import FitInput
from cvi_tune.search.space.dimension import Dimension, make_grid


class AffinityPropagationSpec(AlgorithmSpec):
    """Searches ``preference``."""

    class_names = ("sklearn.AffinityPropagation",)
    fixed_if_set = frozenset({"damping"})
    uses_dot_products = True

    def get_ranges(self, params: Params) -> dict[str, ranges.RangeFunction]:
        # At the default damping, low preferences oscillate instead of converging.
        return {
            "damping": ranges.make_choice_function(0.9),
            "preference": _make_preference_range,
        }

    def estimate_memory(self, params: Params, geometry: Geometry) -> MemoryEstimate:
        advice = "Use fewer rows or another clusterer"
        return MemoryEstimate(6 * get_matrix_bytes(geometry), advice)

    def adjust_to_sample(
        self, params: Params, full: FitInput, sample: FitInput
    ) -> Params:
        if not isinstance(params["preference"], float | int):
            return {}
        # The cost of an exemplar is weighed against a sum over the rows.
        fraction = sample.total_weight / full.total_weight
        return {"preference": params["preference"] * fraction}


def _make_preference_range(context: ranges.RangeContext) -> Dimension:
    """Range from many exemplars to about two, in negated squared distances."""
    near, far = ranges.compute_distance_quantiles(context.geometry, 0.1, 0.9)
    max_cost = far**2 * max(context.geometry.n / 8, 1)
    costs = ranges.make_geometric_range(context, near**2, max_cost)
    values = [-cost for cost in reversed(costs.values)]
    return make_grid(
        FloatDistribution(values[0], values[-1]),
        values,
        open_bounds=tuple(-bound for bound in costs.open_bounds),
    )
