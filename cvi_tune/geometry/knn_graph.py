"""The weighted, undirected nearest-neighbour graph that Leiden partitions."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from cvi_tune._kernels.runtime import thread_map
from cvi_tune._typing import FloatArray, IntArray
from cvi_tune.geometry.duplicates import DistinctRows
from cvi_tune.geometry.neighbors.base import Neighbors

_NEWTON_STEPS = 6
_ROWS_PER_TASK = 4096
# Every listed neighbour keeps an edge, so that ties cannot disconnect the graph.
_MIN_WEIGHT = 1e-4


class KNNGraph(NamedTuple):
    """A graph with one node for each distinct row. It must not be modified."""

    #: Symmetric positive float32 weights with int32 indices and an empty diagonal.
    adjacency: sparse.csr_array
    #: The sum of each node's weights.
    degrees: FloatArray
    #: Each row's node. Adjacent nodes have close indices, whatever the row order.
    row_nodes: IntArray


def build_knn_graph(
    neighbors: Neighbors, distinct: DistinctRows, n_neighbors: int
) -> KNNGraph:
    """Join the neighbour lists of the distinct rows by a fuzzy union, as UMAP does.

    An edge is multiplied by the lesser of its nodes' row counts. Repeating every row
    therefore changes nothing, and one much-repeated row does not dominate.
    """
    distances, indices = neighbors.distances[:, 1:], neighbors.indices[:, 1:]
    counts = distinct.counts
    if len(counts) <= n_neighbors:
        # The graph would be complete, so copies count towards n_neighbors.
        copies = counts[neighbors.indices]
        is_listed = np.cumsum(copies, axis=1)[:, :-1] < n_neighbors
        distances = np.where(is_listed, distances, np.inf)

    blocks = np.split(distances, range(_ROWS_PER_TASK, len(counts), _ROWS_PER_TASK))
    weights = np.concatenate(list(thread_map(compute_fuzzy_weights, blocks)))
    is_edge = weights > 0
    # Sorting by distances gives features and their precomputed graph one node order.
    radii = np.sum(distances, axis=1, where=is_edge)
    order = np.argsort(radii, kind="stable")
    directed = _make_adjacency(weights, indices, is_edge, order)
    transposed = directed.T.tocsr()
    adjacency = directed + transposed - directed.multiply(transposed)

    by_locality = reverse_cuthill_mckee(adjacency, symmetric_mode=True)
    adjacency = _permute_nodes(adjacency, by_locality)
    order = order[by_locality]
    if counts.max() > counts.min():
        factors = (counts[order] / counts.min()).astype(np.float32)
        source_factors = np.repeat(factors, np.diff(adjacency.indptr))
        adjacency.data *= np.minimum(source_factors, factors[adjacency.indices])
    degrees = adjacency @ np.ones(len(order))
    return KNNGraph(adjacency, degrees, _invert_permutation(order)[distinct.inverse])


def compute_fuzzy_weights(distances: FloatArray) -> np.ndarray:
    """Return ``exp(-rate * (distance - nearest distance))`` for sorted lists.

    Each row's rate makes its weights sum to ``log2(neighbour count + 1)``. An
    infinite distance is padding, and gets the weight 0.
    """
    is_listed = np.isfinite(distances.T, order="C")
    gaps = np.zeros(is_listed.shape)
    np.subtract(distances.T, distances.T[:1], out=gaps, where=is_listed)
    largest = gaps.max(axis=0, initial=0)
    gaps = (gaps / np.where(largest > 0, largest, 1)).astype(np.float32)
    target = np.log2(np.maximum(is_listed.sum(axis=0), 1) + 1, dtype=np.float32)

    # The logarithm of the sum is convex in the rate, so Newton's method converges
    # from below. Where ties alone exceed the target, the rate grows without limit.
    weights = is_listed.astype(np.float32)
    for _ in range(_NEWTON_STEPS):
        total = np.maximum(weights.sum(axis=0), 1)
        slope = np.maximum((weights * gaps).sum(axis=0) / total, 1e-12)
        weights *= np.exp(-gaps * np.maximum(np.log(total / target) / slope, 0))
    return (np.maximum(weights, _MIN_WEIGHT) * is_listed).T


def _invert_permutation(order: IntArray) -> IntArray:
    inverse = np.empty(len(order), np.int32)
    inverse[order] = np.arange(len(order))
    return inverse


def _make_adjacency(
    weights: np.ndarray, indices: IntArray, is_edge: np.ndarray, order: IntArray
) -> sparse.csr_array:
    """Return the directed graph of the lists, with node ``i`` for list ``order[i]``."""
    indptr = np.cumulative_sum(
        is_edge.sum(axis=1), dtype=np.int32, include_initial=True
    )
    shape = len(order), len(order)
    directed = sparse.csr_array((weights[is_edge], indices[is_edge], indptr), shape)
    return _permute_nodes(directed, order)


def _permute_nodes(adjacency: sparse.csr_array, order: IntArray) -> sparse.csr_array:
    rows = adjacency[order]
    indices = _invert_permutation(order)[rows.indices]
    return sparse.csr_array(
        (rows.data, indices, rows.indptr.astype(np.int32)), adjacency.shape
    )
