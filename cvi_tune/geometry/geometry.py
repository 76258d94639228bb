"""Validated rows, their metric, and the label-free structures built on them."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from cvi_tune._kernels.nearest import Query
from cvi_tune._memo import Memo
from cvi_tune._typing import BoolArray, Data, FloatArray, IntArray, Params
from cvi_tune.geometry import validation
from cvi_tune.geometry.distances import Differences, Distances, make_distances
from cvi_tune.geometry.duplicates import (
    DistinctRows,
    expand_to_rows,
    group_coincident_rows,
    group_equal_rows,
    list_row_neighbors,
)
from cvi_tune.geometry.knn_graph import KNNGraph, build_knn_graph
from cvi_tune.geometry.metric import Metric
from cvi_tune.geometry.neighbors import sparse_graph
from cvi_tune.geometry.neighbors.approximate import ApproximateNeighborSearch
from cvi_tune.geometry.neighbors.base import Neighbors, NeighborSearch
from cvi_tune.geometry.neighbors.brute import BruteNeighborSearch
from cvi_tune.geometry.neighbors.kd_tree import KDTreeNeighborSearch
from cvi_tune.geometry.neighbors.query import (
    TreeQuery,
    query_by_scan,
    query_precomputed,
)
from cvi_tune.geometry.spanning import SpanningTree, build_spanning_tree

# With shorter lists, too many edges of a spanning tree need a search.
_SPANNING_NEIGHBORS = 8
_LISTED_NEIGHBORS = 40_000_000
_CACHED_TREE_ROWS = 10_000_000
_CACHED_GRAPHS = 4
_MAX_TREE_FEATURES = 10  # For queries by new rows.
# Below this many features a k-d tree is fast at any number of rows.
_MIN_APPROXIMATE_FEATURES = 7
_MAX_APPROXIMATE_FEATURES = 2**17  # Beyond it, dot products of int8 codes overflow.
_MIN_APPROXIMATE_ROWS = 4096
# An exact search costs about n * n * (n_features + 32). This is about half a second.
_MAX_EXACT_COST = 2e10


class Geometry:
    """One data set in one metric. Structures are built on first use and shared.

    Results are in the caller's row order and units. Ties are broken in an order that
    depends on the rows' contents alone. All methods are thread-safe.

    Parameters
    ----------
    X : array-like, frame or sparse matrix
        Rows of features, or with ``metric="precomputed"`` their distances: a dense
        matrix, or a sparse graph of each row's distances to its neighbours.
    metric : str or callable, default="euclidean"
        Any scikit-learn metric.
    metric_params : dict, optional
        The metric's keyword arguments.

    Attributes
    ----------
    native_data : ndarray or CSR matrix
        The validated X. Unlike ``data``, dense float32 features stay float32.
    """

    def __init__(
        self,
        X: Data,
        metric: str | Callable[..., float] | Metric = "euclidean",
        metric_params: Params | None = None,
    ) -> None:
        self.metric = Metric.from_name(metric, metric_params)
        self.column_names = validation.get_column_names(X)
        if self.metric.name != "precomputed":
            features = validation.check_features(X, keep_float32=True)
            # A copy, so that the caller's later edits cannot invalidate the caches.
            self.native_data = features.copy()
        elif sparse.issparse(X):
            self.native_data = validation.check_neighbor_graph(X)
        else:
            self.native_data = validation.check_distance_matrix(X)
        if self.metric.name == "haversine":
            validation.require_radians(self.native_data)
        self.n: int = self.native_data.shape[0]
        self._reset_caches()

    def _reset_caches(self) -> None:
        self._search_state: tuple[np.ndarray, ...] | None = None
        self._memo = Memo()
        self._trees = Memo(max(2, _CACHED_TREE_ROWS // self.n))
        self._graphs = Memo(_CACHED_GRAPHS)
        self._lists_lock = threading.Lock()
        self._lists = Neighbors(np.empty((self.n, 0)), np.empty((self.n, 0), np.int32))

    def __getstate__(self) -> dict[str, Any]:
        state = {k: v for k, v in vars(self).items() if not k.startswith("_")}
        state["data"] = state.pop("native_data")
        # With it, query_neighbors need not repeat the approximate search.
        state["search_state"] = self._search_state
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.native_data = vars(self).pop("data")
        self._reset_caches()
        self._search_state = vars(self).pop("search_state", None)

    @property
    def data(self) -> Any:
        """The features in float64, converted on first use, or the distances."""
        if self.metric.name == "precomputed":
            return self.native_data
        return self._memo.get(
            "data", lambda: self.native_data.astype(np.float64, copy=False)
        )

    @property
    def is_sparse_graph(self) -> bool:
        """Whether only the distances between neighbours are known."""
        return self.metric.name == "precomputed" and sparse.issparse(self.native_data)

    @property
    def uses_approximate_neighbors(self) -> bool:
        """Whether ``find_approximate_neighbors`` can differ from ``neighbors``."""
        n_features = self.native_data.shape[1]
        return (
            self.metric in (Metric("euclidean"), Metric("cosine"))
            and not sparse.issparse(self.native_data)
            and _MIN_APPROXIMATE_FEATURES <= n_features <= _MAX_APPROXIMATE_FEATURES
            and self.n > _MIN_APPROXIMATE_ROWS
            and self.n**2 * (n_features + 32) > _MAX_EXACT_COST
        )

    @property
    def distances(self) -> Distances:
        """The source of distance tiles."""
        if self.is_sparse_graph:
            raise ValueError(
                "X is a sparse precomputed neighbour graph, but this needs distances "
                "that it does not store. Only Leiden, DBSCAN and the default index "
                "take such a graph; otherwise pass features or a dense distance matrix."
            )
        return self._memo.get(
            "distances", lambda: make_distances(self.native_data, self.metric)
        )

    @property
    def canonical_order(self) -> IntArray:
        """Row indices in an order that depends on the rows' contents alone."""
        if not self.is_sparse_graph:
            return self.distances.canonical_order
        return self._memo.get(
            "order", lambda: sparse_graph.compute_graph_order(self.native_data)
        )

    @property
    def distinct_rows(self) -> DistinctRows:
        """The groups of equal rows, or of rows at a precomputed distance of zero."""
        is_precomputed = self.metric.name == "precomputed"
        group_rows = group_coincident_rows if is_precomputed else group_equal_rows
        return self._memo.get(
            "distinct", lambda: group_rows(self.native_data, self.canonical_order)
        )

    @property
    def neighbor_search(self) -> NeighborSearch:
        """The exact neighbour search."""
        return self._memo.get("neighbor_search", self._build_neighbor_search)

    def _build_neighbor_search(self) -> NeighborSearch:
        distances = self.distances
        # A tree prunes only while there are many more rows than 2 ** n_features.
        if isinstance(distances, Differences):
            n_features = distances.points.shape[1]
            if n_features <= 4 or 2 ** (n_features + 8) <= self.n:
                return KDTreeNeighborSearch(distances)
        return BruteNeighborSearch(distances)

    @property
    def _approximate_search(self) -> ApproximateNeighborSearch:
        def build_search() -> ApproximateNeighborSearch:
            search = ApproximateNeighborSearch(
                self.native_data,
                str(self.metric.name),
                self.distinct_rows,
                self._search_state,
            )
            self._search_state = search.state
            return search

        return self._memo.get("approximate_search", build_search)

    @property
    def max_neighbors(self) -> int:
        """The longest neighbour lists that are worth their time and memory."""
        return min(self.n, 256, max(16, _LISTED_NEIGHBORS // self.n))

    def count_distinct(self) -> int:
        """Count the distinct rows."""
        return len(self.distinct_rows.counts)

    def sample_pair_distances(self) -> FloatArray:
        """Return the sorted distances of a fixed sample of pairs of rows."""

        def sample_distances() -> FloatArray:
            # Large data needs lower quantiles, and so a larger sample.
            size = min(self.n, int(np.clip(self.n // 25, 400, 4000)))
            sample = np.random.default_rng(0).choice(self.n, size, replace=False)
            rows = self.distances.canonical_order[sample]
            return np.sort(
                self.distances.compute_block(rows[::2], rows[1::2]), axis=None
            )

        return self._memo.get("pairs", sample_distances)

    def take_rows(self, rows: IntArray) -> Geometry:
        """Return the geometry of some rows. A precomputed matrix's part is copied."""
        data = self.native_data
        if self.is_sparse_graph:
            return Geometry(data[rows][:, rows], self.metric)
        is_matrix = self.metric.name == "precomputed"
        return Geometry(data[np.ix_(rows, rows) if is_matrix else rows], self.metric)

    def get_neighbor_lists(self, k: int) -> Neighbors:
        """Return shared, sorted lists of at least ``k`` rows, in reduced distances.

        Each row is its own first neighbour. Asking for the largest ``k`` first saves
        a second search.
        """
        k = min(max(k, 2), self.n)
        with self._lists_lock:
            if (width := self._lists.indices.shape[1]) < k:
                # Growing by a factor bounds the searches for increasing values of k.
                k = max(k, min(3 * width // 2, self.max_neighbors))
                lists = Neighbors(
                    np.full((self.n, k), np.inf), np.empty((self.n, k), np.int32)
                )
                lists.distances[:, 0], lists.indices[:, 0] = -1.0, np.arange(self.n)
                self.neighbor_search.fill_neighbors(*lists)
                lists.distances[:, 0] = 0.0
                self._lists = lists
            return self._lists

    def neighbors(self, k: int) -> Neighbors:
        """Return each row's ``k`` nearest rows, itself first."""
        reduced, indices = self.get_neighbor_lists(k)
        return Neighbors(self.distances.expand(reduced[:, :k].copy()), indices[:, :k])

    def find_approximate_neighbors(self, k: int) -> Neighbors:
        """Return ``neighbors(k)``, approximately if ``uses_approximate_neighbors``.

        A sparse graph gives its stored neighbours, padded with infinity and -1.
        """
        k = min(k, self.n)
        if self.is_sparse_graph:
            tie_ranks = np.argsort(self.canonical_order)
            return sparse_graph.list_graph_neighbors(self.native_data, k, tie_ranks)
        if self.uses_approximate_neighbors:
            neighbors = self._approximate_search.find_neighbors(k)
            return list_row_neighbors(neighbors, self.distinct_rows, k)
        return self.neighbors(k)

    def query_neighbors(self, X: Data, k: int) -> Neighbors:
        """Return the ``k`` nearest rows to each new row of ``X``, at most ``n``.

        They are approximate if ``uses_approximate_neighbors``. With a precomputed
        metric, ``X`` holds dense or sparse distances to this geometry's rows, and the
        lists of sparse distances are padded with infinity and -1.
        """
        X = validation.check_query_rows(X, self.native_data, self.metric.name)
        k = min(k, self.n)
        if self.metric.name == "precomputed":
            return query_precomputed(X, k)
        distances = self.distances
        search: ApproximateNeighborSearch | TreeQuery
        if self.uses_approximate_neighbors:
            search = self._approximate_search
        elif isinstance(distances, Differences) and X.shape[1] <= _MAX_TREE_FEATURES:
            rows = self.distinct_rows.representatives
            search = self._memo.get("tree_query", lambda: TreeQuery(distances, rows))
        else:
            return query_by_scan(distances, self.metric, X, k)
        neighbors = expand_to_rows(search.query_neighbors(X, k), self.distinct_rows, k)
        if self.metric.name == "cosine":
            neighbors.distances[~X.any(axis=1)] = 1.0  # As scikit-learn defines it.
        return neighbors

    def get_knn_graph(self, n_neighbors: int) -> KNNGraph:
        """Return the weighted graph of ``n_neighbors`` per row, itself included."""

        def build_graph() -> KNNGraph:
            neighbors = self._find_distinct_neighbors(n_neighbors)
            return build_knn_graph(neighbors, self.distinct_rows, n_neighbors)

        return self._graphs.get(n_neighbors, build_graph)

    def _find_distinct_neighbors(self, k: int) -> Neighbors:
        """Return neighbour lists between the groups of ``distinct_rows``."""
        distinct = self.distinct_rows
        k = min(k, len(distinct.counts))
        if k == 1:
            return Neighbors(np.zeros((1, 1)), np.zeros((1, 1), np.int32))
        if self.is_sparse_graph:
            graph = sparse_graph.contract_graph(self.native_data, distinct)
            return sparse_graph.list_graph_neighbors(graph, k)
        if self.uses_approximate_neighbors:
            return self._approximate_search.find_neighbors(k)
        if len(distinct.counts) < self.n:
            return self.take_rows(distinct.representatives).neighbors(k)
        distances, indices = self.neighbors(k)
        rows = distinct.members
        return Neighbors(distances[rows], distinct.inverse[indices[rows]])

    def get_spanning_tree(self, min_samples: int) -> SpanningTree:
        """Return the minimum spanning tree of mutual reachability.

        A core distance is that to the ``min_samples``-th nearest row, itself counted.
        """

        def build_tree() -> SpanningTree:
            width = min(max(min_samples, _SPANNING_NEIGHBORS), self.n)
            lists = self.get_neighbor_lists(width)
            core = lists.distances[:, min(min_samples, self.n) - 1].copy()
            return build_spanning_tree(
                self.neighbor_search, core, lists, width, self.distances.expand
            )

        return self._trees.get(min_samples, build_tree)

    def find_nearest_foreign(
        self, labels: IntArray, query_mask: BoolArray | None = None
    ) -> Neighbors:
        """Find each row's nearest row with another label.

        Rows with a negative label neither search nor are found, and only rows in
        ``query_mask`` search. A row without a result gets infinity and -1.
        """
        floor = (
            np.zeros(self.n) if query_mask is None else np.where(query_mask, 0, np.inf)
        )
        return self._expand_result(
            self._run_query(labels, False, floor, self._make_empty_result())
        )

    def find_nearest_same(self, labels: IntArray) -> Neighbors:
        """Find each row's nearest row with its label, at a different position.

        Labels are below ``n``; negative ones are as in ``find_nearest_foreign``.
        """
        floor, closest = self.find_nearest_distinct()
        is_known = (labels[closest] == labels) & (closest >= 0) & (labels >= 0)
        found = Neighbors(
            np.where(is_known, floor, np.inf), np.where(is_known, closest, -1)
        )
        labels = np.maximum(labels, -1)
        if (~is_known & (labels >= 0)).any():
            is_degenerate = self._find_degenerate_clusters(labels, floor, is_known)
            self._run_query(labels, True, np.where(is_degenerate, np.inf, floor), found)
        return self._expand_result(found)

    def find_nearest_distinct(self) -> Neighbors:
        """Return each row's nearest row at another position, in reduced distances."""
        return self._memo.get(
            "nearest_distinct",
            lambda: self._run_query(
                np.zeros(self.n, np.intp),
                True,
                np.zeros(self.n),
                self._make_empty_result(),
            ),
        )

    def compute_spacings(self) -> FloatArray:
        """Return the finite true distances of ``find_nearest_distinct``."""
        reduced, closest = self.find_nearest_distinct()
        return self.distances.expand(reduced[closest >= 0])

    def _find_degenerate_clusters(
        self, labels: IntArray, spacing: FloatArray, is_known: BoolArray
    ) -> BoolArray:
        """Mark the clusters of equal rows, whose search would visit everything."""
        # Equal rows are equally far from the rest, which excludes nearly all clusters.
        cluster_spacing = np.empty(labels.max() + 2)
        cluster_spacing[labels] = spacing
        is_candidate = np.ones(len(cluster_spacing), bool)
        is_candidate[labels[is_known | (spacing != cluster_spacing[labels])]] = False
        is_candidate[-1] = False
        rows = np.flatnonzero(is_candidate[labels])
        rows = rows[np.argsort(labels[rows])]
        edges = np.flatnonzero(np.diff(labels[rows], prepend=-1, append=-1))
        for i in np.flatnonzero(np.diff(edges) > 1):
            members = rows[edges[i] : edges[i + 1]]
            spread = self.distances.make_tile_function(members)(members[:1]).max()
            is_candidate[labels[members[0]]] = spread <= self.distances.coincident
        return is_candidate[labels]

    def _make_empty_result(self) -> Neighbors:
        return Neighbors(np.full(self.n, np.inf), np.full(self.n, -1))

    def _run_query(
        self, labels: IntArray, same: bool, floor: FloatArray, found: Neighbors
    ) -> Neighbors:
        query = Query(
            labels=np.ascontiguousarray(labels, np.intp),
            same=same,
            per_label=False,
            coincident=self.distances.coincident,
            core=np.zeros(self.n),
            floor=floor,
            best=found.distances,
            source=np.empty(self.n, np.intp),
            target=found.indices,
        )
        self.neighbor_search.run_query(query)
        return found

    def _expand_result(self, found: Neighbors) -> Neighbors:
        self.distances.expand(found.distances)[found.indices < 0] = np.inf
        return found
