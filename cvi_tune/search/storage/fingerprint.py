"""Everything that must be equal for two searches' scores to be comparable."""

from dataclasses import asdict

from cvi_tune._typing import Params
from cvi_tune.preprocessing.tabular import TableEncoder
from cvi_tune.search.description import describe_value, hash_data
from cvi_tune.search.problem import SearchProblem


def compute_fingerprint(problem: SearchProblem) -> dict[str, str]:
    """Describe the data, index, estimator and space.

    Only options that are set are written, so a new option leaves old studies valid.
    """
    config, prepared = problem.config, problem.prepared
    scale = config.scale
    is_encoded = any(isinstance(s, TableEncoder) for _, s in prepared.leading_steps)
    if scale == "auto" and not is_encoded:
        scale = None
    scoring = {
        **(config.index_params or {}),
        "metric": prepared.metric.name,
        "metric_params": prepared.metric.params or None,
        "scale": scale,
        "n_restarts": config.n_restarts if config.n_restarts > 1 else None,
        "known_labels": problem.known_labels,
    }
    if prepared.sample_weight is not None:
        scoring["sample_weight"] = prepared.sample_weight

    # A portfolio is stored separately, because it may differ between releases.
    templates = [] if config.is_automatic else problem.templates
    spaces = [
        {
            name: "auto" if dimension is None else dimension.to_plain_values()
            for name, dimension in template.dimensions.items()
        }
        for template in templates
    ]
    estimators = [template.estimator for template in templates]
    return {
        "data": hash_data(problem.X),
        "index": describe_value([problem.scorer.index, _drop_unset(scoring)]),
        "estimator": describe_value(estimators or "auto"),
        "space": describe_value([*spaces, _drop_unset(asdict(problem.constraints))]),
    }


def _drop_unset(options: Params) -> Params:
    return {name: value for name, value in options.items() if value is not None}
