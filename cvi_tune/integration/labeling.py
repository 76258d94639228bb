"""A fitted clusterer's labels for rows that may or may not be its training rows."""

import numpy as np
from scipy import sparse

from cvi_tune._typing import Data, FloatArray, IntArray
from cvi_tune.cluster.estimators import (
    Estimator,
    clone_with_params,
    fit_labels,
    is_weighted_clusterer,
    suppress_warnings,
)
from cvi_tune.preprocessing.pipeline import count_rows, take_rows


def label_rows(
    clusterer: Estimator, X: Data, sample_weight: FloatArray | None
) -> IntArray:
    """Return ``labels_`` for the training rows; otherwise predict or fit again."""
    labels = np.asarray(getattr(clusterer, "labels_", ()))
    has_same_length = len(labels) == count_rows(X)
    if hasattr(clusterer, "predict"):
        predicted = clusterer.predict(X)
        is_clustered = labels >= 0 if labels.dtype.kind == "i" else np.True_
        if is_clustered.all() or (np.asarray(predicted) < 0).any():
            return predicted
        # The fit has noise that predict does not reproduce.
        if has_same_length and (predicted == labels)[is_clustered].all():
            return labels
    elif has_same_length and _holds_core_rows(clusterer, X):
        return labels
    weights = sample_weight if is_weighted_clusterer(clusterer) else None
    with suppress_warnings():
        return fit_labels(clone_with_params(clusterer, {}), X, weights)


def _holds_core_rows(clusterer: Estimator, X: Data) -> bool:
    """Tell whether ``X`` has DBSCAN's stored core rows at their indices."""
    rows = np.asarray(getattr(clusterer, "core_sample_indices_", ()))
    if not len(rows):
        return False
    given, stored = take_rows(X, rows), clusterer.components_
    if sparse.issparse(given):
        return (given != stored).nnz == 0
    return np.array_equal(np.asarray(given, stored.dtype), stored)
