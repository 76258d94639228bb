"""The objective for callers who run their own Optuna study, and its migration."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import optuna
from optuna.study import Study
from optuna.trial import BaseTrial

from cvi_tune._memo import Memo
from cvi_tune._typing import Data, Params
from cvi_tune.cluster.estimators import Estimator
from cvi_tune.search.config import SearchConfig, make_config
from cvi_tune.search.problem import SearchProblem
from cvi_tune.search.refit import make_best_estimator
from cvi_tune.search.space.search_space import ESTIMATOR_PARAM
from cvi_tune.search.storage import schema
from cvi_tune.search.storage.migration import migrate_trials
from cvi_tune.search.trial import Candidate, TrialResult


class Objective:
    """An Optuna objective that scores a clusterer's parameters without labels.

    Larger is better, so the study must maximise. A candidate that is invalid or fails
    is pruned, with the reason in the trial's ``user_attrs["rejected"]``. The objective
    is thread-safe, and pickles without its caches.

    Parameters
    ----------
    estimator : "auto", class, instance, Pipeline, or list of them
        Anything with ``fit_predict``. With several, the trial parameter
        ``"estimator"`` chooses one, and the others are named like ``"DBSCAN__eps"``.
    X : array-like, frame, sparse matrix or UncertainData
        The rows to cluster.
    index : str or callable, default="auto"
        As for :class:`ClusterTuner`, like all the remaining parameters.
    index_params : dict, optional
        The index's keyword arguments.
    space : dict or list of dict, optional
        What to search. By default, ranges come from the data.
    n_clusters_range : tuple of int, optional
        The least and the most clusters allowed.
    max_noise : float, optional
        The largest fraction of rows that may be noise.
    allow_degenerate : bool, default=False
        Accept one dominant cluster beside a few stray rows.
    metric : str or callable, optional
        The scoring metric. By default it is the candidates' own.
    scale : {"auto", "minmax", "standard", "robust"} or None, default="auto"
        Encode or scale the columns first.
    n_restarts : int, default=1
        Score a randomised clusterer by its mean over this many seeds.
    random_state : int, RandomState or None, default=0
        Seeds the estimators that have no seed.
    known_labels, sample_weight : array-like of shape (n_samples,), optional
        As for :meth:`ClusterTuner.fit`.
    """

    def __init__(
        self,
        estimator: Estimator,
        X: Data,
        index: str | Callable[..., float] = "auto",
        *,
        index_params: Params | None = None,
        space: Params | list[Params | None] | None = None,
        n_clusters_range: tuple[int, int] | None = None,
        max_noise: float | None = None,
        allow_degenerate: bool = False,
        metric: str | Callable[..., float] | None = None,
        scale: str | None = "auto",
        n_restarts: int = 1,
        random_state: Any = 0,
        known_labels: Data = None,
        sample_weight: Data = None,
    ) -> None:
        self._config = make_config(locals())
        self._data = X, known_labels, sample_weight
        self._memo = Memo()
        # Invalid arguments fail here, not in the first trial.
        problem = SearchProblem(self._config, *self._data)
        self._config = problem.config
        self._memo.get(self._get_problem_key(), lambda: problem)

    def __call__(self, trial: BaseTrial) -> float:
        """Suggest a candidate's parameters and return its score."""
        if isinstance(trial, optuna.Trial):
            self._bind_study(trial.study)
        problem = self._get_problem()
        result = self._evaluate(problem, problem.space.suggest_candidate(trial))
        for key, attribute in schema.make_trial_attributes(result).items():
            trial.set_user_attr(key, attribute)
        if result.rejection:
            raise optuna.TrialPruned(result.rejection.message)
        return result.score

    def estimator(self, params: Params) -> Estimator:
        """Rebuild a trial's estimator.

        Parameters
        ----------
        params : dict
            A trial's parameters, such as ``study.best_params``.

        Returns
        -------
        estimator
            Configured and seeded as in the trial, and unfitted. It takes the raw ``X``,
            or for ``UncertainData`` the index's distances.
        """
        problem = self._get_problem()
        candidate = problem.space.from_trial_params(params)
        if candidate is None:
            missing = [ESTIMATOR_PARAM]
        else:
            assigned = dict(candidate.assignment)
            missing = [n for n in problem.space[candidate].names if n not in assigned]
        if candidate is None or missing:
            raise ValueError(
                f"params has no value for {missing[0]!r}. Pass a trial's parameters "
                "as they are, with their prefixes."
            )
        restart = 0
        if problem.config.n_restarts > 1:
            restart = self._evaluate(problem, candidate).restart
        return make_best_estimator(problem, candidate, restart, fitted=False)

    def __setstate__(self, state: Params) -> None:
        if "_arguments" in state:  # The layout of release 0.2.
            options = dict(state["_arguments"])
            data = options.pop("X"), None, None
            state = {"_config": SearchConfig(**options), "_data": data, "_memo": Memo()}
        vars(self).update(state)

    def _get_problem_key(self) -> tuple[str, ...]:
        return "problem", *(self._config.portfolio or ())

    def _get_problem(self) -> SearchProblem:
        return self._memo.get(
            self._get_problem_key(), lambda: SearchProblem(self._config, *self._data)
        )

    def _bind_study(self, study: Study) -> None:
        """Check that the study is this search's, and adopt what it has fixed."""
        if portfolio := schema.apply_stored_options(self._config, study).portfolio:
            self._config = replace(self._config, portfolio=portfolio)
        problem = self._get_problem()
        attributes = self._memo.get(
            ("attributes", problem), lambda: schema.make_study_attributes(problem)
        )
        schema.bind_study(study, attributes)
        if schema.is_outdated(study, problem):
            raise ValueError(
                f"An older version of {problem.scorer.index} scored this study, so new "
                "scores cannot be compared with its trials. Continue in its successor: "
                "study = cvi_tune.migrate_study(study, estimator, X, ...), with this "
                "Objective's arguments."
            )
        choices = self._memo.get(
            ("choices", study.study_name), lambda: schema.read_choices(study)
        )
        problem.space.adopt_choices(choices)

    def _evaluate(self, problem: SearchProblem, candidate: Candidate) -> TrialResult:
        return self._memo.get(
            (problem, candidate),
            lambda: problem.evaluator.evaluate_candidate(candidate)._replace(
                labels=None
            ),
        )


