"""The minimum spanning tree of mutual reachability, as a dendrogram."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cvi_tune._kernels.nearest import Query
from cvi_tune._kernels.spanning import join_components, link_edges, update_listed_edges
from cvi_tune._typing import FloatArray, IntArray
from cvi_tune.geometry.neighbors.base import NeighborSearch


class SpanningTree(NamedTuple):
    """Edges by weight. Nodes below ``n`` are rows; edge ``t`` is ``n + t``."""

    #: Each row's core distance.
    core: FloatArray
    #: ``max(distance, core[i], core[j])`` of each edge.
    weights: FloatArray
    #: The two rows of each edge.
    ends: IntArray
    #: The two nodes that each edge merges.
    children: IntArray
    #: The number of rows under each node.
    sizes: IntArray


def build_spanning_tree(
    neighbor_search: NeighborSearch,
    core: FloatArray,
    neighbors: tuple[FloatArray, IntArray],
    width: int,
    expand: Callable[[FloatArray], FloatArray],
) -> SpanningTree:
    """Run Boruvka's algorithm on reduced cores and neighbour distances.

    Ties are broken in the finder's order, which ignores the order of the rows. Only
    ``width`` neighbours are read, so ties do not depend on what else is cached.
    """
    n = len(core)
    labels = np.empty(n, np.intp)
    labels[neighbor_search.order] = np.arange(n)
    floor, cursor = core.copy(), np.ones(n, np.int32)
    ends, weights, n_edges = np.empty((n - 1, 2), np.int32), np.empty(n - 1), 0
    while n_edges < n - 1:
        best = np.full(n - n_edges, np.inf)
        source, target = np.empty((2, len(best)), np.intp)
        query = Query(labels, False, True, 0.0, core, floor, best, source, target)
        update_listed_edges(query, neighbor_search.order, *neighbors, width, cursor)
        neighbor_search.run_query(query)
        n_edges = join_components(query, ends, weights, n_edges)
    tree = link_spanning_tree(expand(core.copy()), ends, weights)
    expand(tree.weights)
    return tree


def link_spanning_tree(
    core: FloatArray, ends: IntArray, weights: FloatArray
) -> SpanningTree:
    """Sort a tree's edges by weight, and build their dendrogram."""
    by_weight = np.argsort(weights)
    ends = ends.take(by_weight, axis=0)
    children, sizes = np.empty_like(ends), np.ones(2 * len(core) - 1, np.int32)
    link_edges(ends, children, sizes)
    return SpanningTree(core, weights[by_weight], ends, children, sizes)
