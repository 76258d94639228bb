"""The steps of k-medoids, each on a block of rows of the distance matrix."""

import numpy as np

from cvi_tune._kernels.runtime import inlined, kernel, reducing_kernel
from cvi_tune._typing import FloatArray, IntArray

_MIN_RELATIVE_GAIN = 1e-12  # Swaps that gain only rounding error could cycle.


@kernel
def group_by_label(labels: IntArray, order: np.ndarray, bounds: IntArray) -> None:
    """Write the members of cluster c to ``order[bounds[c] : bounds[c + 1]]``."""
    for c in range(len(bounds)):
        bounds[c] = 0
    for label in labels:
        bounds[label] += 1
    for c in range(1, len(bounds)):
        bounds[c] += bounds[c - 1]
    for i in range(len(labels) - 1, -1, -1):
        bounds[labels[i]] -= 1
        order[bounds[labels[i]]] = i


@reducing_kernel
def _sum_members(values: FloatArray, members: np.ndarray) -> float:
    total = 0.0
    for i in range(len(members)):
        total += values[members[i]]
    return total


@kernel
def compute_intra_cluster_sums(
    block: FloatArray, block_labels: IntArray, order: np.ndarray, bounds: IntArray
) -> FloatArray:
    """Return each row's sum of distances to the members of its own cluster."""
    sums = np.empty(len(block))
    for i in range(len(block)):
        c = block_labels[i]
        sums[i] = _sum_members(block[i], order[bounds[c] : bounds[c + 1]])
    return sums


@inlined
def _find_two_nearest(
    medoid_rows: FloatArray,
    i: int,
    labels: IntArray,
    nearest: FloatArray,
    second: FloatArray,
) -> None:
    label, minimum, second_minimum = 0, np.inf, np.inf
    for c in range(len(medoid_rows)):
        distance = medoid_rows[c, i]
        label = c if distance < minimum else label
        second_minimum = min(second_minimum, max(minimum, distance))
        minimum = min(minimum, distance)
    labels[i], nearest[i], second[i] = label, minimum, second_minimum


@reducing_kernel
def _evaluate_candidate(
    row: FloatArray, nearest: FloatArray, second: FloatArray, removal_costs: FloatArray
) -> float:
    """Return the gain from adding a medoid; fill each point's ``removal_costs``."""
    gain = 0.0
    for i in range(len(row)):
        clipped = max(row[i], nearest[i])
        gain += clipped - row[i]
        removal_costs[i] = min(clipped, second[i]) - nearest[i]
    return gain


@kernel
def swap_eagerly(
    block: FloatArray,
    first: int,
    medoids: IntArray,
    medoid_rows: FloatArray,
    n_since_swap: int,
) -> int:
    """Run FasterPAM on the candidates from ``first`` on, whose rows are ``block``.

    Updates the medoids and their rows in place. ``n_since_swap`` counts the candidates
    since the last swap; its new value is returned, at once if it covers every point.
    """
    k, n = medoid_rows.shape
    labels, nearest, second = np.empty(n, np.int64), np.empty(n), np.empty(n)
    order, bounds = np.empty(n, np.uint32), np.empty(k + 1, np.int64)
    removal_costs = np.empty(n)
    for i in range(n):
        _find_two_nearest(medoid_rows, i, labels, nearest, second)
    group_by_label(labels, order, bounds)
    min_gain = _MIN_RELATIVE_GAIN * _sum_members(nearest, order)
    for candidate in range(len(block)):
        if n_since_swap >= n:
            break
        n_since_swap += 1
        row = block[candidate]
        gain = _evaluate_candidate(row, nearest, second, removal_costs)
        removed, min_cost = -1, gain - min_gain
        for c in range(k):
            cost = _sum_members(removal_costs, order[bounds[c] : bounds[c + 1]])
            if cost < min_cost:
                removed, min_cost = c, cost - min_gain
        if removed < 0:
            continue
        n_since_swap = 1
        medoids[removed] = first + candidate
        for i in range(n):
            affected = min(medoid_rows[removed, i], row[i]) <= second[i]
            medoid_rows[removed, i] = row[i]
            if affected:
                _find_two_nearest(medoid_rows, i, labels, nearest, second)
        group_by_label(labels, order, bounds)
        min_gain = _MIN_RELATIVE_GAIN * _sum_members(nearest, order)
    return n_since_swap
