"""Encodings of single columns, each with a total variance of at most 1."""

from typing import NamedTuple

import numpy as np

from cvi_tune._typing import BoolArray, FloatArray
from cvi_tune.preprocessing.columns import Column, map_codes
from cvi_tune.preprocessing.relevance import compute_multimodality
from cvi_tune.preprocessing.statistics import (
    compute_fences,
    compute_mean_and_std,
    compute_quantiles,
)

_MAX_SKEWNESS = 0.5
_MAX_SIGNED_SKEWNESS = 1.0
_MAX_KURTOSIS = 10.0
_MIN_LINEAR_STEPS = 8
#: The widest encoded range, which limits the influence of an almost constant column.
_MAX_RANGE = 10.0
_MAX_CATEGORY_COUNT = 30
_MIN_CATEGORY_FRACTION = 0.005


class NumberEncoder(NamedTuple):
    """Compresses, clips and standardises numbers or dates."""

    kind: str
    text_format: str | None
    #: ``arcsinh(x / log_scale)`` is linear below this and logarithmic above.
    log_scale: float | None
    low: float
    high: float
    mean: float
    scale: float
    has_outliers: bool

    @classmethod
    def from_column(cls, column: Column, weights: FloatArray) -> NumberEncoder:
        """Fit to a column that is neither constant nor has missing values."""
        encoder = cls._from_log_scale(column, weights, None)
        if column.kind == "date":
            return encoder
        linear = encoder.encode_values(column.values)[:, 0]
        skewness, kurtosis = _compute_shape(linear, weights)
        is_signed = np.average(column.values < 0, weights=weights) > 0.02
        if is_signed:
            is_skewed = abs(skewness) > _MAX_SIGNED_SKEWNESS
        else:
            is_skewed = skewness > _MAX_SKEWNESS
        if not is_skewed and kurtosis < _MAX_KURTOSIS:
            return encoder
        # On signed values a small scale would open a gap around zero.
        is_nonzero = column.values != 0
        log_scale = compute_quantiles(
            np.abs(column.values[is_nonzero]),
            weights[is_nonzero],
            0.5 if is_signed else 0.05,
        )
        # Otherwise the logarithm would open gaps between the lowest counts.
        resolution = np.diff(np.unique(column.values)).min()
        log_scale = max(log_scale, _MIN_LINEAR_STEPS * resolution)
        log_encoder = cls._from_log_scale(column, weights, float(log_scale))
        logarithmic = log_encoder.encode_values(column.values)[:, 0]
        log_skewness, log_kurtosis = _compute_shape(logarithmic, weights)
        if abs(log_skewness) > 0.9 * abs(skewness) and log_kurtosis > 0.9 * kurtosis:
            return encoder
        # A small, separate group causes skewness too, but is no wider than the rest.
        if compute_multimodality(linear, weights) > 0.9 and (
            _compare_widths(linear, linear > 0, weights)
            < _compare_widths(logarithmic, linear > 0, weights)
        ):
            return encoder
        return log_encoder

    @classmethod
    def _from_log_scale(
        cls, column: Column, weights: FloatArray, log_scale: float | None
    ) -> NumberEncoder:
        values = _compress(column.values, log_scale)
        # Gross outliers are excluded first, so that they cannot widen the fences.
        low, high = compute_fences(values, weights, 0.05, margin=10)
        is_inlier = (low <= values) & (values <= high)
        low, high = compute_fences(values[is_inlier], weights[is_inlier], 0.01, 0.5)
        clipped = np.clip(values, low, high)
        mean, std = compute_mean_and_std(clipped, weights)
        width = np.ptp(clipped)
        if np.isinf(low):
            low, high = clipped.min() - width, clipped.max() + width
        return cls(
            kind=column.kind,
            text_format=column.text_format,
            log_scale=log_scale,
            low=low,
            high=high,
            mean=mean,
            scale=max(std, width / _MAX_RANGE),
            has_outliers=bool((clipped != values).any()),
        )

    def align_column(self, column: Column) -> FloatArray:
        """Return the input of ``encode_values``."""
        return column.values

    def encode_values(self, values: FloatArray) -> FloatArray:
        """Return one feature, with NaN for missing values."""
        values = np.clip(_compress(values, self.log_scale), self.low, self.high)
        return ((values - self.mean) / self.scale)[:, None]

    def get_feature_names(self, name: str) -> list[str]:
        """Return the names of the features of the column ``name``."""
        return [name]

    def describe_steps(self) -> list[str]:
        """Return what the encoding does, in order."""
        steps = [self.kind]
        if self.log_scale is not None:
            steps.append("log-transformed")
        if self.has_outliers:
            steps.append("outliers clipped")
        return [*steps, "standardised"]


