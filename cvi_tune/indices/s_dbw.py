"""S_Dbw: scatter within clusters, plus the density between them."""

import numpy as np

from cvi_tune._kernels.s_dbw import count_rows_in_radius
from cvi_tune._typing import Data, FloatArray, IntArray
from cvi_tune.geometry.centroids import (
    Moments,
    compute_between_scatter,
    compute_row_norms,
    iterate_centroid_distances,
)
from cvi_tune.indices.centroid import CentroidIndex
from cvi_tune.indices.partition import Partition

# Includes the rows exactly on a ball's boundary, despite rounding error.
_RADIUS_FACTOR = 1 + 1e-11


class SDbw(CentroidIndex):
    """The prepared form of :func:`s_dbw_score`."""

    name = "s_dbw"
    greater_is_better = False

    def score_moments(self, moments: Moments, partition: Partition) -> float:  # noqa: D102
        sizes, k = moments.cluster_weights, partition.k
        variance_norms = compute_row_norms(moments.scatter) / sizes
        between = compute_between_scatter(moments.centroids, sizes)
        total = np.ones(k) @ moments.scatter + between
        scatter = variance_norms.mean() / np.linalg.norm(total / sizes.sum())
        radius = np.sqrt(variance_norms.sum()) / k * _RADIUS_FACTOR
        return scatter + self._compute_inter_density(moments, partition, radius)

    def _compute_inter_density(
        self, moments: Moments, partition: Partition, radius: float
    ) -> float:
        k, members = partition.k, partition.split_rows()
        row_counts = self._compute_row_counts()
        is_central = moments.squared_distances <= radius**2
        center_counts = partition.sum_by_cluster(row_counts * is_central)
        # Only some pairs of clusters have rows near their midpoint: list those.
        pairs, counts = [np.empty(0, np.intp)], [np.empty((2, 0))]
        for clusters, tile in iterate_centroid_distances(moments.centroids):
            for i, distances in zip(clusters, tile, strict=True):
                radii = np.sqrt(moments.squared_distances[members[i]])
                neighbors = np.flatnonzero(distances / 2 <= radii.max() + radius)
                if len(neighbors):
                    rows = members[i][radii + radius >= distances[neighbors].min() / 2]
                    pairs.append(i * k + neighbors)
                    counts.append(
                        self._count_rows(
                            moments, row_counts, rows, neighbors, distances, radius
                        )
                    )
        first, second = np.divmod(np.concatenate(pairs), k)
        neighbor_counts, midpoint_counts = np.hstack(counts)
        return _compute_mean_density_ratio(
            first, second, neighbor_counts, midpoint_counts, center_counts
        )

    def _compute_row_counts(self) -> FloatArray:
        """Return the weights, scaled up if their mean is below one observation."""
        weights = self.sample_weight
        if weights is None:
            return np.ones(self.geometry.n)
        return weights / min(1.0, weights[weights > 0].mean())

    def _count_rows(
        self,
        moments: Moments,
        row_counts: FloatArray,
        rows: IntArray,
        neighbors: IntArray,
        distances: FloatArray,
        radius: float,
    ) -> FloatArray:
        """Count one cluster's rows near each other centroid and each midpoint."""
        counts, distances = np.zeros((2, len(neighbors))), distances[neighbors]
        for block, tile in self.space.iterate_squared_distances(
            moments.centroids[neighbors], rows
        ):
            squared_radii = moments.squared_distances[block]
            count_rows_in_radius(
                tile, squared_radii, row_counts[block], distances, radius, counts
            )
        return counts


def _compute_mean_density_ratio(
    first: IntArray,
    second: IntArray,
    neighbor_counts: FloatArray,
    midpoint_counts: FloatArray,
    center_counts: FloatArray,
) -> float:
    """Average the midpoint's density over the denser centroid's, for all pairs.

    The counts of the ordered pair ``(first, second)`` are of rows of ``first``. Pairs
    that are not listed have no such rows near the other centroid or the midpoint.
    """
    k = len(center_counts)
    keys = np.minimum(first, second) * k + np.maximum(first, second)
    unique_keys, pair_indices = np.unique(keys, return_inverse=True)
    n_listed = len(unique_keys)

    # Shape (2, n_listed): the counts at the two centroids of each unordered pair.
    intra_counts = center_counts[np.stack(np.divmod(unique_keys, k))]
    flat_indices = (first < second) * n_listed + pair_indices
    inter_counts = np.bincount(flat_indices, neighbor_counts, 2 * n_listed)
    denominators = (intra_counts + inter_counts.reshape(2, n_listed)).max(axis=0)
    numerators = np.bincount(pair_indices, midpoint_counts, n_listed)
    ratios = np.maximum(numerators, 1.0)
    np.divide(numerators, denominators, out=ratios, where=denominators > 0)

    # An unlisted pair counts 1 if both of its centroids have a count of 0.
    n_empty = np.count_nonzero(center_counts == 0)
    n_listed_empty = np.count_nonzero(~intra_counts.any(axis=0))
    n_unlisted_empty = n_empty * (n_empty - 1) / 2 - n_listed_empty
    return (ratios.sum() + n_unlisted_empty) / (k * (k - 1) / 2)


def s_dbw_score(
    X: Data,
    labels: Data,
    *,
    noise: str = "nearest",
    metric: str = "euclidean",
    sample_weight: Data = None,
) -> float:
    """Compute S_Dbw, the sum of a scatter term and a density term.

    Let ``v`` be the norm of a cluster's vector of variances. Scatter is the mean ``v``
    over that of all rows. Density is the mean over pairs of clusters of the density
    midway between their centroids, over that at the denser centroid. A density is the
    number of the pair's rows within ``sqrt(sum(v)) / k``.

    Parameters
    ----------
    X : array-like, frame or sparse matrix
        The rows.
    labels : array-like of shape (n_samples,)
        Each row's cluster. Negative numbers are noise.
    noise : {"nearest", "drop", "cluster"}, default="nearest"
        Noise joins the nearest centroid, and the value is divided by the fraction of
        rows that were clustered; or is removed first, with no penalty; or is one more
        cluster.
    metric : str, default="euclidean"
        Any other metric is refused, because centroids are Euclidean.
    sample_weight : array-like of shape (n_samples,), optional
        A row of weight 3 counts as three copies of it.

    Returns
    -------
    float
        Positive; smaller is better.

    Raises
    ------
    UndefinedIndexError
        If there are fewer than two clusters, or each has only identical rows.

    Notes
    -----
    If neither centroid of a pair has a row within that radius, as is usual with many
    features, there is no evidence of a gap. The pair then counts 1, or the density at
    the midpoint if that is more.

    References
    ----------
    M. Halkidi and M. Vazirgiannis, "Clustering validity assessment: finding the
    optimal partitioning of a data set", 2001.
    """
    return SDbw.prepare_for(**locals())(labels)
