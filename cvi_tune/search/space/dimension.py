"""One parameter of a search: its distribution, and a grid of values within it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import BaseTrial
from scipy.stats import qmc

from cvi_tune.search.description import describe_value, is_primitive, to_builtin

# The middle and the ends of [0, 1], then the van der Corput sequence.
_SPACE_FILLING_FRACTIONS = np.append(
    [0.5, 0, 1], qmc.Halton(1, scramble=False).random(256)
)

type Origin = Literal["list", "range", "auto"]


@dataclass(frozen=True)
class Dimension:
    """A distribution for Optuna's samplers, and a grid for the bisection sampler.

    Values are what Optuna stores; ``decode`` gives what the estimator receives.
    """

    distribution: BaseDistribution
    #: Ascending, unless the distribution is categorical.
    values: Sequence[Any]
    origin: Origin
    #: The values in the order to try them: any prefix covers the range evenly.
    initial_values: Sequence[Any]
    #: How many initial values are combined with the dimensions that follow.
    combined_count: int
    #: ``values`` holds every value of the distribution, which is never widened.
    is_exhaustive: bool = False
    #: The bounds at which an automatic range can be widened.
    open_bounds: tuple[float, ...] = ()
    #: The options that Optuna cannot store, by their stored text.
    objects: dict[str, Any] = field(default_factory=dict)

    @property
    def is_ordered(self) -> bool:
        """Whether bisection applies to the values."""
        return not isinstance(self.distribution, CategoricalDistribution)

    def to_plain_values(self) -> Any:
        """Return the distribution in a form that does not depend on Optuna."""
        if not self.is_ordered:
            return self.values
        names = ("low", "high", "step", "log")
        return {name: getattr(self.distribution, name) for name in names}

    def decode(self, value: Any) -> Any:
        """Return the object that a stored value represents."""
        return self.objects.get(value, value)

    def suggest(self, trial: BaseTrial, name: str) -> Any:
        """Ask a trial for a value."""
        match self.distribution:
            case IntDistribution(low=low, high=high, step=step, log=log):
                return trial.suggest_int(name, low, high, step=step, log=log)
            case FloatDistribution(low=low, high=high, step=step, log=log):
                return trial.suggest_float(name, low, high, step=step, log=log)
            case CategoricalDistribution(choices=choices):
                return trial.suggest_categorical(name, choices)

    def restrict_choices(self, choices: Sequence[Any]) -> Dimension:
        """Return a categorical dimension whose distribution has exactly ``choices``.

        The grid keeps only the values that are among them.
        """
        values = [value for value in self.values if value in choices] or list(choices)
        return replace(
            self,
            distribution=CategoricalDistribution(choices),
            values=values,
            initial_values=values,
        )


def make_categorical(options: Sequence[Any], origin: Origin = "auto") -> Dimension:
    """Make a dimension of unordered options."""
    values: list[Any] = []
    objects: dict[str, Any] = {}
    first_types: dict[Any, type] = {}
    for index, option in enumerate(map(to_builtin, options)):
        # Optuna treats 1, 1.0 and True as one value, and estimators do not.
        is_storable = is_primitive(option) and (
            first_types.setdefault(option, type(option)) is type(option)
        )
        if is_storable:
            values.append(option)
        else:
            values.append(f"{index}: {describe_value(option)}")
            objects[values[-1]] = option
    values = list(dict.fromkeys(values))
    return Dimension(
        CategoricalDistribution(values),
        values,
        origin,
        initial_values=values,
        combined_count=len(values),
        is_exhaustive=True,
        objects=objects,
    )


def make_grid(
    distribution: IntDistribution | FloatDistribution,
    values: ArrayLike,
    coordinates: ArrayLike | None = None,
    *,
    origin: Origin = "auto",
    combined_count: int = 4,
    open_bounds: tuple[float, ...] = (),
) -> Dimension:
    """Make an ordered dimension whose initial values are even in ``coordinates``."""
    grid = np.asarray(values).tolist()
    order = order_coarse_to_fine(
        range(len(grid)) if coordinates is None else coordinates
    )
    span, step = distribution.high - distribution.low, distribution.step
    has_all_values = step is not None and len(grid) == round(span / step) + 1
    return Dimension(
        distribution,
        grid,
        origin,
        initial_values=[grid[index] for index in order],
        combined_count=combined_count,
        is_exhaustive=has_all_values and not open_bounds,
        open_bounds=open_bounds,
    )


def order_coarse_to_fine(coordinates: ArrayLike) -> list[int]:
    """Order the indices of ascending coordinates by repeated bisection."""
    points = np.asarray(coordinates, float)
    targets = points[0] + _SPACE_FILLING_FRACTIONS * (points[-1] - points[0])
    nearest = np.searchsorted((points[1:] + points[:-1]) / 2, targets)
    return list(dict.fromkeys([*nearest.tolist(), *range(len(points))]))
