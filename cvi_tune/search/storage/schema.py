"""The attributes stored in an Optuna study. The manual specifies the format."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import optuna
from optuna.distributions import CategoricalDistribution
from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial, TrialState

from cvi_tune._memory import MemoryLimitError
from cvi_tune._typing import Params
from cvi_tune.indices.registry import INDICES
from cvi_tune.search.config import SearchConfig
from cvi_tune.search.problem import SearchProblem
from cvi_tune.search.rejection import Rejection, RejectionCode
from cvi_tune.search.storage.fingerprint import compute_fingerprint
from cvi_tune.search.trial import TrialResult

FORMAT_VERSION = 3
STUDY_KEY = "cvi_tune"
#: The keys of a trial's user attributes.
TRIAL_KEYS = ("n_clusters", "noise_fraction", "rejected", "rejection_code", "restart")
_FINGERPRINT_KEYS = ("data", "index", "estimator", "space")


def create_study(seed: int) -> Study:
    """Create a study in memory, without the line that Optuna logs about it."""
    logger = logging.getLogger(optuna.storages.InMemoryStorage.__module__)

    def drop_record(record: logging.LogRecord) -> bool:
        return False

    logger.addFilter(drop_record)
    try:
        sampler = optuna.samplers.TPESampler(seed=seed)
        return optuna.create_study(direction="maximize", sampler=sampler)
    finally:
        logger.removeFilter(drop_record)


def make_study_attributes(problem: SearchProblem) -> Params:
    """Return the attribute with which a search marks its study."""
    attributes = {
        "format": FORMAT_VERSION,
        "index_version": problem.scorer.index_version,
        "seed": problem.config.seed,
        **compute_fingerprint(problem),
    }
    if problem.config.portfolio:
        attributes["portfolio"] = problem.config.portfolio
    return attributes


def apply_stored_options(config: SearchConfig, study: Study | None) -> SearchConfig:
    """Return the configuration with the seed and portfolio that a study began with."""
    stored = {} if study is None else study.user_attrs.get(STUDY_KEY, {})
    portfolio = stored.get("portfolio") if config.is_automatic else None
    return replace(config, seed=stored.get("seed", config.seed), portfolio=portfolio)


def bind_study(study: Study, attributes: Params) -> None:
    """Mark a new study as this search's, and refuse the study of another search."""
    if StudyDirection.MAXIMIZE not in study.directions:
        raise ValueError(
            "This study minimises, which is Optuna's default, but larger scores are "
            "better. Create it with direction='maximize'."
        )
    stored = study.user_attrs.get(STUDY_KEY)
    if stored is None:
        study.set_user_attr(STUDY_KEY, attributes)
        return
    if stored["format"] > FORMAT_VERSION:
        raise ValueError(
            f"This study is in cvi_tune's format {stored['format']}, and this release "
            f"reads up to {FORMAT_VERSION}. Upgrade cvi_tune."
        )
    # Several objectives may share one study, each with its own index.
    for key in _FINGERPRINT_KEYS if len(study.directions) == 1 else ["data"]:
        if stored[key] != attributes[key]:
            raise ValueError(
                f"This study belongs to a search with different {key}: it has "
                f"{stored[key]}, and this search has {attributes[key]}. Their scores "
                "cannot be compared, so use a new study."
            )


def is_outdated(study: Study, problem: SearchProblem) -> bool:
    """Tell whether an older version of the problem's index scored a bound study."""
    stored, scorer = study.user_attrs[STUDY_KEY], problem.scorer
    if stored["format"] < 3 and problem.prepared.has_reference_steps:
        return True  # Those formats scored such candidates before the reducer.
    version = _read_index_version(stored, scorer.index)
    if version is None:
        return False
    if version > scorer.index_version:
        raise ValueError(
            f"This study was scored by version {version} of {scorer.index}, and this "
            f"release has version {scorer.index_version}. Upgrade cvi_tune."
        )
    return version < scorer.index_version


def read_outdated_versions(study: Study) -> dict[str, int]:
    """Return the old version of each index that may have scored a bound study."""
    stored = study.user_attrs[STUDY_KEY]
    versions = {name: _read_index_version(stored, name) for name in INDICES}
    return {n: v for n, v in versions.items() if v and v < INDICES[n].version}


def _read_index_version(stored: Params, index: object) -> int | None:
    if stored["format"] < 3:  # Each of those formats had its own version of blend.
        return stored["format"] if index == "blend" else 1
    if stored["index"].startswith(f"[{index!r},"):
        return stored["index_version"]
    # A function, or another objective of the same study.
    return stored.get("outdated_versions", {}).get(index)


def read_choices(study: Study) -> dict[str, Sequence[Any]]:
    """Return the choices of each categorical parameter in a study."""
    return {
        name: distribution.choices
        for trial in study.get_trials(deepcopy=False)
        for name, distribution in trial.distributions.items()
        if isinstance(distribution, CategoricalDistribution)
    }


def make_trial_attributes(result: TrialResult) -> Params:
    """Return a trial's user attributes."""
    attributes: Params = {}
    if not np.isnan(result.noise_fraction):
        attributes["n_clusters"] = result.n_clusters
        attributes["noise_fraction"] = result.noise_fraction
    if result.rejection:
        attributes["rejected"] = result.rejection.message
        attributes["rejection_code"] = result.rejection.code.value
    if result.restart:
        attributes["restart"] = result.restart
    return attributes


def get_value_and_state(result: TrialResult) -> tuple[float | None, TrialState]:
    """Return a trial's value and state.

    A rejected trial is pruned, not failed: samplers ignore a failed trial, and so keep
    proposing it.
    """
    if result.rejection:
        return None, TrialState.PRUNED
    return result.score, TrialState.COMPLETE


def read_result(trial: FrozenTrial) -> TrialResult | None:
    """Return a finished trial's result, or None if cvi_tune stored none."""
    stored = trial.user_attrs
    result = TrialResult(
        n_clusters=stored.get("n_clusters", 0),
        noise_fraction=stored.get("noise_fraction", np.nan),
        restart=stored.get("restart", 0),
    )
    if trial.state == TrialState.PRUNED and "rejected" in stored:
        return result.reject(Rejection(_read_code(stored), stored["rejected"]))
    if trial.state != TrialState.COMPLETE or "n_clusters" not in stored:
        return None
    if any(value > 0 for value in trial.constraints.values()):
        message = "infeasible under the study's constraints"
        return result.reject(Rejection(RejectionCode.INFEASIBLE, message))
    return result._replace(score=trial.values[0])


def _read_code(stored: Params) -> RejectionCode:
    if "rejection_code" in stored:
        return RejectionCode(stored["rejection_code"])
    # Formats 1 and 2 store only the message.
    is_memory = MemoryLimitError.__name__ in stored["rejected"]
    return RejectionCode.MEMORY_LIMIT if is_memory else RejectionCode.UNKNOWN
