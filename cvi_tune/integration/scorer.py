"""Indices as scikit-learn scorers."""

import copy
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest

from cvi_tune._memo import Memo
from cvi_tune._typing import Data, FloatArray, Params
from cvi_tune.cluster.estimators import (
    Estimator,
    accepts_sample_weight,
    clone_with_params,
    fit_labels,
    get_metric,
    get_params,
    get_precomputed_params,
)
from cvi_tune.geometry import Metric
from cvi_tune.geometry.validation import check_weights
from cvi_tune.indices.registry import find_index, get_index_name
from cvi_tune.integration.labeling import label_rows
from cvi_tune.preprocessing.pipeline import count_rows, is_passthrough, split_steps
from cvi_tune.search.description import hash_data
from cvi_tune.search.evaluation.scorer import PartitionScorer
from cvi_tune.uncertain import UncertainData

# Steps from these modules make the features. Any other may be a reduction whose size
# is being tuned, and scores from spaces of different sizes cannot be compared.
_FEATURE_MODULES = (
    "cvi_tune.preprocessing",
    "sklearn.preprocessing",
    "sklearn.impute",
    "sklearn.compose",
    "sklearn.feature_extraction",
)
_CACHED_FOLDS = 10


class Scorer:
    """The callable that :func:`make_scorer` returns."""

    def __init__(self, index: str | Callable[..., float], index_params: Params) -> None:
        if not callable(index := get_index_name(index)):
            find_index(index).split_params(index_params)
        self.index, self.index_params = index, index_params
        self._weight_request: bool | str | None = self._accept_sample_weight() or None
        self._fold_scorers = Memo(_CACHED_FOLDS)

    def __call__(
        self, estimator: Estimator, X: Data, y: Data = None, sample_weight: Data = None
    ) -> float:
        """Score a fitted estimator's clustering of ``X``. ``y`` is ignored."""
        if sample_weight is not None:
            sample_weight = check_weights(sample_weight, count_rows(X))
        scored, clusterer_input, clusterer = _apply_transformers(estimator, X)
        metric = get_metric(clusterer, get_params(clusterer))
        weight_key = None if sample_weight is None else hash_data(sample_weight)
        scorer = self._fold_scorers.get(
            (hash_data(scored), metric, weight_key),
            lambda: self._prepare_fold(scored, metric, sample_weight),
        )
        if isinstance(X, UncertainData):
            clusterer = clone_with_params(clusterer, get_precomputed_params(clusterer))
            labels = fit_labels(clusterer, scorer.geometry.data, sample_weight)
        else:
            labels = label_rows(clusterer, clusterer_input, sample_weight)
        result = scorer.score_labels(labels)
        return -np.inf if result.rejection else result.score

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Set whether, or under which name, metadata routing passes the weights."""
        self._weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """Return the request for ``sample_weight``."""
        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=self._weight_request)
        return request

    def _accept_sample_weight(self) -> bool:
        # scikit-learn's searches ask this when metadata routing is off.
        if callable(self.index):
            return accepts_sample_weight(self.index)
        return "sample_weight" in find_index(self.index).get_default_params()

    def _prepare_fold(
        self, X: Data, metric: Metric, sample_weight: FloatArray | None
    ) -> PartitionScorer:
        params = self.index_params
        if "metric" in params:
            metric = Metric.from_name(params["metric"], params.get("metric_params"))
        try:
            return PartitionScorer(
                X,
                self.index,
                params,
                metric,
                sample_weight=sample_weight,
                catch_errors=False,
            )
        except ValueError as error:
            if metric.name != "precomputed":
                raise
            raise ValueError(
                f"{error} Precomputed distances need cv=FullData(): other splits give "
                "a scorer no distances between the test rows."
            ) from error

    def __reduce__(self) -> tuple[Any, ...]:
        state = {"_weight_request": self._weight_request}
        return Scorer, (self.index, self.index_params), state

    def __setstate__(self, state: Params) -> None:
        if "index" in state:  # Release 0.2 pickled attributes, not arguments.
            Scorer.__init__(self, state["index"], state["index_params"])
        else:
            vars(self).update(state)

    def __repr__(self) -> str:
        params = "".join(f", {k}={v!r}" for k, v in self.index_params.items())
        return f"make_scorer({self.index!r}{params})"


def _apply_transformers(estimator: Estimator, X: Data) -> tuple[Data, Data, Estimator]:
    """Return the data to score, the clusterer's input, and the clusterer."""
    transformers, (_, clusterer) = split_steps(estimator)
    while isinstance(clusterer, Pipeline):
        nested, (_, clusterer) = split_steps(clusterer)
        transformers += nested
    scored = transformed = X
    for _, step in transformers:
        if is_passthrough(step):
            continue
        is_leading = scored is transformed
        transformed = step.transform(
            copy.deepcopy(transformed)
        )  # It may work in place.
        if is_leading and type(step).__module__.startswith(_FEATURE_MODULES):
            scored = transformed
    return scored, transformed, clusterer


def make_scorer(
    index: str | Callable[..., float] = "auto", **index_params: Any
) -> Scorer:
    """Make a scorer for ``GridSearchCV`` and scikit-learn's other searches.

    Parameters
    ----------
    index : str or callable, default="auto"
        The name of an index, or a function ``(X, labels) -> float``.
    **index_params
        The index's keyword arguments. ``metric`` defaults to the estimator's own.

    Returns
    -------
    callable
        A picklable ``(estimator, X, y=None) -> float``. Larger is better, and it is
        ``-inf`` where the index is undefined.

    Notes
    -----
    It is right under any ``cv``: rows are labelled by ``predict``, or else clustered
    again, so seed a randomised clusterer that has no ``predict``. Only precomputed
    distances need ``FullData``. It receives ``sample_weight`` if the index takes
    weights, with or without metadata routing. A Pipeline is scored after its leading
    scalers, imputers, encoders and vectorisers, and before any other step.
    ``GridSearchCV`` names a winner even when every score is ``-inf``, so check its
    ``best_score_``.
    """
    return Scorer(index, index_params)
