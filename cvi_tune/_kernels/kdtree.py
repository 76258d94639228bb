"""A k-d tree, and the steps that its searches share.

Points have at minimum two features. Distances are sums of squared or of absolute
differences, and a box's bound equals a point's distance to the bit where they touch,
so a search can skip a whole node of duplicates.
"""

from typing import NamedTuple

import numpy as np

from cvi_tune._kernels.runtime import inlined, kernel, unfused
from cvi_tune._typing import FloatArray, IntArray

LEAF_SIZE = 32
#: Added to a bound of zero, so that points at distance zero are still found.
TINY = 1e-300


class Tree(NamedTuple):
    """Node ``v`` holds ``points[start[v]:stop[v]]``, which are the rows ``order``."""

    points: FloatArray
    order: IntArray
    start: IntArray
    stop: IntArray
    #: The children are ``child[v]`` and the node after it; 0 marks a leaf.
    child: IntArray
    low: FloatArray
    high: FloatArray
    depth: int
    manhattan: bool


@kernel
def split_nodes(tree: Tree) -> tuple[int, int]:
    """Fill an empty tree, halving each box; return its node count and depth."""
    points, order, start, stop, child, low, high, _, _ = tree
    start[0], stop[0] = 0, len(points)
    count, node, depth, level_end = 1, 0, 1, 1
    while node < count:
        if node == level_end:
            depth, level_end = depth + 1, count
        first, last, axis = start[node], stop[node], 0
        for f in range(points.shape[1]):
            minimum = maximum = points[first, f]
            for i in range(np.uintp(first), np.uintp(last)):
                minimum, maximum = (
                    min(minimum, points[i, f]),
                    max(maximum, points[i, f]),
                )
            low[node, f], high[node, f] = minimum, maximum
            if maximum - minimum > high[node, axis] - low[node, axis]:
                axis = f
        child[node] = 0
        if last - first > LEAF_SIZE:
            middle, split = (low[node, axis] + high[node, axis]) / 2, first
            for i in range(np.uintp(first), np.uintp(last)):
                # Swapping every row avoids a branch that cannot be predicted.
                j, is_below = np.uintp(split), points[i, axis] < middle
                for f in range(points.shape[1]):
                    points[i, f], points[j, f] = points[j, f], points[i, f]
                order[i], order[j] = order[j], order[i]
                split += is_below
            if split == first:  # All points are equal.
                split = (first + last) // 2
            child[node] = count
            start[count], stop[count] = first, split
            start[count + 1], stop[count + 1] = split, last
            count += 2
        node += 1
    return count, depth


@unfused
def _compute_term(difference: float, manhattan: bool) -> float:
    return abs(difference) if manhattan else difference * difference


@unfused
def compute_point_distance(
    points: FloatArray, a: int, b: int, manhattan: bool
) -> float:
    i, j = np.uintp(a), np.uintp(b)
    total = _compute_term(points[i, 0] - points[j, 0], manhattan)
    total += _compute_term(points[i, 1] - points[j, 1], manhattan)
    for f in range(2, points.shape[1]):
        total += _compute_term(points[i, f] - points[j, f], manhattan)
    return total


@unfused
def compute_box_distance(
    lows: FloatArray,
    highs: FloatArray,
    a: int,
    low: FloatArray,
    high: FloatArray,
    node: int,
    manhattan: bool,
) -> float:
    """Return the minimum distance from box ``a``, which may be a point, to a node."""
    i, v = np.uintp(a), np.uintp(node)
    x = max(low[v, 0] - highs[i, 0], lows[i, 0] - high[v, 0], 0.0)
    y = max(low[v, 1] - highs[i, 1], lows[i, 1] - high[v, 1], 0.0)
    total = _compute_term(x, manhattan) + _compute_term(y, manhattan)
    for f in range(2, low.shape[1]):
        z = max(low[v, f] - highs[i, f], lows[i, f] - high[v, f], 0.0)
        total += _compute_term(z, manhattan)
    return total


@inlined
def push_children(
    lows: FloatArray,
    highs: FloatArray,
    a: int,
    low: FloatArray,
    high: FloatArray,
    left: int,
    manhattan: bool,
    nodes: IntArray,
    bounds: FloatArray,
    top: int,
) -> None:
    """Push two siblings so that the one nearer to box ``a`` is visited first."""
    near = compute_box_distance(lows, highs, a, low, high, left, manhattan)
    far = compute_box_distance(lows, highs, a, low, high, left + 1, manhattan)
    swap = far < near
    nodes[top], bounds[top] = left + 1 - swap, max(near, far)
    nodes[top + 1], bounds[top + 1] = left + swap, min(near, far)
