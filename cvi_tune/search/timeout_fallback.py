"""A result from a sample, for a timeout that is too short for all the rows."""

from dataclasses import replace

import numpy as np

from cvi_tune._typing import Data
from cvi_tune.cluster.estimators import get_params
from cvi_tune.geometry import Geometry
from cvi_tune.geometry.validation import check_weights
from cvi_tune.preprocessing.pipeline import (
    apply_steps,
    convert_to_floats,
    count_rows,
    split_steps,
    take_rows,
)
from cvi_tune.search.alternatives import Alternative
from cvi_tune.search.config import SearchConfig
from cvi_tune.search.fit_input import FitInput
from cvi_tune.search.preparation import is_raw_data
from cvi_tune.search.result import SearchResult
from cvi_tune.uncertain import UncertainData

_SAMPLE_SIZE = 2000
_MIN_ROWS = 4 * _SAMPLE_SIZE


def can_use_sample(config: SearchConfig, X: Data) -> bool:
    """Tell whether ``X`` is large, and holds features that clusterers take directly."""
    if isinstance(X, UncertainData) or count_rows(X) < _MIN_ROWS or is_raw_data(X):
        return False
    is_list = isinstance(config.estimator, list | tuple)
    metrics = [config.given_metric]
    for estimator in config.estimator if is_list else [config.estimator]:
        transformers, (_, clusterer) = split_steps(estimator)
        if transformers or getattr(clusterer, "connectivity", None) is not None:
            return False
        if not config.is_automatic:
            metrics += map(get_params(clusterer).get, ("metric", "affinity"))
    return not any(str(metric).startswith("precomputed") for metric in metrics)


def sample_arguments(X: Data, *columns: Data) -> tuple[Data, ...]:
    """Return a fixed sample of ``X``, and the same entries of per-row arguments."""
    rows = np.sort(np.random.default_rng(0).choice(count_rows(X), _SAMPLE_SIZE, False))
    sampled = [c if c is None else take_rows(c, rows) for c in columns]
    return take_rows(X, rows), *sampled


def extend_result(result: SearchResult, X: Data, sample_weight: Data) -> SearchResult:
    """Give every row of ``X`` the labels of its nearest row in a sample's result."""
    features = convert_to_floats(X, result.input_dtype) if result.input_dtype else X
    scored = apply_steps(result.scoring_steps, features)
    nearest = result.geometry.query_neighbors(scored, 1).indices[:, 0]
    geometry = Geometry(scored, result.geometry.metric)
    if sample_weight is not None:
        sample_weight = check_weights(sample_weight, geometry.n)

    def extend_labels(clustering: Alternative) -> Alternative:
        labels = clustering.labels[nearest]
        noise_fraction = float(np.average(labels == -1, weights=sample_weight))
        return clustering._replace(labels=labels, noise_fraction=noise_fraction)

    return replace(
        result,
        winner=extend_labels(result.winner),
        ranking=list(map(extend_labels, result.ranking)),
        geometry=geometry,
        fit_input=FitInput(geometry, sample_weight),
        X=None if result.X is None else X,
    )
