"""The base class of indices: prepare once for the data, then score any labels."""

import inspect
from abc import ABC, abstractmethod
from functools import cache
from typing import Any, ClassVar, Self

from cvi_tune._checks import check_choice
from cvi_tune._typing import Data, Params
from cvi_tune.geometry import Geometry, Metric
from cvi_tune.indices.partition import Partition
from cvi_tune.indices.weights import check_optional_weights
from cvi_tune.uncertain import UncertainData
from cvi_tune.uncertain.geometry import UncertainGeometry

METRIC_PARAMS = ("metric", "metric_params")
UNCERTAIN_PARAMS = ("sigma", "rho", "n_modes")


class Index(ABC):
    """An index prepared for one data set. Call it with labels to get its value.

    A subclass precomputes in ``__init__(geometry, *, noise, ...)``, whose keywords are
    the index's parameters. Its ``score`` must be thread-safe. To support weights, it
    takes the keyword ``sample_weight`` and passes it to this constructor.
    """

    name: ClassVar[str]
    #: Stored in studies. Increment it whenever the index's values change.
    version: ClassVar[int] = 1
    greater_is_better: ClassVar[bool] = True
    #: The value improves with more clusters whatever the data, so cannot choose k.
    drifts_with_k: ClassVar[bool] = False
    #: The first is the default, which penalises noise.
    noise_rules: ClassVar[tuple[str, ...]] = ("zero", "drop", "cluster")
    #: Where the distances between uncertain objects are measured.
    uncertain_space: ClassVar[str] = "feature"
    #: The keywords that ``make_geometry`` takes.
    geometry_params: ClassVar[tuple[str, ...]] = METRIC_PARAMS + UNCERTAIN_PARAMS

    def __init__(
        self,
        geometry: Geometry,
        *,
        noise: str | None = None,
        sample_weight: Data = None,
    ) -> None:
        self.geometry = geometry
        self.sample_weight = check_optional_weights(sample_weight, geometry.n)
        self.noise = self.noise_rules[0] if noise is None else noise
        check_choice("noise", self.noise, self.noise_rules)

    @abstractmethod
    def score(self, partition: Partition) -> float:
        """Return the published value for a result of ``read_labels``."""

    def __call__(self, labels: Data) -> float:
        """Return the index's value for one label per row."""
        return float(self.score(self.read_labels(labels)))

    def score_oriented(self, labels: Data) -> float:
        """Return the value, negated if necessary so that larger is better."""
        return self(labels) if self.greater_is_better else -self(labels)

    def resolve_params(self, explicit_params: Params) -> Params:
        """Return all parameters, with automatic ones replaced by their values."""
        params = self.get_default_params() | explicit_params
        if isinstance(self.geometry, UncertainGeometry):
            distance_params = self.geometry.distance_params
            params |= {
                k: v for k, v in distance_params.items() if k in self.geometry_params
            }
        automatic = [k for k, v in params.items() if isinstance(v, str) and v == "auto"]
        return params | {name: getattr(self, name, "auto") for name in automatic}

    def read_labels(self, labels: Data) -> Partition:
        """Encode labels, apply ``noise="cluster"``, and refuse undefined cases."""
        partition = Partition.from_labels(labels, self.geometry.n)
        if self.noise == "cluster":
            partition = partition.convert_noise_to_cluster()
        return self.exclude_zero_weights(partition).require_defined(self.sample_weight)

    def exclude_zero_weights(self, partition: Partition) -> Partition:
        """Remove the rows whose ``sample_weight`` is 0 from their clusters."""
        if self.sample_weight is None or self.sample_weight.all():
            return partition
        return partition.mark_noise(self.sample_weight == 0)

    @classmethod
    def make_geometry(cls, X: Data, **params: Any) -> Geometry:
        """Return the geometry in which this index scores ``X``."""
        params = {name: value for name, value in params.items() if value is not None}
        uncertain = {
            name: params.pop(name) for name in UNCERTAIN_PARAMS if name in params
        }
        if not isinstance(X, UncertainData):
            if uncertain:
                raise ValueError(
                    f"For {cls.name}, {', '.join(uncertain)} applies only to "
                    "UncertainData."
                )
            return Geometry(X, **params)
        metric = Metric.from_name(
            params.get("metric", "l2"), params.get("metric_params")
        )
        if metric not in (Metric(), Metric("precomputed")):
            raise ValueError(f"UncertainData has its own distance, not {metric}.")
        return UncertainGeometry(X, cls.uncertain_space, uncertain)

    @classmethod
    def prepare(cls, X: Data, **params: Any) -> Self:
        """Run the label-independent computation for ``X``."""
        geometry_params, index_params = cls.split_params(params)
        return cls(cls.make_geometry(X, **geometry_params), **index_params)

    @classmethod
    def prepare_for(cls, X: Data, labels: Data, **params: Any) -> Self:
        """Prepare for one call, validating ``labels`` before the costly part."""
        geometry_params, index_params = cls.split_params(params)
        geometry = cls.make_geometry(X, **geometry_params)
        Partition.from_labels(labels, geometry.n)
        return cls(geometry, **index_params)

    @classmethod
    @cache
    def get_default_params(cls) -> Params:
        """Return the index's own parameters with their default values."""
        parameters = list(inspect.signature(cls).parameters.values())[1:]
        defaults = {parameter.name: parameter.default for parameter in parameters}
        return defaults | {"noise": cls.noise_rules[0]}

    @classmethod
    def supports_sample_weight(cls) -> bool:
        """Return whether the index has the parameter ``sample_weight``."""
        return "sample_weight" in cls.get_default_params()

    @classmethod
    def split_params(cls, params: Params) -> tuple[Params, Params]:
        """Split ``params`` into those of ``make_geometry`` and of ``__init__``."""
        index_params = {k: v for k, v in params.items() if k not in cls.geometry_params}
        if not cls.supports_sample_weight():
            _reject_sample_weight(cls.name, index_params.pop("sample_weight", None))
        if unknown := index_params.keys() - cls.get_default_params().keys():
            raise ValueError(
                f"The index {cls.name!r} has no parameter {min(unknown)!r}. It takes "
                f"{', '.join([*cls.get_default_params(), *cls.geometry_params])}."
            )
        geometry_params = {k: v for k, v in params.items() if k in cls.geometry_params}
        return geometry_params, index_params


def _reject_sample_weight(index_name: str, sample_weight: Data) -> None:
    if sample_weight is None:
        return
    # The registry imports every index, and so this module.
    from cvi_tune.indices.registry import INDICES

    names = [name for name, cls in INDICES.items() if cls.supports_sample_weight()]
    raise ValueError(
        f"The index {index_name!r} does not support sample_weight. Use one that does: "
        f"{', '.join(map(repr, names))}."
    )
