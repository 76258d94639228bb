"""The order in which a search's batches of candidates are proposed."""

import math
from collections.abc import Iterator
from itertools import batched

from cvi_tune._iteration import interleave_iterators
from cvi_tune.indices.blend import Blend
from cvi_tune.search.problem import SearchProblem
from cvi_tune.search.sampling.bisection import BisectionSampler
from cvi_tune.search.sampling.budget import (
    Budget,
    divide_trials,
    get_default_trial_count,
    split_budget,
)
from cvi_tune.search.sampling.racing import (
    INITIAL_MARGIN,
    REFINEMENT_MARGIN,
    is_outscored,
)
from cvi_tune.search.storage.recorder import Batch, TrialRecorder

# Fixed, so that results do not depend on n_jobs. Proposals that need no results come
# in larger batches, unless other processes may be waiting for a share of them.
_BATCH_SIZE, _INITIAL_BATCH_SIZE = 8, 32
# A batch's transformers are all fitted before a timeout can end it.
_TRANSFORMER_BATCH_SIZE = 4
_NEAR_BEST_BATCH_SIZE = 4
# For each of several estimators.
_MAX_PORTFOLIO_TRIALS = 200
# Refinement takes at least this many rounds, to reach one value among hundreds.
_MIN_BISECTION_ROUNDS = 8


class Schedule:
    """An iterable of batches. Each may depend on the results of those before it."""

    def __init__(
        self, problem: SearchProblem, recorder: TrialRecorder, n_trials: int | None
    ) -> None:
        self._problem, self._recorder, self._n_trials = problem, recorder, n_trials
        self._samplers = [
            BisectionSampler(index, space, problem.constraints)
            for index, space in enumerate(problem.space.estimator_spaces)
        ]
        # The margins suit blend's scale, and the caller's n_trials is spent in full.
        has_default_budget = n_trials is None and problem.scorer.index == Blend.name
        self._is_race = len(self._samplers) > 1 and (
            has_default_budget or problem.config.is_automatic
        )
        self._budgets: list[Budget] = []
        self._waiting_count = recorder.waiting_count

    @property
    def trial_count(self) -> int:
        """The most trials of the estimators that have started so far."""
        budgeted = sum(sum(budget) for budget in self._budgets)
        return self._n_trials or budgeted + self._waiting_count

    def __iter__(self) -> Iterator[Batch]:
        # Enqueued trials run one by one, so that an interruption leaves the others.
        for _ in range(self._waiting_count):
            yield [None]
        counts: list[int | None] = [None] * len(self._samplers)
        if self._n_trials is not None:
            counts = list(divide_trials(self._samplers, self._n_trials))
        # Estimators alternate, so that a timeout cuts all of them short alike.
        yield from interleave_iterators(
            map(self._iterate_proposed, self._samplers, counts, strict=True)
        )
        yield from self._iterate_sampled()

    def _iterate_proposed(
        self, sampler: BisectionSampler, count: int | None
    ) -> Iterator[Batch]:
        recorder = self._recorder
        budget = self._make_budget(sampler, count)
        size = _BATCH_SIZE if recorder.is_external_study else _INITIAL_BATCH_SIZE
        size = min(size, _get_max_batch_size(sampler))
        if budget.enumerated:
            # The second pass takes over what a killed process had claimed.
            for taken in (recorder, recorder.history):
                untried = (c for c in sampler.iterate_grid() if c not in taken)
                yield from batched(untried, size, strict=False)

        unscanned = budget.scanned
        if sampler.scan is not None and unscanned:
            for step in sampler.scan.iterate_batches(
                unscanned, recorder.history, recorder
            ):
                unscanned -= len(step)
                yield from batched(step, size, strict=False)
        if budget.near_best:
            yield from self._iterate_near_best(sampler, budget.near_best + unscanned)
            return

        remaining = budget.initial
        if self._problem.constraints.n_clusters_range is not None:
            size = min(size, _BATCH_SIZE)
        while batch := sampler.propose_initial(min(size, remaining), recorder):
            remaining -= len(batch)
            yield batch
            # A narrow n_clusters_range is reached by bisection, not by a wider spread.
            while remaining and (
                batch := sampler.propose_bracketed(
                    remaining, recorder.history, recorder
                )
            ):
                remaining -= len(batch)
                yield batch
            if self._should_stop(sampler, INITIAL_MARGIN):
                return

        remaining += budget.refinements + unscanned
        size = min(max(remaining // _MIN_BISECTION_ROUNDS, 2), _BATCH_SIZE, size)
        while remaining and not self._should_stop(sampler, REFINEMENT_MARGIN):
            count = min(size, remaining)
            batch = sampler.propose_refinements(count, recorder.history, recorder)
            if not batch:
                return
            remaining -= len(batch)
            yield batch

    def _iterate_near_best(
        self, sampler: BisectionSampler, remaining: int
    ) -> Iterator[Batch]:
        recorder = self._recorder
        while not self._should_stop(sampler, REFINEMENT_MARGIN):
            count = min(_NEAR_BEST_BATCH_SIZE, remaining)
            batch = sampler.propose_near_best(count, recorder.history, recorder)
            if not batch:
                return
            remaining -= len(batch)
            yield batch

    def _should_stop(self, sampler: BisectionSampler, margin: float) -> bool:
        """Tell whether an estimator is too far behind to get more candidates."""
        return self._is_race and is_outscored(
            self._recorder.history, sampler.estimator_index, margin
        )

    def _make_budget(self, sampler: BisectionSampler, count: int | None) -> Budget:
        if count is None:
            count = get_default_trial_count(sampler)
            is_listed = all(map(math.isfinite, sampler.get_grid_shape()))
            if self._is_race and not is_listed:
                count = min(count, _MAX_PORTFOLIO_TRIALS)
        if self._recorder.accepts_proposals:
            budget = split_budget(
                sampler, count, self._recorder.is_external_study, self._n_trials is None
            )
        else:
            budget = Budget(
                sampled=int(min(count, math.prod(sampler.get_grid_shape())))
            )
        self._budgets.append(budget)
        return budget

    def _iterate_sampled(self) -> Iterator[Batch]:
        """Yield the batches that the study's sampler proposes."""
        recorder = self._recorder
        remaining = sum(budget.sampled for budget in self._budgets)
        if remaining:
            remaining += recorder.skipped_count
        size = min(_BATCH_SIZE, *map(_get_max_batch_size, self._samplers))
        while remaining > 0 and not recorder.is_sampler_exhausted:
            count = min(size, remaining)
            bracketed = []
            for sampler in self._samplers:
                sampler.widen_ranges(recorder.history)
                if recorder.accepts_proposals:
                    bracketed += sampler.propose_bracketed(
                        1, recorder.history, recorder
                    )
            batch: Batch = bracketed[:count] or [None] * count
            remaining -= len(batch)
            yield batch


def _get_max_batch_size(sampler: BisectionSampler) -> int:
    tunes_transformers = sampler.space.template.tunes_transformers
    return _TRANSFORMER_BATCH_SIZE if tunes_transformers else _INITIAL_BATCH_SIZE
