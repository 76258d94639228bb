"""scikit-learn's SpectralClustering."""

from numbers import Real
from typing import ClassVar

import numpy as np
from sklearn.manifold import spectral_embedding
from sklearn.metrics.pairwise import rbf_kernel

from cvi_tune._kernels.runtime import limit_blas_threads
from cvi_tune._memo import Memo
from cvi_tune._typing import FloatArray, IntArray, Params
from cvi_tune.cluster.estimators import suppress_warnings
from cvi_tune.cluster.spectral_embedding import (
    assign_embedding_labels,
    compute_graph_embedding,
)
from cvi_tune.geometry import Geometry
from cvi_tune.search import ranges
from cvi_tune.search.algorithms.base import (
    AlgorithmSpec,
    MemoryEstimate,
    get_matrix_bytes,
)
from cvi_tune.search.algorithms.sweep import CountSweep, is_integer_between
from cvi_tune.search.space.dimension import Dimension

# An embedding has this many columns, times a power of two.
_MIN_COLUMNS = 32
_MAX_PLANAR_FEATURES = 3
_CACHED_EMBEDDINGS = 12
_RBF_TOLERANCE = 1e-6


class SpectralSweep(CountSweep):
    """Labels from the leading columns of one embedding for each affinity matrix."""

    supported_params = frozenset(
        {
            "n_clusters",
            "affinity",
            "n_neighbors",
            "gamma",
            "assign_labels",
            "n_jobs",
            "random_state",
        }
    )
    # Each RBF embedding holds several n-by-n arrays while it is computed.
    thread_safe = False

    def accepts_values(self, params: Params) -> bool:
        n, gamma = self.geometry.n, params["gamma"]
        return (
            super().accepts_values(params)
            and params["n_clusters"] < n - 1
            and params["assign_labels"] in ("kmeans", "cluster_qr")
            and params["affinity"] in ("nearest_neighbors", "rbf")
            and is_integer_between(params["n_neighbors"], 2, n)
            and isinstance(gamma, Real)
            and 0 < float(gamma) < np.inf
        )

    def prepare(self, candidates: list[Params]) -> None:
        sizes = [p["n_neighbors"] for p in candidates if _uses_neighbor_graph(p)]
        if sizes:
            self.geometry.get_neighbor_lists(max(sizes))

    def compute_labels(self, params: Params) -> IntArray:
        k = params["n_clusters"]
        # A function of k alone, so that labels do not depend on earlier candidates.
        column_count = _MIN_COLUMNS << ((k - 1) // _MIN_COLUMNS).bit_length()
        column_count = min(column_count, self.geometry.n - 2)
        key = params["affinity"], params["n_neighbors"], params["gamma"], column_count
        recent = self.fit_input.memo.get("spectral", lambda: Memo(_CACHED_EMBEDDINGS))
        embedding = recent.get(key, lambda: self._embed(params, column_count))
        with limit_blas_threads():
            run_kmeans = params["assign_labels"] == "kmeans"
            return assign_embedding_labels(embedding[:, :k], run_kmeans)

    def _embed(self, params: Params, column_count: int) -> FloatArray:
        geometry = self.geometry
        if _uses_neighbor_graph(params):
            size = params["n_neighbors"]
            indices = geometry.get_neighbor_lists(size).indices[:, 1:size]
            is_planar = geometry.native_data.shape[1] <= _MAX_PLANAR_FEATURES
            with limit_blas_threads():
                return compute_graph_embedding(indices, column_count, is_planar)
        self.algorithm.require_memory(self.estimator_class.__name__, params, geometry)
        with suppress_warnings():
            return spectral_embedding(
                rbf_kernel(geometry.data, gamma=params["gamma"]),
                n_components=column_count,
                eigen_tol=_RBF_TOLERANCE,
                drop_first=False,
                random_state=0,
            )


class SpectralSpec(AlgorithmSpec):
    """Searches the width of the affinity, and ``n_clusters``."""

    class_names = ("sklearn.SpectralClustering",)
    sweep_types: ClassVar = {"sklearn.SpectralClustering": SpectralSweep}
    class_params: ClassVar = {"affinity": "nearest_neighbors"}
    uses_dot_products = True

    def get_ranges(self, params: Params) -> dict[str, ranges.RangeFunction]:
        count_range = super().get_ranges(params)
        if _uses_neighbor_graph(params):
            return {"n_neighbors": ranges.make_neighbor_count_range, **count_range}
        if params["affinity"] == "rbf":
            return {"gamma": _make_gamma_range, **count_range}
        return count_range

    def estimate_memory(self, params: Params, geometry: Geometry) -> MemoryEstimate:
        if _uses_neighbor_graph(params):
            return MemoryEstimate()
        advice = "Use affinity='nearest_neighbors' or fewer rows"
        return MemoryEstimate(4.5 * get_matrix_bytes(geometry), advice)


def _uses_neighbor_graph(params: Params) -> bool:
    return "nearest_neighbors" in str(params["affinity"])


def _make_gamma_range(context: ranges.RangeContext) -> Dimension:
    """Range over RBF widths from a small neighbourhood to a typical distance."""
    near, far = ranges.compute_distance_quantiles(context.geometry, 0.005, 0.25)
    return ranges.make_geometric_range(context, 0.5 / far**2, 0.5 / near**2, size=9)
