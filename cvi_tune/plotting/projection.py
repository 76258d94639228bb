"""Plane coordinates for a sample of the rows of any geometry."""

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA

from cvi_tune._typing import Data, FloatArray, IntArray
from cvi_tune.geometry import Geometry
from cvi_tune.indices.partition import Partition

_MAX_POINT_COUNT = 20_000
_MIN_POINTS_PER_CLUSTER = 5
_MAX_LANDMARK_COUNT = 300
_GRAPH_NEIGHBOR_COUNT = 15
_SIGNAL_COUNT = 32
_DIFFUSION_STEP_COUNT = 12


def select_drawn_rows(row_count: int, labels: IntArray | None = None) -> IntArray:
    """Return a fixed sample of rows, shuffled so that no cluster hides another.

    With ``labels``, it includes rows of every cluster, however small.
    """
    rows = np.random.default_rng(0).permutation(row_count)
    if labels is None or row_count <= _MAX_POINT_COUNT:
        return rows[:_MAX_POINT_COUNT]
    is_required = np.zeros(row_count, bool)
    for positions in Partition.from_labels(labels[rows], row_count).split_rows():
        is_required[positions[:_MIN_POINTS_PER_CLUSTER]] = True
    return rows[np.sort(np.argsort(~is_required, kind="stable")[:_MAX_POINT_COUNT])]


class Projection:
    """A sample of the rows, projected onto a plane once for all their clusterings.

    Parameters
    ----------
    geometry : Geometry
        The rows and their metric.
    labels : ndarray of int, optional
        A clustering whose smallest clusters must be in the sample.
    """

    def __init__(self, geometry: Geometry, labels: IntArray | None = None) -> None:
        self.rows = select_drawn_rows(geometry.n, labels)
        data, metric = geometry.data, geometry.metric.name
        #: The length of a vertical unit in horizontal units; None if unrelated.
        self.aspect: float | None = 1.0
        if geometry.is_sparse_graph:
            self.points = _compute_components(_diffuse_signals(geometry)[self.rows])
            self.axis_names = ["graph coordinate 1", "graph coordinate 2"]
        elif metric == "haversine":
            self.points = np.degrees(data[self.rows, ::-1])
            self.axis_names = ["longitude", "latitude"]
            self.aspect = 1 / max(np.cos(np.median(data[self.rows, 0])), 0.1)
        elif metric == "precomputed" or (metric != "euclidean" and data.shape[1] > 2):
            self.points = _compute_landmark_mds(geometry, self.rows)
            self.axis_names = ["principal coordinate 1", "principal coordinate 2"]
        elif data.shape[1] > 2:
            self.points = _compute_components(data[self.rows])
            self.axis_names = ["principal component 1", "principal component 2"]
        else:
            points = data[self.rows]
            self.points = points.toarray() if sparse.issparse(points) else points
            self.axis_names = geometry.column_names or ["column 0", "column 1"]
            if data.shape[1] == 1:
                self.points = np.column_stack([self.points, self.rows])
                self.axis_names, self.aspect = [self.axis_names[0], "row"], None


def _compute_components(matrix: Data) -> FloatArray:
    return PCA(2, random_state=0).set_output(transform="default").fit_transform(matrix)


def _compute_landmark_mds(geometry: Geometry, rows: IntArray) -> FloatArray:
    """Apply classical scaling to the distances from the first of these rows."""
    landmarks = rows[:_MAX_LANDMARK_COUNT].copy()
    distances = geometry.distances.compute_block(rows, landmarks)
    squares = (distances / (distances.max() or 1)) ** 2
    squares -= squares[: len(landmarks)].mean(axis=0)
    products = (squares.mean(axis=1, keepdims=True) - squares) / 2
    eigenvalues, eigenvectors = np.linalg.eigh(products[: len(landmarks)])
    scales = np.sqrt(np.maximum(eigenvalues[:-3:-1], 1e-12))
    return products @ eigenvectors[:, :-3:-1] / scales * distances.max()


def _diffuse_signals(geometry: Geometry) -> FloatArray:
    """Average random signals over neighbours, so that connected rows become similar.

    Unlike a spectral embedding, this is defined for a disconnected graph.
    """
    distances, indices = geometry.find_approximate_neighbors(_GRAPH_NEIGHBOR_COUNT)
    is_edge = np.isfinite(distances)
    edges = (np.nonzero(is_edge)[0], indices[is_edge])
    graph = sparse.csr_array((np.ones(is_edge.sum()), edges), (geometry.n, geometry.n))
    graph = graph + graph.T
    degrees = graph.sum(axis=1)[:, None]
    signals = np.random.default_rng(0).normal(size=(geometry.n, _SIGNAL_COUNT))
    for _ in range(_DIFFUSION_STEP_COUNT):
        signals = graph @ signals / degrees
    # Small components keep large signals, which would determine the axes.
    return signals / np.linalg.norm(signals, axis=1, keepdims=True)
