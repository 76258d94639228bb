"""Stopping the estimators of a search that are far behind the leader."""

from cvi_tune.search.trial import History, rank_trials

#: How far behind, as a fraction of the leading score, an estimator still gets further
#: initial candidates, and refinements. Refinement rarely gains more than that.
INITIAL_MARGIN, REFINEMENT_MARGIN = 0.15, 0.05


def is_outscored(history: History, estimator_index: int, margin: float) -> bool:
    """Tell whether all of an estimator's trials are ``margin`` behind the leader."""
    ranking = rank_trials(history)
    if not ranking:
        return False
    leading_score = ranking[0][1].score
    threshold = leading_score - margin * abs(leading_score)
    return not any(
        candidate.estimator_index == estimator_index and result.score >= threshold
        for candidate, result in ranking
    )
