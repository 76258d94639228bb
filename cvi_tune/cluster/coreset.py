"""A weighted sample of the rows that keeps small, distant groups."""

from typing import NamedTuple

import numpy as np

from cvi_tune._kernels.runtime import thread_map
from cvi_tune._typing import FloatArray, IntArray
from cvi_tune.geometry import Geometry

_LANDMARK_COUNT = 48
_BLOCK_SIZE, _MIN_BLOCK_ROWS = 2**17, 512
# The fractions of the sample that are drawn by squared distance from the landmarks,
# and evenly from each landmark's cell. The rest is drawn by weight.
_DISTANCE_FRACTION, _CELL_FRACTION = 0.25, 0.1


class Coreset(NamedTuple):
    """Distinct rows, with weights under which sums over them estimate the data's."""

    rows: IntArray
    weights: FloatArray
    #: It holds every distinct row of positive weight.
    is_complete: bool


def build_coreset(
    geometry: Geometry, sample_weight: FloatArray | None, size: int
) -> Coreset:
    """Select at most ``size`` rows by sensitivity sampling.

    The selection ignores the rows' order, and treats weights as repeated rows.
    """
    distinct = geometry.distinct_rows
    weights = np.bincount(distinct.inverse, sample_weight).astype(float)
    rows, weights = distinct.representatives[weights > 0], weights[weights > 0]
    if len(rows) <= size:
        return Coreset(rows, weights, is_complete=True)

    landmarks = rows[_sample_systematically(weights, _LANDMARK_COUNT)]
    cells, distances = find_nearest_landmarks(geometry, rows, landmarks)
    costs = weights * (distances / (distances.max() or 1)) ** 2
    cell_shares = weights / np.bincount(cells, weights)[cells]
    importance = (
        (1 - _DISTANCE_FRACTION - _CELL_FRACTION) * weights / weights.sum()
        + _DISTANCE_FRACTION * costs / (costs.sum() or 1)
        + _CELL_FRACTION * cell_shares / cell_shares.sum()
    )
    # The rows of a distant group are adjacent in this order, so it cannot be skipped.
    order = np.lexsort((distances, cells))
    chosen = np.sort(order[_sample_systematically(importance[order], size)])
    probabilities = np.minimum(size * importance[chosen] / importance.sum(), 1)
    return Coreset(rows[chosen], weights[chosen] / probabilities, is_complete=False)


def _sample_systematically(weights: FloatArray, size: int) -> IntArray:
    """Return the distinct indices at ``size`` even steps of the cumulative weight."""
    steps = np.floor(np.cumsum(weights) * (size / weights.sum()) + 0.5)
    return np.flatnonzero(np.diff(steps, prepend=0))


def find_nearest_landmarks(
    geometry: Geometry, rows: IntArray, landmarks: IntArray
) -> tuple[IntArray, FloatArray]:
    """Return each row's nearest landmark, and the distance to it."""
    step = max(_MIN_BLOCK_ROWS, _BLOCK_SIZE // len(landmarks))

    def scan_block(start: int) -> tuple[IntArray, FloatArray]:
        block_rows = rows[start : start + step]
        block = geometry.distances.compute_block(block_rows, landmarks)
        return block.argmin(axis=1), block.min(axis=1)

    with geometry.distances.get_threading_context():
        blocks = list(thread_map(scan_block, range(0, len(rows), step)))
    cells, distances = map(np.concatenate, zip(*blocks, strict=True))
    return cells, distances
