"""A canonical form of each metric, so that metrics can be compared."""

from collections.abc import Callable
from dataclasses import dataclass, field

import joblib

from cvi_tune._typing import Params

_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}
_MINKOWSKI = {1: "manhattan", 2: "euclidean"}


@dataclass(frozen=True, eq=False)
class Metric:
    """A scikit-learn metric name or a callable, with its keyword arguments."""

    name: str | Callable[..., float] = "euclidean"
    params: Params = field(default_factory=dict)

    @classmethod
    def from_name(
        cls, name: str | Callable[..., float] | Metric, params: Params | None = None
    ) -> Metric:
        """Resolve aliases such as ``"l2"`` or Minkowski with ``p=2``."""
        if isinstance(name, Metric):
            return name
        params = dict(params or {})
        if callable(name):
            return cls(name, params)
        if not isinstance(name, str):
            raise ValueError(f"metric must be a name or a callable, not {name!r}.")
        if name == "minkowski" and set(params) <= {"p"}:
            power = params.get("p", 2)
            if power in _MINKOWSKI:
                return cls(_MINKOWSKI[power])
        return cls(_ALIASES.get(name, name), params)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Metric)
            and self.name == other.name
            and (self.params is other.params or self._digest == other._digest)
        )

    def __hash__(self) -> int:
        return hash(self.name)

    def __str__(self) -> str:
        return f"{self.name!r} with {self.params}" if self.params else repr(self.name)

    @property
    def _digest(self) -> str | None:
        return joblib.hash(self.params) if self.params else None
