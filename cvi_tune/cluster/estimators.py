"""Reading, copying and fitting the caller's estimators without modifying them."""

import copy
import inspect
import sys
import warnings
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from cvi_tune._shared_context import make_shared_context
from cvi_tune._typing import Data, FloatArray, IntArray, Params
from cvi_tune.geometry import Metric

#: A class or an instance with ``fit_predict``.
type Estimator = Any

#: Ignores all warnings: those of a poor candidate say nothing about the winner.
suppress_warnings: Any = partial(warnings.catch_warnings, action="ignore")
if not sys.flags.context_aware_warnings:
    # The filters are then global, so overlapping threads must share one context.
    suppress_warnings = make_shared_context(suppress_warnings)


def get_class(estimator: Estimator) -> type:
    """Return the class, given either the class or an instance."""
    return estimator if isinstance(estimator, type) else type(estimator)


def get_qualified_name(cls: type) -> str:
    """Return ``"package.Class"``, which identifies a class without importing it."""
    return f"{cls.__module__.partition('.')[0]}.{cls.__name__}"


def get_mro_names(estimator: Estimator) -> list[str]:
    """Return the qualified names of the estimator's class and bases, nearest first."""
    return [get_qualified_name(cls) for cls in get_class(estimator).__mro__]


@cache
def get_default_params(cls: type) -> Params:
    """Return the constructor's named parameters with their defaults."""
    return {
        parameter.name: parameter.default
        for parameter in inspect.signature(cls).parameters.values()
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    }


def get_params(estimator: Estimator) -> Params:
    """Return every parameter that ``clone_with_params`` can set, with its value."""
    if isinstance(estimator, type):
        return dict(get_default_params(estimator))
    if hasattr(estimator, "get_params"):
        return estimator.get_params()
    names = get_default_params(get_class(estimator))
    return {
        name: getattr(estimator, name) for name in names if hasattr(estimator, name)
    }


def get_metric_keywords(estimator: Estimator) -> Params:
    """Return the ``**kwargs`` of the hdbscan package, which ``get_params`` omits."""
    return getattr(estimator, "_metric_kwargs", {})


def clone_with_params(estimator: Estimator, params: Params) -> Estimator:
    """Return a new, unfitted instance with some parameters replaced."""
    params = {name: _clone(value) for name, value in params.items()}
    if isinstance(estimator, type):
        return estimator(**params)
    duplicate = _clone(estimator)
    if hasattr(duplicate, "set_params"):
        duplicate.set_params(**params)
    else:
        vars(duplicate).update(params)
    return duplicate


def _clone(value: Any) -> Any:
    """Clone as scikit-learn does, but keep the metric keywords that it would drop."""
    if get_metric_keywords(value):
        return copy.deepcopy(value)
    duplicate = clone(value, safe=False)
    if isinstance(value, Pipeline):
        duplicate.steps[-1] = value.steps[-1][0], _clone(value.steps[-1][1])
    return duplicate


def get_metric(clusterer: Estimator, params: Params) -> Metric:
    """Return the metric that a clusterer with ``params`` applies to its input."""
    affinity = params.get("affinity")
    if affinity == "precomputed":
        raise ValueError(
            "With affinity='precomputed', X holds similarities, and an index needs "
            "features or distances. Let the estimator compute its affinities."
        )
    if affinity == "precomputed_nearest_neighbors":
        return Metric("precomputed")
    name = params.get("metric") or "euclidean"
    keywords = params.get("metric_params") or params.get("metric_kwds") or {}
    keywords = keywords | get_metric_keywords(clusterer)
    if name == "minkowski" and params.get("p") is not None:
        keywords.setdefault("p", params["p"])
    return Metric.from_name(name, keywords)


def get_precomputed_params(clusterer: Estimator) -> Params:
    """Return the parameters with which a clusterer takes a matrix of distances."""
    params = get_params(clusterer)
    if params.get("affinity") == "precomputed_nearest_neighbors":
        return {}
    if "metric" not in params:
        raise ValueError(
            f"{get_class(clusterer).__name__} cannot cluster from distances: it has no "
            "metric='precomputed'. Leiden, KMedoids, DBSCAN, HDBSCAN and "
            "AgglomerativeClustering can."
        )
    if params.get("linkage") == "ward":  # The default linkage needs coordinates.
        return {"metric": "precomputed", "linkage": "average"}
    return {"metric": "precomputed"}


def accepts_sample_weight(function: Any) -> bool:
    """Tell whether a function or method has a ``sample_weight`` parameter."""
    return callable(function) and (
        "sample_weight" in inspect.signature(function).parameters
    )


def is_weighted_clusterer(clusterer: Estimator) -> bool:
    """Tell whether ``fit_predict`` takes weights, itself or by forwarding to fit."""
    methods = clusterer.fit_predict, getattr(clusterer, "fit", None)
    return any(map(accepts_sample_weight, methods))


def fit_labels(
    estimator: Estimator, X: Data, sample_weight: FloatArray | None = None
) -> IntArray:
    """Fit on a copy of ``X``, which some estimators overwrite; return the labels."""
    X = np.array(X) if isinstance(X, np.ndarray) else copy.deepcopy(X)
    is_precomputed = getattr(estimator, "metric", None) == "precomputed"
    if is_precomputed and "hdbscan.HDBSCAN" in get_mro_names(estimator):
        X = np.asarray(X, np.float64)  # It takes no other type.
    if sample_weight is None:
        return np.asarray(estimator.fit_predict(X))
    return np.asarray(estimator.fit_predict(X, sample_weight=sample_weight.copy()))
