"""scikit-learn's MeanShift."""

from functools import partial

from cvi_tune._typing import Params
from cvi_tune.search import ranges
from cvi_tune.search.algorithms.base import AlgorithmSpec
from cvi_tune.search.space.dimension import Dimension, make_categorical

_MAX_BIN_SEEDING_FEATURES = 3


class MeanShiftSpec(AlgorithmSpec):
    """Searches ``bandwidth``."""

    class_names = ("sklearn.MeanShift",)
    fixed_if_set = frozenset({"bin_seeding"})

    def get_ranges(self, params: Params) -> dict[str, ranges.RangeFunction]:
        return {
            "bin_seeding": _choose_bin_seeding,
            "bandwidth": partial(ranges.make_distance_range, low=0.01, high=0.5),
        }


def _choose_bin_seeding(context: ranges.RangeContext) -> Dimension:
    # Far faster, but with more features no row may be within reach of a bin's centre.
    feature_count = context.geometry.native_data.shape[1]
    dimension = make_categorical([feature_count <= _MAX_BIN_SEEDING_FEATURES])
    return dimension.restrict_choices([True, False])
