"""Leiden community detection on a neighbour graph, as a scikit-learn estimator."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.validation import validate_data

from cvi_tune._kernels import leiden
from cvi_tune._kernels.leiden import Accumulator, Graph
from cvi_tune._typing import Data, FloatArray, IndexArray, IntArray
from cvi_tune.geometry import Geometry, KNNGraph

type Seed = int | np.random.RandomState | None

# Each iteration starts from the previous partition. Later ones gain very little.
_ITERATION_COUNT = 2
# Merges on a level this many times smaller than the graph decide much of the
# modularity and cost little, so that level gets an iteration of its own.
_COARSE_LEVEL_RATIO = 12
_MIN_COARSE_NODES = 100
# On a large level, the next levels do the work of further moves at a lower cost.
_MAX_VISITS_PER_NODE = 1.5
_MIN_VISIT_LIMIT = 20_000
# Nodes are visited in shuffled blocks, because consecutive nodes share cache lines.
_MAX_BLOCK_COUNT = 2048


class Leiden(ClusterMixin, BaseEstimator):
    """Cluster by maximising the modularity of a weighted nearest-neighbour graph.

    The graph has UMAP's fuzzy weights, and the Leiden algorithm partitions it into
    connected communities. Equal samples form one node, so they share a label. On
    large data with many features, Euclidean and cosine neighbours are approximate.

    Parameters
    ----------
    resolution : float, default=1.0
        The weight of modularity's null model. Higher values give more clusters, and
        0 gives the graph's connected components.
    n_neighbors : int, default=15
        The size of each sample's neighbourhood, the sample itself included.
    metric : str or callable, default="euclidean"
        Any scikit-learn metric. With ``"precomputed"``, X is a dense matrix of
        distances or a sparse graph of distances to neighbours, of which each
        sample's nearest ``n_neighbors - 1`` are used.
    random_state : int, RandomState or None, default=None
        The source of the order in which nodes are visited.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each sample's cluster, numbered from 0 by decreasing size. There is no noise.
    n_clusters_ : int
        The number of clusters.
    n_features_in_ : int
        The number of features seen in :meth:`fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X was a frame with string column names.

    References
    ----------
    V. A. Traag, L. Waltman and N. J. van Eck, "From Louvain to Leiden: guaranteeing
    well-connected communities", 2019.

    L. McInnes, J. Healy and J. Melville, "UMAP: Uniform Manifold Approximation and
    Projection for Dimension Reduction", 2018.

    Examples
    --------
    >>> from cvi_tune import Leiden
    >>> X = [[0], [1], [2], [10], [11], [12], [13]]
    >>> Leiden(0.5, n_neighbors=3, random_state=0).fit_predict(X)
    array([1, 1, 1, 0, 0, 0, 0])
    """

    def __init__(
        self,
        resolution: float = 1.0,
        *,
        n_neighbors: int = 15,
        metric: str | Callable[..., float] = "euclidean",
        random_state: Seed = None,
    ) -> None:
        self.resolution = resolution
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.random_state = random_state

    def fit(self, X: Data, y: Any = None) -> Self:
        """Build the neighbour graph and partition it.

        Parameters
        ----------
        X : array-like or sparse matrix
            The samples, or with ``metric="precomputed"`` their distances.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        check_scalar(self.n_neighbors, "n_neighbors", Integral, min_val=2)
        _check_resolution(self.resolution)
        geometry = Geometry(X, self.metric)
        validate_data(self, X, skip_check_array=True)
        self.labels_ = compute_leiden_labels(
            geometry.get_knn_graph(self.n_neighbors), self.resolution, self.random_state
        )
        self.n_clusters_ = int(self.labels_.max()) + 1
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        is_precomputed = self.metric == "precomputed"
        tags.input_tags.pairwise = tags.input_tags.positive_only = is_precomputed
        tags.input_tags.sparse = True
        return tags


def compute_leiden_labels(
    graph: KNNGraph, resolution: float, random_state: Seed
) -> IntArray:
    """Return each row's community, numbered by decreasing size.

    ``graph`` is only read and the kernels release the GIL, so threads can share it.
    """
    _check_resolution(resolution)
    rng = np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))
    adjacency = graph.adjacency
    nodes = (
        adjacency.indptr.view(np.uint32),
        adjacency.indices.view(np.uint32),
        adjacency.data,
        graph.degrees,
    )
    labels = np.arange(len(graph.degrees), dtype=np.uint32)
    if adjacency.nnz:
        penalty = float(resolution) / graph.degrees.sum()
        for _ in range(_ITERATION_COUNT):
            labels = _run_iteration(nodes, penalty, labels, rng)
    row_labels = labels[graph.row_nodes]
    by_size = np.argsort(-np.bincount(row_labels), kind="stable")
    return np.argsort(by_size)[row_labels]


def _check_resolution(resolution: float) -> None:
    check_scalar(resolution, "resolution", Real, min_val=0)
    if not math.isfinite(resolution):
        raise ValueError(f"resolution must be finite, not {resolution}.")


def _run_iteration(
    graph: Graph, penalty: float, labels: IndexArray, rng: np.random.Generator
) -> IndexArray:
    """Improve ``labels`` by moving, refining and aggregating until nothing merges.

    The communities returned are the last level's nodes. Those grew along edges
    only, so they are connected.
    """
    n = len(labels)
    accumulator = (np.zeros(n, np.float32), np.empty(n, np.uint32))
    levels, max_coarse_nodes = [], n // _COARSE_LEVEL_RATIO
    while True:
        order = _draw_node_order(len(labels), rng)
        volumes = _move_nodes(graph, penalty, labels, order, accumulator)
        parts = _refine_communities(graph, penalty, labels, volumes, order, accumulator)
        parts, first_nodes = _renumber_labels(parts)
        if len(first_nodes) == len(labels):
            break
        levels.append(parts)
        labels, _ = _renumber_labels(labels[first_nodes])
        graph = _aggregate_nodes(graph, parts, len(first_nodes), accumulator)
        if _MIN_COARSE_NODES <= len(labels) <= max_coarse_nodes:
            labels = _run_iteration(graph, penalty, labels, rng)
            max_coarse_nodes = 0
    for level in reversed(levels):
        parts = parts.take(level)
    return parts


def _draw_node_order(n: int, rng: np.random.Generator) -> IndexArray:
    block_size = math.ceil(n / _MAX_BLOCK_COUNT)
    starts = block_size * rng.permutation(math.ceil(n / block_size))
    order = np.add.outer(starts, np.arange(block_size))
    return order[order < n].astype(np.uint32)


def _renumber_labels(labels: IndexArray) -> tuple[IndexArray, IntArray]:
    """Return consecutive labels from 0, and the old value of each."""
    is_used = np.zeros(int(labels.max()) + 1, bool)
    is_used[labels] = True
    new_labels = np.cumsum(is_used, dtype=np.uint32) - np.uint32(1)
    return new_labels.take(labels), np.flatnonzero(is_used)


def _move_nodes(
    graph: Graph,
    penalty: float,
    labels: IndexArray,
    order: IndexArray,
    accumulator: Accumulator,
) -> FloatArray:
    """Update ``labels`` in place, and return each community's volume."""
    n = len(labels)
    volumes, sizes = np.zeros(n), np.zeros(n, np.uint32)
    queue, margins = order.copy(), np.full(n, -1, np.float32)
    unused_labels = np.empty(n + 1, np.uint32)
    leiden.move_nodes(
        graph,
        penalty,
        max(int(_MAX_VISITS_PER_NODE * n), _MIN_VISIT_LIMIT),
        labels,
        volumes,
        sizes,
        queue,
        margins,
        unused_labels,
        accumulator,
    )
    return volumes


def _refine_communities(
    graph: Graph,
    penalty: float,
    labels: IndexArray,
    volumes: FloatArray,
    order: IndexArray,
    accumulator: Accumulator,
) -> IndexArray:
    """Return each node's part, as the index of one node in that part."""
    n = len(labels)
    *_, degrees = graph
    parts, part_volumes = np.arange(n, dtype=np.uint32), degrees.copy()
    cuts, is_merged = np.empty(n), np.zeros(n, bool)
    leiden.refine_communities(
        graph,
        penalty,
        labels,
        volumes,
        order,
        parts,
        part_volumes,
        cuts,
        is_merged,
        accumulator,
    )
    return parts


def _aggregate_nodes(
    graph: Graph, parts: IndexArray, part_count: int, accumulator: Accumulator
) -> Graph:
    """Return the graph with one node for each part."""
    indptr, *_ = graph
    n, max_edge_count = len(parts), indptr[-1]
    aggregate = (
        np.zeros(part_count + 1, np.uint32),
        np.empty(max_edge_count, np.uint32),
        np.empty(max_edge_count, np.float32),
        np.zeros(part_count),
    )
    next_member = np.empty(n, np.uint32)
    first_member = np.full(part_count, n, np.uint32)
    leiden.aggregate_nodes(
        graph, parts, next_member, first_member, aggregate, accumulator
    )
    return aggregate
