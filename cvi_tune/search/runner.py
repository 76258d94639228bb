"""One whole search, from its configuration to its result."""

import math
import time
from dataclasses import dataclass
from typing import NamedTuple

from optuna.study import Study
from tqdm import tqdm

from cvi_tune._kernels import runtime
from cvi_tune._typing import Data
from cvi_tune.search.config import SearchConfig
from cvi_tune.search.optimize import SearchLoop
from cvi_tune.search.problem import SearchProblem
from cvi_tune.search.refit import restore_labels, select_winner
from cvi_tune.search.result import SearchResult, build_result
from cvi_tune.search.storage.recorder import TrialRecorder
from cvi_tune.search.timeout_fallback import (
    can_use_sample,
    extend_result,
    sample_arguments,
)
from cvi_tune.search.trial import rank_trials

# The time for the search on a sample, as a fraction of the timeout.
_FALLBACK_TIME_FRACTION = 0.2


class SearchOutput(NamedTuple):
    """A search's result and study, with a message for each irregular event."""

    result: SearchResult
    study: Study
    messages: list[str]
    #: The result on the rows that were searched: a sample, after an early timeout.
    searched: SearchResult


@dataclass(frozen=True)
class SearchRunner:
    """Runs searches under the options of ``ClusterTuner`` that affect no score."""

    config: SearchConfig
    n_trials: int | None
    timeout: float | None
    refit: bool
    n_jobs: int | None
    progress_bar: tqdm

    def run(
        self, X: Data, known_labels: Data, sample_weight: Data, study: Study | None
    ) -> SearchOutput:
        """Search all rows, or a sample if the timeout precedes the first result."""
        arguments = X, known_labels, sample_weight
        timeout = math.inf if self.timeout is None else self.timeout
        end_time = time.monotonic() + timeout
        if (
            self.timeout is None
            or study is not None
            or not can_use_sample(self.config, X)
        ):
            return self._search(arguments, study, end_time)
        try:
            return self._search(arguments, None, end_time, hard_deadline=end_time)
        except runtime.DeadlineExceeded:
            end_time = time.monotonic() + _FALLBACK_TIME_FRACTION * timeout
        sampled = self._search(sample_arguments(*arguments), None, end_time)
        message = (
            "The search reached its timeout before any candidate had labelled all "
            f"rows. best_params_ and best_estimator_ are those of a sample of "
            f"{sampled.result.geometry.n:,} rows, and each row has the label of the "
            "nearest sampled row. Raise timeout to search all rows."
        )
        result = extend_result(sampled.result, X, sample_weight)
        return sampled._replace(result=result, messages=[message])

    def _search(
        self,
        arguments: tuple[Data, Data, Data],
        study: Study | None,
        end_time: float,
        hard_deadline: float = math.inf,
    ) -> SearchOutput:
        """Raise ``DeadlineExceeded`` if no trial is valid at ``hard_deadline``."""
        with runtime.deadline.set(hard_deadline):
            problem = SearchProblem(self.config, *arguments)
            recorder = TrialRecorder(problem, study)
            stop_reason = SearchLoop(
                problem,
                recorder,
                n_trials=self.n_trials,
                end_time=end_time,
                n_jobs=self.n_jobs,
                progress_bar=self.progress_bar,
            ).run()
        if time.monotonic() > hard_deadline and not rank_trials(recorder.history):
            raise runtime.DeadlineExceeded
        history = restore_labels(problem, recorder.history, self.refit)
        refitted = select_winner(problem, history, self.refit, stop_reason is not None)
        result = build_result(problem, history, refitted)

        messages = []
        if study is not None and recorder.study is not study:
            messages.append(
                f"An older version of {result.index} scored the study "
                f"{study.study_name!r}. Its trials were migrated to "
                f"{recorder.study.study_name!r}, which is study_; the original is "
                "unchanged."
            )
        if stop_reason is not None:
            messages.append(
                f"The search {stop_reason.value} after {len(history)} candidates; the "
                "winner is the best of those."
            )
        if refitted.failure:
            messages.append(
                "best_estimator_ is configured but not fitted, and labels_ come from "
                f"the search. {refitted.failure}"
            )
        return SearchOutput(result, recorder.study, messages, result)
