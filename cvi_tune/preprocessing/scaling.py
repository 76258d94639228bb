"""The scalers behind ``scale="minmax"``, ``"standard"`` and ``"robust"``."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    RobustScaler,
    StandardScaler,
)
from sklearn.utils.validation import check_is_fitted, validate_data

from cvi_tune._checks import check_choice
from cvi_tune._typing import Data, FloatArray
from cvi_tune.geometry.validation import check_features
from cvi_tune.preprocessing.statistics import (
    check_optional_weights,
    compute_fences,
    compute_mean_and_std,
    compute_quantiles,
)
from cvi_tune.uncertain import UncertainData

SCALING_METHODS = ("minmax", "standard", "robust")

#: A gross outlier is this many widths beyond the central 98% of its column.
_OUTLIER_MARGIN = 20
#: Fewer gross outliers than this are errors. More may be a distant cluster.
_MIN_GROUP_SIZE = 5
_MIN_ROW_COUNT = 20


def make_scaler(scale: str, X: Data, sample_weight: Data = None) -> Any:
    """Return an unfitted scaler for ``scale=`` that suits ``X``.

    It is scikit-learn's own where that suffices. Sparse data is not shifted, so it
    stays sparse.
    """
    check_choice("scale", scale, SCALING_METHODS)
    if isinstance(X, UncertainData):
        return UncertainScaler(scale)
    if sparse.issparse(X):
        return {
            "minmax": MaxAbsScaler(),
            "standard": StandardScaler(with_mean=False),
            "robust": RobustScaler(with_centering=False),
        }[scale]
    if scale == "robust":
        return TrimmedScaler(scale)
    matrix = check_features(X, min_rows=1)
    weights = check_optional_weights(sample_weight, len(matrix))
    if not weights.all() or any(
        not _mark_inliers(values, weights).all() for values in matrix.T
    ):
        return TrimmedScaler(scale)
    return StandardScaler() if scale == "standard" else MinMaxScaler()


class TrimmedScaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Scale dense columns by statistics that exclude gross outliers, and clip those.

    Parameters
    ----------
    method : {"minmax", "standard", "robust"}, default="standard"
        Scale by the range, the standard deviation or the interquartile range.

    Attributes
    ----------
    offset_, scale_ : ndarray of shape (n_features,)
        The output is ``(X - offset_) / scale_``.
    bounds_ : ndarray of shape (2, n_features)
        The limits that ``X`` is clipped to first; infinite where it had no outlier.
    """

    def __init__(self, method: str = "standard") -> None:
        self.method = method

    def fit(self, X: Data, y: object = None, sample_weight: Data = None) -> Self:
        """Learn the scale. Integer weights give the result of repeated rows."""
        check_choice("method", self.method, SCALING_METHODS)
        matrix = validate_data(self, X, dtype=np.float64)
        weights = check_optional_weights(sample_weight, len(matrix))
        matrix, weights = matrix[weights > 0], weights[weights > 0]
        statistics = np.transpose(
            [_fit_column(c, weights, self.method) for c in matrix.T]
        )
        self.offset_, self.scale_ = statistics[:2]
        self.bounds_ = statistics[2:]
        return self

    def transform(self, X: Data) -> FloatArray:
        """Return the scaled rows."""
        check_is_fitted(self)
        matrix = validate_data(self, X, dtype=(np.float64, np.float32), reset=False)
        scaled = (np.clip(matrix, *self.bounds_) - self.offset_) / self.scale_
        return scaled.astype(matrix.dtype, copy=False)

    def inverse_transform(self, X: Data) -> FloatArray:
        """Return scaled rows, such as cluster centres, in the original units."""
        check_is_fitted(self)
        return np.asarray(X) * self.scale_ + self.offset_


class UncertainScaler(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Scale ``UncertainData`` by the statistics of all its samples.

    Parameters
    ----------
    method : {"minmax", "standard", "robust"}, default="minmax"
        As for ``TrimmedScaler``. Gross outliers are excluded, but not clipped.

    Attributes
    ----------
    offset_, scale_ : ndarray of shape (n_features,)
        Each sample becomes ``(sample - offset_) / scale_``.
    """

    def __init__(self, method: str = "minmax") -> None:
        self.method = method

    def fit(
        self, X: UncertainData, y: object = None, sample_weight: Data = None
    ) -> Self:
        """Learn the scale. ``sample_weight`` has one entry for each object."""
        weights = check_optional_weights(sample_weight, len(X))
        samples = np.concatenate([X[index] for index in range(len(X))])
        scaler = TrimmedScaler(self.method)
        scaler.fit(samples, sample_weight=np.repeat(weights, X.sizes))
        self.offset_, self.scale_ = scaler.offset_, scaler.scale_
        return self

    def transform(self, X: UncertainData) -> UncertainData:
        """Return the objects in the scale that ``fit`` learned."""
        check_is_fitted(self)
        if not isinstance(X, UncertainData) or X.shape[1] != len(self.scale_):
            raise ValueError(
                f"X must be UncertainData with {len(self.scale_)} features, as in fit."
            )
        return X.rescale(self.offset_, self.scale_)


def _compute_outlier_fences(
    values: FloatArray, weights: FloatArray
) -> tuple[float, float]:
    row_count = max(weights.sum(), len(values))
    if row_count < _MIN_ROW_COUNT:
        return -np.inf, np.inf
    # Each tail holds at least one row.
    tail_fraction = 0.01 + 1 / row_count
    return compute_fences(values, weights, tail_fraction, _OUTLIER_MARGIN)


def _mark_inliers(values: FloatArray, weights: FloatArray) -> np.ndarray:
    low, high = _compute_outlier_fences(values, weights)
    return (low <= values) & (values <= high)


def _fit_column(
    values: FloatArray, weights: FloatArray, method: str
) -> tuple[float, float, float, float]:
    """Return a column's offset, scale, lower bound and upper bound."""
    low, high = _compute_outlier_fences(values, weights)
    is_low, is_high = values < low, values > high
    inliers, inlier_weights = values[~(is_low | is_high)], weights[~(is_low | is_high)]

    def select_bound(is_outlier: np.ndarray, fence: float, extreme: float) -> float:
        count = max(weights[is_outlier].sum(), is_outlier.sum())
        return extreme if count < _MIN_GROUP_SIZE else fence

    offset, scale = compute_mean_and_std(inliers, inlier_weights)
    if method == "minmax":
        offset, scale = inliers.min(), np.ptp(inliers)
    elif method == "robust":
        first, offset, third = compute_quantiles(
            inliers, inlier_weights, [0.25, 0.5, 0.75]
        )
        scale = (third - first) or scale
    return (
        offset,
        scale if np.ptp(inliers) else 1.0,
        select_bound(is_low, low, inliers.min()) if is_low.any() else -np.inf,
        select_bound(is_high, high, inliers.max()) if is_high.any() else np.inf,
    )
