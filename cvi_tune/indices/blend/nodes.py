"""The distinct rows of positive weight, which are the nodes of blend's graph."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from cvi_tune._typing import FloatArray, IndexArray, IntArray
from cvi_tune.geometry import Geometry, Neighbors
from cvi_tune.geometry.scan import select_evenly_spaced
from cvi_tune.indices.blend.discrete import shrink_discrete_columns

#: With the row itself and the neighbour that sets the radius, lists have 24 entries.
N_NEIGHBORS = 22
# Small data has one neighbour for this many nodes.
_NODES_PER_NEIGHBOR = 5
# With fewer rows left out, an approximate search is reused and not repeated.
_MIN_REUSED_FRACTION = 0.95


class Nodes(NamedTuple):
    """The rows that each node stands for."""

    #: One row index for each node.
    rows: IntArray
    #: The indices of the other rows, each of which equals a node's row.
    copies: IntArray
    #: The node of each of ``copies``.
    copy_nodes: IntArray

    def sum_by_node(self, values: FloatArray) -> FloatArray:
        """Sum one value per row over the rows of each node."""
        sums = np.bincount(self.copy_nodes, values[self.copies], len(self.rows))
        return sums + values[self.rows]

    def map_to_nodes(self, targets: IntArray) -> Nodes:
        """Merge and renumber nodes, so that node ``i`` becomes ``targets[i]``."""
        _, first = np.unique(targets, return_index=True)
        is_copy = np.ones(len(targets), bool)
        is_copy[first] = False
        return Nodes(
            self.rows[first],
            np.concatenate([self.copies, self.rows[is_copy]]),
            np.concatenate([targets[self.copy_nodes], targets[is_copy]]),
        )

    def get_groups(self, codes: IntArray) -> IndexArray:
        """Return each node's cluster plus 1, or 0 if it is noise or its rows differ."""
        node_codes = codes[self.rows]
        if len(self.copies):
            differs = node_codes[self.copy_nodes] != codes[self.copies]
            node_codes[self.copy_nodes[differs]] = -1
        return (node_codes + 1).astype(np.uint32)


def find_nodes(
    geometry: Geometry, weights: FloatArray, sample_size: int | None
) -> tuple[Nodes, Neighbors]:
    """Return the nodes in canonical order, and each one's nearest other nodes.

    The lists may have gaps, which hold infinity and -1.
    """
    distinct = geometry.distinct_rows
    rows = distinct.members[weights[distinct.members] > 0]
    no_rows = np.empty(0, np.intp)
    targets = np.cumsum(np.diff(distinct.inverse[rows], prepend=-1) != 0) - 1
    count = targets[-1] + 1
    if sample_size is not None and sample_size < count and not geometry.is_sparse_graph:
        is_sampled = np.isin(targets, select_evenly_spaced(sample_size, count))
        rows = rows[is_sampled]
        targets = np.unique(targets[is_sampled], return_inverse=True)[1]
    nodes = Nodes(rows, no_rows, no_rows).map_to_nodes(targets)

    # Unequal rows can be at distance 0, as parallel rows are under the cosine metric.
    while len(nodes.rows) > 1:
        neighbors = _find_node_neighbors(geometry, nodes)
        sources, ranks = np.nonzero(neighbors.distances <= _get_tolerance(geometry))
        if not len(sources):
            return nodes, neighbors
        edges = sparse.coo_array(
            (np.ones(len(sources)), (sources, neighbors.indices[sources, ranks])),
            shape=(len(nodes.rows),) * 2,
        )
        nodes = nodes.map_to_nodes(connected_components(edges, directed=False)[1])
    return nodes, Neighbors(np.full((1, 1), np.inf), np.full((1, 1), -1, np.int32))


def _get_tolerance(geometry: Geometry) -> float:
    """Return the greatest distance that is a rounding error between equal rows."""
    return 1e-14 if geometry.metric.name in ("cosine", "correlation") else 0.0


def _find_node_neighbors(geometry: Geometry, nodes: Nodes) -> Neighbors:
    n = len(nodes.rows)
    # A few rows still need edges, but a few values with many copies are clusters.
    min_count = 3 if len(nodes.copies) < n else 0
    count = min(N_NEIGHBORS, max(n // _NODES_PER_NEIGHBOR, min_count), n - 2)
    width = count + 2

    own_geometry = shrink_discrete_columns(geometry, nodes.rows, count)
    is_reusable = (
        n == geometry.n
        or geometry.is_sparse_graph
        or (
            geometry.uses_approximate_neighbors
            and n >= _MIN_REUSED_FRACTION * geometry.n
        )
    )
    if own_geometry is None and is_reusable:
        return _select_node_lists(geometry.find_approximate_neighbors(width), nodes)
    if own_geometry is None:
        own_geometry = geometry.take_rows(nodes.rows)
    distances, indices = own_geometry.find_approximate_neighbors(width)
    return Neighbors(distances[:, 1:].copy(), indices[:, 1:].copy())


def _select_node_lists(row_lists: Neighbors, nodes: Nodes) -> Neighbors:
    """Turn lists of rows into lists of nodes, with gaps for absent rows and copies."""
    # The last entry maps the padding, -1, to itself.
    node_of_row = np.full(len(row_lists.indices) + 1, -1, np.int32)
    node_of_row[nodes.rows] = np.arange(len(nodes.rows))
    node_of_row[nodes.copies] = nodes.copy_nodes
    listed = node_of_row[row_lists.indices[nodes.rows]]
    indices = listed[:, 1:]
    is_gap = (indices < 0) | (indices == listed[:, :-1]) | (indices == listed[:, :1])
    # A sparse graph may store fewer neighbours than were requested.
    width = np.flatnonzero(~is_gap.all(axis=0)).max(initial=0) + 1
    distances = row_lists.distances[nodes.rows, 1 : width + 1]
    distances[is_gap[:, :width]] = np.inf
    return Neighbors(distances, np.where(is_gap[:, :width], -1, indices[:, :width]))
