"""scikit-learn's OPTICS."""

from numbers import Integral, Real
from typing import ClassVar

from sklearn.cluster import cluster_optics_dbscan, cluster_optics_xi

from cvi_tune._typing import IntArray, Params
from cvi_tune.cluster.estimators import suppress_warnings
from cvi_tune.search import ranges
from cvi_tune.search.algorithms.base import AlgorithmSpec, scale_count
from cvi_tune.search.algorithms.dbscan import make_eps_range
from cvi_tune.search.algorithms.sweep import FittedSweep, is_integer_between
from cvi_tune.search.fit_input import FitInput
from cvi_tune.search.space.dimension import Dimension


class OpticsSweep(FittedSweep):
    """OPTICS's exact labels, from one ordering per ``min_samples``."""

    supported_params = frozenset(
        {"min_samples", "max_eps", "metric", "p", "n_jobs"}
        | {"cluster_method", "eps", "xi", "min_cluster_size"}
    )

    def accepts_values(self, params: Params) -> bool:
        if not is_integer_between(params["min_samples"], 2, self.geometry.n):
            return False
        if params["cluster_method"] == "dbscan":
            return (
                isinstance(params["eps"], Real) and params["eps"] <= params["max_eps"]
            )
        return params["cluster_method"] == "xi"

    def compute_labels(self, params: Params) -> IntArray:
        fitted = self.fit_shared(
            params, cluster_method="xi", eps=None, xi=0.05, min_cluster_size=None
        )
        ordering = {"reachability": fitted.reachability_, "ordering": fitted.ordering_}
        if params["cluster_method"] == "dbscan":
            return cluster_optics_dbscan(
                core_distances=fitted.core_distances_, eps=params["eps"], **ordering
            )
        with suppress_warnings():
            labels, _ = cluster_optics_xi(
                predecessor=fitted.predecessor_,
                min_samples=params["min_samples"],
                min_cluster_size=params["min_cluster_size"],
                xi=params["xi"],
                **ordering,
            )
        return labels


class OpticsSpec(AlgorithmSpec):
    """Searches ``min_samples`` and the parameters of the extraction method."""

    class_names = ("sklearn.OPTICS",)
    sweep_types: ClassVar = {"sklearn.OPTICS": OpticsSweep}
    has_noise = True

    def get_ranges(self, params: Params) -> dict[str, ranges.RangeFunction]:
        if params["cluster_method"] == "dbscan":
            return {
                "min_samples": ranges.make_neighbor_count_range,
                "eps": _make_bounded_eps_range,
            }
        return {
            "min_samples": ranges.make_neighbor_count_range,
            "xi": ranges.make_choice_function(0.003, 0.01, 0.03, 0.1, 0.3),
            "min_cluster_size": ranges.make_min_cluster_size_range,
        }

    def adjust_to_sample(
        self, params: Params, full: FitInput, sample: FitInput
    ) -> Params:
        return {
            name: scale_count(params[name], full, sample, 3)
            for name in ("min_samples", "min_cluster_size")
            if isinstance(params[name], Integral)  # A float is a fraction of the rows.
        }


def _make_bounded_eps_range(context: ranges.RangeContext) -> Dimension:
    return make_eps_range(context, context.params["max_eps"])
