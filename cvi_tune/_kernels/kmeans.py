"""Lloyd's iteration and the bisection of one cluster, on weighted points."""

import numpy as np

from cvi_tune._kernels.runtime import kernel, reducing_kernel
from cvi_tune._typing import FloatArray, IntArray

_POWER_ITERATIONS = 8
# A cluster that would keep less than this fraction of a point's weight holds only it.
_MIN_REMAINDER = 1e-6


@kernel
def run_lloyd(
    points: FloatArray,
    columns: FloatArray,
    weights: FloatArray,
    labels: IntArray,
    centers: FloatArray,
    distances: FloatArray,
    max_iter: int,
) -> float:
    """Update ``labels`` in place, and return the inertia.

    ``columns`` is the transpose of ``points``. ``distances`` caches the squared
    distances from ``centers``, so only a centre that moves costs a pass over the
    points. A centre that is NaN has no cached distances.
    """
    n, n_features = points.shape
    k = len(centers)
    sums, totals = np.empty((k, n_features + 1)), np.empty((2, n))
    nearest, closest = totals[0], totals[1]
    for _ in range(max_iter):
        for c in range(k):
            for j in range(n_features + 1):
                sums[c, j] = 0.0
        for i in range(n):
            total, point, weight = sums[labels[i]], points[i], weights[i]
            total[n_features] += weight
            for j in range(n_features):
                total[j] += weight * point[j]
            nearest[i] = np.inf

        for c in range(k):
            if sums[c, n_features] == 0:
                continue
            has_moved = False
            for j in range(n_features):
                mean = sums[c, j] / sums[c, n_features]
                has_moved |= mean != centers[c, j]
                centers[c, j] = mean
            row = distances[c]
            if has_moved:
                for i in range(n):
                    row[i] = 0.0
                for j in range(n_features):
                    column, mean = columns[j], centers[c, j]
                    for i in range(n):
                        row[i] += (column[i] - mean) * (column[i] - mean)
            for i in range(n):
                closest[i] = c if row[i] < nearest[i] else closest[i]
                nearest[i] = row[i] if row[i] < nearest[i] else nearest[i]

        has_changed = False
        for i in range(n):
            has_changed |= labels[i] != int(closest[i])
            labels[i] = int(closest[i])
        if not has_changed:
            break

    inertia = 0.0
    for i in range(n):
        inertia += weights[i] * nearest[i]
    return inertia


@reducing_kernel
def project_on_principal_axis(
    centered: FloatArray, weights: FloatArray, axis: FloatArray, out: FloatArray
) -> None:
    """Improve ``axis`` by power iteration, and write the points' coordinates on it."""
    n, n_features = centered.shape
    for iteration in range(_POWER_ITERATIONS + 1):
        squared_norm = 0.0
        for j in range(n_features):
            squared_norm += axis[j] * axis[j]
        scale = squared_norm**-0.5 if squared_norm > 0 else 0.0
        for i in range(n):
            product = 0.0
            for j in range(n_features):
                product += centered[i, j] * axis[j]
            out[i] = scale * product
        if iteration == _POWER_ITERATIONS:
            return
        for j in range(n_features):
            axis[j] = 0.0
        for i in range(n):
            factor = weights[i] * out[i]
            for j in range(n_features):
                axis[j] += factor * centered[i, j]


@kernel
def find_best_cut(
    coordinates: FloatArray, weights: FloatArray, order: IntArray
) -> tuple[int, float]:
    """Cut centred coordinates in two, given their ascending ``order``.

    Returns the size of the lower part, and the decrease in the sum of squares.
    """
    total_weight = 0.0
    for i in range(len(weights)):
        total_weight += weights[i]
    best_size, best_gain, weight, moment = 0, 0.0, 0.0, 0.0
    for size in range(1, len(order)):
        i = order[size - 1]
        weight += weights[i]
        moment += weights[i] * coordinates[i]
        if coordinates[i] < coordinates[order[size]] and weight < total_weight:
            gain = moment * moment * total_weight / (weight * (total_weight - weight))
            if gain > best_gain:
                best_size, best_gain = size, gain
    return best_size, best_gain


@reducing_kernel
def move_single_points(
    points: FloatArray,
    weights: FloatArray,
    labels: IntArray,
    centers: FloatArray,
    sizes: FloatArray,
) -> int:
    """Run one pass of Hartigan's method in place; return the number of moved points.

    It accounts for how a point shifts both centres, and so escapes many fixed points
    of Lloyd's iteration. ``sizes`` holds each cluster's weight.
    """
    moved_count = 0
    for i in range(len(points)):
        source, weight = labels[i], weights[i]
        if sizes[source] - weight <= _MIN_REMAINDER * weight:
            continue
        target, lowest_cost = source, np.inf
        for c in range(len(centers)):
            distance = 0.0
            for j in range(points.shape[1]):
                offset = points[i, j] - centers[c, j]
                distance += offset * offset
            other_size = sizes[c] - weight if c == source else sizes[c] + weight
            cost = distance * sizes[c] / other_size
            if cost < lowest_cost:
                target, lowest_cost = c, cost
        if target != source:
            moved_count += 1
            labels[i] = target
            sizes[source] -= weight
            sizes[target] += weight
            loss, gain = weight / sizes[source], weight / sizes[target]
            for j in range(points.shape[1]):
                centers[source, j] -= loss * (points[i, j] - centers[source, j])
                centers[target, j] += gain * (points[i, j] - centers[target, j])
    return moved_count
