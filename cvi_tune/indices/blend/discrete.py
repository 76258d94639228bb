"""Rescaling of discrete columns, so that their values alone do not split the graph."""

import numpy as np
from scipy import sparse

from cvi_tune._typing import Data, FloatArray, IntArray
from cvi_tune.geometry import Geometry, Metric
from cvi_tune.geometry.scan import select_evenly_spaced

#: The greatest step between adjacent values, as a fraction of the neighbourhood radius.
MAX_STEP = 0.7
_COLUMNWISE_METRICS = (Metric("euclidean"), Metric("manhattan"), Metric("chebyshev"))
# These bound the cost, and only affect the precision of the radius.
_MAX_FEATURES = 1000
_MAX_SAMPLE_VALUES = 4_000_000
_STEP_ROWS = 1000
_QUERY_ROWS = 32
_ITERATIONS = 4


def shrink_discrete_columns(
    geometry: Geometry, rows: IntArray, n_neighbors: int
) -> Geometry | None:
    """Return the geometry of ``rows`` with no step above `MAX_STEP` of the radius.

    Rows that differ in one discrete column are then neighbours, while rows that differ
    in several remain apart. Returns None if no column needs rescaling.
    """
    data = geometry.native_data
    if geometry.metric not in _COLUMNWISE_METRICS or data.shape[1] > _MAX_FEATURES:
        return None
    steps = _compute_steps(_sample_rows(data, rows, _STEP_ROWS))
    is_discrete = steps > 0
    if not is_discrete.any():
        return None

    sample = _sample_rows(data, rows, _MAX_SAMPLE_VALUES // data.shape[1])
    rank = max(1, n_neighbors * len(sample) // len(rows))
    queries = select_evenly_spaced(min(_QUERY_ROWS, len(sample)), len(sample))
    factors = np.ones(data.shape[1])
    # Shrinking a column also shrinks the radius.
    for _ in range(_ITERATIONS):
        distances = Geometry(sample * factors, geometry.metric).distances
        block = distances.compute_block(queries, np.arange(len(sample)))
        radius = np.median(np.partition(block, rank, axis=1)[:, rank])
        factors[is_discrete] = np.minimum(MAX_STEP * radius / steps[is_discrete], 1)
        if factors.min() == 1:
            return None
    return Geometry(_scale_columns(data[rows], factors), geometry.metric)


def _sample_rows(data: Data, rows: IntArray, max_count: int) -> FloatArray:
    sample = data[rows[select_evenly_spaced(min(max_count, len(rows)), len(rows))]]
    return np.asarray(sample.toarray() if sparse.issparse(sample) else sample, float)


def _compute_steps(sample: FloatArray) -> FloatArray:
    """Return each column's median gap between values, or 0 unless most rows tie."""
    gaps = np.diff(np.sort(sample, axis=0), axis=0)
    # Smaller gaps are the rounding errors of float32.
    is_gap = gaps > 1e-6 * gaps.max(axis=0)
    counts = is_gap.sum(axis=0)
    steps = np.zeros(sample.shape[1])
    for column in np.flatnonzero((counts > 0) & (2 * counts < len(sample))):
        steps[column] = np.median(gaps[is_gap[:, column], column])
    return steps


def _scale_columns(data: Data, factors: FloatArray) -> Data:
    if sparse.issparse(data):
        return data.multiply(factors).tocsr()
    return (data - data[0].astype(float)) * factors
