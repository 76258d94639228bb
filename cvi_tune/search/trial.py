"""Candidates, their results, and the ranking of those results."""

from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from cvi_tune._typing import IntArray, Params
from cvi_tune.search.rejection import Rejection

#: Parameter names with their stored values, in the order of the space.
type Assignment = tuple[tuple[str, Any], ...]


class Candidate(NamedTuple):
    """One estimator of a search, with a value for each searched parameter."""

    estimator_index: int
    assignment: Assignment


class TrialResult(NamedTuple):
    """A candidate's result. Larger scores are better; a rejected one has NaN."""

    score: float = np.nan
    n_clusters: int = 0
    noise_fraction: float = np.nan
    rejection: Rejection | None = None
    #: The restart that gave the labels.
    restart: int = 0
    #: None for a rejected trial, and for one that was read from a study.
    labels: IntArray | None = None
    #: Parameters that were not searched but derived from the data.
    derived_params: Params | None = None

    @classmethod
    def from_error(cls, operation: str, error: Exception) -> TrialResult:
        """Return the result of a candidate for which an operation raised."""
        return cls(rejection=Rejection.from_error(operation, error))

    def reject(self, rejection: Rejection) -> TrialResult:
        """Return a rejected copy that keeps the cluster count and noise fraction."""
        return self._replace(score=np.nan, rejection=rejection, labels=None)


type History = dict[Candidate, TrialResult]


def rank_trials(history: History) -> list[tuple[Candidate, TrialResult]]:
    """Return the valid trials by descending score; ties go to the earliest."""
    valid = [trial for trial in history.items() if trial[1].rejection is None]
    return sorted(valid, key=lambda trial: -trial[1].score)


def rank_distinct_trials(history: History) -> list[tuple[Candidate, TrialResult]]:
    """Rank, keeping the first trial of each score: a tie is usually one partition."""
    ties = groupby(rank_trials(history), lambda trial: trial[1].score)
    return [next(tied) for _, tied in ties]


def select_estimator_trials(history: History, estimator_index: int) -> History:
    """Return the trials of one estimator."""
    return {
        candidate: result
        for candidate, result in history.items()
        if candidate.estimator_index == estimator_index
    }
