"""DBCV: density within each cluster, against density between clusters."""

from collections.abc import Callable
from numbers import Integral
from typing import NamedTuple

import numpy as np
from sklearn.utils import check_scalar

from cvi_tune._kernels.dbcv import compute_all_points_cores, grow_tree
from cvi_tune._kernels.runtime import thread_map
from cvi_tune._typing import BoolArray, Data, FloatArray, IntArray, Params
from cvi_tune.exceptions import UndefinedIndexError
from cvi_tune.geometry import Geometry
from cvi_tune.geometry.distances import Distances, Embedded
from cvi_tune.geometry.extremes import compute_reduced_separations
from cvi_tune.geometry.scan import get_rows_per_tile, group_rows
from cvi_tune.indices.noise import MeanIndex, compute_contrast
from cvi_tune.indices.partition import Partition

_MAX_ARC = np.nextafter(np.pi, 0)
_TIE_FACTOR = 1 + 1e-12
_MIN_PARALLEL_ROWS = 300


class _InternalNodes(NamedTuple):
    """The internal nodes of a cluster's spanning tree. Distances are reduced."""

    rows: IntArray
    cores: FloatArray
    sparseness: float


class Dbcv(MeanIndex):
    """The prepared form of :func:`dbcv_score`."""

    name = "dbcv"
    version = 2

    def __init__(
        self,
        geometry: Geometry,
        *,
        squared: bool = True,
        n_features: int | None = None,
        noise: str = "zero",
    ) -> None:
        super().__init__(geometry, noise=noise)
        check_scalar(squared, "squared", (bool, np.bool_))
        if n_features is None:
            if geometry.metric.name == "precomputed":
                raise ValueError(
                    "dbcv's core distances depend on the number of features, which "
                    "precomputed distances do not show. Give it as n_features."
                )
            n_features = geometry.native_data.shape[1]
        check_scalar(n_features, "n_features", Integral, min_val=1)
        self._power = 2 if squared else 1
        self._exponent = self._power * int(n_features)

    def compute_clustered_values(self, partition: Partition) -> FloatArray:  # noqa: D102
        distances, n = self.geometry.distances, self.geometry.n
        # In this order every sum is rounded the same way, for any input order.
        order = distances.canonical_order
        order = order[group_rows(partition.codes[order])]
        with distances.get_threading_context():
            members = np.split(order, np.cumsum(partition.sizes)[:-1])
            # Small clusters are dominated by Python code, which holds the GIL.
            map_clusters = (
                thread_map if partition.sizes.max() > _MIN_PARALLEL_ROWS else map
            )
            summaries = list(map_clusters(self._summarize_cluster, members))
        clusters = [c for c, summary in enumerate(summaries) if summary]
        if len(clusters) < 2:
            raise UndefinedIndexError(
                "DBCV needs at least two clusters of 2 or more rows."
            )
        labels, cores = np.full(n, -1), np.full(n, np.inf)
        sparseness = np.empty(len(clusters))
        for label, summary in enumerate(filter(None, summaries)):
            labels[summary.rows] = label
            cores[summary.rows] = summary.cores
            sparseness[label] = summary.sparseness
        separation = compute_reduced_separations(self.geometry, labels, cores)
        separation[separation <= distances.coincident] = 0.0
        contrast = compute_contrast(
            distances.expand(separation), distances.expand(sparseness)
        )
        validity = np.zeros(partition.k + 1)  # The last is for noise.
        # Squaring the ratio, not the distances, cannot overflow.
        validity[clusters] = np.sign(contrast) * (
            1 - (1 - abs(contrast)) ** self._power
        )
        return validity[partition.codes]

    def _summarize_cluster(self, rows: IntArray) -> _InternalNodes | None:
        """Summarise one cluster, or return None if it has a single row."""
        if len(rows) == 1:
            return None
        distances = self.geometry.distances
        cores = _merge_near_ties(
            _compute_core_distances(distances, rows, self._exponent)
        )
        if not cores.any():  # The rows are identical, so any one represents them.
            return _InternalNodes(rows[:1], cores[:1], 0.0)
        densest_first = np.argsort(cores, kind="stable")
        rows, cores = rows[densest_first], cores[densest_first]
        parents, weights = _build_spanning_tree(distances, rows, cores)
        internal = _mark_internal_nodes(parents)
        inner_edges = weights[internal[1:] & internal[parents]]
        sparseness = (inner_edges if len(inner_edges) else weights).max()
        return _InternalNodes(rows[internal], cores[internal], sparseness)


