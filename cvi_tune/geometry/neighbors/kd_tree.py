"""Neighbour searches in few dimensions, by a k-d tree."""

import numpy as np

from cvi_tune._kernels import kdtree
from cvi_tune._kernels.kdtree_neighbors import find_neighbors
from cvi_tune._kernels.kdtree_partners import find_partners, summarize_nodes
from cvi_tune._kernels.nearest import Query
from cvi_tune._kernels.runtime import run_in_spans
from cvi_tune._typing import FloatArray, IntArray
from cvi_tune.geometry.distances import Embedded

_LEAVES_PER_TASK = 100


class KDTreeNeighborSearch:
    """Searches that skip boxes of rows by their distance and their labels."""

    def __init__(self, distances: Embedded) -> None:
        order = distances.canonical_order.copy()
        points = distances.points.take(order, axis=0)
        if points.shape[1] == 1:
            points = np.column_stack([points, np.zeros(len(points))])
        # Allocated for the worst case. Untouched pages use no memory.
        links = np.empty((3, 2 * len(points)), np.intp)
        boxes = np.empty((2, 2 * len(points), points.shape[1]))
        tree = kdtree.Tree(points, order, *links, *boxes, 0, distances.manhattan)  # type: ignore[call-arg]
        count, depth = kdtree.split_nodes(tree)
        nodes = ("start", "stop", "child", "low", "high")
        used = {name: getattr(tree, name)[:count].copy() for name in nodes}
        self._tree = tree = tree._replace(depth=depth, **used)
        leaves = np.flatnonzero(tree.child == 0)
        self._leaves = leaves[np.argsort(tree.start[leaves])]
        self.order = order

    def fill_neighbors(self, distances: FloatArray, indices: IntArray) -> None:
        """Fill sorted neighbour lists that so far hold only each row itself."""
        run_in_spans(
            lambda a, b: find_neighbors(
                self._tree, self._leaves[a:b], distances, indices
            ),
            len(self._leaves),
            _LEAVES_PER_TASK,
        )

    def run_query(self, query: Query) -> None:
        """Improve the query's best partners until they are exact."""
        query = query._replace(
            labels=query.labels[self.order], core=query.core[self.order]
        )
        summary = summarize_nodes(self._tree, query.labels, query.core)
        run_in_spans(
            lambda a, b: find_partners(self._tree, self._leaves[a:b], query, summary),
            len(self._leaves),
            # Rows that share a result cannot be split between threads.
            len(self._leaves) if query.per_label else _LEAVES_PER_TASK,
        )
