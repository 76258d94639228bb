"""The silhouette: each row's mean distance to its cluster, against the next one."""

from collections.abc import Callable

import numpy as np

from cvi_tune._kernels.runtime import run_in_spans
from cvi_tune._kernels.silhouette import accumulate_group_sums, reduce_matrix_columns
from cvi_tune._typing import Data, FloatArray, IntArray, Params
from cvi_tune.geometry import Geometry
from cvi_tune.geometry.centroids import CentroidSpace
from cvi_tune.geometry.distances import Embedded, Precomputed
from cvi_tune.geometry.scan import Reduction, scan_strips
from cvi_tune.indices.noise import MeanIndex, compute_contrast
from cvi_tune.indices.partition import Partition
from cvi_tune.indices.weights import compute_observation_weights

_MIN_COLUMNS_PER_TASK = 2048


class Silhouette(MeanIndex):
    """The prepared form of :func:`silhouette_score`."""

    name = "silhouette"

    def __init__(
        self, geometry: Geometry, *, noise: str = "zero", sample_weight: Data = None
    ) -> None:
        super().__init__(geometry, noise=noise, sample_weight=sample_weight)
        distances = geometry.distances
        self._unit_vectors = None
        if isinstance(distances, Embedded) and distances.name == "cosine":
            self._unit_vectors = CentroidSpace(distances.points, self.sample_weight)

    def compute_clustered_values(self, partition: Partition) -> FloatArray:  # noqa: D102
        rows = partition.get_sorted_rows()
        cluster_weights = partition.sum_by_cluster(self.sample_weight)
        if isinstance(self.geometry.distances, Precomputed):
            intra_sums, inter_means = self._reduce_matrix(
                partition, rows, cluster_weights
            )
        elif self._unit_vectors is None:
            intra_sums, inter_means = self._reduce_pairs(
                partition, rows, cluster_weights
            )
        else:
            intra_sums, inter_means = self._reduce_centroids(
                self._unit_vectors, partition, rows, cluster_weights
            )
        intra_weights = np.repeat(cluster_weights, partition.sizes)
        if self.sample_weight is None:
            intra_weights -= 1
        else:
            intra_weights -= compute_observation_weights(self.sample_weight[rows])
        values = np.zeros(self.geometry.n)
        values[rows] = compute_silhouette_widths(intra_sums, intra_weights, inter_means)
        return values

    def _reduce_pairs(
        self, partition: Partition, rows: IntArray, cluster_weights: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return each row's sum over its cluster and its minimum mean over another.

        Both are distances up to one common factor.
        """
        distances, groups = self.geometry.distances, partition.codes[rows]
        weights = None if self.sample_weight is None else self.sample_weight[rows]
        if isinstance(distances, Embedded) and distances.name == "euclidean":
            reduction = Reduction(groups, "sum of roots", None, weights)
        else:
            reduction = Reduction(groups, "sum", distances.expand, weights)
        partial_sums, intra_sums = np.zeros((2, len(rows)))
        inter_means = np.full(len(rows), np.inf)
        # Merging each strip immediately avoids a table of rows by clusters.
        for [strip] in scan_strips(distances, rows, [reduction]):
            start, stop, column_results, row_results = strip
            incomplete_group = groups[stop] if stop < len(rows) else -1
            for sums, first_group, span in (
                (np.ascontiguousarray(row_results), groups[start], slice(start)),
                (column_results, 0, slice(start, stop)),
            ):
                accumulate_group_sums(
                    sums,
                    first_group,
                    incomplete_group,
                    cluster_weights,
                    groups[span],
                    partial_sums[span],
                    intra_sums[span],
                    inter_means[span],
                )
        return intra_sums, inter_means

    def _reduce_matrix(
        self, partition: Partition, rows: IntArray, cluster_weights: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Compute ``_reduce_pairs`` for a precomputed matrix, without copying tiles."""
        matrix, n = self.geometry.distances.data, self.geometry.n
        if matrix.flags.f_contiguous:
            matrix = matrix.T
        weights = np.ones(n) if self.sample_weight is None else self.sample_weight
        intra_sums, inter_means = np.zeros(n), np.full(n, np.inf)

        def reduce_span(start: int, stop: int) -> None:
            reduce_matrix_columns(
                matrix,
                start,
                stop,
                rows,
                partition.sizes,
                weights,
                partition.codes,
                cluster_weights,
                intra_sums,
                inter_means,
            )

        run_in_spans(reduce_span, n, _MIN_COLUMNS_PER_TASK)
        return intra_sums[rows], inter_means[rows]

    def _reduce_centroids(
        self,
        unit_vectors: CentroidSpace,
        partition: Partition,
        rows: IntArray,
        cluster_weights: FloatArray,
    ) -> tuple[FloatArray, FloatArray]:
        """Compute ``_reduce_pairs`` for the cosine distance in linear time.

        It is half the squared distance between unit vectors, whose mean over a cluster
        is the squared distance to the centroid plus the cluster's variance.
        """
        codes = partition.codes
        moments = unit_vectors.compute_moments(codes, cluster_weights)
        variances = moments.scatter @ np.ones(moments.scatter.shape[1])
        variances /= cluster_weights
        intra_means = moments.squared_distances + variances[codes]
        intra_sums = intra_means * cluster_weights[codes]
        inter_means = np.empty(len(codes))
        tiles = unit_vectors.iterate_squared_distances(moments.centroids, rows)
        for block, tile in tiles:
            tile += variances
            tile[np.arange(len(block)), codes[block]] = np.inf
            inter_means[block] = tile.min(axis=1)
        return intra_sums[rows], inter_means[rows]


def compute_silhouette_widths(
    intra_sums: FloatArray, intra_weights: FloatArray, inter_means: FloatArray
) -> FloatArray:
    """Compare each row's mean over the rest of its cluster with ``inter_means``.

    ``intra_weights`` is the weight of that rest. Where it is 0, so is the width.
    """
    is_singleton = intra_weights <= 0
    intra_means = intra_sums / np.where(is_singleton, 1.0, intra_weights)
    widths = compute_contrast(inter_means, intra_means)
    widths[is_singleton] = 0.0
    return widths


def silhouette_score(
    X: Data,
    labels: Data,
    *,
    noise: str = "zero",
    metric: str | Callable[..., float] = "euclidean",
    metric_params: Params | None = None,
    sample_weight: Data = None,
) -> float:
    """Compute the mean silhouette width.

    A row's width is ``(b - a) / max(a, b)``, where ``a`` is its mean distance to the
    rest of its cluster and ``b`` its minimum mean distance to another cluster. A row
    alone in its cluster scores 0.

    Parameters
    ----------
    X : array-like, frame, sparse matrix or UncertainData
        The rows, or with ``metric="precomputed"`` their distances.
    labels : array-like of shape (n_samples,)
        Each row's cluster. Negative numbers are noise.
    noise : {"zero", "worst", "drop", "cluster"}, default="zero"
        Noise scores 0 and belongs to no cluster; or likewise scores -1; or is removed
        first, with no penalty; or is one more cluster.
    metric : str or callable, default="euclidean"
        Any scikit-learn metric, or ``"precomputed"``.
    metric_params : dict, optional
        The metric's keyword arguments.
    sample_weight : array-like of shape (n_samples,), optional
        A row of weight 3 counts as three copies of it.

    Returns
    -------
    float
        From -1 to 1; larger is better.

    Raises
    ------
    UndefinedIndexError
        If there are fewer than two clusters, or each has size 1.

    Notes
    -----
    Memory is linear in the rows. Time is quadratic, but linear for the cosine metric.

    References
    ----------
    P. J. Rousseeuw, "Silhouettes: a graphical aid to the interpretation and
    validation of cluster analysis", 1987.
    """
    return Silhouette.prepare_for(**locals())(labels)


def silhouette_samples(X: Data, labels: Data, **params: object) -> FloatArray:
    """Compute each row's silhouette width.

    Parameters
    ----------
    X : array-like, frame, sparse matrix or UncertainData
        The rows, or with ``metric="precomputed"`` their distances.
    labels : array-like of shape (n_samples,)
        Each row's cluster. Negative numbers are noise.
    **params
        The keywords of :func:`silhouette_score`.

    Returns
    -------
    ndarray of shape (n_samples,)
        From -1 to 1. Noise has 0 under ``noise="zero"`` and ``noise="drop"``, and
        so has a row whose ``sample_weight`` is 0.
    """
    return Silhouette.compute_samples_once(X, labels, **params)
