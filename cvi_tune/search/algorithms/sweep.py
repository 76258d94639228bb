"""Sweeps: the labels of many candidates, from structures that they share."""

from abc import ABC, abstractmethod
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy import sparse

from cvi_tune._memo import Memo
from cvi_tune._typing import IntArray, Params
from cvi_tune.cluster.estimators import (
    fit_labels,
    get_default_params,
    suppress_warnings,
)
from cvi_tune.search.description import describe_value
from cvi_tune.search.fit_input import FitInput
from cvi_tune.search.subsample import MAX_SAMPLED_CLUSTERS

if TYPE_CHECKING:
    from cvi_tune.search.algorithms.base import AlgorithmSpec

_CACHED_FITS = 32
_TOTAL_ROWS, _MIN_TRIALS, _MAX_TRIALS = 2_000_000, 100, 400


class Sweep(ABC):
    """A source of labels for one exact class on one input.

    ``params`` holds every parameter of the clusterer, ``random_state`` included.
    """

    #: The parameters that the sweep implements. All others must have their defaults.
    supported_params: ClassVar[frozenset[str]]
    #: ``compute_labels`` may run on several threads at once.
    thread_safe: ClassVar[bool] = False
    #: The sweep replaces the random initialisation, so it cannot compare seeds.
    ignores_seed: ClassVar[bool] = False

    def __init__(
        self, algorithm: AlgorithmSpec, estimator_class: type, fit_input: FitInput
    ) -> None:
        self.algorithm, self.estimator_class = algorithm, estimator_class
        self.fit_input, self.geometry = fit_input, fit_input.geometry

    @property
    def is_approximate(self) -> bool:
        """Whether the winner's labels must come from a fit, even without a refit."""
        return False

    def supports(self, params: Params) -> bool:
        """Tell whether the sweep is tested against fits with these parameters."""
        return self.accepts_values(params) and all(
            name in self.supported_params or _is_default(params[name], default)
            for name, default in get_default_params(self.estimator_class).items()
        )

    @abstractmethod
    def accepts_values(self, params: Params) -> bool:
        """Tell whether the values of ``supported_params`` are valid and tested."""

    def prepare(self, candidates: list[Params]) -> None:  # noqa: B027
        """Build, on all threads, what these supported candidates share."""

    @abstractmethod
    def compute_labels(self, params: Params) -> IntArray | None:
        """Return a supported candidate's labels, or None if they require a fit."""

    def get_trial_count(self) -> int | None:
        """Return the default number of candidates, or None for that of plain fits."""
        # A cut costs time in proportion to the rows, so small data gets more.
        return int(np.clip(_TOTAL_ROWS // self.geometry.n, _MIN_TRIALS, _MAX_TRIALS))

    def requires_refit(self, params: Params) -> bool:
        """Tell whether a fit must confirm a winner's labels before they are used."""
        return False

    def get_refit_params(self, params: Params) -> Params:
        """Return further parameters with which a fit reproduces the sweep's labels."""
        return {}


class SpanningTreeSweep(Sweep):
    """Cuts of one mutual-reachability spanning tree per ``min_samples``."""

    thread_safe = True
    #: The values of ``algorithm`` that the class accepts for each metric.
    neighbor_algorithms: ClassVar[dict[Any, tuple[str, ...]]] = {
        "euclidean": ("auto", "brute", "kd_tree", "ball_tree"),
        "manhattan": ("auto", "brute", "kd_tree", "ball_tree"),
        "haversine": ("auto", "brute", "ball_tree"),
        "cosine": ("auto", "brute"),
        "precomputed": ("auto", "brute"),
    }

    def get_min_samples(self, params: Params) -> Any:
        """Return the size of a core neighbourhood, the row itself included."""
        return params["min_samples"]

    def accepts_values(self, params: Params) -> bool:
        geometry, min_samples = self.geometry, self.get_min_samples(params)
        if geometry.is_sparse_graph or geometry.metric.params:
            return False
        if params["metric"] == "minkowski":  # Each class has its own default p.
            return False
        algorithm = params["algorithm"]
        if algorithm not in self.neighbor_algorithms.get(geometry.metric.name, ()):
            return False
        if algorithm not in ("auto", "brute") and sparse.issparse(geometry.native_data):
            return False
        return isinstance(min_samples, Integral) and (
            self.fit_input.reachability.supports(int(min_samples))
        )

    def prepare(self, candidates: list[Params]) -> None:
        self.fit_input.reachability.build_trees(map(self.get_min_samples, candidates))


class FittedSweep(Sweep):
    """Cuts of a structure that one fit of the class itself builds."""

    def fit_shared(self, params: Params, **overrides: Any) -> Any:
        """Return the estimator fitted with ``params | overrides``, fitting it once."""
        params = params | overrides

        def fit() -> Any:
            name = self.estimator_class.__name__
            self.algorithm.require_memory(name, params, self.geometry)
            estimator = self.estimator_class(**params)
            with suppress_warnings():
                fit_labels(estimator, self.geometry.data)
            return estimator

        fits = self.fit_input.memo.get(self.estimator_class, lambda: Memo(_CACHED_FITS))
        return fits.get(describe_value(params, by_identity=True), fit)


class CountSweep(Sweep):
    """Labels for each number of clusters, from a deterministic initialisation."""

    thread_safe = ignores_seed = True
    #: The parameter that holds the number of clusters.
    count_param: ClassVar[str] = "n_clusters"

    @property
    def is_approximate(self) -> bool:
        """True, since at least ties between clusters can be broken differently."""
        return True

    def accepts_values(self, params: Params) -> bool:
        max_count = min(self.geometry.n, MAX_SAMPLED_CLUSTERS)
        return is_integer_between(params[self.count_param], 2, max_count)

    def get_trial_count(self) -> None:
        return None


def is_integer_between(value: object, low: int, high: int) -> bool:
    """Tell whether a parameter is an integer from ``low`` to ``high``."""
    return isinstance(value, Integral) and low <= int(value) <= high


def _is_default(value: object, default: object) -> bool:
    return value is default or (np.isscalar(value) and bool(value == default))
