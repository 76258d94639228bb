"""The steps of Boruvka's spanning tree, and the dendrogram of its edges."""

import numpy as np

from cvi_tune._kernels.nearest import Query
from cvi_tune._kernels.runtime import inlined, kernel
from cvi_tune._typing import FloatArray, IntArray


@inlined
def find_root(parent: IntArray, item: int) -> int:
    """Follow a union-find forest to the root, halving the path."""
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@kernel
def update_listed_edges(
    query: Query,
    order: IntArray,
    distances: FloatArray,
    indices: IntArray,
    width: int,
    cursor: IntArray,
) -> None:
    """Seed each component's lightest edge from the first ``width`` neighbours.

    ``cursor`` skips the neighbours that have joined the row's component for good.
    A row whose list proves its best edge has its floor raised, so it does not search.
    """
    labels, _, _, _, core, floor, best, source, target = query
    for row in order:
        label, at = labels[row], cursor[row]
        if at == width or floor[row] >= best[label]:
            continue
        while at < width and labels[indices[row, at]] == label:
            at += 1
        cursor[row] = at
        limit = best[label]
        while at < width and max(distances[row, at], core[row]) < limit:
            other = indices[row, at]
            cost = max(distances[row, at], core[row], core[other])
            if cost < limit and labels[other] != label:
                limit = best[label] = cost
                source[label], target[label] = row, other
            at += 1
        proven = limit if at < width else min(limit, distances[row, width - 1])
        floor[row] = max(floor[row], proven)


@kernel
def join_components(
    query: Query, ends: IntArray, weights: FloatArray, n_edges: int
) -> int:
    """Add each component's lightest edge, renumber, and return the edges so far."""
    labels, _, _, _, _, floor, best, source, target = query
    parent = np.arange(len(best))
    for label in range(len(best)):
        a, b = find_root(parent, label), find_root(parent, labels[target[label]])
        if a != b:
            parent[max(a, b)] = min(a, b)
            ends[n_edges, 0], ends[n_edges, 1] = source[label], target[label]
            weights[n_edges] = best[label]
            n_edges += 1
    renumbered, count = np.empty(len(best), np.intp), 0
    for label in range(len(best)):
        root = find_root(parent, label)
        renumbered[label] = count if root == label else renumbered[root]
        count += root == label
    for row in range(len(labels)):
        floor[row] = max(floor[row], best[labels[row]])
        labels[row] = renumbered[labels[row]]
    return n_edges


@kernel
def link_edges(ends: IntArray, children: IntArray, sizes: IntArray) -> None:
    """Fill the dendrogram of sorted edges: edge ``t`` makes node ``n + t``."""
    n = len(ends) + 1
    parent = np.arange(2 * n - 1)
    for t in range(n - 1):
        a, b = find_root(parent, ends[t, 0]), find_root(parent, ends[t, 1])
        parent[a] = parent[b] = n + t
        children[t, 0], children[t, 1] = a, b
        sizes[n + t] = sizes[a] + sizes[b]
