"""Proposals without Optuna's sampler: a space-filling design, then bisection."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from itertools import islice, pairwise
from typing import Any

import numpy as np

from cvi_tune._iteration import interleave_iterators
from cvi_tune.search.constraints import Constraints
from cvi_tune.search.sampling.scan import make_count_scan
from cvi_tune.search.space.dimension import Dimension
from cvi_tune.search.space.estimator_space import EstimatorSearchSpace
from cvi_tune.search.trial import (
    Assignment,
    Candidate,
    History,
    rank_distinct_trials,
    rank_trials,
    select_estimator_trials,
)

# Many candidates give one partition; refining all of them would exhaust the budget.
_REFINED_PER_SCORE = 2
# The relative distance within which a value counts as being at an open bound.
_BOUND_TOLERANCE = 0.12
# After a scan, this many of the best candidates are refined, to this relative step.
_REFINED_LEADERS, _MIN_RELATIVE_STEP = 3, 0.05


class BisectionSampler:
    """Proposes one estimator's candidates: the same ones for the same results."""

    def __init__(
        self,
        estimator_index: int,
        space: EstimatorSearchSpace,
        constraints: Constraints,
    ) -> None:
        self.estimator_index, self.space = estimator_index, space
        self._constraints = constraints
        self._initial = self._iterate_initial((), np.random.default_rng(0))
        self._converged: set[Candidate] = set()
        #: None if no searched range sets the number of clusters.
        self.scan = make_count_scan(estimator_index, space)

    def get_grid_shape(self) -> list[float]:
        """Return each dimension's size, or infinity if it cannot be enumerated."""
        sizes: list[float] = []

        def record_size(name: str, dimension: Dimension) -> Any:
            sizes.append(len(dimension.values) if dimension.is_exhaustive else math.inf)
            return dimension.initial_values[0]

        self.space.complete_assignment((), record_size)
        return sizes

    def iterate_grid(self, assigned: Assignment = ()) -> Iterator[Candidate]:
        """Yield all candidates, the last parameter varying fastest."""
        name, dimension = self._get_next_dimension(assigned)
        if dimension is None:
            yield Candidate(self.estimator_index, assigned)
            return
        for value in dimension.values:
            yield from self.iterate_grid((*assigned, (name, value)))

    def propose_initial(
        self, count: int, taken: Container[Candidate]
    ) -> list[Candidate]:
        """Return the next candidates of the space-filling design."""
        return list(islice((c for c in self._initial if c not in taken), count))

    def propose_refinements(
        self, count: int, history: History, taken: Container[Candidate]
    ) -> list[Candidate]:
        """Return untried neighbours of the best candidates so far."""
        trials = select_estimator_trials(history, self.estimator_index)
        tried_values = _collect_tried_values(trials)
        self.widen_ranges(trials)
        proposals = dict.fromkeys(self.propose_bracketed(count, trials, taken))
        score_counts: Counter[float] = Counter()
        for candidate, result in rank_trials(trials):
            score_counts[result.score] += 1
            is_redundant = score_counts[result.score] > _REFINED_PER_SCORE
            if is_redundant or candidate in self._converged:
                continue
            neighbors = self._iterate_neighbors(candidate.assignment, tried_values)
            untried = [neighbor for neighbor in neighbors if neighbor not in taken]
            if not untried:
                self._converged.add(candidate)
            proposals |= dict.fromkeys(untried)
            if len(proposals) >= count:
                break
        return list(proposals)[:count] or self.propose_initial(count, taken)

    def propose_near_best(
        self, count: int, history: History, taken: Container[Candidate]
    ) -> list[Candidate]:
        """Return untried neighbours of the first of the few best that has any."""
        trials = select_estimator_trials(history, self.estimator_index)
        tried_values = _collect_tried_values(trials)
        self.widen_ranges(trials)
        proposals = self.propose_bracketed(count, trials, taken)
        for leader, _ in rank_distinct_trials(trials)[:_REFINED_LEADERS]:
            if proposals:
                break
            proposals = [
                neighbor
                for neighbor in self._iterate_neighbors(leader.assignment, tried_values)
                if neighbor not in taken and not _are_close(leader, neighbor)
            ]
        return list(dict.fromkeys(proposals))[:count]

    def propose_bracketed(
        self, count: int, history: History, taken: Container[Candidate]
    ) -> list[Candidate]:
        """Bisect between too few clusters and too many, while no trial is valid."""
        trials = select_estimator_trials(history, self.estimator_index)
        if self._constraints.n_clusters_range is None or rank_trials(trials):
            return []
        low, high = self._constraints.cluster_bounds
        lines = defaultdict(list)
        for (_, assignment), result in trials.items():
            is_labelled = not np.isnan(result.noise_fraction)
            if is_labelled and len(assignment) == len(self.space.names) > 0:
                lines[assignment[:-1]].append((assignment[-1][1], result.n_clusters))
        proposals: list[Candidate] = []
        for assigned, points in lines.items():
            name = self.space.names[-1]
            dimension = self.space.get_dimension(name, assigned)
            for first, second in pairwise(
                sorted(points) if dimension.is_ordered else ()
            ):
                fewer, more = sorted((first[1], second[1]))
                if fewer < low and high < more:
                    values = _iterate_bracket(dimension, first[0], second[0])
                    candidates = (
                        Candidate(self.estimator_index, (*assigned, (name, value)))
                        for value in values
                    )
                    proposals += islice((c for c in candidates if c not in taken), 1)
        return list(dict.fromkeys(proposals))[:count]

    def widen_ranges(self, history: History) -> None:
        """Widen each automatic range at whose open bound all the best trials lie."""
        ranking = rank_trials(select_estimator_trials(history, self.estimator_index))
        best = [c.assignment for c, r in ranking if r.score == ranking[0][1].score]

        def is_at_bound(assignment: Assignment, depth: int) -> bool:
            name, value = assignment[depth]
            bounds = self.space.get_dimension(name, assignment[:depth]).open_bounds
            return any(abs(value / bound - 1) < _BOUND_TOLERANCE for bound in bounds)

        for depth, name in enumerate(self.space.names):
            if best and all(is_at_bound(assignment, depth) for assignment in best):
                self.space.widen_range(name)
                self._converged.clear()

    def _get_next_dimension(self, assigned: Assignment) -> tuple[str, Dimension | None]:
        """Return None after the last parameter, and after a step that fails."""
        if len(assigned) == len(self.space.names):
            return "", None
        name = self.space.names[len(assigned)]
        return name, self.space.find_dimension(name, assigned)

    def _iterate_initial(
        self, assigned: Assignment, rng: np.random.Generator
    ) -> Iterator[Candidate]:
        """Alternate between coarse values of the outer dimensions, along the last."""
        name, dimension = self._get_next_dimension(assigned)
        if dimension is None:
            yield Candidate(self.estimator_index, assigned)
            return
        values = dimension.initial_values
        if name != self.space.names[-1]:
            values = values[: dimension.combined_count]
        if not dimension.is_ordered:  # So that a small budget covers the whole grid.
            values = [values[index] for index in rng.permutation(len(values))]
        yield from interleave_iterators(
            self._iterate_initial((*assigned, (name, value)), rng) for value in values
        )

    def _iterate_neighbors(
        self, assignment: Assignment, tried_values: dict[Assignment, set[Any]]
    ) -> Iterator[Candidate]:
        """Change one parameter at a time, and keep the later ones nearly constant."""
        current = dict(assignment)

        def choose_nearest(name: str, dimension: Dimension) -> Any:
            value = current[name]
            if dimension.is_ordered:
                return dimension.values[_find_nearest_index(dimension, value)]
            return value if value in dimension.values else dimension.values[0]

        for depth in reversed(range(len(assignment))):
            (name, value), assigned = assignment[depth], assignment[:depth]
            dimension = self.space.get_dimension(name, assigned)
            tried = tried_values[assigned]
            if self.scan is not None and name == self.scan.name:
                # Otherwise the step above the last tried value is the range's end.
                tried = tried.union(self.scan.values)
            for step in _iterate_steps(dimension, value, tried):
                neighbor = self.space.complete_assignment(
                    (*assigned, (name, step)), choose_nearest
                )
                yield Candidate(self.estimator_index, neighbor)


