"""Range of the data, excluding outliers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from cvi_tune._typing import FloatArray
from cvi_tune.geometry.geometry import Geometry
from cvi_tune.geometry.scan import scan_totals

_QUANTILES = np.array([0.01, 0.99])
_OUTLIER_FACTOR = 3.0


def compute_extent(geometry: Geometry, weights: FloatArray | None = None) -> float:
    """Return the largest range of a feature, excluding outliers; 0 for equal rows.

    Metrics other than the Euclidean have no features to measure. They take the side
    of the square whose corners are as far from its centre as the farthest row is from
    the medoid.
    """
    rows = geometry.distances.canonical_order
    if weights is not None:
        rows = rows[weights[rows] > 0]
        weights = weights[rows]
    if geometry.metric.name == "euclidean":
        data = geometry.data if weights is None else geometry.data[rows]
        blocks = _iterate_feature_blocks(data, weights)
        ranges = [_compute_trimmed_range(block, weights) for block in blocks]
        max_range = max(ranges, default=0)
        return float(max_range or (data.max(axis=0) - data.min(axis=0)).max())
    distances = geometry.distances
    medoid = scan_totals(distances, rows, distances.expand, weights).argmin()
    radii = distances.compute_block(rows[[medoid]], rows)
    radius = _compute_trimmed_range(radii, weights, from_zero=True) or radii.max()
    return float(np.sqrt(2) * radius)


def _iterate_feature_blocks(
    data: Any, weights: FloatArray | None
) -> Iterator[FloatArray]:
    """Yield dense blocks of features by rows."""
    step = max(1, 2**20 // data.shape[0])
    if sparse.issparse(data):
        data = data.tocsc()
        if weights is None:  # Both percentiles of a rarer feature are zero.
            data = data[:, np.diff(data.indptr) >= _QUANTILES[0] * (data.shape[0] - 1)]
    for start in range(0, data.shape[1], step):
        block = data[:, start : start + step].T
        yield block.toarray() if sparse.issparse(block) else np.ascontiguousarray(block)


def _compute_trimmed_range(
    values: FloatArray, weights: FloatArray | None, from_zero: bool = False
) -> float:
    """Return the largest range of any row of ``values``, excluding outliers."""
    low, high = _compute_quantiles(values, weights)[..., None]
    margin = _OUTLIER_FACTOR * (high - low)
    maxima = values.max(axis=1, where=values <= high + margin, initial=-np.inf)
    minima = values.min(axis=1, where=values >= low - margin, initial=np.inf)
    return float((maxima if from_zero else maxima - minima).max())


def _compute_quantiles(values: FloatArray, weights: FloatArray | None) -> FloatArray:
    if weights is None:
        return np.quantile(values, _QUANTILES, axis=1)
    # Integer weights give exactly the percentiles of repeated rows.
    weights = weights / min(1.0, weights.mean())
    ranks = _QUANTILES * (weights.sum() - 1)
    quantiles = np.empty((2, len(values)))
    for i, feature in enumerate(values):
        order = np.argsort(feature)
        cumulative_weights = np.cumsum(weights[order])[:-1]
        bracketing_ranks = [ranks // 1, ranks // 1 + 1]
        indices = np.searchsorted(cumulative_weights, bracketing_ranks, "right")
        below, above = feature[order[indices]]
        quantiles[:, i] = below + (above - below) * (ranks % 1)
    return quantiles
