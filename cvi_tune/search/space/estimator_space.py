"""All the candidates of one estimator on one data set."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

from cvi_tune._memo import Memo
from cvi_tune._typing import Params
from cvi_tune.cluster.estimators import (
    Estimator,
    clone_with_params,
    get_class,
    get_metric,
    suppress_warnings,
)
from cvi_tune.geometry import Geometry
from cvi_tune.geometry.validation import get_column_names
from cvi_tune.preprocessing.pipeline import FittedSteps, Step, get_float_type
from cvi_tune.search.algorithms.base import AlgorithmSpec
from cvi_tune.search.algorithms.registry import find_algorithm
from cvi_tune.search.algorithms.sweep import Sweep
from cvi_tune.search.constraints import Constraints
from cvi_tune.search.fit_input import FitInput
from cvi_tune.search.preparation import PreparedData, is_raw_data
from cvi_tune.search.ranges import RangeContext
from cvi_tune.search.space.dimension import Dimension
from cvi_tune.search.space.template import EstimatorTemplate
from cvi_tune.search.trial import Assignment

_CACHED_ROWS = 5_000_000
_CACHED_DIMENSIONS = 2000


class ClustererSetup(NamedTuple):
    """A clusterer and its input, shared by the candidates that agree on both."""

    clusterer: Estimator
    #: Every parameter of the clusterer, before the searched ones are set.
    params: Params
    algorithm: AlgorithmSpec
    fitted_steps: tuple[Step, ...]
    fit_input: FitInput
    sweep: Sweep | None

    def find_sweep(self, params: Params) -> Sweep | None:
        """Return the sweep, if it supports these parameters."""
        is_supported = self.sweep is not None and self.sweep.supports(params)
        return self.sweep if is_supported else None

    def require_memory(self, params: Params) -> None:
        """Raise ``MemoryLimitError`` if a fit would exceed the memory limit."""
        name = get_class(self.clusterer).__name__
        self.algorithm.require_memory(name, params, self.fit_input.geometry)


class EstimatorSearchSpace:
    """An estimator's dimensions and inputs. What candidates share is computed once."""

    def __init__(
        self,
        template: EstimatorTemplate,
        prepared: PreparedData,
        scoring_geometry: Geometry,
        constraints: Constraints,
        scoring_memo: Memo,
    ) -> None:
        self.template = template
        self.names = list(template.dimensions)
        #: The choices that a stored study has fixed for automatic parameters.
        self.stored_choices: dict[str, Sequence[Any]] = {}
        self._prepared, self._scoring_geometry = prepared, scoring_geometry
        self._constraints = constraints
        # Structures on the scoring geometry, which all estimators of a search share.
        self._scoring_memo = scoring_memo
        self._widening_counts: Counter[str] = Counter()
        capacity = max(8, _CACHED_ROWS // scoring_geometry.n)
        self._fitted_steps, self._setups = Memo(capacity), Memo(capacity)
        self._dimensions = Memo(_CACHED_DIMENSIONS)

    def get_setup(self, assignment: Assignment) -> ClustererSetup:
        """Return a candidate's setup, fitting only the steps that are new."""
        key = tuple(item for item in assignment if self.template.affects_input(item[0]))
        return self._setups.get(key, lambda: self._build_setup(key))

    def get_derived_params(self, assignment: Assignment) -> Params:
        """Return the clusterer's parameters that are set from the data."""
        setup = self.get_setup(assignment)
        params = setup.params | self.template.decode_clusterer_params(assignment)
        return setup.algorithm.derive_params(params, setup.fit_input)

    def get_params(self, assignment: Assignment, restart: int = 0) -> Params:
        """Return every parameter of a candidate's clusterer, the seed included."""
        setup = self.get_setup(assignment)
        return setup.params | self._get_changed_params(assignment, restart)

    def make_clusterer(self, assignment: Assignment, restart: int = 0) -> Estimator:
        """Return a candidate's unfitted, seeded clusterer."""
        changed = self._get_changed_params(assignment, restart)
        return clone_with_params(self.get_setup(assignment).clusterer, changed)

    def assemble_estimator(
        self, assignment: Assignment, clusterer: Estimator, fitted: bool
    ) -> Estimator:
        """Put the steps before a clusterer, so that the whole takes the raw data."""
        steps = list(self.get_setup(assignment).fitted_steps)
        if not fitted:
            transformers = self.template.configure_steps(assignment).transformers
            steps = [*self._prepared.clone_leading_steps(), *transformers]
        estimator = self.template.estimator
        if isinstance(estimator, Pipeline):
            steps.append((self.template.step_name, clusterer))
            return clone_with_params(estimator, {}).set_params(steps=steps)
        return Pipeline([*steps, ("cluster", clusterer)]) if steps else clusterer

    def get_dimension(self, name: str, assigned: Assignment) -> Dimension:
        """Return a parameter's dimension, given the values of those before it."""
        if (given := self.template.dimensions[name]) is not None:
            return given
        key = name, assigned, self._widening_counts[name]
        dimension = self._dimensions.get(
            key, lambda: self._derive_range(name, assigned)
        )
        if name in self.stored_choices:
            return dimension.restrict_choices(self.stored_choices[name])
        return dimension

    def find_dimension(self, name: str, assigned: Assignment) -> Dimension | None:
        """Return ``get_dimension``, or None if a step before the clusterer fails."""
        if self.template.dimensions[name] is None:
            try:
                self.get_setup(assigned)
            except Exception:
                return None
        return self.get_dimension(name, assigned)

    def widen_range(self, name: str) -> None:
        """Double an automatic range at its open bounds."""
        self._widening_counts[name] += 1

    def complete_assignment(
        self, assigned: Assignment, choose_value: Callable[[str, Dimension], Any]
    ) -> Assignment:
        """Assign the remaining parameters in order.

        If a step before the clusterer fails, there are no ranges and the assignment
        stays partial. Evaluating it records that failure.
        """
        for name in self.names[len(assigned) :]:
            dimension = self.find_dimension(name, assigned)
            if dimension is None:
                break
            assigned += ((name, choose_value(name, dimension)),)
        return assigned

    def find_typical_sweep(self) -> Sweep | None:
        """Return the sweep that supports the first candidate, if there is one."""
        assignment = self.complete_assignment(
            (), lambda _, dimension: dimension.initial_values[0]
        )
        try:
            return self.get_setup(assignment).find_sweep(self.get_params(assignment))
        except Exception:  # Evaluating the candidate records the failure.
            return None

    def _get_changed_params(self, assignment: Assignment, restart: int) -> Params:
        template = self.template
        searched = template.decode_clusterer_params(assignment)
        params = self.get_setup(assignment).params | searched
        seeds = template.get_seed_params(params, restart)
        derived = self.get_derived_params(assignment)
        return template.forced_params | searched | derived | seeds

    def _build_setup(self, assignment: Assignment) -> ClustererSetup:
        transformers, clusterer, params = self.template.configure_steps(assignment)
        prepared = self._prepared
        fitted = prepared.shared
        key: list[object] = []
        for name, step in transformers[prepared.shared_count :]:
            key.append(name)
            key += [item for item in assignment if item[0].partition("__")[0] == name]
            fit_step = partial(fitted.append, name, step, prepared.sample_weight)
            with suppress_warnings():
                fitted = self._fitted_steps.get(tuple(key), fit_step)
        fit_input = self._make_fit_input(fitted, clusterer, params)
        algorithm = find_algorithm(clusterer)
        sweep = algorithm.make_sweep(get_class(clusterer), fit_input)
        return ClustererSetup(
            clusterer, params, algorithm, fitted.steps, fit_input, sweep
        )

    def _make_fit_input(
        self, fitted: FittedSteps, clusterer: Estimator, params: Params
    ) -> FitInput:
        prepared, geometry = self._prepared, self._scoring_geometry
        weights, data, memo = prepared.sample_weight, fitted.data, self._scoring_memo
        if prepared.is_raw and (fitted is prepared.shared or is_raw_data(data)):
            return FitInput(geometry, weights, np.float64, data, is_raw=True)
        if prepared.is_uncertain:
            return FitInput(geometry, weights, memo=memo)
        metric = get_metric(clusterer, params)
        if fitted is not prepared.scored or metric != geometry.metric:
            geometry, memo = Geometry(data, metric), Memo()
        # A scaler is fitted in float64, but keeps the precision of what it transforms.
        dtype = prepared.input_dtype if prepared.leading_steps else None
        container = data if get_column_names(data) else None
        return FitInput(
            geometry, weights, dtype or get_float_type(data), container, memo=memo
        )

    def _derive_range(self, name: str, assigned: Assignment) -> Dimension:
        setup, prefix = self.get_setup(assigned), self.template.prefix
        params = setup.params | self.template.decode_clusterer_params(assigned)
        assigned_dimensions = {
            other.removeprefix(prefix): self.get_dimension(other, assigned[:index])
            for index, (other, _) in enumerate(assigned)
        }
        context = RangeContext(
            setup.fit_input,
            params,
            assigned_dimensions,
            self._constraints,
            self._widening_counts[name],
        )
        return setup.algorithm.get_ranges(params)[name.removeprefix(prefix)](context)
