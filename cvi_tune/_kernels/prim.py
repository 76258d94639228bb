"""Prim's minimum spanning tree of a sparse graph."""

import heapq

import numpy as np

from cvi_tune._kernels.runtime import kernel
from cvi_tune._typing import FloatArray, IntArray


@kernel
def grow_prim_tree(
    indptr: IntArray,
    targets: IntArray,
    costs: FloatArray,
    ends: IntArray,
    weights: FloatArray,
) -> None:
    """Fill the edges of a connected graph's tree, in the order that they are added.

    The tree grows from node 0. Ties go to the lowest node, from its earliest source.
    """
    node_count = len(indptr) - 1
    best_costs, sources = np.full(node_count, np.inf), np.zeros(node_count, np.int32)
    is_added, edge_count = np.zeros(node_count, np.bool_), 0
    heap = [(0.0, np.int64(0))]
    while heap:
        cost, node = heapq.heappop(heap)
        if is_added[node]:
            continue
        is_added[node] = True
        if node:
            ends[edge_count, 0], ends[edge_count, 1] = sources[node], node
            weights[edge_count] = cost
            edge_count += 1
        for edge in range(indptr[node], indptr[node + 1]):
            target = np.int64(targets[edge])
            if not is_added[target] and costs[edge] < best_costs[target]:
                best_costs[target], sources[target] = costs[edge], node
                heapq.heappush(heap, (costs[edge], target))
