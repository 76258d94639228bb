"""Shrinkage of categorical features towards what the other columns predict.

A one-hot feature separates its values by a gap, so the few rows of a cluster that have
an unusual category would form a cluster of their own. Its prediction from the other
columns differs between clusters just as much, but has no such gap.
"""

import numpy as np

from cvi_tune._typing import BoolArray, FloatArray, IntArray

#: The fraction of a categorical feature that its prediction replaces.
_SHRINKAGE = 0.9
_RIDGE_PENALTY = 0.05


def fit_smoothing_matrix(
    features: FloatArray,
    weights: FloatArray,
    column_indices: IntArray,
    is_discrete: BoolArray,
) -> FloatArray:
    """Return the linear map from all features to the smoothed discrete ones.

    ``column_indices`` and ``is_discrete`` have one entry for each feature.
    """
    matrix = np.eye(features.shape[1])
    if is_discrete.any():
        covariance = (features.T * weights) @ features / weights.sum()
        precision = np.linalg.inv(covariance + _RIDGE_PENALTY * matrix)
        for index in np.unique(column_indices[is_discrete]):
            own = column_indices == index
            # This maps a row to its residual in a ridge regression on other columns.
            residual = precision[:, own] @ np.linalg.inv(precision[np.ix_(own, own)])
            matrix[:, own] -= _SHRINKAGE * residual
    return matrix[:, is_discrete]


def smooth_features(
    features: FloatArray, matrix: FloatArray, is_discrete: BoolArray
) -> None:
    """Apply the result of ``fit_smoothing_matrix`` in place."""
    # Unlike BLAS, einsum rounds a row in the same way wherever it is in the array.
    features[:, is_discrete] = np.einsum("ij,jk->ik", features, matrix)
