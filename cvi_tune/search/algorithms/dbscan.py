"""scikit-learn's DBSCAN."""

from functools import cached_property
from itertools import chain
from numbers import Real
from typing import ClassVar

import numpy as np
from optuna.distributions import FloatDistribution, IntDistribution
from scipy import sparse
from sklearn import get_config
from sklearn.neighbors import BallTree
from sklearn.utils.extmath import row_norms

from cvi_tune._kernels.cuts import fill_dbscan_labels, find_roots_after_merges
from cvi_tune._memory import get_memory_limit
from cvi_tune._typing import IntArray, Params
from cvi_tune.cluster.eps_intervals import find_eps_intervals, find_last_split
from cvi_tune.geometry import Geometry
from cvi_tune.search import ranges
from cvi_tune.search.algorithms.base import (
    AlgorithmSpec,
    MemoryEstimate,
    estimate_pair_fraction,
    get_matrix_bytes,
    scale_count,
)
from cvi_tune.search.algorithms.sweep import SpanningTreeSweep
from cvi_tune.search.fit_input import FitInput
from cvi_tune.search.ranges import RangeContext, RangeFunction
from cvi_tune.search.space.dimension import Dimension, make_grid, order_coarse_to_fine

#: Above this many features, scikit-learn finds neighbours by matrix products, whose
#: error grows with the distance of the rows from the origin.
MAX_TREE_FEATURES = 15
# Within this relative distance of a breakpoint, only a fit shows how eps rounds.
_RELATIVE_MARGIN = 1e-11
# The fraction of the memory limit that an automatic eps allows a fit.
_MEMORY_FRACTION = 0.66
# eps may exceed that cap while more than this fraction of the rows is noise.
_MAX_NOISE_AT_CAP = 0.01


class DbscanSweep(SpanningTreeSweep):
    """DBSCAN's exact labels, border rows and numbering included."""

    supported_params = frozenset(
        {"eps", "min_samples", "metric", "algorithm", "leaf_size", "n_jobs"}
    )

    def accepts_values(self, params: Params) -> bool:
        eps = params["eps"]
        is_valid_eps = isinstance(eps, Real) and 0 < float(eps) < np.inf
        is_self_sufficient = (
            params["min_samples"] == 1 or self.fit_input.sample_weight is not None
        )
        if is_self_sufficient and self._has_directionless_rows:
            return False
        return is_valid_eps and super().accepts_values(params)

    def compute_labels(self, params: Params) -> IntArray | None:
        # A precomputed matrix is compared in its own precision, even in the search.
        return self._cut_tree(params, self.geometry.data.dtype.type)

    def requires_refit(self, params: Params) -> bool:
        return self._cut_tree(params, self.fit_input.dtype) is None

    def _cut_tree(self, params: Params, dtype: type) -> IntArray | None:
        """Return the labels, or None if a fit in ``dtype`` could round otherwise."""
        eps, geometry = float(params["eps"]), self.geometry
        reachability = self.fit_input.reachability
        tree = reachability.get_tree(params["min_samples"])
        margin = self._get_rounding_error(eps, params["algorithm"], dtype)
        low, high = max(eps - margin, 0), eps + margin
        merge_count, max_merge_count = np.searchsorted(tree.weights, [low, high])
        if merge_count < max_merge_count:
            return None
        if ((low <= tree.core) & (tree.core <= high)).any():
            return None
        labels = np.empty(geometry.n, np.int32)
        is_certain = fill_dbscan_labels(
            find_roots_after_merges(tree.children, merge_count),
            tree.core,
            *reachability.get_neighbor_lists(params["min_samples"]),
            eps,
            (geometry.distances.reduce(low), geometry.distances.reduce(high)),
            labels,
        )
        return labels if is_certain else None

    def _get_rounding_error(self, eps: float, algorithm: str, dtype: type) -> float:
        """Bound the error of scikit-learn's distances near eps."""
        metric, resolution = self.geometry.metric.name, float(np.finfo(dtype).eps)
        error = max(_RELATIVE_MARGIN, resolution) * eps
        if metric == "cosine":
            return error + 45 * resolution
        if metric == "haversine":
            return error + 1e-14
        if metric == "euclidean" and _uses_brute_force(algorithm, self.geometry):
            return error + 2e-15 * self._max_squared_norm / eps
        return error

    @cached_property
    def _has_directionless_rows(self) -> bool:
        """Whether a row of zeros is at cosine distance 1 from itself in a fit."""
        is_cosine = self.geometry.metric.name == "cosine"
        return is_cosine and not row_norms(self.geometry.native_data).all()

    @cached_property
    def _max_squared_norm(self) -> float:
        return row_norms(self.geometry.data, squared=True).max()


