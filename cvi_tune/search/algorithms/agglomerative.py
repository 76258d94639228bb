"""scikit-learn's AgglomerativeClustering."""

import heapq
from functools import partial
from numbers import Real
from typing import ClassVar

import numpy as np
from optuna.distributions import FloatDistribution
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from sklearn.cluster import AgglomerativeClustering
from sklearn.neighbors import BallTree

from cvi_tune._kernels.cuts import find_roots_after_merges
from cvi_tune._memory import get_memory_limit
from cvi_tune._typing import FloatArray, IntArray, Params
from cvi_tune.cluster.connectivity import build_connectivity
from cvi_tune.geometry import Geometry
from cvi_tune.geometry.distances import DotProducts
from cvi_tune.search import ranges
from cvi_tune.search.algorithms.base import (
    AlgorithmSpec,
    MemoryEstimate,
    get_matrix_bytes,
)
from cvi_tune.search.algorithms.sweep import FittedSweep, is_integer_between
from cvi_tune.search.fit_input import FitInput
from cvi_tune.search.space.dimension import Dimension, make_categorical, make_grid

_LINKAGES = ("ward", "average", "complete", "single")
_BLOCK_ROWS = 256


class AgglomerativeSweep(FittedSweep):
    """AgglomerativeClustering's exact labels, from one dendrogram per linkage."""

    supported_params = frozenset(
        {"n_clusters", "distance_threshold", "linkage", "metric"}
        | {"compute_distances", "connectivity", "compute_full_tree"}
    )

    def accepts_values(self, params: Params) -> bool:
        # A partial tree numbers its clusters differently.
        if params["compute_full_tree"] is not True and (
            params["connectivity"] is not None or params["compute_full_tree"] != "auto"
        ):
            return False
        count, threshold = params["n_clusters"], params["distance_threshold"]
        if count is None:
            return isinstance(threshold, Real) and float(threshold) >= 0
        return threshold is None and is_integer_between(count, 1, self.geometry.n)

    def get_dendrogram(self, params: Params) -> tuple[IntArray, FloatArray]:
        """Return the children and the distance of every merge."""
        if self._shares_distances(params):
            return self.fit_input.memo.get(
                ("linkage", params["linkage"]), lambda: self._link(params["linkage"])
            )
        fitted = self.fit_shared(
            params, n_clusters=1, distance_threshold=None, compute_distances=True
        )
        return fitted.children_, fitted.distances_

    def requires_refit(self, params: Params) -> bool:
        # Shared distances round differently, which can reorder tied merges.
        return self._shares_distances(params)

    def _shares_distances(self, params: Params) -> bool:
        """Tell whether distances dominate a fit, and a matrix product is far faster."""
        geometry = self.geometry
        return (
            params["connectivity"] is None
            and params["linkage"] in _LINKAGES
            and params["metric"] in ("euclidean", "cosine")
            and (params["metric"], params["linkage"]) != ("cosine", "ward")
            and isinstance(geometry.distances, DotProducts)
            and get_matrix_bytes(geometry) <= get_memory_limit() / 2
        )

    def _link(self, method: str) -> tuple[IntArray, FloatArray]:
        condensed = self.fit_input.memo.get("condensed distances", self._condense)
        merges = linkage(condensed, method)
        return merges[:, :2].astype(np.int32), merges[:, 2]

    def _condense(self) -> FloatArray:
        """Return the upper triangle of the distance matrix, row by row."""
        rows, parts = np.arange(self.geometry.n), []
        for start in range(0, len(rows), _BLOCK_ROWS):
            block_rows, columns = rows[start : start + _BLOCK_ROWS], rows[start:]
            block = self.geometry.distances.compute_block(block_rows, columns)
            parts.append(block[block_rows[:, None] < columns])
        return np.concatenate(parts)

    def compute_labels(self, params: Params) -> IntArray:
        children, distances = self.get_dendrogram(params)
        row_count = self.geometry.n
        count = params["n_clusters"]
        if count is None:
            count = 1 + np.count_nonzero(distances >= params["distance_threshold"])
        # scikit-learn numbers clusters by their index in a heap of the latest merges.
        heap = [2 - 2 * row_count]
        for left, right in children[row_count - count :][::-1].tolist():
            heapq.heappush(heap, -left)
            heapq.heappushpop(heap, -right)
        node_labels = np.empty(2 * row_count - 1, np.int32)
        node_labels[np.negative(heap)] = np.arange(count)
        merges = np.ascontiguousarray(children, np.int32)
        return node_labels[find_roots_after_merges(merges, row_count - count)]


