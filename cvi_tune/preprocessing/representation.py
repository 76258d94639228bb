"""Numeric stand-ins, for the index, of data that a clusterer takes raw."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from cvi_tune._typing import Data, FloatArray


class Flattener(BaseEstimator):
    """Reshape each sample of an N-dimensional array into one row."""

    def fit(self, X: Data, y: object = None, sample_weight: Data = None) -> Self:
        """Do nothing: the shape is all that ``transform`` needs."""
        return self

    def transform(self, X: Data) -> FloatArray:
        """Return one row per sample."""
        return np.reshape(X, (len(X), -1))


def compare_reshaped(
    metric: Callable[..., float],
    shape: tuple[int, ...],
    first: FloatArray,
    second: FloatArray,
    **params: Any,
) -> float:
    """Apply a metric of two N-dimensional samples to their flattened rows."""
    return metric(first.reshape(shape), second.reshape(shape), **params)


class DistanceMatrixTransformer(BaseEstimator):
    """Map rows to distances by a function from a whole array to its distance matrix.

    Parameters
    ----------
    metric : callable
        The function, as ``AgglomerativeClustering`` takes it.
    """

    def __init__(self, metric: Callable[..., Any]) -> None:
        self.metric = metric

    def fit(self, X: Data, y: object = None) -> Self:
        """Keep the training rows."""
        self.rows_ = np.asarray(X, np.float64)
        return self

    def fit_transform(self, X: Data) -> FloatArray:
        """Return the distances between the training rows."""
        return self.metric(self.fit(X).rows_)

    def transform(self, X: Data) -> FloatArray:
        """Return the distances from new rows to the training rows."""
        rows, size = np.asarray(X, np.float64), len(self.rows_)
        # Blocks bound each matrix by four times the size of the training one.
        blocks = [rows[start : start + size] for start in range(0, len(rows), size)]
        return np.vstack(
            [
                self.metric(np.vstack([self.rows_, block]))[size:, :size]
                for block in blocks
            ]
        )