class DbscanSpec(AlgorithmSpec):
    """Searches ``min_samples`` and ``eps``."""

    class_names = ("sklearn.DBSCAN",)
    sweep_types: ClassVar = {"sklearn.DBSCAN": DbscanSweep}
    has_noise = True

    def get_ranges(self, params: Params) -> dict[str, RangeFunction]:
        return {"min_samples": _make_min_samples_range, "eps": make_eps_range}

    def estimate_memory(self, params: Params, geometry: Geometry) -> MemoryEstimate:
        if geometry.is_sparse_graph:
            return MemoryEstimate()
        fixed_bytes, pair_bytes = _get_memory_model(params["algorithm"], geometry)
        pair_count = geometry.n**2 * estimate_pair_fraction(geometry, params["eps"])
        byte_count = fixed_bytes + pair_bytes * pair_count
        return MemoryEstimate(byte_count, "Use a smaller eps or fewer rows")

    def adjust_to_sample(
        self, params: Params, full: FitInput, sample: FitInput
    ) -> Params:
        # The row itself counts towards min_samples in a sample of any size.
        min_samples = 1 + scale_count(params["min_samples"] - 1, full, sample, 2)
        if full.geometry.is_sparse_graph:
            return {"min_samples": min_samples}
        # Rounding min_samples changes the density threshold, which eps restores.
        full_cores = _compute_cores(full, params["min_samples"])
        quantile = np.clip(np.mean(full_cores <= params["eps"]), 0.01, 0.99)
        full_core = np.quantile(full_cores, quantile)
        sample_core = np.quantile(_compute_cores(sample, min_samples), quantile)
        ratio = sample_core / full_core if full_core and sample_core else 1.0
        return {"min_samples": min_samples, "eps": float(params["eps"] * ratio)}

    def get_noise_distance(self, params: Params) -> float:
        return params["eps"]


def make_eps_range(context: RangeContext, max_eps: float = np.inf) -> Dimension:
    """Range over every eps with two or more clusters, one value per partition."""
    if context.geometry.is_sparse_graph:
        return _make_graph_eps_range(context)
    fit_input = context.fit_input
    assigned = context.params.get("min_samples", 5)
    initial_sizes = [assigned]
    if dimension := context.assigned_dimensions.get("min_samples"):
        initial_sizes = list(
            dimension.initial_values[: min(dimension.combined_count, 8)]
        )
    sizes = sorted({_clip_min_samples(size, fit_input) for size in initial_sizes})
    low, memory_cap, last_split = fit_input.memo.get(
        ("eps bounds", *sizes), lambda: _find_eps_bounds(fit_input, sizes)
    )
    limit = min(last_split, max_eps)
    high = min(limit, memory_cap * 2**context.widening_count)
    low = min(low, high / 1.5)

    min_samples = _clip_min_samples(assigned, fit_input)
    intervals = find_eps_intervals(
        fit_input.reachability.get_tree(min_samples),
        fit_input.reachability.compute_joining_distances(min_samples),
        (low, high),
        fit_input.sample_weight,
    )
    is_valid = context.constraints.get_valid_mask(
        intervals.n_clusters, intervals.noise_fraction
    )
    is_stable = is_valid & ~intervals.is_unstable
    selected = np.flatnonzero(is_stable if is_stable.any() else is_valid)
    if not len(selected):
        # One rejected candidate reports the reason, with the least noise reachable.
        has_clusters = np.flatnonzero(intervals.n_clusters > 1)
        selected = has_clusters[-1:] if len(has_clusters) else np.zeros(1, int)
    by_priority = np.argsort(-intervals.priority[selected], kind="stable").tolist()
    by_bisection = order_coarse_to_fine(intervals.entropy_loss[selected])
    order = dict.fromkeys(chain(*zip(by_priority, by_bisection, strict=True)))
    values = intervals.eps[selected].tolist()
    is_open = high < limit and intervals.noise_fraction[-1] > _MAX_NOISE_AT_CAP
    return Dimension(
        FloatDistribution(low, high, log=True),
        values,
        "auto",
        initial_values=[values[index] for index in order],
        combined_count=6,
        open_bounds=(high,) if is_open else (),
    )


