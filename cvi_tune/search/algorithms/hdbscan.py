"""HDBSCAN, of scikit-learn and of the hdbscan and fast_hdbscan packages."""

from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.neighbors import BallTree, KDTree

from cvi_tune._kernels.cuts import fill_hdbscan_labels
from cvi_tune._typing import IntArray, Params
from cvi_tune.geometry import Geometry
from cvi_tune.search import ranges
from cvi_tune.search.algorithms.base import (
    AlgorithmSpec,
    MemoryEstimate,
    get_matrix_bytes,
    scale_count,
)
from cvi_tune.search.algorithms.sweep import SpanningTreeSweep, is_integer_between
from cvi_tune.search.fit_input import FitInput

# A fit is quadratic. Up to this many rows squared times features, it takes a fraction
# of a second, and is run at once so that labels_ has the fit's own order of ties.
_MAX_IMMEDIATE_REFIT_COST = 1e8


class HdbscanSweep(SpanningTreeSweep):
    """scikit-learn's HDBSCAN, up to the order of tied edges."""

    supported_params = frozenset(
        {"min_cluster_size", "min_samples", "cluster_selection_method", "metric"}
        | {"algorithm", "leaf_size", "n_jobs", "copy"}
    )

    def get_min_samples(self, params: Params) -> Any:
        min_samples = params["min_samples"]
        return params["min_cluster_size"] if min_samples is None else min_samples

    def accepts_values(self, params: Params) -> bool:
        return (
            is_integer_between(params["min_cluster_size"], 2, self.geometry.n)
            and params["cluster_selection_method"] in ("eom", "leaf")
            and super().accepts_values(params)
        )

    def compute_labels(self, params: Params) -> IntArray:
        tree = self.fit_input.reachability.get_prim_tree(self.get_min_samples(params))
        labels = np.empty(self.geometry.n, np.int32)
        fill_hdbscan_labels(
            tree.children,
            tree.sizes,
            tree.weights,
            int(params["min_cluster_size"]),
            params["cluster_selection_method"] == "leaf",
            labels,
        )
        return labels

    def requires_refit(self, params: Params) -> bool:
        row_count, feature_count = self.geometry.native_data.shape
        if self.geometry.metric.name == "precomputed":
            feature_count = 1
        return row_count**2 * max(feature_count, 4) <= _MAX_IMMEDIATE_REFIT_COST


class HdbscanPackageSweep(HdbscanSweep):
    """The hdbscan package, whose ``min_samples`` excludes the row itself."""

    supported_params = HdbscanSweep.supported_params | {
        "approx_min_span_tree",
        "core_dist_n_jobs",
        "gen_min_span_tree",
        "memory",
        "prediction_data",
    }
    neighbor_algorithms: ClassVar = {
        "euclidean": ("best", "generic", "prims_kdtree", "boruvka_kdtree"),
        "manhattan": ("best", "generic", "prims_kdtree", "boruvka_kdtree"),
        "haversine": ("best",),
        "precomputed": ("best", "generic"),
    }

    def get_min_samples(self, params: Params) -> Any:
        neighbor_count = super().get_min_samples(params)
        is_valid = is_integer_between(neighbor_count, 1, self.geometry.n)
        return neighbor_count + 1 if is_valid else None

    def requires_refit(self, params: Params) -> bool:
        # An approximate tree differs from the sweep's by more than ties.
        return params["approx_min_span_tree"] or super().requires_refit(params)


class HdbscanSpec(AlgorithmSpec):
    """Searches ``min_samples``, the selection method and ``min_cluster_size``."""

    class_names = ("sklearn.HDBSCAN", "hdbscan.HDBSCAN", "fast_hdbscan.HDBSCAN")
    sweep_types: ClassVar = {
        "sklearn.HDBSCAN": HdbscanSweep,
        "hdbscan.HDBSCAN": HdbscanPackageSweep,
    }
    fixed_if_set = frozenset({"cluster_selection_method"})
    has_noise = True

    def get_ranges(self, params: Params) -> dict[str, ranges.RangeFunction]:
        return {
            "min_samples": ranges.make_min_samples_range,
            "cluster_selection_method": ranges.make_choice_function("eom", "leaf"),
            "min_cluster_size": ranges.make_min_cluster_size_range,
        }

    def estimate_memory(self, params: Params, geometry: Geometry) -> MemoryEstimate:
        metric = geometry.metric.name
        uses_tree = (
            params.get("algorithm") not in ("brute", "generic")
            and (metric in BallTree.valid_metrics or callable(metric))
            and not sparse.issparse(geometry.native_data)
        )
        if not uses_tree:
            matrix_count = 3.5 if metric == "precomputed" else 2.5
            advice = "Use dense features in the Euclidean metric, or fewer rows"
            return MemoryEstimate(matrix_count * get_matrix_bytes(geometry), advice)
        if params.get("algorithm") in ("best", "boruvka_balltree") and (
            metric not in KDTree.valid_metrics or params["algorithm"] != "best"
        ):
            # The hdbscan package stores the distances between all ball tree nodes.
            node_count = 2 ** (
                1 + int(np.log2(max(1, 3 * geometry.n / params["leaf_size"])))
            )
            advice = "Use scikit-learn's HDBSCAN, a larger leaf_size or fewer rows"
            return MemoryEstimate(10.0 * node_count**2, advice)
        return MemoryEstimate()

    def adjust_to_sample(
        self, params: Params, full: FitInput, sample: FitInput
    ) -> Params:
        return {
            name: scale_count(params[name], full, sample, 3)
            for name in ("min_samples", "min_cluster_size")
            if params[name] is not None
        }
