"""Other implementations of each index, as functions of X and labels 0..k-1.

DSI and DISCO have no package, so their peers are NumPy and SciPy baselines. The DBCV of
permetrics follows another definition and is left out.
"""

import numpy as np
import s_dbw
import validclust
from hdbscan.validity import validity_index
from permetrics import ClusteringMetric
from pycvi import cvi_func as pycvi
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.stats import ks_2samp
from sklearn import metrics


def compute_scipy_dsi(X, labels):
    """Follow the authors' code, with pdist and cdist in place of its Python loops."""
    statistics = [
        ks_2samp(pdist(X[mask]), cdist(X[mask], X[~mask]).ravel(), method="asymp")[0]
        for mask in labels == np.unique(labels)[:, None]
    ]
    return np.mean(statistics)


def compute_scipy_disco(X, labels, min_samples=5):
    """Take the silhouette of single linkage's cophenetic distances."""
    core = KDTree(X).query(X, min_samples)[0][:, -1]
    reachability, start = pdist(X), 0
    for i in range(len(X) - 1):
        row = reachability[start : start + len(X) - 1 - i]
        np.maximum(row, np.maximum(core[i], core[i + 1 :]), out=row)
        start += len(row)
    paths = squareform(cophenet(linkage(reachability, "single")))
    return metrics.silhouette_score(paths, labels, metric="precomputed")


def wrap_permetrics(method, **options):
    return lambda X, y: getattr(ClusteringMetric(X=X, y_pred=y), method)(**options)


def wrap_pycvi(function):
    return lambda X, y: function(
        X, [np.flatnonzero(y == c) for c in range(y.max() + 1)]
    )


def make_rmsstd(sum_of_squares):
    return lambda X, y: np.sqrt(
        abs(sum_of_squares(X, y)) / (X.shape[1] * (len(X) - y.max() - 1))
    )


PEERS = {
    "silhouette": {
        "scikit-learn": metrics.silhouette_score,
    },
    "dbcv": {"hdbscan": validity_index},
    "dunn": {
        "permetrics": wrap_permetrics("dunn_index", use_modified=False),
        "pycvi": wrap_pycvi(pycvi.dunn),
        "validclust": lambda X, y: validclust.dunn(metrics.pairwise_distances(X), y),
    },
    "calinski_harabasz": {
        "scikit-learn": metrics.calinski_harabasz_score,
        "permetrics": wrap_permetrics("calinski_harabasz_index"),
    },
    "davies_bouldin": {
        "scikit-learn": metrics.davies_bouldin_score,
        "permetrics": wrap_permetrics("davies_bouldin_index"),
    },
    "s_dbw": {
        "pycvi": wrap_pycvi(pycvi.SDbw_index),
        "s-dbw": s_dbw.S_Dbw,
    },
    "rmsstd": {
        "permetrics": make_rmsstd(wrap_permetrics("sum_squared_error_index")),
    },
    "dsi": {"SciPy baseline": compute_scipy_dsi},
    "disco": {"SciPy baseline": compute_scipy_disco},
}
#: These peers' values differ from ours by tie rules, defaults or edge rules.
VARIANTS = {"dbcv", "s_dbw"}