def _collect_tried_values(trials: History) -> dict[Assignment, set[Any]]:
    """Return each parameter's tried values, by the assignment of those before it."""
    tried_values = defaultdict(set)
    for candidate in trials:
        for depth, (_, value) in enumerate(candidate.assignment):
            tried_values[candidate.assignment[:depth]].add(value)
    return tried_values


def _are_close(first: Candidate, second: Candidate) -> bool:
    """Tell whether two candidates differ only by small steps in real parameters."""
    return len(first.assignment) == len(second.assignment) and all(
        math.isclose(value, other, rel_tol=_MIN_RELATIVE_STEP)
        if isinstance(value, float) and isinstance(other, float)
        else value == other
        for (_, value), (_, other) in zip(
            first.assignment, second.assignment, strict=True
        )
    )


def _find_nearest_index(dimension: Dimension, value: float) -> int:
    values = dimension.values
    above = min(bisect_left(values, value), len(values) - 1)
    if above > 0 and value - values[above - 1] < values[above] - value:
        return above - 1
    return above


def _iterate_steps(dimension: Dimension, value: Any, tried: set[Any]) -> Iterator[Any]:
    """Yield, on each side, the nearest tried value and the midpoint towards it."""
    values = dimension.values
    if not dimension.is_ordered:
        yield from values
        return
    index = _find_nearest_index(dimension, value)
    below = max((other for other in tried if other < value), default=values[0])
    above = min((other for other in tried if other > value), default=values[-1])
    for neighbor in (above, below):
        neighbor_index = _find_nearest_index(dimension, neighbor)
        yield values[index + int((neighbor_index - index) / 2)]
        yield values[neighbor_index]


def _iterate_bracket(dimension: Dimension, low: float, high: float) -> Iterator[Any]:
    """Yield the values by distance from the middle of a bracket.

    Those outside it matter where the number of clusters is not monotonic.
    """
    ends = _find_nearest_index(dimension, low), _find_nearest_index(dimension, high)
    offsets = np.abs(np.arange(len(dimension.values)) - sum(ends) / 2)
    for index in np.argsort(offsets, kind="stable"):
        yield dimension.values[index]