class AgglomerativeSpec(AlgorithmSpec):
    """Searches the linkage, and ``n_clusters`` or ``distance_threshold``."""

    class_names = ("sklearn.AgglomerativeClustering",)
    sweep_types: ClassVar = {"sklearn.AgglomerativeClustering": AgglomerativeSweep}
    fixed_if_set = frozenset({"linkage"})
    metric_takes_matrix = True

    def get_ranges(self, params: Params) -> dict[str, ranges.RangeFunction]:
        if params.get("n_clusters") is None:
            return {
                "linkage": _make_linkage_range,
                "distance_threshold": self._make_threshold_range,
            }
        return {
            "linkage": _make_linkage_range,
            "n_clusters": ranges.make_cluster_count_range,
        }

    def derive_params(self, params: Params, fit_input: FitInput) -> Params:
        """Restrict merges to a neighbour graph where all pairs exceed the limit."""
        geometry = fit_input.geometry
        if fit_input.is_raw or sparse.issparse(geometry.native_data):
            return {}
        if self.estimate_memory(params, geometry).byte_count <= get_memory_limit():
            return {}
        connectivity = partial(build_connectivity, metric=geometry.metric.name)
        return {"connectivity": connectivity, "compute_full_tree": True}

    def estimate_memory(self, params: Params, geometry: Geometry) -> MemoryEstimate:
        metric = geometry.metric.name
        is_linear = params["connectivity"] is not None or (
            params["linkage"] == "single" and metric in BallTree.valid_metrics
        )
        # Condensed distances and SciPy's copy of them; for a matrix, also our copy
        # and the indices of its upper triangle.
        matrix_count = 0.0 if is_linear else 1.1
        if metric == "precomputed":
            matrix_count = 1.0 if is_linear else 3.2
        advice = "Use single linkage, a connectivity or fewer rows"
        return MemoryEstimate(matrix_count * get_matrix_bytes(geometry), advice)

    def adjust_to_sample(
        self, params: Params, full: FitInput, sample: FitInput
    ) -> Params:
        threshold = params["distance_threshold"]
        if threshold is None or params["linkage"] != "ward":
            return {}
        # Ward's distance grows with the root of the cluster sizes.
        fraction = sample.total_weight / full.total_weight
        return {"distance_threshold": threshold * fraction**0.5}

    def _make_threshold_range(self, context: ranges.RangeContext) -> Dimension:
        """Range over one threshold per cluster count, between two merge distances."""
        fit_input = context.fit_input
        sweep = AgglomerativeSweep(self, AgglomerativeClustering, fit_input)
        names = AgglomerativeClustering().get_params()
        params = {name: context.params.get(name, names[name]) for name in names}
        try:
            _, distances = sweep.get_dendrogram(
                params | self.derive_params(params, fit_input)
            )
        except ValueError, TypeError:  # The candidates' own fits report the error.
            return ranges.make_distance_range(context, 0.002, 1.0)
        heights = np.sort(distances)[::-1]
        counts = np.array(ranges.make_cluster_count_range(context).values)
        counts = counts[counts <= len(heights)]
        thresholds = (heights[counts - 2] + heights[counts - 1]) / 2
        values, first = np.unique(thresholds[thresholds > 0], return_index=True)
        if not len(values):
            return ranges.make_distance_range(context, 0.002, 1.0)
        distribution = FloatDistribution(values[0], values[-1], log=True)
        return make_grid(distribution, values, counts[first] ** -0.5)


def _make_linkage_range(context: ranges.RangeContext) -> Dimension:
    """Range over the linkages that suit the metric.

    The distribution holds all of them: Optuna allows one per parameter name.
    """
    is_euclidean = context.params["metric"] in ("euclidean", "l2")
    suitable = _LINKAGES if is_euclidean else _LINKAGES[1:]
    return make_categorical(suitable).restrict_choices(_LINKAGES)
