"""The rules against degenerate partitions, which most published indices reward.

Beside one dominant cluster, the distance to a few stray rows counts as separation.
Unbalanced data differs in two ways: its minority is separated in the neighbour graph,
and its majority is connected there.
"""

import numpy as np
from scipy.sparse.csgraph import connected_components

from cvi_tune._memo import Memo
from cvi_tune._typing import BoolArray, FloatArray, IntArray
from cvi_tune.geometry import Geometry
from cvi_tune.indices.partition import Partition
from cvi_tune.search.rejection import Rejection, RejectionCode

_DOMINANT_FRACTION = 0.9
_NEIGHBOR_COUNT = 10
_MIN_CLUSTER_SIZE = 5
# The minority needs this fraction of the clustered rows, or else this many rows.
_MINORITY_FRACTION, _MINORITY_SIZE = 0.005, 25
# The fraction of a separated cluster's edges that may be cut. Chance separates a few
# rows more easily than many, so the limit is reached at the given size.
_MAX_CUT_FRACTION, _FULL_CUT_SIZE = 0.2, 100
_MIN_GRID_CELLS = 10

_DOMINANCE_REJECTION = Rejection(
    RejectionCode.DEGENERATE,
    f"degenerate: one cluster holds over {_DOMINANT_FRACTION:.0%} of the clustered "
    "rows, and the data is not that unbalanced",
)
_GRID_REJECTION = Rejection(
    RejectionCode.DEGENERATE,
    "degenerate: the clusters are single values of rounded data",
)


class DegeneracyTest:
    """Tells degenerate partitions from those of unbalanced data. It is thread-safe."""

    def __init__(self, geometry: Geometry, sample_weight: FloatArray | None) -> None:
        self._geometry, self._memo = geometry, Memo()
        self._weights = np.ones(geometry.n)
        if sample_weight is not None:
            # Weights below 1 give relative importance, not fractions of a row.
            self._weights = sample_weight / min(1.0, sample_weight.mean())

    def find_violation(self, partition: Partition) -> Rejection | None:
        """Return a rejection if the partition is degenerate."""
        return self._check_dominance(partition) or self._check_grid_cells(partition)

    def _check_grid_cells(self, partition: Partition) -> Rejection | None:
        """Reject one cluster per value of rounded data, which has no scatter."""
        if partition.k < _MIN_GRID_CELLS or not self._memo.get("grid", self._is_grid):
            return None
        representatives = self._geometry.distinct_rows.representatives
        cell_count = np.count_nonzero(partition.codes[representatives] >= 0)
        return _GRID_REJECTION if 2 * partition.k > cell_count else None

    def _is_grid(self) -> bool:
        """Tell whether most rows are repeats, and one grid step from another row."""
        geometry = self._geometry
        if 2 * geometry.count_distinct() > self._weights.sum():
            return False
        spacings = geometry.compute_spacings()
        return bool(np.median(spacings) <= (1 + 1e-6) * spacings.min())

    def _check_dominance(self, partition: Partition) -> Rejection | None:
        sizes = np.bincount(partition.codes + 1, self._weights)[1:]
        dominant = int(sizes.argmax())
        if sizes[dominant] <= _DOMINANT_FRACTION * sizes.sum():
            return None
        is_minority = sizes >= _MIN_CLUSTER_SIZE
        is_minority[dominant] = False
        required_size = min(_MINORITY_FRACTION * sizes.sum(), _MINORITY_SIZE)
        if sizes[is_minority].sum() < required_size:
            return _DOMINANCE_REJECTION
        max_cuts = _MAX_CUT_FRACTION * np.minimum(sizes / _FULL_CUT_SIZE, 1)
        is_minority &= self._compute_cut_fractions(partition) <= max_cuts
        if sizes[is_minority].sum() < required_size:
            return _DOMINANCE_REJECTION
        return (
            None
            if self._is_connected(partition.codes == dominant)
            else _DOMINANCE_REJECTION
        )

    def _get_neighbor_indices(self) -> IntArray:
        def find_indices() -> IntArray:
            neighbors = self._geometry.find_approximate_neighbors(_NEIGHBOR_COUNT + 1)
            return neighbors.indices[:, 1:]

        return self._memo.get("neighbors", find_indices)

    def _compute_cut_fractions(self, partition: Partition) -> FloatArray:
        """Return the edges that enter or leave each cluster, per edge of its rows."""
        # Shifted by one, so that group 0 is noise.
        groups, sizes = partition.codes + 1, np.append(0, partition.sizes)
        neighbor_groups = groups[self._get_neighbor_indices()]
        rows, ranks = np.nonzero(neighbor_groups != groups[:, None])
        sources, targets = groups[rows], neighbor_groups[rows, ranks]
        # A cluster of m rows can supply only m - 1 neighbours to its own rows.
        leaving = np.bincount(sources[ranks < sizes[sources] - 1], minlength=len(sizes))
        entering = np.bincount(targets[sources > 0], minlength=len(sizes))
        edge_counts = partition.sizes * neighbor_groups.shape[1]
        return (leaving + entering)[1:] / edge_counts

    def _is_connected(self, is_member: BoolArray) -> bool:
        """Tell whether nearly all of a cluster lies in one component of the graph."""
        components = self._memo.get("components", self._label_components)
        sizes = np.bincount(components[is_member], self._weights[is_member])
        return bool(sizes.max() >= _DOMINANT_FRACTION * sizes.sum())

    def _label_components(self) -> IntArray:
        # Among repeated rows, all neighbours would be copies of the row itself.
        graph = self._geometry.get_knn_graph(_NEIGHBOR_COUNT + 1)
        return connected_components(graph.adjacency, directed=False)[1][graph.row_nodes]
