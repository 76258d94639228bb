"""The intervals of eps within which DBSCAN's labels are constant."""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from cvi_tune._typing import BoolArray, FloatArray, IntArray
from cvi_tune.geometry import SpanningTree

# Intervals are found on a geometric grid. Unlike the breakpoints themselves, the grid
# does not move with rounding, and its size does not grow with the rows.
_LOG_STEP = np.log(1.001)
_MAX_STEPS = 40_000
# A partition that a 1% change of eps ends in both directions is a sampling artefact.
_MIN_STABLE_RATIO = 1.01
# A merge is large if each side holds this fraction of the rows.
_LARGE_FRACTION = 0.02


class EpsIntervals(NamedTuple):
    """One entry per interval, in ascending order."""

    #: A value in the middle of the interval.
    eps: FloatArray
    n_clusters: IntArray
    noise_fraction: FloatArray
    #: The fraction of the dendrogram's entropy that is lost, from 0 to 1.
    entropy_loss: FloatArray
    #: High where a long-lived partition is about to lose a large cluster.
    priority: FloatArray
    #: The interval lies between two large merges less than 1% apart.
    is_unstable: BoolArray


def find_eps_intervals(
    tree: SpanningTree,
    joining_distances: FloatArray,
    bounds: tuple[float, float],
    sample_weight: FloatArray | None = None,
) -> EpsIntervals:
    """Describe DBSCAN's results within the bounds of eps, without labelling rows.

    ``joining_distances`` holds the least eps at which each row is not noise.
    """
    row_count, (low, high) = len(tree.core), bounds
    log_span = np.log(high / low)
    log_grid = np.arange(0, log_span, max(_LOG_STEP, log_span / _MAX_STEPS))
    grid = low * np.exp(log_grid)
    by_joining = np.argsort(joining_distances)
    core_counts = np.searchsorted(np.sort(tree.core), grid, "right")
    merge_counts = np.searchsorted(tree.weights, grid, "right")
    joined_counts = np.searchsorted(joining_distances[by_joining], grid, "right")
    event_counts = core_counts + merge_counts + joined_counts
    first = np.flatnonzero(np.diff(event_counts, prepend=-1))
    last = np.append(first[1:], len(grid)) - 1
    eps = grid[(first + last) // 2]

    # A merge raises the sum of size * log(size) by the entropy that it removes,
    # whatever the order of tied edges.
    terms = xlogy(tree.sizes, tree.sizes)
    left, right = tree.children.T
    losses = np.append(0, np.cumsum(terms[row_count:] - terms[left] - terms[right]))
    entropy_loss = losses[merge_counts[first]] / losses[-1]
    next_loss = np.diff(entropy_loss, append=1.0)
    similar_since = np.searchsorted(entropy_loss, entropy_loss - 0.51 * next_loss)
    log_lifetime = log_grid[last] - log_grid[first[similar_since]] + _LOG_STEP

    smaller_side = np.minimum(tree.sizes[left], tree.sizes[right])
    is_large = smaller_side >= max(2, _LARGE_FRACTION * row_count)
    large_merges = np.r_[0, tree.weights[is_large], np.inf]
    following = np.searchsorted(large_merges, eps, "right")

    weights = np.ones(row_count) if sample_weight is None else sample_weight
    joined_weight = np.append(0, np.cumsum(weights[by_joining]))
    return EpsIntervals(
        eps,
        (core_counts - merge_counts)[first],
        1 - joined_weight[joined_counts[first]] / joined_weight[-1],
        entropy_loss,
        np.sqrt(next_loss) * log_lifetime,
        large_merges[following] < _MIN_STABLE_RATIO * large_merges[following - 1],
    )


def find_last_split(tree: SpanningTree) -> float:
    """Return the eps from which DBSCAN never finds two clusters, or 0."""
    cores_before = np.searchsorted(np.sort(tree.core), tree.weights)
    merges_before = np.searchsorted(tree.weights, tree.weights)
    has_two_clusters = cores_before - merges_before > 1
    return float(tree.weights.max(where=has_two_clusters, initial=0))
