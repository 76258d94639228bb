"""Validation of one estimator's ``space`` argument."""

import difflib
from numbers import Integral, Real
from typing import Any

import numpy as np
from optuna.distributions import (
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from cvi_tune._typing import Params
from cvi_tune.cluster.estimators import (
    Estimator,
    get_class,
    get_default_params,
    get_params,
)
from cvi_tune.preprocessing.pipeline import split_steps
from cvi_tune.search.algorithms.registry import find_algorithm
from cvi_tune.search.description import to_builtin
from cvi_tune.search.space.dimension import Dimension, make_categorical, make_grid

_GRID_SIZE = 1025
# A (low, high) range that spans this ratio is searched on a logarithmic scale.
_LOGARITHMIC_RATIO = 100

#: A dimension for each parameter, or None where the range comes from the data.
type Dimensions = dict[str, Dimension | None]


def parse_space(
    estimator: Estimator, space: Params | None, forced_params: Params
) -> Dimensions:
    """Validate a space, and order it so that automatic ranges follow their inputs.

    ``forced_params`` holds the clusterer's parameters that the search imposes.
    """
    step_name, clusterer = split_steps(estimator)[1]
    prefix = f"{step_name}__" if step_name else ""
    if space is None:
        space = _make_default_space(clusterer, prefix, forced_params)
    if not isinstance(space, dict):
        raise ValueError(f"space must be a dict of parameter ranges; got {space!r}.")
    _require_known_names(space, estimator)

    given = {
        name: parse_dimension(name, spec)
        for name, spec in space.items()
        if not (isinstance(spec, str) and spec == "auto")
    }
    constants = {
        name.removeprefix(prefix): dimension.decode(dimension.values[0])
        for name, dimension in given.items()
        if name.startswith(prefix) and len(dimension.values) == 1
    }
    params = get_params(clusterer) | forced_params | constants
    automatic = [prefix + name for name in _get_automatic_names(clusterer, params)]
    if unsupported := space.keys() - given.keys() - set(automatic):
        raise ValueError(
            f"{min(unsupported)!r} has no automatic range for "
            f"{get_class(clusterer).__name__}; give a list or a tuple (low, high). "
            f"These have one: {', '.join(automatic) or 'nothing'}."
        )
    names = sorted(given, key=lambda name: name.startswith(prefix))
    names += [name for name in automatic if name in space and name not in given]
    return {name: given.get(name) for name in names}


def parse_dimension(name: str, spec: Any) -> Dimension:
    """Validate one entry of a space."""
    if isinstance(spec, CategoricalDistribution):
        return make_categorical(spec.choices, "list")
    if isinstance(spec, list | range | np.ndarray) and len(spec):
        return make_categorical(list(spec), "list")
    if _is_range(spec):
        low, high = map(to_builtin, spec)
        log = low > 0 and high / low >= _LOGARITHMIC_RATIO
        is_integer = isinstance(low, Integral) and isinstance(high, Integral)
        distribution_type = IntDistribution if is_integer else FloatDistribution
        spec = distribution_type(low, high, log=log)
    if not isinstance(spec, IntDistribution | FloatDistribution):
        raise ValueError(
            f"space[{name!r}] must be a non-empty list of values, a (low, high) tuple "
            "of finite numbers in order, an Optuna distribution or 'auto'; "
            f"got {spec!r}."
        )
    make_values = np.geomspace if spec.log else np.linspace
    values = make_values(spec.low, spec.high, _GRID_SIZE)
    if spec.step is not None:
        steps = np.round((values - spec.low) / spec.step).astype(int)
        if (spec.high - spec.low) / spec.step < _GRID_SIZE:
            steps = np.arange(steps[-1] + 1)
        values = spec.low + steps * spec.step
    values = np.unique(np.clip(values, spec.low, spec.high))
    coordinates = np.log(values) if spec.log else values
    return make_grid(spec, values, coordinates, origin="range", combined_count=6)


def _is_range(spec: Any) -> bool:
    return (
        isinstance(spec, tuple)
        and len(spec) == 2
        and all(isinstance(end, Real) and np.isfinite(float(end)) for end in spec)
        and not isinstance(spec[0], bool)
        and spec[0] <= spec[1]
    )


def _get_automatic_names(clusterer: Estimator, params: Params) -> list[str]:
    ranges = find_algorithm(clusterer).get_ranges(params)
    return [name for name in ranges if name in params]


def _make_default_space(
    clusterer: Estimator, prefix: str, forced_params: Params
) -> Params:
    algorithm, params = find_algorithm(clusterer), get_params(clusterer)
    presets = algorithm.class_params if isinstance(clusterer, type) else {}
    defaults = get_default_params(get_class(clusterer))
    names = [
        name
        for name in _get_automatic_names(clusterer, params | forced_params | presets)
        if name not in algorithm.fixed_if_set or params[name] == defaults.get(name)
    ]
    if not names:
        raise ValueError(
            f"There is no automatic search space for {get_class(clusterer).__name__}. "
            f"Pass one, such as space={_make_example_space(prefix, params)}. Its "
            f"parameters are {', '.join(params)}."
        )
    space: Params = {prefix + name: [value] for name, value in presets.items()}
    return space | {prefix + name: "auto" for name in names}


def _require_known_names(space: Params, estimator: Estimator) -> None:
    known = list(get_params(estimator))
    for name in space:
        if name in known:
            continue
        similar = [other for other in known if other.endswith(f"__{name}")]
        similar += difflib.get_close_matches(str(name), known, 1)
        hint = f"It has {', '.join(known)}."
        if similar:
            hint = f"Did you mean {similar[0]!r}?"
        raise ValueError(
            f"{get_class(estimator).__name__} has no parameter {name!r}. {hint}"
        )


def _make_example_space(prefix: str, params: Params) -> Params:
    for name, value in params.items():
        if type(value) in (int, float) and value > 0 and name != "random_state":
            return {prefix + name: (value, 10 * value)}
    return {prefix + next(iter(params), "parameter"): [1, 2, 3]}
