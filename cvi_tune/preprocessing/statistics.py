"""Weighted statistics of one column, in which integer weights act as repeated rows."""

import numpy as np

from cvi_tune._typing import Data, FloatArray
from cvi_tune.geometry.validation import check_weights


def check_optional_weights(sample_weight: Data, row_count: int) -> FloatArray:
    """Return a new array of one weight for each row, which is 1 by default."""
    if sample_weight is None:
        return np.ones(row_count)
    return check_weights(sample_weight, row_count)


def compute_quantiles(values: FloatArray, weights: FloatArray, levels: Data) -> Data:
    """Return weighted quantiles, each of which is one of ``values``."""
    return np.quantile(values, levels, weights=weights, method="inverted_cdf")


def compute_mean_and_std(
    values: FloatArray, weights: FloatArray
) -> tuple[float, float]:
    """Return the weighted mean and standard deviation, without overflow."""
    mean = float(np.average(values, weights=weights))
    unit = np.abs(values - mean).max() or 1.0
    variance = np.average(((values - mean) / unit) ** 2, weights=weights)
    return mean, float(unit * np.sqrt(variance))


def compute_fences(
    values: FloatArray, weights: FloatArray, tail_fraction: float, margin: float
) -> tuple[float, float]:
    """Return the range without its tails, extended by ``margin`` times its width.

    The fences are infinite if that range is a single value, as in a rare flag.
    """
    low = compute_quantiles(values, weights, tail_fraction)
    high = -compute_quantiles(-values, weights, tail_fraction)
    if low >= high:
        return -np.inf, np.inf
    return float(low - margin * (high - low)), float(high + margin * (high - low))