def _compute_core_distances(
    distances: Distances, rows: IntArray, exponent: int
) -> FloatArray:
    """Return the reduced power mean of each row's true distances to the others."""
    name = distances.name if isinstance(distances, Embedded) else None
    # Any other reduced distance is a multiple of the true one, or of its square.
    is_haversine, is_squared = name == "haversine", name == "euclidean"
    compute_tile = distances.make_tile_function(rows)
    step = get_rows_per_tile(len(rows))
    cores = np.empty(len(rows))
    for offset in range(0, len(rows), step):
        tile = compute_tile(rows[offset : offset + step])
        np.fill_diagonal(tile[:, offset:], 0.0)
        compute_all_points_cores(
            distances.expand(tile) if is_haversine else tile,
            distances.coincident,
            exponent / (2 if is_squared else 1),
            cores[offset:],
        )
    if is_haversine:
        return np.array([distances.reduce(c) for c in np.minimum(cores, _MAX_ARC)])
    return cores


def _merge_near_ties(values: FloatArray) -> FloatArray:
    """Make equal the values that differ only by rounding."""
    ascending = np.sort(values)
    distinct = ascending[np.append(True, ascending[1:] > ascending[:-1] * _TIE_FACTOR)]
    return distinct[np.searchsorted(distinct, values, "right") - 1]


def _build_spanning_tree(
    distances: Distances, rows: IntArray, cores: FloatArray
) -> tuple[IntArray, FloatArray]:
    """Return the parent and edge weight of all rows but the first, by Prim's algorithm.

    The rows nearest to the tree are likely to join it next, so their distances are
    computed a tile at a time. A misprediction costs only time.
    """
    n_rows, compute_tile = len(rows), distances.make_tile_function(rows)
    cores, keys = cores.copy(), np.full(n_rows, np.inf)
    parents, weights = np.zeros(n_rows, np.intp), np.empty(n_rows)
    max_batch_size = get_rows_per_tile(n_rows)
    node, batch = 0, np.arange(min(max_batch_size, n_rows))
    while True:
        tile = compute_tile(rows[batch])
        node, n_added = grow_tree(tile, batch, node, cores, keys, parents, weights)
        if node < 0:
            return parents[1:], weights[1:]
        size = min(max_batch_size, 2 * n_added + 8)
        batch = np.append(np.argpartition(keys, size - 1)[: size - 1], node)


def _mark_internal_nodes(parents: IntArray) -> BoolArray:
    """Mark the nodes with two or more edges, or all if there are none."""
    degrees = np.bincount(parents, minlength=len(parents) + 1)
    degrees[1:] += 1
    return degrees >= min(2, int(degrees.max()))


def dbcv_score(
    X: Data,
    labels: Data,
    *,
    squared: bool = True,
    n_features: int | None = None,
    noise: str = "zero",
    metric: str | Callable[..., float] = "euclidean",
    metric_params: Params | None = None,
    sample_weight: Data = None,
) -> float:
    """Compute DBCV, the density-based clustering validation index.

    Each cluster has a minimum spanning tree of mutual reachability. Its sparseness
    ``a`` is the heaviest edge between internal nodes, and its separation ``b`` the
    minimum reachability from those nodes to another cluster's. DBCV is the mean over
    rows of their cluster's ``(b - a) / max(a, b)``.

    Parameters
    ----------
    X : array-like, frame, sparse matrix or UncertainData
        The rows, or with ``metric="precomputed"`` their distances.
    labels : array-like of shape (n_samples,)
        Each row's cluster. Negative numbers are noise.
    squared : bool, default=True
        Square the metric's distances, as the authors' code does. ``hdbscan`` does not.
    n_features : int, optional
        The exponent of the core distances: by default, the number of columns.
        Required for precomputed distances and UncertainData.
    noise : {"zero", "worst", "drop", "cluster"}, default="zero"
        Noise scores 0, as published; or likewise scores -1; or is removed
        first, with no penalty; or is one more cluster.
    metric : str or callable, default="euclidean"
        Any scikit-learn metric, or ``"precomputed"``.
    metric_params : dict, optional
        The metric's keyword arguments.
    sample_weight : None
        Not supported: any other value raises a ``ValueError``.

    Returns
    -------
    float
        From -1 to 1; larger is better.

    Raises
    ------
    UndefinedIndexError
        If fewer than two clusters have 2 or more rows.

    Notes
    -----
    The tree has many tied edges, so other implementations depend on the order of the
    rows. This one equals the authors' code on rows sorted by core distance. A cluster
    of size 1 scores 0 and is no other's neighbour. A cluster of identical rows has a
    sparseness of 0, so it scores 1 unless another cluster is at the same position.
    Memory is linear in the rows, and time quadratic in the size of each cluster.

    References
    ----------
    D. Moulavi, P. A. Jaskowiak, R. J. G. B. Campello, A. Zimek and J. Sander,
    "Density-based clustering validation", 2014.
    """
    return Dbcv.prepare_for(**locals())(labels)
