"""Each point's nearest partner by label in a k-d tree, a leaf at a time."""

import numpy as np

from cvi_tune._kernels.kdtree import (
    LEAF_SIZE,
    TINY,
    Tree,
    compute_box_distance,
    compute_point_distance,
    push_children,
)
from cvi_tune._kernels.nearest import Query, is_partner, may_hold_partner
from cvi_tune._kernels.runtime import inlined, kernel
from cvi_tune._typing import FloatArray, IntArray


@kernel
def summarize_nodes(
    tree: Tree, labels: IntArray, core: FloatArray
) -> tuple[IntArray, IntArray, FloatArray]:
    """Return each node's label range, without noise, and minimum core distance."""
    start, stop, child = tree.start, tree.stop, tree.child
    min_label, max_label = np.empty(len(child), np.intp), np.empty(len(child), np.intp)
    min_core = np.empty(len(child))
    for node in range(len(child) - 1, -1, -1):
        left = child[node]
        if left:
            a, b = (
                min(min_label[left], min_label[left + 1]),
                max(max_label[left], max_label[left + 1]),
            )
            c = min(min_core[left], min_core[left + 1])
        else:
            a, b, c = len(labels), -1, np.inf
            for i in range(np.uintp(start[node]), np.uintp(stop[node])):
                a = min(a, labels[i] if labels[i] >= 0 else a)
                b, c = max(b, labels[i]), min(c, core[i])
        min_label[node], max_label[node], min_core[node] = a, b, c
    return min_label, max_label, min_core


@inlined
def _are_coincident(low: FloatArray, high: FloatArray, a: int, b: int) -> bool:
    for f in range(low.shape[1]):
        if max(high[a, f], high[b, f]) > min(low[a, f], low[b, f]):
            return False
    return True


@kernel
def find_partners(
    tree: Tree,
    leaves: IntArray,
    query: Query,
    summary: tuple[IntArray, IntArray, FloatArray],
) -> None:
    """Run a query for the rows in some leaves.

    The query's labels and cores are in the tree's order; its other arrays are not.
    """
    points, order, start, stop, child, low, high, depth, manhattan = tree
    labels, same, per_label, coincident, core, floor, best, source, target = query
    min_label, max_label, min_core = summary
    nodes, bounds = np.empty(depth + 2, np.intp), np.empty(depth + 2)
    pending, batch = np.empty(LEAF_SIZE, np.intp), np.empty(LEAF_SIZE, np.intp)
    limits, found = np.empty(LEAF_SIZE), np.empty(LEAF_SIZE, np.intp)
    near = np.empty(LEAF_SIZE, np.intp)
    min_distance, previous = coincident if same else -1.0, -1
    for leaf in leaves:
        n_pending = 0
        for i in range(start[leaf], stop[leaf]):
            slot = labels[i] if per_label else order[i]
            if labels[i] >= 0 and floor[order[i]] < best[slot]:
                pending[n_pending] = i
                n_pending += 1
        while n_pending:
            # Rows with one label search together: they can skip the same nodes.
            label, size, n_deferred, bound = labels[pending[0]], 0, 0, 0.0
            has_previous = previous >= 0 and not same and labels[previous] != label
            for w in range(n_pending):
                i = pending[w]
                if labels[i] != label:
                    pending[n_deferred] = i
                    n_deferred += 1
                    continue
                limit = best[label if per_label else order[i]]
                if has_previous:
                    # The last partner found gives a tight bound. It is relaxed so that
                    # the search finds that partner again and ties are unaffected.
                    cost = max(
                        compute_point_distance(points, i, previous, manhattan),
                        core[i],
                        core[previous],
                    )
                    limit = min(limit, cost * (1 + 1e-9) + TINY)
                batch[size], limits[size], found[size] = i, limit, -1
                bound, size = max(bound, limit), size + 1
            n_pending = n_deferred
            nodes[0], bounds[0], top = 0, 0.0, 1
            while top:
                top -= 1
                node = nodes[top]
                if (
                    max(bounds[top], min_core[node]) >= bound
                    or not may_hold_partner(
                        min_label[node], max_label[node], label, same
                    )
                    or (same and _are_coincident(low, high, leaf, node))
                ):
                    continue
                if child[node]:
                    push_children(
                        low,
                        high,
                        leaf,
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
                n_near = 0  # Few points of a leaf are within the batch's bound.
                for j in range(start[node], stop[node]):
                    box_distance = compute_box_distance(
                        points, points, j, low, high, leaf, manhattan
                    )
                    near[n_near] = j
                    n_near += (
                        max(box_distance, core[np.uintp(j)]) < bound
                    ) & is_partner(labels[np.uintp(j)], label, same)
                if not n_near:
                    continue
                max_limit, min_limit = 0.0, np.inf
                for b in range(size):
                    i, limit, partner = batch[b], limits[b], found[b]
                    row_core = core[np.uintp(i)]
                    box_distance = compute_box_distance(
                        points, points, i, low, high, node, manhattan
                    )
                    for c in range(
                        n_near if max(box_distance, row_core) < limit else 0
                    ):
                        distance = compute_point_distance(points, i, near[c], manhattan)
                        cost = max(distance, row_core, core[np.uintp(near[c])])
                        is_better = (cost < limit) & (distance > min_distance)
                        partner = near[c] if is_better else partner
                        limit = cost if is_better else limit
                    limits[b], found[b] = limit, partner
                    max_limit, min_limit = max(max_limit, limit), min(min_limit, limit)
                bound = min_limit if per_label else max_limit
            for b in range(size):
                slot = label if per_label else order[batch[b]]
                if found[b] >= 0 and limits[b] < best[slot]:
                    best[slot], previous = limits[b], found[b]
                    source[slot], target[slot] = order[batch[b]], order[previous]
