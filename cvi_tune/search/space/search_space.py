"""The spaces of all estimators, as the parameters of one Optuna study."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.trial import BaseTrial

from cvi_tune._typing import Params
from cvi_tune.search.space.estimator_space import EstimatorSearchSpace
from cvi_tune.search.trial import Candidate, TrialResult

#: The Optuna parameter that chooses among several estimators.
ESTIMATOR_PARAM = "estimator"


class SearchSpace:
    """Converts between candidates and Optuna trials."""

    def __init__(self, estimator_spaces: list[EstimatorSearchSpace]) -> None:
        self.estimator_spaces = estimator_spaces
        self.names = _number_duplicates([s.template.name for s in estimator_spaces])
        self._has_several = len(estimator_spaces) > 1

    def __getitem__(self, candidate: Candidate) -> EstimatorSearchSpace:
        return self.estimator_spaces[candidate.estimator_index]

    def suggest_candidate(self, trial: BaseTrial) -> Candidate:
        """Ask an Optuna trial for a candidate."""
        index = 0
        if self._has_several:
            name = trial.suggest_categorical(ESTIMATOR_PARAM, self.names)
            index = self.names.index(name)
        prefix = self._get_prefix(index)
        assignment = self.estimator_spaces[index].complete_assignment(
            (), lambda name, dimension: dimension.suggest(trial, prefix + name)
        )
        return Candidate(index, assignment)

    def to_trial_params(self, candidate: Candidate) -> Params:
        """Return a candidate as an Optuna trial's parameters."""
        prefix = self._get_prefix(candidate.estimator_index)
        params = {prefix + name: value for name, value in candidate.assignment}
        if self._has_several:
            return {ESTIMATOR_PARAM: self.names[candidate.estimator_index], **params}
        return params

    def from_trial_params(self, trial_params: Params) -> Candidate | None:
        """Return a trial's candidate, or None if it has not chosen an estimator."""
        index = 0
        if self._has_several:
            if ESTIMATOR_PARAM not in trial_params:
                return None
            index = self.names.index(trial_params[ESTIMATOR_PARAM])
        prefix = self._get_prefix(index)
        assignment = tuple(
            (name, trial_params[prefix + name])
            for name in self.estimator_spaces[index].names
            if prefix + name in trial_params
        )
        return Candidate(index, assignment)

    def get_distributions(self, candidate: Candidate) -> dict[str, BaseDistribution]:
        """Return the distribution of each of ``to_trial_params``."""
        distributions: dict[str, BaseDistribution] = {}
        if self._has_several:
            distributions[ESTIMATOR_PARAM] = CategoricalDistribution(self.names)
        prefix = self._get_prefix(candidate.estimator_index)
        for index, (name, _) in enumerate(candidate.assignment):
            dimension = self[candidate].get_dimension(
                name, candidate.assignment[:index]
            )
            distributions[prefix + name] = dimension.distribution
        return distributions

    def adopt_choices(self, choices: dict[str, Sequence[Any]]) -> None:
        """Use a study's categorical distributions, which Optuna does not let change."""
        for index, space in enumerate(self.estimator_spaces):
            prefix = self._get_prefix(index)
            space.stored_choices = {
                name: choices[prefix + name]
                for name in space.names
                if prefix + name in choices
            }

    def is_complete(self, candidate: Candidate) -> bool:
        """Tell whether a candidate has a value for every parameter."""
        return len(candidate.assignment) == len(self[candidate].names)

    def get_reported_params(self, candidate: Candidate, result: TrialResult) -> Params:
        """Return the searched and derived parameters, as the estimator takes them."""
        template = self[candidate].template
        derived = result.derived_params or {}
        prefixed = {template.prefix + name: value for name, value in derived.items()}
        return template.decode(candidate.assignment) | prefixed

    def _get_prefix(self, estimator_index: int) -> str:
        return f"{self.names[estimator_index]}__" if self._has_several else ""


def _number_duplicates(names: list[str]) -> list[str]:
    counts = Counter(names)
    return [
        f"{name}_{names[: index + 1].count(name)}" if counts[name] > 1 else name
        for index, name in enumerate(names)
    ]