def _make_min_samples_range(context: RangeContext) -> Dimension:
    weights = context.fit_input.sample_weight
    if weights is not None and weights.sum() < 4:
        raise ValueError(
            f"sample_weight sums to {weights.sum():.3g}, but DBSCAN compares weights "
            "with min_samples, a number of rows. Divide them by their mean."
        )
    if not context.geometry.is_sparse_graph:
        return ranges.make_min_samples_range(context)
    # No row has more neighbours than the graph stores.
    high = max(2, int(np.median(np.diff(context.geometry.data.indptr))))
    values = np.arange(2, high + 1)
    return make_grid(IntDistribution(2, high, log=True), values, np.log(values))


def _make_graph_eps_range(context: RangeContext) -> Dimension:
    """Range over quantiles of the distances that a sparse graph stores."""
    stored = context.geometry.data.data
    positive = stored[stored > 0] if stored.any() else np.ones(1)
    values = np.unique(np.quantile(positive, np.linspace(0.1, 1, 129))) * (1 + 1e-6)
    return make_grid(FloatDistribution(values[0], values[-1], log=True), values)


def _clip_min_samples(value: object, fit_input: FitInput) -> int:
    """Return a nearby ``min_samples`` for which a tree can be built."""
    min_samples = max(int(value), 1) if isinstance(value, Real) else 5  # type: ignore[call-overload]
    while min_samples > 1 and not fit_input.reachability.supports(min_samples):
        min_samples -= max(1, min_samples // 8)
    return min_samples


def _find_eps_bounds(
    fit_input: FitInput, sizes: list[int]
) -> tuple[float, float, float]:
    """Return the least useful eps, the cap that memory sets, and the most useful."""
    geometry, reachability = fit_input.geometry, fit_input.reachability
    reachability.build_trees(sizes)
    spacings = geometry.compute_spacings()
    # The odd factor keeps the grid of candidates off the distances of rounded data.
    low = float(np.quantile(spacings, 0.02)) * 0.8137 if len(spacings) else 1.0
    last_split = max(
        find_last_split(reachability.get_tree(size)) for size in (sizes[0], sizes[-1])
    )
    return low, _find_memory_cap(geometry), 1.05 * last_split or 2 * low


def _find_memory_cap(geometry: Geometry) -> float:
    """Return the largest eps at which a fit's neighbour lists are within budget."""
    fixed_bytes, pair_bytes = _get_memory_model("auto", geometry)
    available = max(get_memory_limit() - fixed_bytes, 0)
    pair_fraction = _MEMORY_FRACTION * available / (pair_bytes * geometry.n**2)
    if pair_fraction >= 1:
        return np.inf
    distances = geometry.sample_pair_distances()
    cap = distances[int(pair_fraction * len(distances))]
    if not cap:
        return np.inf  # Duplicates alone exceed the budget, so no eps is within it.
    # An eps below the spacing of the rows gives only fragments.
    return float(max(cap, 1.1 * np.quantile(geometry.compute_spacings(), 0.95)))


def _get_memory_model(algorithm: str, geometry: Geometry) -> tuple[float, float]:
    """Return a fit's measured bytes: a constant, and those per pair within eps."""
    metric, matrix_bytes = geometry.metric.name, get_matrix_bytes(geometry)
    if metric == "precomputed":
        return 2.5 * matrix_bytes, 30.4
    if metric not in BallTree.valid_metrics or sparse.issparse(geometry.native_data):
        chunk_bytes = min(matrix_bytes, get_config()["working_memory"] * 2**20)
        return 2.1 * chunk_bytes, 30.4
    # The lists of indices, a stack of as many, and by brute force a copy of the lists.
    return 0.0, 30.4 if _uses_brute_force(algorithm, geometry) else 17.6


def _compute_cores(fit_input: FitInput, min_samples: int) -> np.ndarray:
    return fit_input.reachability.compute_core_distances(
        _clip_min_samples(max(min_samples, 2), fit_input)
    )


def _uses_brute_force(algorithm: str, geometry: Geometry) -> bool:
    return (
        algorithm == "brute"
        or sparse.issparse(geometry.native_data)
        or geometry.native_data.shape[1] > MAX_TREE_FEATURES
    )
