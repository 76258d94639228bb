"""Migration of a pickled ``ClusterTuner``'s state."""

from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from cvi_tune._typing import Params
from cvi_tune.cluster.estimators import Estimator
from cvi_tune.preprocessing.pipeline import Step
from cvi_tune.search.fit_input import FitInput
from cvi_tune.search.model import WinnerModel
from cvi_tune.search.result import SearchResult
from cvi_tune.uncertain.geometry import UncertainGeometry

#: Release 0.2 wrote no version; its state is version 1.
STATE_VERSION = 2
VERSION_KEY = "_state_version"


def migrate_state(state: Params) -> Params:
    """Return a tuner's unpickled attributes in today's layout."""
    state = dict(state)
    version = state.pop(VERSION_KEY, 1)
    if version > STATE_VERSION:
        raise ValueError(
            f"This ClusterTuner was pickled with state version {version}, and this "
            f"release reads up to {STATE_VERSION}. Upgrade cvi_tune."
        )
    if version == 1:
        state["allow_degenerate"] = False
        if "best_estimator_" in state:
            state["_result"] = _convert_version_1_result(state)
    return state


def _convert_version_1_result(state: Params) -> SearchResult:
    """Move the fitted private attributes of version 1 out of ``state``."""
    estimator, geometry = state.pop("best_estimator_"), state.pop("_geometry")
    winner, dtype = state.pop("_winner"), state.pop("_float_type")
    *transformers, (step_name, clusterer) = _flatten_steps("", estimator)
    model = WinnerModel(estimator, None)
    is_fitted = any(name.endswith("_") for name in vars(clusterer))
    model.has_valid_predict = is_fitted and hasattr(clusterer, "predict")

    # Candidates were scored before the first step that they tuned.
    tuned_steps = {name.partition("__")[0] for name in winner.params}
    scoring_steps: list[Step] = []
    for name, transformer in transformers:
        if name in tuned_steps:
            break
        scoring_steps.append((name, transformer))
    takes_floats = state["scale"] is not None or not transformers
    takes_floats &= not isinstance(geometry, UncertainGeometry)
    names: Any = state.get("feature_names_in_")
    return SearchResult(
        winner=winner,
        ranking=state.pop("_ranking"),
        trials=state["trials_"],
        index=state["index_"],
        index_params=state["index_params_"],
        geometry=geometry,
        scoring_steps=tuple(scoring_steps),
        model=model,
        clusterer=clone(clusterer, safe=False),
        fit_input=FitInput(geometry),
        is_fitted_in_scoring_space=len(scoring_steps) == len(transformers),
        prefixes={winner.estimator: f"{step_name}__"},
        input_dtype=dtype if takes_floats else None,
        column_names=None if names is None else list(names),
    )


def _flatten_steps(name: str, estimator: Estimator) -> list[Step]:
    """List the steps of nested Pipelines, as ``scale=`` made them in version 1."""
    if not isinstance(estimator, Pipeline):
        return [(name, estimator)]
    return [*estimator.steps[:-1], *_flatten_steps(*estimator.steps[-1])]
