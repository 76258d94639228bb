"""The search loop: propose a batch, evaluate it, record it."""

import math
import time
from concurrent.futures import BrokenExecutor
from contextlib import closing
from enum import Enum

from tqdm import tqdm

from cvi_tune._kernels import runtime
from cvi_tune.search.evaluation.parallel import ParallelFitter
from cvi_tune.search.problem import SearchProblem
from cvi_tune.search.sampling.schedule import Schedule
from cvi_tune.search.storage.recorder import TrialRecorder
from cvi_tune.search.trial import Candidate, rank_trials

# A timeout waits for a first valid candidate, but for no more trials than this.
_MAX_OVERDUE_TRIALS = 8


class StopReason(Enum):
    """Why a search ended before its budget was spent."""

    TIMEOUT = "reached its timeout"
    INTERRUPT = "was interrupted"
    LOST_WORKER = "lost a worker"


class SearchLoop:
    """Adds trials to a recorder until the budget is spent or ``end_time`` passes."""

    def __init__(
        self,
        problem: SearchProblem,
        recorder: TrialRecorder,
        *,
        n_trials: int | None,
        end_time: float,
        n_jobs: int | None,
        progress_bar: tqdm,
    ) -> None:
        self._evaluator, self._recorder = problem.evaluator, recorder
        self._schedule = Schedule(problem, recorder, n_trials)
        self._remaining = math.inf if n_trials is None else n_trials
        self._end_time, self._bar = end_time, progress_bar
        self._is_waiting_for_result = end_time < math.inf
        self._fitter = ParallelFitter(n_jobs)

    def run(self) -> StopReason | None:
        """Run the search, and return the reason if it ended early."""
        try:
            with runtime.deadline.set(runtime.deadline.get()):  # Restored on exit.
                self._run_batches()
        except runtime.DeadlineExceeded:
            return StopReason.TIMEOUT
        except (KeyboardInterrupt, BrokenExecutor) as error:
            if not rank_trials(self._recorder.history):
                raise
            is_interrupt = isinstance(error, KeyboardInterrupt)
            return StopReason.INTERRUPT if is_interrupt else StopReason.LOST_WORKER
        finally:
            self._recorder.release_claims()
        return None

    def _run_batches(self) -> None:
        recorder = self._recorder
        for batch in self._schedule:
            self._bar.total = self._schedule.trial_count
            claimed = recorder.claim_batch(
                batch[: int(min(self._remaining, len(batch)))]
            )
            self._remaining -= len(claimed)
            new = [c for c in dict.fromkeys(claimed) if c not in recorder.history]
            for repeated in set(claimed) - set(new):
                recorder.record_result(repeated, recorder.history[repeated])
            self._bar.update(len(claimed) - len(new))
            # Under a timeout, the first valid result must not wait for a whole batch.
            while new and self._is_waiting_for_result:
                self._evaluate([new.pop(0)])
            self._evaluate(new)
            recorder.refresh()
            if not self._remaining:
                return

    def _evaluate(self, candidates: list[Candidate]) -> None:
        history = self._recorder.history
        results = self._evaluator.evaluate_candidates(candidates, self._fitter)
        with closing(results):
            for candidate, result in results:
                self._recorder.record_result(candidate, result)
                self._bar.update()
                if result.rejection is None or len(history) >= _MAX_OVERDUE_TRIALS:
                    self._is_waiting_for_result = False
                    runtime.deadline.set(self._end_time)
                if time.monotonic() > runtime.deadline.get():
                    raise runtime.DeadlineExceeded
