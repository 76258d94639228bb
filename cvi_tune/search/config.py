"""The options that define a search, shared by ``ClusterTuner`` and ``Objective``."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any

from sklearn.utils import check_random_state, check_scalar

from cvi_tune._checks import check_choice
from cvi_tune._typing import Params
from cvi_tune.cluster.estimators import Estimator


@dataclass(frozen=True, eq=False)
class SearchConfig:
    """The ``ClusterTuner`` parameters that determine a candidate's score."""

    estimator: Estimator
    index: str | Callable[..., float] = "auto"
    index_params: Params | None = None
    space: Params | list[Params | None] | None = None
    n_clusters_range: tuple[int, int] | None = None
    max_noise: float | None = None
    allow_degenerate: bool = False
    metric: str | Callable[..., float] | None = None
    scale: str | None = "auto"
    n_restarts: int = 1
    seed: int = 0
    #: For ``estimator="auto"``, the clusterers that a stored study began with.
    portfolio: list[str] | None = None

    def __post_init__(self) -> None:
        check_scalar(self.n_restarts, "n_restarts", Integral, min_val=1)
        if self.scale is not None:
            check_choice("scale", self.scale, ("auto", "minmax", "standard", "robust"))
        if isinstance(self.estimator, str):
            check_choice("estimator", self.estimator, ("auto",))
            if self.space is not None:
                raise ValueError(
                    "estimator='auto' chooses its own spaces. To set space, pass the "
                    "estimator or a list of estimators."
                )
        if not isinstance(self.index, str) and not callable(self.index):
            raise ValueError(
                "index must be the name of an index or a function, not a value of "
                f"type {type(self.index).__name__}. To guide the search with labelled "
                "rows, pass them as known_labels=."
            )
        index_metric = (self.index_params or {}).get("metric", self.metric)
        if self.metric is not None and index_metric != self.metric:
            raise ValueError(
                f"metric={self.metric!r} conflicts with index_params['metric']="
                f"{index_metric!r}; set only one."
            )

    @property
    def is_automatic(self) -> bool:
        """Whether the search chooses the clusterers."""
        return isinstance(self.estimator, str)

    @property
    def given_metric(self) -> str | Callable[..., float] | None:
        """The scoring metric, if the caller named one in either place."""
        return (self.index_params or {}).get("metric", self.metric)


def make_config(arguments: Params) -> SearchConfig:
    """Select a search's options from a tuner's or an objective's arguments."""
    names = {field.name for field in fields(SearchConfig)}
    options = {name: value for name, value in arguments.items() if name in names}
    return SearchConfig(**options, seed=_draw_seed(arguments["random_state"]))


def _draw_seed(random_state: Any) -> int:
    generator = check_random_state(random_state)
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(generator.randint(2**31))
