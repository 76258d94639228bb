"""Ranges of common parameters, derived from the data in the clusterer's metric."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from optuna.distributions import FloatDistribution, IntDistribution

from cvi_tune._typing import FloatArray, Params
from cvi_tune.geometry import Geometry
from cvi_tune.search.constraints import Constraints
from cvi_tune.search.fit_input import FitInput
from cvi_tune.search.space.dimension import Dimension, make_categorical, make_grid

_MAX_WIDENINGS = 4
_INTEGER_GRID_RATIO = 1.12


@dataclass(frozen=True)
class RangeContext:
    """Everything that a range may depend on."""

    fit_input: FitInput
    #: The clusterer's parameters, with the searched values assigned so far.
    params: Params
    #: The dimensions of those searched values.
    assigned_dimensions: dict[str, Dimension]
    constraints: Constraints
    #: How many times the best candidate has reached an open bound of this range.
    widening_count: int

    @property
    def geometry(self) -> Geometry:
        """The clusterer's input in its metric."""
        return self.fit_input.geometry


type RangeFunction = Callable[[RangeContext], Dimension]


def make_choice_function(*options: object) -> RangeFunction:
    """Return a range function with constant options."""
    return lambda context: make_categorical(options)


def make_cluster_count_range(context: RangeContext) -> Dimension:
    """Range from 2 to four times the root of the rows, with five rows per cluster."""
    fit_input, geometry = context.fit_input, context.geometry
    row_count = fit_input.total_weight
    if fit_input.sample_weight is not None:  # Weights may be normalised to sum to 1.
        row_count = max(row_count, int(np.count_nonzero(fit_input.sample_weight)))
    limit = max(2, min(row_count // 2, geometry.count_distinct()))
    default_high = int(min(4 * row_count**0.5, max(row_count / 5, 10), 256))
    low, high = 2, min(default_high << context.widening_count, limit)
    if context.constraints.n_clusters_range is not None:
        min_clusters, max_clusters = context.constraints.cluster_bounds
        low = math.ceil(min_clusters)
        limit = high = max(low, int(min(max_clusters, geometry.n - 1)))
    values = np.arange(low, high + 1)
    # Small counts are the most probable and the cheapest, so they are sampled densely.
    return make_grid(
        IntDistribution(low, high, log=True),
        values,
        -(values**-0.5),
        open_bounds=(high,) if high < limit else (),
    )


def make_min_samples_range(context: RangeContext) -> Dimension:
    """Range from 2 to a fiftieth of the rows, but to at least 12 and at most 48.

    Where rows are repeated or weighted, it reaches the weight of 12 distinct rows.
    """
    row_count = context.fit_input.total_weight
    mean_weight = row_count / context.geometry.n
    max_neighborhood = int((context.geometry.max_neighbors - 1) * max(mean_weight, 1))
    limit = max(2, min(row_count // 4, max_neighborhood))
    multiplicity = row_count // context.geometry.count_distinct()
    default_high = max(min(row_count // 50, 48), 12 * multiplicity)
    high = min(default_high << context.widening_count, limit)
    return _make_integer_range(2, high, 6, (high,) if high < limit else ())


def make_min_cluster_size_range(context: RangeContext) -> Dimension:
    """Range from three rows to a third of the rows."""
    high = max(2, context.geometry.n // 3)
    return _make_integer_range(min(3, high), high)


def make_neighbor_count_range(context: RangeContext) -> Dimension:
    """Give three neighbourhood sizes, for clusterers that need a fit for each."""
    limit = max(2, context.geometry.n // 3)
    sizes = sorted({min(size, limit) for size in (5, 10, 20)})
    return make_grid(IntDistribution(sizes[0], sizes[-1], log=True), sizes)


def make_distance_range(
    context: RangeContext, low: float, high: float, factor: float = 1.0
) -> Dimension:
    """Range between two quantiles of the pairwise distances, times a factor."""
    near, far = factor * compute_distance_quantiles(context.geometry, low, high)
    return make_geometric_range(context, near, far)


def make_geometric_range(
    context: RangeContext, low: float, high: float, size: int = 65
) -> Dimension:
    """Range over positive values in equal ratios; both bounds can be widened."""
    widening = 2**context.widening_count
    low, high = float(low) / widening, float(high) * widening
    return make_grid(
        FloatDistribution(low, high, log=True),
        np.unique(np.geomspace(low, high, size).clip(low, high)),
        combined_count=3,
        open_bounds=(low, high) if context.widening_count < _MAX_WIDENINGS else (),
    )


def compute_distance_quantiles(
    geometry: Geometry, low: float, high: float
) -> FloatArray:
    """Return two quantiles of the positive pairwise distances."""
    distances = geometry.sample_pair_distances()
    positive = distances[distances > 0]
    return np.quantile(positive, [low, high]) if len(positive) else np.ones(2)


def _make_integer_range(
    low: int, high: int, combined_count: int = 4, open_bounds: tuple[float, ...] = ()
) -> Dimension:
    size = int(np.log(high / low) / np.log(_INTEGER_GRID_RATIO)) + 2
    values = np.unique(np.geomspace(low, high, size).round().astype(int))
    return make_grid(
        IntDistribution(low, high, log=True),
        values,
        np.log(values),
        combined_count=combined_count,
        open_bounds=open_bounds,
    )
