"""Scoring a study's trials again after its index has changed."""

from itertools import batched

import optuna
from optuna.study import Study
from optuna.trial import FrozenTrial, TrialState, create_trial

from cvi_tune._typing import Params
from cvi_tune.search.problem import SearchProblem
from cvi_tune.search.storage import schema
from cvi_tune.search.trial import Candidate, TrialResult

#: The user attribute of a successor's trial that holds the original's number.
SOURCE_KEY = "migrated_from"
_BATCH_SIZE = 32


def migrate_trials(
    study: Study, problem: SearchProblem, attributes: Params, objective_index: int = 0
) -> Study:
    """Return the successor of an outdated study, adding the trials that it lacks."""
    scorer = problem.scorer
    successor = optuna.create_study(
        storage=study._storage,  # Optuna has no public accessor.
        study_name=f"{study.study_name}-{scorer.index}-v{scorer.index_version}",
        directions=study.directions,
        sampler=study.sampler,
        pruner=study.pruner,
        load_if_exists=True,
    )
    if len(study.directions) > 1:  # The other objectives keep their old values.
        versions = schema.read_outdated_versions(study)
        versions.pop(scorer.index, None)
        attributes = attributes | {"outdated_versions": versions}
    schema.bind_study(successor, attributes)
    for key in study.user_attrs.keys() - successor.user_attrs.keys():
        successor.set_user_attr(key, study.user_attrs[key])

    copied = {
        t.user_attrs.get(SOURCE_KEY) for t in successor.get_trials(deepcopy=False)
    }
    remaining = [t for t in study.get_trials(deepcopy=False) if t.number not in copied]
    results: dict[Candidate | None, TrialResult] = {}
    for trials in batched(remaining, _BATCH_SIZE, strict=False):
        candidates = [_find_scored_candidate(trial, problem) for trial in trials]
        new = [c for c in dict.fromkeys(candidates) if c and c not in results]
        results.update(problem.evaluator.evaluate_candidates(new))
        for trial, candidate in zip(trials, candidates, strict=True):
            result = results.get(candidate)
            successor.add_trial(
                _copy_trial(trial, result, objective_index, len(study.directions))
            )
    return successor


def _find_scored_candidate(
    trial: FrozenTrial, problem: SearchProblem
) -> Candidate | None:
    if schema.read_result(trial) is None:
        return None
    return problem.space.from_trial_params(trial.params)


def _copy_trial(
    trial: FrozenTrial,
    result: TrialResult | None,
    objective_index: int,
    objective_count: int,
) -> FrozenTrial:
    """Return a trial with a new result. Without one, it has no value to compare."""
    user_attrs = {
        k: v for k, v in trial.user_attrs.items() if k not in schema.TRIAL_KEYS
    }
    user_attrs[SOURCE_KEY] = trial.number
    state, values = TrialState.FAIL, None
    if trial.state == TrialState.WAITING:
        state = trial.state
    elif result is not None:
        user_attrs |= schema.make_trial_attributes(result)
        value, state = schema.get_value_and_state(result)
        if value is not None:
            values = list(trial.values or [value])
            if len(values) == objective_count:
                values[objective_index] = value
            else:  # It was pruned before its other objectives had values.
                state, values = TrialState.FAIL, None
    return create_trial(
        state=state,
        values=values,
        params=trial.params,
        distributions=trial.distributions,
        user_attrs=user_attrs,
        system_attrs=trial.system_attrs,
    )
