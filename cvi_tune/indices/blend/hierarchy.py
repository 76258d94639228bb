"""Approximate average-linkage clustering of a sparse graph, in near-linear time."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from cvi_tune._kernels import links
from cvi_tune._typing import FloatArray, IndexArray, IntArray


class Level(NamedTuple):
    """One partition of a hierarchy. Its groups are called branches."""

    #: The branch that holds each branch of the level below, or each node.
    parents: IndexArray
    #: The strength of the edges that leave each branch.
    cuts: FloatArray


def get_csr_arrays(
    graph: sparse.csr_array,
) -> tuple[IndexArray, IndexArray, FloatArray]:
    """Return ``indptr``, ``indices`` and ``data`` in the types that kernels take."""
    indptr, indices = (
        array.astype(np.int32, copy=False).view(np.uint32)
        for array in (graph.indptr, graph.indices)
    )
    return indptr, indices, graph.data


def build_hierarchy(graph: sparse.csr_array, sizes: FloatArray) -> list[Level]:
    """Return levels from the single nodes up to the connected components.

    Each round halves a threshold, and merges every branch with its best partner if
    their average linkage reaches it.
    """
    levels = []
    parents, threshold = np.arange(len(sizes), dtype=np.int32), np.inf
    while True:
        n = len(sizes)
        partners, linkages, cuts = np.empty(n, np.int32), np.empty(n), np.empty(n)
        links.find_best_partners(
            *get_csr_arrays(graph), sizes, partners, linkages, cuts
        )
        levels.append(Level(parents.astype(np.uint32), cuts))
        if not linkages.any():
            return levels
        threshold = min(threshold, np.median(linkages[linkages > 0]) * 2) / 2
        stays = np.flatnonzero(linkages < threshold * (1 - links.TIE_TOLERANCE))
        partners[stays] = stays
        count, parents = connected_components(
            _make_assignment(partners, n), directed=False
        )
        assignment = _make_assignment(parents, count)
        graph = assignment.T.tocsr() @ (graph @ assignment)
        sizes = np.bincount(parents, sizes)


def _make_assignment(columns: IntArray, n_columns: int) -> sparse.csr_array:
    """Return the matrix with a single 1 in each row, at ``columns``."""
    n = len(columns)
    indptr = np.arange(n + 1, dtype=np.int32)
    return sparse.csr_array((np.ones(n), columns, indptr), shape=(n, n_columns))


def sort_hierarchy(levels: list[Level]) -> tuple[IntArray, list[Level]]:
    """Renumber every level so that each branch is a range of consecutive nodes.

    Also returns the old index of each node.
    """
    order = np.arange(len(levels[-1].cuts))
    sorted_levels = []
    for parents, cuts in reversed(levels):
        new_parents = np.argsort(order)[parents]
        cuts, order = cuts[order], np.argsort(new_parents, kind="stable")
        sorted_levels.append(Level(new_parents[order].astype(np.uint32), cuts))
    return order, sorted_levels[::-1]
