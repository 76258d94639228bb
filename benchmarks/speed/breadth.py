"""Time every index, clusterer and interface on varied inputs, to find the slowest.

python -m benchmarks.speed.breadth [indices] [clusterers] [interfaces]
"""

import sys
import time
import warnings
from functools import partial

import numpy as np
import optuna
from scipy import sparse
from sklearn import cluster, metrics, mixture
from sklearn.model_selection import GridSearchCV

import cvi_tune
from benchmarks.datasets import draw_blobs
from benchmarks.speed.search import time_bare_fits
from benchmarks.timing import (
    format_duration,
    measure_min_time,
    print_comparison,
    print_comparison_header,
    print_header,
    print_row,
)
from cvi_tune.indices.registry import INDICES


def iterate_inputs():
    """Yield a title, the data, its labels and its metric."""
    for n, n_features, k in [(200, 2, 2), (8000, 3, 7), (8000, 2, 1000), (8000, 40, 7)]:
        yield (
            f"{n:,} x {n_features}, k = {k:,}",
            *draw_blobs(n, n_features, k, 1),
            "euclidean",
        )
    yield "3,000 x 768", *draw_blobs(3000, 768, 7, 1), "euclidean"
    X, labels = draw_blobs(8000, 2, 7, 1)
    noisy = np.where(np.random.default_rng(0).random(len(X)) < 0.8, -1, labels)
    yield "80% noise", X, noisy, "euclidean"
    yield "duplicated", X.round(2), labels, "euclidean"
    order = X[:, 0].argsort()
    yield "sorted", X[order], labels[order], "euclidean"
    yield "Manhattan", X, labels, "manhattan"
    yield "haversine", X, labels, "haversine"
    yield "precomputed", metrics.pairwise_distances(X), labels, "precomputed"
    yield "cosine, 100 features", *draw_blobs(8000, 100, 7, 1), "cosine"
    words = sparse.random(
        8000, 5000, 0.01, "csr", random_state=np.random.default_rng(0)
    )
    yield "sparse cosine", words, labels, "cosine"


def time_indices():
    """Milliseconds for one call / a prepared call. Untitled inputs are 8,000 x 2."""
    print_header("Input", "scikit-learn's silhouette", *INDICES)
    for title, X, labels, metric in iterate_inputs():
        cells = []
        for name in INDICES:
            params = {"metric": metric}
            if (name, metric) == ("dbcv", "precomputed"):
                params["n_features"] = 2
            try:
                prepared = cvi_tune.prepare(X, name, **params)
            except ValueError:  # A centroid index refuses this metric.
                cells.append("")
                continue
            prepared(labels)
            one_call = partial(getattr(cvi_tune, f"{name}_score"), X, labels, **params)
            times = (
                measure_min_time(call, 3, 0.5)
                for call in (one_call, partial(prepared, labels))
            )
            cells.append(" / ".join(f"{float(f'{1e3 * t:.2g}'):g}" for t in times))
        peer = measure_min_time(
            partial(metrics.silhouette_score, X, labels, metric=metric), 2, 1
        )
        print_row(title, format_duration(peer), *cells)


def time_clusterers():
    X = draw_blobs(2000, 5, 7, 1)[0]
    print_comparison_header()
    for estimator in (
        cluster.DBSCAN,
        cluster.HDBSCAN,
        cluster.OPTICS,
        cluster.AgglomerativeClustering,
        cluster.KMeans,
        cluster.MiniBatchKMeans,
        cluster.BisectingKMeans,
        cvi_tune.KMedoids,
        mixture.GaussianMixture,
        cluster.Birch,
        cluster.SpectralClustering,
    ):
        cvi_tune.tune(estimator, X[:300], n_trials=3)
        start = time.perf_counter()
        candidates = cvi_tune.tune(estimator, X).trials_["params"]
        our_seconds = time.perf_counter() - start
        peer_seconds = time_bare_fits(
            estimator, X, candidates, 1 + 12 * (estimator is cluster.OPTICS)
        )
        case = f"{estimator.__name__}, {len(candidates)} candidates"
        print_comparison(case, our_seconds, "the bare fits", peer_seconds)


def time_interfaces():
    """One grid of DBSCAN candidates by silhouette, through each interface."""
    X = draw_blobs(8000, 3, 7, 1)[0]
    grid = {"eps": np.geomspace(0.015, 0.08, 6).tolist(), "min_samples": [4, 12]}
    optuna.logging.set_verbosity(optuna.logging.WARNING)

    def run_grid_search(scoring):
        GridSearchCV(
            cluster.DBSCAN(), grid, scoring=scoring, cv=cvi_tune.FullData()
        ).fit(X)

    def run_study():
        sampler = optuna.samplers.GridSampler(grid)
        objective = cvi_tune.Objective(cluster.DBSCAN, X, "silhouette", space=grid)
        optuna.create_study(direction="maximize", sampler=sampler).optimize(objective)

    def score_with_sklearn(estimator, X, y=None):
        return metrics.silhouette_score(X, estimator.labels_)

    peer_seconds = measure_min_time(partial(run_grid_search, score_with_sklearn), 1)
    print_comparison_header()
    for title, call in [
        ("`tune`", partial(cvi_tune.tune, cluster.DBSCAN, X, "silhouette", space=grid)),
        ("`Objective`", run_study),
        ("`make_scorer`", lambda: run_grid_search(cvi_tune.make_scorer("silhouette"))),
    ]:
        print_comparison(
            title, measure_min_time(call, 3), "GridSearchCV by hand", peer_seconds
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {
        "indices": time_indices,
        "clusterers": time_clusterers,
        "interfaces": time_interfaces,
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
