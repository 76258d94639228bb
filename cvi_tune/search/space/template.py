"""One of the caller's estimators with its space, before any data is seen."""

from itertools import product
from numbers import Integral
from typing import NamedTuple

from sklearn.pipeline import Pipeline

from cvi_tune._typing import Params
from cvi_tune.cluster.estimators import (
    Estimator,
    clone_with_params,
    get_class,
    get_metric,
    get_params,
    get_precomputed_params,
)
from cvi_tune.geometry import Metric
from cvi_tune.preprocessing.pipeline import Step, split_steps
from cvi_tune.search.algorithms.registry import find_algorithm
from cvi_tune.search.space.parsing import parse_space
from cvi_tune.search.trial import Assignment

_METRIC_PARAMS = ("metric", "metric_params", "metric_kwds", "p", "affinity")
_INSPECTED_VALUES = 8


class ConfiguredSteps(NamedTuple):
    """An estimator's parts under one assignment."""

    #: Unfitted and seeded.
    transformers: list[Step]
    clusterer: Estimator
    #: Every parameter of the clusterer.
    params: Params


class EstimatorTemplate:
    """Builds the steps of an estimator's candidates.

    Parameters
    ----------
    estimator : class, instance or Pipeline
        The caller's object, which is never modified.
    space : dict or None
        As for ``ClusterTuner``.
    is_precomputed : bool
        The clusterer receives distances.
    seed : int
        The ``random_state`` of every step that has none.
    """

    def __init__(
        self,
        estimator: Estimator,
        space: Params | None,
        is_precomputed: bool,
        seed: int,
    ) -> None:
        self.estimator, self.seed = estimator, seed
        self.transformers, (self.step_name, self.clusterer) = split_steps(estimator)
        self.prefix = f"{self.step_name}__" if self.step_name else ""
        if isinstance(self.clusterer, Pipeline):
            raise TypeError("A Pipeline must end in the clusterer itself; flatten it.")
        if not hasattr(self.clusterer, "fit_predict"):
            raise TypeError(
                f"A clusterer needs a fit_predict method, and {self.clusterer!r} has "
                "none."
            )
        self.name = get_class(self.clusterer).__name__
        self.algorithm = find_algorithm(self.clusterer)
        self.forced_params = (
            get_precomputed_params(self.clusterer) if is_precomputed else {}
        )
        self.dimensions = parse_space(estimator, space, self.forced_params)

    @property
    def tunes_transformers(self) -> bool:
        """Whether candidates differ in the steps before the clusterer."""
        return not all(name.startswith(self.prefix) for name in self.dimensions)

    def tunes_step(self, step_name: str) -> bool:
        """Tell whether the space has a parameter of a Pipeline's step."""
        return any(name.partition("__")[0] == step_name for name in self.dimensions)

    def affects_input(self, name: str) -> bool:
        """Tell whether a parameter changes the clusterer's class, input or metric."""
        is_own = name.startswith(self.prefix)
        return not is_own or name.removeprefix(self.prefix) in _METRIC_PARAMS

    def decode(self, assignment: Assignment) -> Params:
        """Return the parameters as the estimator takes them."""
        params = {}
        for name, value in assignment:
            dimension = self.dimensions[name]
            params[name] = value if dimension is None else dimension.decode(value)
        return params

    def decode_clusterer_params(self, assignment: Assignment) -> Params:
        """Return the clusterer's searched parameters, without the step's prefix."""
        return {
            name.removeprefix(self.prefix): value
            for name, value in self.decode(assignment).items()
            if name.startswith(self.prefix)
        }

    def configure_steps(self, assignment: Assignment = ()) -> ConfiguredSteps:
        """Return the estimator's parts with the assigned values."""
        params, estimator = self.decode(assignment), self.estimator
        if isinstance(estimator, Pipeline):
            estimator, params = clone_with_params(estimator, params), {}
        transformers, (_, clusterer) = split_steps(estimator)
        for _, step in transformers:
            if hasattr(step, "set_params"):
                step.set_params(**self.get_seed_params(get_params(step)))
        params = get_params(clusterer) | self.forced_params | params
        return ConfiguredSteps(transformers, clusterer, params)

    def get_seed_params(self, params: Params, restart: int = 0) -> Params:
        """Return a seed for each unset ``random_state``, offset for a restart."""
        seeds = {
            name: self.seed
            for name, value in params.items()
            if name.rpartition("__")[2] == "random_state" and value is None
        }
        if restart:
            given = params["random_state"]
            first = int(given) if isinstance(given, Integral) else self.seed
            seeds["random_state"] = (first + restart) % 2**32
        return seeds

    def find_metrics(self) -> set[Metric]:
        """Return the metrics that the candidates' clusterers use."""
        options = [
            [(name, value) for value in dimension.initial_values[:_INSPECTED_VALUES]]
            for name, dimension in self.dimensions.items()
            if dimension is not None
            and self.affects_input(name)
            and (name.startswith(self.prefix) or name == self.step_name)
        ]
        configured = map(self.configure_steps, product(*options))
        return {get_metric(steps.clusterer, steps.params) for steps in configured}
