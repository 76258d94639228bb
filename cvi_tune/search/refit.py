"""Selecting the winner, and confirming its labels with a fit where that is needed."""

from typing import NamedTuple

from cvi_tune._memory import MemoryLimitError
from cvi_tune.cluster.estimators import Estimator, clone_with_params
from cvi_tune.search.advice import make_no_candidate_error
from cvi_tune.search.model import WinnerModel
from cvi_tune.search.problem import SearchProblem
from cvi_tune.search.trial import (
    Candidate,
    History,
    TrialResult,
    rank_distinct_trials,
    rank_trials,
)

# A refit that scores within this fraction of the next search score is accepted.
_SCORE_TOLERANCE = 0.01
_MAX_REFITS = 8
# The most candidates with approximate scores that are fitted on all rows.
_MAX_CONFIRMATIONS = 3
_MAX_RESTORED_TRIALS = 50


class RefitResult(NamedTuple):
    """The winning candidate, with its labels and its estimator."""

    candidate: Candidate
    result: TrialResult
    model: WinnerModel
    #: Why the estimator stays unfitted although ``refit`` is True.
    failure: str | None = None


def restore_labels(problem: SearchProblem, history: History, refit: bool) -> History:
    """Add labels to the best trials that were read from a study, which holds none.

    Sweeps restore several. Without ``refit``, which would do so, a fit restores the
    best. A trial that is invalid under today's rules becomes rejected.
    """
    evaluator, history = problem.evaluator, dict(history)

    def merge_result(candidate: Candidate, result: TrialResult) -> None:
        if result.rejection is None:
            result = result._replace(score=history[candidate].score)
        history[candidate] = result

    unlabelled = [c for c, r in rank_distinct_trials(history) if r.labels is None]
    for trial in evaluator.evaluate_candidates(unlabelled[:_MAX_RESTORED_TRIALS], None):
        merge_result(*trial)
    if refit:
        return history
    for candidate, result in rank_trials(history):
        if result.labels is None:
            merge_result(candidate, evaluator.evaluate_candidate(candidate))
        if history[candidate].rejection is None:
            break
    return history


def select_winner(
    problem: SearchProblem, history: History, refit: bool, defer_fit: bool
) -> RefitResult:
    """Return the best candidate. With ``defer_fit``, its fit waits until it is used."""
    ranking = rank_distinct_trials(history)
    if not ranking:
        raise make_no_candidate_error(history.values(), problem.scorer.geometry)
    candidate, result = ranking[0]
    failure = None
    if refit or problem.evaluator.is_approximate(candidate):
        try:
            best = _refit_best(problem, ranking, defer_fit)
            if refit:
                return best
            candidate, result = best.candidate, best.result
        except MemoryLimitError as error:
            failure = f"{error} Pass refit=False if you need only labels_."
        except KeyboardInterrupt:
            failure = "The fit was interrupted."
        except _RefitError as error:
            failure = f"Its refit was rejected: {error}."
    if result.labels is None:
        result = problem.evaluator.evaluate_candidate(candidate)
        if result.rejection:
            raise make_no_candidate_error([result], problem.scorer.geometry)
    estimator = make_best_estimator(problem, candidate, result.restart, fitted=False)
    return RefitResult(candidate, result, WinnerModel(estimator, None), failure)


def make_best_estimator(
    problem: SearchProblem, candidate: Candidate, restart: int, fitted: bool
) -> Estimator:
    """Return a candidate's estimator, whose fit on the raw data gives its labels.

    The clusterer is unfitted; ``fitted`` applies to the transformers.
    """
    space, assignment = problem.space[candidate], candidate.assignment
    clusterer = space.make_clusterer(assignment, restart)
    params = space.get_params(assignment, restart)
    if sweep := problem.evaluator.find_sweep(candidate):
        clusterer = clone_with_params(clusterer, sweep.get_refit_params(params))
    return space.assemble_estimator(assignment, clusterer, fitted)


class _RefitError(Exception):
    """None of the best candidates gave valid labels when fitted again."""


def _refit_best(
    problem: SearchProblem,
    ranking: list[tuple[Candidate, TrialResult]],
    defer_fit: bool,
) -> RefitResult:
    """Refit by descending score until the next candidate cannot be expected to win.

    An approximate score may be too low by as much as any that was confirmed was wrong.
    """
    best: RefitResult | None = None
    rejections = []
    errors: list[float] = []
    for candidate, searched in ranking[:_MAX_REFITS]:
        is_approximate = problem.evaluator.is_approximate(candidate)
        if best is not None:
            margin = -_SCORE_TOLERANCE * abs(searched.score)
            if is_approximate:
                if defer_fit or len(errors) >= _MAX_CONFIRMATIONS:
                    continue
                margin = max(errors, default=0.0)
            if best.result.score >= searched.score + margin:
                break
        refitted = _refit_candidate(problem, candidate, searched, defer_fit)
        if is_approximate and refitted.result.rejection is None:
            errors.append(abs(refitted.result.score - searched.score))
        if refitted.result.rejection:
            rejections.append(refitted.result.rejection.message)
        elif best is None or refitted.result.score > best.result.score:
            best = refitted
    if best is None:
        raise _RefitError(rejections[0])
    return best


def _refit_candidate(
    problem: SearchProblem, candidate: Candidate, searched: TrialResult, defer_fit: bool
) -> RefitResult:
    space, assignment = problem.space[candidate], candidate.assignment
    setup = space.get_setup(assignment)
    params = space.get_params(assignment, searched.restart)
    setup.require_memory(params)
    estimator = make_best_estimator(problem, candidate, searched.restart, fitted=True)
    model = WinnerModel(estimator, setup.fit_input.copy_without_caches())

    sweep = problem.evaluator.find_sweep(candidate)
    can_defer = defer_fit or (sweep is not None and not sweep.requires_refit(params))
    # A matrix of distances is not copied, and the caller may modify it later.
    is_borrowed = setup.fit_input.geometry.native_data is problem.X
    if problem.evaluator.is_approximate(candidate) or (is_borrowed and not defer_fit):
        can_defer = False
    try:
        if can_defer and searched.labels is not None:
            labels = searched.labels
        else:
            labels = model.fit_clusterer(setup.fit_input)
    except Exception as error:
        return RefitResult(candidate, TrialResult.from_error("the fit", error), model)
    result = problem.scorer.score_labels(labels)._replace(
        restart=searched.restart, derived_params=space.get_derived_params(assignment)
    )
    return RefitResult(candidate, result, model)
