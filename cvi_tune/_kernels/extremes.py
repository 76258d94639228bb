"""The longest distance within labelled groups, and the shortest between them."""

import numpy as np

from cvi_tune._kernels.runtime import inlined, kernel, reducing_kernel
from cvi_tune._typing import FloatArray, IntArray


@reducing_kernel
def find_tile_extremes(tile: FloatArray, labels: IntArray) -> tuple[float, float]:
    """Return a square tile's minimum between labels and its maximum within one."""
    minimum, maximum = np.inf, 0.0
    for i in range(len(labels)):
        for j in range(i):
            between = np.inf if labels[i] == labels[j] else tile[i, j]
            within = tile[i, j] if labels[i] == labels[j] else 0.0
            minimum = between if between < minimum else minimum
            maximum = within if within > maximum else maximum
    return minimum, maximum


@inlined
def _bound_distance(
    lows: FloatArray,
    highs: FloatArray,
    a: int,
    low: FloatArray,
    high: FloatArray,
    b: int,
    manhattan: bool,
) -> float:
    """Return the maximum reduced distance between two boxes, which may be points."""
    i, j, total = np.uintp(a), np.uintp(b), 0.0
    for f in range(low.shape[1]):
        side = max(highs[i, f] - low[j, f], high[j, f] - lows[i, f])
        total += side if manhattan else side * side
    return total


@kernel
def compute_max_diameter(points: FloatArray, sizes: IntArray, manhattan: bool) -> float:
    """Return the maximum reduced distance within any cluster of sorted points.

    A cluster of m points, in k-d tree order, is split into sqrt(m) bounding boxes.
    All pairs of boxes then cost O(m), and the bounds prune most of them.
    """
    low = np.empty((int(np.sqrt(sizes.max())) + 2, points.shape[1]))
    high = np.empty_like(low)
    diameter, stop = 0.0, 0
    for size in sizes:
        start, stop = stop, stop + size
        box_size = int(np.sqrt(size)) + 1
        n_boxes = (size + box_size - 1) // box_size
        for a in range(n_boxes):
            first = start + a * box_size
            for f in range(points.shape[1]):
                minimum = maximum = points[first, f]
                for i in range(first, min(first + box_size, stop)):
                    minimum, maximum = (
                        min(minimum, points[i, f]),
                        max(maximum, points[i, f]),
                    )
                low[a, f], high[a, f] = minimum, maximum
            for other in range(start, first, box_size):  # A cheap bound to prune with.
                distance = _bound_distance(
                    points, points, first, points, points, other, manhattan
                )
                diameter = max(diameter, distance)
        for a in range(n_boxes):
            for b in range(a + 1):
                if _bound_distance(low, high, a, low, high, b, manhattan) <= diameter:
                    continue
                for i in range(
                    start + a * box_size, min(start + (a + 1) * box_size, stop)
                ):
                    if (
                        _bound_distance(points, points, i, low, high, b, manhattan)
                        <= diameter
                    ):
                        continue
                    first = start + b * box_size
                    for j in range(first, min(first + box_size, stop)):
                        distance = _bound_distance(
                            points, points, i, points, points, j, manhattan
                        )
                        diameter = max(diameter, distance)
    return diameter
