"""The clusterers that ``estimator="auto"`` compares."""

from scipy import sparse
from sklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from cvi_tune._typing import FloatArray
from cvi_tune.cluster.estimators import Estimator, get_default_params
from cvi_tune.cluster.kmedoids import KMedoids
from cvi_tune.cluster.leiden import Leiden
from cvi_tune.geometry import Geometry, Metric

#: Studies store these names, so none may be removed.
_CLUSTERERS: dict[str, type] = {
    cls.__name__: cls
    for cls in (
        DBSCAN,
        HDBSCAN,
        Leiden,
        KMeans,
        KMedoids,
        AgglomerativeClustering,
    )
}
_TREE_METRICS = ("euclidean", "manhattan", "cosine", "haversine", "precomputed")
# Clusterers that need every pair of rows take part up to this many rows.
_MAX_PAIRWISE_ROWS = 3000
# Density clusterers need exact neighbours. Beyond a few features those cost rows
# squared times features, and such clusterers seldom win.
_MAX_TREE_FEATURES, _MAX_DENSITY_COST = 5, 1e9
_MIN_MEAN_WEIGHT = 0.2


def select_portfolio(
    geometry: Geometry, sample_weight: FloatArray | None, is_uncertain: bool
) -> list[str]:
    """Return the names of the clusterers that suit the rows, features and metric."""
    is_weighted = sample_weight is not None
    # DBSCAN counts weights as rows, so tiny ones leave it no core row.
    has_row_weights = sample_weight is None or sample_weight.mean() >= _MIN_MEAN_WEIGHT
    if geometry.is_sparse_graph:
        return ["DBSCAN"] if is_weighted else ["Leiden"]
    metric, data = geometry.metric, geometry.native_data
    row_count, feature_count = data.shape
    is_dense, is_small = not sparse.issparse(data), row_count <= _MAX_PAIRWISE_ROWS
    has_centroids = metric in (Metric(), Metric("cosine"))
    is_low_dimensional = is_dense and feature_count <= _MAX_TREE_FEATURES
    if metric.name == "precomputed":
        feature_count = 1
    elif not is_dense:
        feature_count = data.nnz / row_count
    has_cheap_trees = (
        is_low_dimensional or row_count**2 * feature_count <= _MAX_DENSITY_COST
    )
    if is_weighted or metric.params:  # Few clusterers take either.
        is_included = {
            "DBSCAN": (has_cheap_trees and has_row_weights) or not has_centroids,
            "KMeans": has_centroids,
            "KMedoids": is_small and not is_weighted,
        }
    else:
        has_sweeps = metric.name in _TREE_METRICS
        has_density = has_sweeps and has_cheap_trees
        is_included = {
            "DBSCAN": has_density,
            "HDBSCAN": has_density,
            # On such data, it mostly adds cuts along chance gaps in even regions.
            "Leiden": not (has_density and (is_low_dimensional or is_uncertain)),
            "KMeans": has_centroids,
            "KMedoids": has_sweeps and is_small and not has_centroids,
            "AgglomerativeClustering": is_small
            and is_dense
            and isinstance(metric.name, str)
            and metric.name != "haversine",
        }
    return [name for name, included in is_included.items() if included]


def make_estimator(name: str, metric: Metric) -> Estimator:
    """Return a portfolio's clusterer, configured for the metric."""
    cls = _CLUSTERERS[name]
    if metric in (Metric(), Metric("precomputed")):
        return cls()  # The search itself sets metric="precomputed".
    if "metric" not in get_default_params(cls):
        # On unit vectors, the Euclidean distance ranks pairs as the cosine does.
        return make_pipeline(Normalizer().set_output(transform="default"), cls())
    metric_params = {"metric_params": metric.params} if metric.params else {}
    return cls(metric=metric.name, **metric_params)
