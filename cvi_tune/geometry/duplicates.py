"""Groups of equal rows, and neighbour lists with and without their copies."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from cvi_tune._typing import IntArray
from cvi_tune.geometry.distances import get_rows_per_chunk
from cvi_tune.geometry.neighbors.base import Neighbors


class DistinctRows(NamedTuple):
    """Groups of equal rows, in an order that depends on their contents alone."""

    #: All row indices, group by group.
    members: IntArray
    #: Each group's first index in ``members``.
    starts: IntArray
    #: Each group's size.
    counts: IntArray
    #: Each row's group.
    inverse: IntArray

    @property
    def representatives(self) -> IntArray:
        """One row index for each group."""
        return self.members[self.starts]


def _make_distinct_rows(members: IntArray, is_start: np.ndarray) -> DistinctRows:
    """Return the groups of consecutive ``members`` that begin at ``is_start``."""
    starts = np.flatnonzero(is_start)
    inverse = np.empty(len(members), np.int32)
    inverse[members] = np.cumsum(is_start) - 1
    return DistinctRows(members, starts, np.diff(starts, append=len(members)), inverse)


def group_equal_rows(data: Any, canonical_order: IntArray) -> DistinctRows:
    """Group the equal rows of an array or CSR matrix, which that order has adjacent."""
    is_start = np.ones(len(canonical_order), bool)
    step = len(is_start) if sparse.issparse(data) else get_rows_per_chunk(data)
    for start in range(1, len(is_start), step):
        rows = data[canonical_order[start - 1 : start + step]]
        differences = (rows[1:] != rows[:-1]).sum(axis=1)
        is_start[start : start + step] = np.ravel(differences) > 0
    return _make_distinct_rows(canonical_order, is_start)


def group_coincident_rows(distances: Any, canonical_order: IntArray) -> DistinctRows:
    """Group the rows at distance zero, which in a CSR matrix must be stored."""
    if sparse.issparse(distances):
        zeros = distances.copy()
        zeros.data = distances.data == 0
        zeros.eliminate_zeros()
        _, labels = connected_components(zeros, directed=False)
    else:
        labels = np.array([row.argmin() for row in distances])  # The first zero.
    _, first_ranks, groups = np.unique(
        labels[canonical_order], return_index=True, return_inverse=True
    )
    keys = first_ranks[groups]
    by_group = np.argsort(keys, kind="stable")
    is_start = np.diff(keys[by_group], prepend=-1) > 0
    return _make_distinct_rows(canonical_order[by_group], is_start)


def list_row_neighbors(
    neighbors: Neighbors, distinct: DistinctRows, k: int
) -> Neighbors:
    """Turn each group's list of groups into each row's list of rows, itself first."""
    distances, indices = expand_to_rows(neighbors, distinct, k)
    distances, indices = distances[distinct.inverse], indices[distinct.inverse]
    rows = np.flatnonzero(indices[:, 0] != np.arange(len(indices)))
    is_own = indices[rows] == rows[:, None]
    indices[rows] = np.where(is_own, indices[rows, :1], indices[rows])
    indices[rows, 0] = rows
    return Neighbors(distances, indices)


def expand_to_rows(neighbors: Neighbors, distinct: DistinctRows, k: int) -> Neighbors:
    """Turn sorted lists of groups into lists of their first ``k`` rows."""
    distances, groups = neighbors.distances[:, :k], neighbors.indices[:, :k]
    if len(distinct.counts) == len(distinct.members):
        return Neighbors(distances, distinct.members.astype(np.int32)[groups])
    expanded = Neighbors(
        np.empty((len(groups), k)), np.empty((len(groups), k), np.int32)
    )
    lists = np.arange(len(groups))
    column, copy_index = np.zeros((2, len(groups)), np.intp)
    for rank in range(k):
        group = groups[lists, column]
        expanded.distances[:, rank] = distances[lists, column]
        expanded.indices[:, rank] = distinct.members[
            distinct.starts[group] + copy_index
        ]
        is_exhausted = copy_index + 1 == distinct.counts[group]
        column += is_exhausted
        copy_index = np.where(is_exhausted, 0, copy_index + 1)
    return expanded
