"""Sample weights, with the semantics of repeated rows."""

import numpy as np

from cvi_tune._typing import Data, FloatArray
from cvi_tune.geometry.validation import check_weights
from cvi_tune.indices.partition import Partition


def check_optional_weights(sample_weight: Data, n_rows: int) -> FloatArray | None:
    """Return one non-negative weight per row, or None for unweighted rows."""
    return None if sample_weight is None else check_weights(sample_weight, n_rows)


def compute_observation_weights(sample_weight: FloatArray) -> FloatArray:
    """Return the weight of one observation of each row.

    It replaces the 1 in terms such as ``size - 1``. A row of weight 3 is three
    observations of weight 1, and a row of weight 0.2 is one of weight 0.2. So integer
    weights give the results of repeated rows, and equal weights below 1 give the
    unweighted results.
    """
    return np.minimum(sample_weight, 1.0)


def compute_degrees_of_freedom(
    partition: Partition, sample_weight: FloatArray | None
) -> tuple[float, float]:
    """Return the degrees of freedom between and within clusters.

    For integer weights that sum to ``n`` they are ``k - 1`` and ``n - k``.
    """
    if sample_weight is None:
        return partition.k - 1, int(partition.sizes.sum()) - partition.k
    cluster_weights = partition.sum_by_cluster(sample_weight)
    products = sample_weight * compute_observation_weights(sample_weight)
    cluster_products = partition.sum_by_cluster(products)
    # Estimating a mean uses up the weight of its average observation.
    used_by_centroids = (cluster_products / cluster_weights).sum()
    used_by_overall_mean = cluster_products.sum() / cluster_weights.sum()
    between = used_by_centroids - used_by_overall_mean
    return between, cluster_weights.sum() - used_by_centroids
