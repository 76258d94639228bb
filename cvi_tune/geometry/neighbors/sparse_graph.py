"""Neighbour lists read from a sparse matrix of precomputed distances."""

import numpy as np
from scipy import sparse

from cvi_tune._typing import IntArray
from cvi_tune.geometry.duplicates import DistinctRows
from cvi_tune.geometry.neighbors.base import Neighbors


def list_stored_neighbors(
    graph: sparse.csr_matrix, k: int, tie_ranks: IntArray | None = None
) -> Neighbors:
    """Return each row's ``k`` nearest stored columns, padded with infinity and -1.

    Equal distances are ordered by the columns' ``tie_ranks``, by default their indices.
    """
    n, counts = graph.shape[0], np.diff(graph.indptr)
    lists = Neighbors(np.full((n, k), np.inf), np.full((n, k), -1, np.int32))
    # Rows of one length sort as one array, which is far faster than a global sort.
    for count in np.unique(counts):
        rows = np.flatnonzero(counts == count)
        entries = graph.indptr[rows, None] + np.arange(count)
        distances, columns = graph.data[entries], graph.indices[entries]
        ranks = columns if tie_ranks is None else tie_ranks[columns]
        nearest = np.lexsort((ranks, distances))[:, :k]
        lists.distances[rows, :count] = np.take_along_axis(distances, nearest, axis=1)
        lists.indices[rows, :count] = np.take_along_axis(columns, nearest, axis=1)
    return lists


def list_graph_neighbors(
    graph: sparse.csr_matrix, k: int, tie_ranks: IntArray | None = None
) -> Neighbors:
    """Return ``list_stored_neighbors`` of a square graph, each row itself first."""
    others = list_stored_neighbors(graph, k - 1, tie_ranks)
    rows = np.arange(graph.shape[0], dtype=np.int32)
    return Neighbors(
        np.column_stack([np.zeros(len(rows)), others.distances]),
        np.column_stack([rows, others.indices]),
    )


def compute_graph_order(graph: sparse.csr_matrix) -> IntArray:
    """Return the row indices in an order that depends on their distances alone."""
    # Sums of integers, unlike sums of floats, ignore the order of the columns.
    bits = graph.data.astype(np.float64).view(np.uint64)
    totals = np.cumulative_sum(bits, include_initial=True)
    return np.argsort(np.diff(totals[graph.indptr]), kind="stable")


def contract_graph(
    graph: sparse.csr_matrix, distinct: DistinctRows
) -> sparse.csr_matrix:
    """Return the least stored distance from each group of rows to each other one."""
    n, entries = len(distinct.counts), graph.tocoo()
    sources, targets = distinct.inverse[entries.row], distinct.inverse[entries.col]
    kept = np.flatnonzero(sources != targets)
    if n < graph.shape[0]:
        kept = kept[np.argsort(entries.data[kept])]
        pairs = sources[kept].astype(np.int64) * n + targets[kept]
        kept = kept[np.unique(pairs, return_index=True)[1]]
    return sparse.csr_matrix(
        (entries.data[kept], (sources[kept], targets[kept])), shape=(n, n)
    )
