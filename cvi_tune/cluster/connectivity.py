"""A connected neighbour graph, for agglomerative clustering in linear memory."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from cvi_tune._typing import Data
from cvi_tune.geometry import Geometry

_NEIGHBOR_COUNT = 10


def build_connectivity(
    X: Data, metric: str | Callable[..., float] = "euclidean"
) -> sparse.csr_array:
    """Return the nearest-neighbour graph joined with the minimum spanning tree.

    The tree connects the graph. scikit-learn would connect it through the distances
    between whole components, which takes quadratic memory.
    """
    geometry = Geometry(X, metric)
    neighbors = geometry.neighbors(_NEIGHBOR_COUNT + 1).indices[:, 1:]
    tree_edges = geometry.get_spanning_tree(1).ends
    rows = np.repeat(np.arange(geometry.n, dtype=np.int32), neighbors.shape[1])
    sources = np.concatenate([rows, tree_edges[:, 0]])
    targets = np.concatenate([neighbors.ravel(), tree_edges[:, 1]])
    shape = geometry.n, geometry.n
    return sparse.csr_array((np.ones(len(sources)), (sources, targets)), shape)
