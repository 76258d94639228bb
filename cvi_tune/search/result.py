"""What a finished search leaves: plain data, from which everything else is derived."""

import copy
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from cvi_tune._typing import Data, FloatArray, IntArray, Params
from cvi_tune.cluster.estimators import Estimator
from cvi_tune.geometry import Geometry
from cvi_tune.geometry.validation import get_column_names
from cvi_tune.preprocessing.pipeline import Step, count_rows, take_rows
from cvi_tune.search.alternatives import Alternative
from cvi_tune.search.fit_input import FitInput
from cvi_tune.search.model import WinnerModel
from cvi_tune.search.problem import SearchProblem
from cvi_tune.search.refit import RefitResult
from cvi_tune.search.rejection import RejectionCode
from cvi_tune.search.trial import (
    Assignment,
    Candidate,
    History,
    TrialResult,
    rank_distinct_trials,
)


@dataclass(frozen=True, eq=False)
class SearchResult:
    """The outcome of a search. Labels and rows are those that were searched."""

    winner: Alternative
    #: One clustering for each distinct score, best first.
    ranking: list[Alternative]
    #: The columns of ``trials_``.
    trials: dict[str, Any]
    index: Any
    index_params: Params
    #: The rows in the space where they were scored.
    geometry: Geometry
    #: The fitted steps from the caller's rows to that space.
    scoring_steps: tuple[Step, ...]
    model: WinnerModel
    #: The unfitted clusterer to apply to other rows: the middle one of those that tie
    #: with the winner, without any parameters that a sweep added.
    clusterer: Estimator
    #: The rows as that clusterer receives them.
    fit_input: FitInput
    #: Each estimator's Pipeline prefix of its clusterer's parameters.
    prefixes: dict[str, str]
    #: The precision to which new rows are converted, or None to leave them as they are.
    input_dtype: type | None = None
    #: The caller's rows, unless ``geometry`` holds the same values.
    X: Data = None
    column_names: list[Any] | None = None
    #: Which of the caller's rows were searched, if empty ones were left out.
    active_mask: np.ndarray | None = None
    #: The winner's clusterer saw the rows in the space and metric of ``geometry``.
    is_fitted_in_scoring_space: bool = False
    seed: int = 0
    known_label_count: int = 0
    #: For the winner's parameters, the ascending numbers that the caller's space holds.
    given_values: dict[str, list[float]] = field(default_factory=dict)
    #: The number of candidates that the memory limit rejected.
    memory_rejection_count: int = 0

    @property
    def sample_weight(self) -> FloatArray | None:
        """The weights of the searched rows."""
        return self.fit_input.sample_weight

    def expand_labels(self, labels: IntArray) -> IntArray:
        """Return labels for all the caller's rows; empty rows are noise."""
        labels = labels.astype(np.intp if labels.dtype.kind == "i" else labels.dtype)
        if self.active_mask is None:
            return labels
        expanded = np.full(len(self.active_mask), -1, np.intp)
        expanded[self.active_mask] = labels
        return expanded

    def copy_without_caches(self) -> SearchResult:
        """Return a copy without search structures, which the caller cannot modify."""
        return replace(
            self,
            geometry=copy.copy(self.geometry),
            fit_input=self.fit_input.copy_without_caches(),
            # best_estimator_ holds the same steps, and the caller may fit it again.
            scoring_steps=copy.deepcopy(self.scoring_steps),
            X=copy.deepcopy(self.X),
        )


def build_result(
    problem: SearchProblem, history: History, refitted: RefitResult
) -> SearchResult:
    """Collect what the tuner keeps from a finished search."""
    space, prepared, scorer = problem.space, problem.prepared, problem.scorer
    candidate = refitted.candidate
    winner_space = space[candidate]
    fit_input = winner_space.get_setup(candidate.assignment).fit_input

    def make_alternative(candidate: Candidate, result: TrialResult) -> Alternative:
        return Alternative(
            space.names[candidate.estimator_index],
            space.get_reported_params(candidate, result),
            result.score,
            result.n_clusters,
            result.noise_fraction,
            result.labels,  # type: ignore[arg-type]
        )

    X, active_mask = problem.X, None
    if prepared.active_rows is not None:
        active_mask = np.zeros(count_rows(X), bool)
        active_mask[prepared.active_rows] = True
        X = take_rows(X, prepared.active_rows)
    is_matrix = isinstance(X, np.ndarray) or sparse.issparse(X)
    is_in_geometry = is_matrix and not prepared.scored.steps
    is_distance_table = (
        prepared.metric.name == "precomputed" and not prepared.is_uncertain
    )
    rejections = [result.rejection for result in history.values() if result.rejection]
    return SearchResult(
        winner=make_alternative(candidate, refitted.result),
        ranking=[
            make_alternative(*trial)
            for trial in rank_distinct_trials(history)
            if trial[1].labels is not None
        ],
        trials=_tabulate_trials(problem, history),
        index=scorer.index,
        index_params=scorer.index_params,
        geometry=scorer.geometry,
        scoring_steps=prepared.scored.steps,
        model=refitted.model,
        clusterer=winner_space.make_clusterer(
            _find_plateau_center(problem, history, candidate), refitted.result.restart
        ),
        fit_input=fit_input,
        prefixes={
            name: template.prefix
            for name, template in zip(space.names, problem.templates, strict=True)
        },
        input_dtype=prepared.input_dtype,
        X=None if is_in_geometry or is_distance_table else X,
        column_names=X.feature_names if prepared.is_uncertain else get_column_names(X),
        active_mask=active_mask,
        is_fitted_in_scoring_space=fit_input.geometry is scorer.geometry,
        seed=problem.config.seed,
        known_label_count=len(problem.known_labels.rows) if problem.known_labels else 0,
        given_values={
            name: sorted(dimension.values)
            for name, dimension in winner_space.template.dimensions.items()
            if dimension is not None and all(map(_is_number, dimension.values))
        },
        memory_rejection_count=sum(
            rejection.code == RejectionCode.MEMORY_LIMIT for rejection in rejections
        ),
    )


def _find_plateau_center(
    problem: SearchProblem, history: History, winner: Candidate
) -> Assignment:
    """Return the median, in the last parameter, of the trials that tie with the winner.

    The winner is the first of them, and so often next to a different partition.
    """
    template, assignment = problem.space[winner].template, winner.assignment
    if not assignment or template.affects_input(assignment[-1][0]):
        return assignment
    tied = [
        other.assignment
        for other, result in history.items()
        if other.estimator_index == winner.estimator_index
        and other.assignment[:-1] == assignment[:-1]
        and result.score == history[winner].score
    ]
    if not all(_is_number(other[-1][1]) for other in tied):
        return assignment
    return sorted(tied, key=lambda other: other[-1][1])[len(tied) // 2]


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _tabulate_trials(problem: SearchProblem, history: History) -> dict[str, Any]:
    space, results = problem.space, history.values()
    return {
        "estimator": [space.names[candidate.estimator_index] for candidate in history],
        "params": [space.get_reported_params(*trial) for trial in history.items()],
        "score": np.array([result.score for result in results]),
        "n_clusters": np.array([result.n_clusters for result in results]),
        "noise_fraction": np.array([result.noise_fraction for result in results]),
        "rejected": [r.rejection.message if r.rejection else None for r in results],
    }
