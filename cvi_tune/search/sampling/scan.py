"""An ascending scan of the number of clusters, which stops when the score falls."""

from collections.abc import Container, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from cvi_tune.cluster.estimators import get_params
from cvi_tune.search.algorithms.leiden import LeidenSpec
from cvi_tune.search.rejection import RejectionCode
from cvi_tune.search.sampling.finest_scale import estimate_group_count
from cvi_tune.search.space.dimension import Dimension
from cvi_tune.search.space.estimator_space import EstimatorSearchSpace
from cvi_tune.search.subsample import get_count_param
from cvi_tune.search.trial import (
    Assignment,
    Candidate,
    History,
    TrialResult,
    rank_trials,
    select_estimator_trials,
)

# The smallest ratio between consecutive numbers of clusters, and resolutions.
_COUNT_RATIO, _RESOLUTION_RATIO = 1.2, 1.6
# Fixed, so that results do not depend on n_jobs.
_FIRST_STEP_SIZE, _STEP_SIZE = 8, 2
_MIN_LINE_SIZE = 4
# A line continues to at least this many clusters, to this multiple of the best
# trial's, and to this multiple of the estimated number of groups.
_MIN_STOP_COUNT, _BEST_COUNT_RATIO, _GROUP_COUNT_RATIO = 12, 2.5, 1.2
# If those two counts agree, the scan goes only far enough for a finer alternative.
_CONFIRMED_COUNT_RATIO = 2.0
# A score has fallen if it is below the best by this fraction of the scores' range.
_MIN_FALL = 0.2
# A line is rising if it gains this fraction of its distance to the best score.
_MIN_RISE = 0.1
_RECENT_TRIALS = 3
_MAX_WIDENINGS = 2


class _Line(NamedTuple):
    """Candidates that differ only in the scanned parameter."""

    assignment: Assignment
    dimension: Dimension


