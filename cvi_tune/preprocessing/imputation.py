"""Imputation from the nearest of a few prototype rows.

A column's mean or median usually lies between clusters, where imputed rows would form
clusters of their own. A prototype lies inside one.
"""

import numpy as np
from sklearn.cluster import kmeans_plusplus

from cvi_tune._typing import FloatArray, IntArray

_MAX_PROTOTYPE_COUNT = 24
_MIN_ROWS_PER_PROTOTYPE = 10
_ITERATION_COUNT = 8


def fit_prototypes(features: FloatArray, weights: FloatArray) -> FloatArray:
    """Return k-means centres of centred features, computed over observed values."""
    is_present = ~np.isnan(features)
    filled = np.nan_to_num(features)
    count = np.clip(len(features) // _MIN_ROWS_PER_PROTOTYPE, 1, _MAX_PROTOTYPE_COUNT)
    # A seed with missing values would start between clusters.
    seed_weights = weights * 0.01 ** (~is_present).any(axis=1)
    prototypes, _ = kmeans_plusplus(
        filled, int(count), sample_weight=seed_weights, random_state=0
    )
    for _ in range(_ITERATION_COUNT):
        nearest = _find_nearest_prototypes(filled, is_present, prototypes)
        membership = np.equal.outer(np.arange(count), nearest) * weights
        totals = membership @ is_present
        np.divide(membership @ filled, totals, out=prototypes, where=totals > 0)
    return prototypes


def impute_features(features: FloatArray, prototypes: FloatArray) -> None:
    """Replace NaN in place, by the values of each row's nearest prototype."""
    rows = np.flatnonzero(np.isnan(features).any(axis=1))
    incomplete = features[rows]
    is_present = ~np.isnan(incomplete)
    filled = np.where(is_present, incomplete, 0)
    nearest = _find_nearest_prototypes(filled, is_present, prototypes)
    features[rows] = np.where(is_present, incomplete, prototypes[nearest])


def _find_nearest_prototypes(
    filled: FloatArray, is_present: np.ndarray, prototypes: FloatArray
) -> IntArray:
    """Compare rows with prototypes over the features that each row has."""
    return (is_present @ (prototypes**2).T - 2 * filled @ prototypes.T).argmin(axis=1)
