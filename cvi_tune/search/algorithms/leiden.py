"""Leiden."""

from numbers import Integral, Real
from typing import ClassVar

import numpy as np

from cvi_tune._typing import IntArray, Params
from cvi_tune.cluster.leiden import compute_leiden_labels
from cvi_tune.search import ranges
from cvi_tune.search.algorithms.base import AlgorithmSpec
from cvi_tune.search.algorithms.sweep import Sweep, is_integer_between
from cvi_tune.search.space.dimension import Dimension

_TOTAL_ROWS, _MIN_TRIALS, _MAX_TRIALS = 400_000, 20, 60


class LeidenSweep(Sweep):
    """Leiden's exact labels, from one neighbour graph."""

    supported_params = frozenset(
        {"resolution", "n_neighbors", "metric", "random_state"}
    )
    thread_safe = True

    def accepts_values(self, params: Params) -> bool:
        return (
            isinstance(params["resolution"], Real)
            and isinstance(params["random_state"], Integral)
            and is_integer_between(params["n_neighbors"], 2, np.iinfo(np.int32).max)
        )

    def prepare(self, candidates: list[Params]) -> None:
        self.geometry.get_knn_graph(max(params["n_neighbors"] for params in candidates))

    def compute_labels(self, params: Params) -> IntArray:
        graph = self.geometry.get_knn_graph(params["n_neighbors"])
        return compute_leiden_labels(
            graph, params["resolution"], params["random_state"]
        )

    def get_trial_count(self) -> int:
        if self.geometry.n * _MIN_TRIALS > _TOTAL_ROWS:
            return _MIN_TRIALS
        return min(_TOTAL_ROWS // self.geometry.n, _MAX_TRIALS)


class LeidenSpec(AlgorithmSpec):
    """Searches ``resolution``."""

    class_names = ("cvi_tune.Leiden",)
    sweep_types: ClassVar = {"cvi_tune.Leiden": LeidenSweep}

    def get_ranges(self, params: Params) -> dict[str, ranges.RangeFunction]:
        return {"resolution": _make_resolution_range}


def _make_resolution_range(context: ranges.RangeContext) -> Dimension:
    """Range from about two clusters to hundreds."""
    # The cheapest bisection of a connected graph cuts a share of its edges that falls
    # with the root of the rows, in two dimensions, and more slowly in others.
    low, high = 0.3 / context.geometry.n**0.5, 30.0
    if context.constraints.n_clusters_range is not None:
        max_clusters = min(context.constraints.cluster_bounds[1], context.geometry.n)
        low, high = low / 30, max(high, 3.0 * max_clusters)
    return ranges.make_geometric_range(context, low, high, size=1025)