class CategoryEncoder(NamedTuple):
    """One-hot encodes frequent categories. Two categories make a single feature."""

    categories: tuple[str, ...]
    #: One row of features for each category.
    features: FloatArray
    rare_count: int

    @classmethod
    def from_column(cls, column: Column, weights: FloatArray) -> CategoryEncoder | None:
        """Fit to a column without missing values. Return None if most are rare."""
        codes, inverse = np.unique(column.values.astype(np.intp), return_inverse=True)
        fractions = np.bincount(inverse, weights) / weights.sum()
        frequent = np.sort(np.argsort(-fractions, kind="stable")[:_MAX_CATEGORY_COUNT])
        if len(codes) > 2:
            frequent = frequent[fractions[frequent] >= _MIN_CATEGORY_FRACTION]
        if fractions[frequent].sum() < 0.25:
            return None
        if len(codes) == 2:
            features = np.array([[0.0], [np.sqrt(2)]])
        else:
            features = np.equal.outer(np.arange(len(codes)), frequent).astype(float)
        features -= fractions @ features
        # Standardising a rare flag would turn its few rows into outliers.
        features /= np.sqrt(max(fractions @ (features**2).sum(axis=1), 0.5))
        categories = tuple(column.categories[code] for code in codes)
        return cls(categories, features, len(codes) - len(frequent))

    def align_column(self, column: Column) -> FloatArray:
        """Return indices into ``categories``, with NaN for missing and unseen ones."""
        index_by_category = {text: i for i, text in enumerate(self.categories)}
        indices = [index_by_category.get(text, np.nan) for text in column.categories]
        return map_codes(column.values, np.array(indices))

    def encode_values(self, values: FloatArray) -> FloatArray:
        """Return the features of the result of ``align_column``."""
        return map_codes(values, self.features)

    def get_feature_names(self, name: str) -> list[str]:
        """Return the names of the features of the column ``name``."""
        return [f"{name}={self.categories[i]}" for i in self.features.argmax(axis=0)]

    def describe_steps(self) -> list[str]:
        """Return what the encoding does, in order."""
        steps = [f"{len(self.categories)} categories", "one-hot encoded"]
        return (
            [*steps, f"{self.rare_count} rare ones merged"]
            if self.rare_count
            else steps
        )


def _compress(values: FloatArray, log_scale: float | None) -> FloatArray:
    return values if log_scale is None else np.arcsinh(values / log_scale)


def _compare_widths(
    values: FloatArray, is_upper: BoolArray, weights: FloatArray
) -> float:
    """Return the larger ratio of two groups' widths, ignoring gaps within a group."""
    levels = np.linspace(0.05, 0.95, 10)
    narrow, wide = sorted(
        np.median(np.diff(compute_quantiles(values[rows], weights[rows], levels)))
        for rows in (is_upper, ~is_upper)
    )
    return float(wide / narrow) if narrow else np.inf


def _compute_shape(centred: FloatArray, weights: FloatArray) -> tuple[float, float]:
    """Return the skewness and the kurtosis."""
    fractions, squares = weights / weights.sum(), centred * centred
    variance = fractions @ squares
    return (
        float(fractions @ (squares * centred) / variance**1.5),
        float(fractions @ (squares * squares) / variance**2),
    )
