"""Each point's nearest neighbours in a k-d tree."""

import math

import numpy as np

from cvi_tune._kernels.kdtree import (
    LEAF_SIZE,
    TINY,
    Tree,
    compute_point_distance,
    push_children,
)
from cvi_tune._kernels.runtime import inlined, kernel
from cvi_tune._typing import FloatArray, IntArray

# A neighbour search is bounded by the nearest of this many preceding rows.
_LOOKBACK_ROWS = 12


@inlined
def _sort_candidates(
    keys: FloatArray, candidates: IntArray, count: int, buckets: IntArray
) -> None:
    """Stably sort the first ``count`` entries of row 0, with row 1 as scratch.

    Distances are spread fairly evenly, so a bucket pass leaves little work for the
    insertion sort that follows.
    """
    largest, one = TINY, np.uintp(1)
    for a in range(count):
        largest = max(largest, keys[0, a])
    scale = (count - 1) / largest
    for b in range(count + 1):
        buckets[b] = 0
    for a in range(count):
        buckets[np.uintp(keys[0, a] * scale) + one] += 1
    for b in range(count):
        buckets[b + 1] += buckets[b]
    for a in range(count):
        bucket = np.uintp(keys[0, a] * scale)
        slot = np.uintp(buckets[bucket])
        keys[1, slot], candidates[1, slot] = keys[0, a], candidates[0, a]
        buckets[bucket] += 1
    for a in range(count):
        rank = np.uintp(a)
        while rank and keys[0, rank - one] > keys[1, a]:
            keys[0, rank], candidates[0, rank] = (
                keys[0, rank - one],
                candidates[0, rank - one],
            )
            rank -= one
        keys[0, rank], candidates[0, rank] = keys[1, a], candidates[1, a]


@inlined
def _bound_radius(
    points: FloatArray, i: int, first: int, radii: FloatArray, manhattan: bool
) -> float:
    """Bound a point's neighbour radius by the triangle inequality."""
    step, radius = np.inf, 1.0
    for j in range(max(first, i - _LOOKBACK_ROWS), i):
        distance = compute_point_distance(points, i, j, manhattan)
        if distance < step:
            step, radius = distance, radii[j - first]
    cross = 0.0 if manhattan else 2 * math.sqrt(step) * math.sqrt(radius)
    return (step + radius + cross) * (1 + 1e-9) + TINY


@kernel
def find_neighbors(
    tree: Tree, leaves: IntArray, distances: FloatArray, indices: IntArray
) -> None:
    """Fill the neighbour lists of the rows in some consecutive leaves.

    An earlier row's radius bounds the next row's, so each search collects slightly
    more than ``k`` candidates and sorts them once.
    """
    points, order, start, stop, child, low, high, depth, manhattan = tree
    nodes, bounds = np.empty(depth + 2, np.intp), np.empty(depth + 2)
    k = distances.shape[1] - 1
    capacity = 3 * k + LEAF_SIZE
    keys, candidates = np.empty((2, capacity)), np.empty((2, capacity), np.intp)
    buckets = np.empty(capacity + 2, np.intp)
    first = start[leaves[0]]
    radii = np.empty(stop[leaves[-1]] - first)
    for leaf in leaves:
        for i in range(start[leaf], stop[leaf]):
            bound = _bound_radius(points, i, first, radii, manhattan)
            nodes[0], bounds[0], top, count = 0, 0.0, 1, 0
            while top:
                top -= 1
                node = nodes[top]
                if bounds[top] >= bound:
                    continue
                if child[node]:
                    push_children(
                        points,
                        points,
                        i,
                        low,
                        high,
                        child[node],
                        manhattan,
                        nodes,
                        bounds,
                        top,
                    )
                    top += 2
                    continue
                for j in range(start[node], stop[node]):
                    distance = compute_point_distance(points, i, j, manhattan)
                    keys[0, np.uintp(count)], candidates[0, np.uintp(count)] = (
                        distance,
                        j,
                    )
                    count += 1 if distance < bound and j != i else 0
                if count > capacity - LEAF_SIZE:
                    _sort_candidates(keys, candidates, count, buckets)
                    count, bound = k, keys[0, k - 1]
            _sort_candidates(keys, candidates, count, buckets)
            radii[i - first], row = keys[0, k - 1], np.uintp(order[i])
            for a in range(k):
                distances[row, a + 1] = keys[0, a]
                indices[row, a + 1] = order[np.uintp(candidates[0, a])]