def migrate_study(
    study: Study,
    estimator: Estimator,
    X: Data,
    index: str | Callable[..., float] = "auto",
    *,
    objective_index: int | None = None,
    known_labels: Data = None,
    sample_weight: Data = None,
    **options: Any,
) -> Study:
    """Score a study's trials again if an older version of the index scored them.

    ``tune`` does this by itself. The original study is not modified, and a second
    call finds the same successor.

    Parameters
    ----------
    study : optuna.Study
        A study that ``tune`` or ``Objective`` has written.
    estimator, X, index, known_labels, sample_weight, **options
        The arguments of the search that wrote it, as for :class:`Objective`.
    objective_index : int, optional
        The objective that this index scored. Required if the study has several.

    Returns
    -------
    optuna.Study
        The successor, named ``"<name>-<index>-v<version>"`` in the same storage, or
        ``study`` itself if it is up to date.
    """
    if schema.STUDY_KEY not in study.user_attrs:
        return study
    options.pop("random_state", None)  # The study's own seed is used.
    config = schema.apply_stored_options(
        SearchConfig(estimator, index, **options), study
    )
    problem = SearchProblem(config, X, known_labels, sample_weight)
    attributes = schema.make_study_attributes(problem)
    schema.bind_study(study, attributes)
    if not schema.is_outdated(study, problem):
        return study
    if objective_index is None and len(study.directions) > 1:
        raise ValueError(
            f"This study has {len(study.directions)} objectives. Pass objective_index, "
            f"the index of the one that {problem.scorer.index} scored."
        )
    return migrate_trials(study, problem, attributes, objective_index or 0)