class CountScan:
    """Proposes rising numbers of clusters for each combination of other parameters."""

    def __init__(
        self, estimator_index: int, space: EstimatorSearchSpace, name: str
    ) -> None:
        self._estimator_index, self._space, self.name = estimator_index, space, name
        #: The values that each line tries until it stops.
        self.values: list[Any] = []

    def count_lines(self, limit: int) -> int:
        """Count the combinations of the other parameters, up to ``limit``."""
        return len(list(islice(self._iterate_lines(()), limit)))

    def fits_budget(self, count: int) -> bool:
        """Tell whether ``count`` candidates suffice to scan every line."""
        return 0 < self.count_lines(count) * _MIN_LINE_SIZE <= count

    def iterate_batches(
        self, count: int, history: History, taken: Container[Candidate]
    ) -> Iterator[list[Candidate]]:
        """Yield at most ``count`` candidates. ``history`` must gain each batch."""
        self._widen_to_group_count()
        lines = list(self._iterate_lines(()))
        line_size = count // len(lines)
        pending = {
            line.assignment: self._list_candidates(line, line_size) for line in lines
        }
        stop = _FIRST_STEP_SIZE
        while lines:
            due = [c for line in lines for c in pending[line.assignment][:stop]]
            if batch := [candidate for candidate in due if candidate not in taken]:
                yield batch
            trials = select_estimator_trials(history, self._estimator_index)
            lines = [
                line
                for line in lines
                if stop < len(candidates := pending[line.assignment])
                and not self._has_fallen(line, candidates[:stop], trials)
            ]
            stop += _STEP_SIZE

    def _widen_to_group_count(self) -> None:
        """Widen an automatic range of counts that ends below the number of groups."""
        for _ in range(_MAX_WIDENINGS):
            line = next(self._iterate_lines(()))
            high = line.dimension.values[-1]
            if not isinstance(high, int) or not line.dimension.open_bounds:
                return
            if self._estimate_group_count(line, high << _MAX_WIDENINGS) <= high:
                return
            self._space.widen_range(self.name)

    def _iterate_lines(self, assigned: Assignment) -> Iterator[_Line]:
        names = self._space.names
        if len(assigned) == len(names):
            depth = names.index(self.name)
            dimension = self._space.get_dimension(self.name, assigned[:depth])
            yield _Line(assigned, dimension)
            return
        name = names[len(assigned)]
        found = self._space.find_dimension(name, assigned)
        if found is not None:
            size = 1 if name == self.name else found.combined_count
            for value in found.initial_values[:size]:
                yield from self._iterate_lines((*assigned, (name, value)))

    def _list_candidates(self, line: _Line, size: int) -> list[Candidate]:
        values = _space_geometrically(line.dimension, size - 1)
        if isinstance(values[0], int):
            # Among many groups, the score peaks at exactly their number.
            group_count = self._estimate_group_count(line)
            if group_count in line.dimension.values:
                values = sorted({*values, group_count})
        self.values = sorted({*self.values, *values})
        return [self._make_candidate(line, value) for value in values]

    def _make_candidate(self, line: _Line, value: Any) -> Candidate:
        assignment = dict(line.assignment) | {self.name: value}
        return Candidate(self._estimator_index, tuple(assignment.items()))

    def _has_fallen(
        self, line: _Line, candidates: list[Candidate], trials: History
    ) -> bool:
        """Tell whether more clusters than those of ``candidates`` cannot win."""
        results = [trials[c] for c in candidates if c in trials]
        if results and all(map(_has_too_many_clusters, results[-2:])):
            return True
        valid = [result for result in results if result.rejection is None]
        if len(valid) < _RECENT_TRIALS:
            return False
        ranking = [result for _, result in rank_trials(trials)]
        best, worst = ranking[0], ranking[-1]
        reached_count = max(result.n_clusters for result in results)
        group_count = self._estimate_group_count(line)
        is_confirmed = best.n_clusters == group_count
        ratio = _CONFIRMED_COUNT_RATIO if is_confirmed else _BEST_COUNT_RATIO
        if reached_count < max(
            _MIN_STOP_COUNT, ratio * best.n_clusters, _GROUP_COUNT_RATIO * group_count
        ):
            return False
        falls = [best.score - result.score for result in valid[-_RECENT_TRIALS:]]
        if min(falls) <= _MIN_FALL * (best.score - worst.score):
            return False
        return falls[-1] >= (1 - _MIN_RISE) * falls[0]

    def _estimate_group_count(self, line: _Line, high: float | None = None) -> int:
        try:
            fit_input = self._space.get_setup(line.assignment).fit_input
        except Exception:  # Evaluating the candidates records a step's failure.
            return 0
        high = high or line.dimension.values[-1]
        max_count = high if isinstance(high, int) else fit_input.geometry.n
        return estimate_group_count(fit_input, max_count)


def make_count_scan(
    estimator_index: int, space: EstimatorSearchSpace
) -> CountScan | None:
    """Return a scan, unless the count is a list or the caller gave another range."""
    template = space.template
    name = get_count_param(get_params(template.clusterer))
    if isinstance(template.algorithm, LeidenSpec):
        name = "resolution"
    others = dict(template.dimensions)
    if name is None or template.prefix + name not in others:
        return None
    given = others.pop(template.prefix + name)
    if given is not None and (not given.is_ordered or given.values[0] <= 0):
        return None
    if any(other is not None and other.is_ordered for other in others.values()):
        return None
    return CountScan(estimator_index, space, template.prefix + name)


def _has_too_many_clusters(result: TrialResult) -> bool:
    rejection = result.rejection
    return rejection is not None and rejection.code == RejectionCode.TOO_MANY_CLUSTERS


def _space_geometrically(dimension: Dimension, size: int) -> list[Any]:
    """Return at most ``size`` of the values, from end to end in about equal ratios."""
    values = dimension.values
    ratio = _COUNT_RATIO if isinstance(values[0], int) else _RESOLUTION_RATIO
    while True:
        indices = [0]
        while indices[-1] < len(values) - 1:
            # Rounding down keeps every small integer.
            below = np.searchsorted(values, ratio * values[indices[-1]], "right") - 1
            indices.append(max(int(below), indices[-1] + 1))
        if len(indices) <= size:
            return [values[index] for index in indices]
        ratio *= 1.02
