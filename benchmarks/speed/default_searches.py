"""Searches with no options against the loops that one would write by hand.

python -m benchmarks.speed.default_searches [CASE ...] [--release DIRECTORY]

The case "six" needs DIRECTORY, a checkout of release 0.2.0. Kernels are compiled
before they are timed; `benchmarks.speed.search startup` times their compilation.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.cluster import HDBSCAN, KMeans, SpectralClustering
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import silhouette_score
from sklearn.mixture import GaussianMixture

import cvi_tune
from benchmarks.timing import (
    measure_min_time,
    print_comparison,
    print_comparison_header,
)

BLOB_COUNT = 9
LOOP_COUNTS = range(2, 21)
# Run by both versions of the package. The first search only compiles the kernels.
SIX_CLUSTERER_SCRIPT = """
import sys, time, warnings
import numpy as np
from sklearn import cluster, mixture
import cvi_tune

warnings.simplefilter("ignore")
estimators = [
    cluster.DBSCAN, cluster.HDBSCAN, cluster.KMeans, cluster.AgglomerativeClustering,
    mixture.GaussianMixture, cluster.SpectralClustering,
]
X = np.load(sys.argv[1])
cvi_tune.tune(estimators, X[:200], n_trials=60)
start = time.perf_counter()
cvi_tune.tune(estimators, X)
print(time.perf_counter() - start)
"""


def make_rows(row_count, feature_count, blob_count=BLOB_COUNT):
    return make_blobs(row_count, feature_count, centers=blob_count, random_state=0)[0]


def run_silhouette_loop(X):
    for k in LOOP_COUNTS:
        labels = KMeans(k, random_state=0).fit_predict(X)
        silhouette_score(X, labels, sample_size=5000, random_state=0)


def run_bic_loop(X):
    for covariance_type in ("full", "diag"):
        for k in LOOP_COUNTS:
            mixture = GaussianMixture(
                k, covariance_type=covariance_type, random_state=0
            )
            mixture.fit(X).bic(X)


def fit_spectral(X):
    SpectralClustering(BLOB_COUNT, affinity="nearest_neighbors", random_state=0).fit(X)


def fit_hdbscan(X):
    HDBSCAN(copy=True).fit(X)


def compare_search(estimator, X, peer, run_peer):
    search = partial(cvi_tune.tune, estimator, X)
    cluster_count = search().labels_.max() + 1
    rows = f"{len(X):,} x {X.shape[1]}"
    print_comparison(
        f"{estimator.__name__}, {rows}, finding {cluster_count} clusters",
        measure_min_time(search, 3),
        peer,
        measure_min_time(partial(run_peer, X), 3),
    )


def compare_kmeans():
    for shape in (100_000, 16), (20_000, 384), (100_000, 16, 100):
        compare_search(
            KMeans, make_rows(*shape), "silhouette loop", run_silhouette_loop
        )


def compare_mixture():
    compare_search(GaussianMixture, make_rows(5000, 16), "BIC loop", run_bic_loop)


def compare_spectral():
    compare_search(SpectralClustering, make_rows(5000, 16), "one fit", fit_spectral)


def compare_hdbscan():
    compare_search(HDBSCAN, make_rows(100_000, 2), "one fit", fit_hdbscan)


def time_six_clusterers(package_directory, X):
    """Time the search in a process that imports cvi_tune from ``package_directory``."""
    with tempfile.TemporaryDirectory() as directory:
        np.save(path := Path(directory, "X.npy"), X)
        output = subprocess.check_output(
            [sys.executable, "-c", SIX_CLUSTERER_SCRIPT, path],
            cwd=directory,
            env=os.environ | {"PYTHONPATH": str(package_directory.resolve())},
        )
    return float(output)


def compare_six_clusterers(release_directory):
    datasets = {
        "blobs, 1,500 x 2": make_rows(1500, 2),
        "moons, 1,500 x 2": make_moons(1500, noise=0.08, random_state=0)[0],
        "blobs, 1,500 x 16": make_rows(1500, 16),
    }
    for name, X in datasets.items():
        print_comparison(
            f"Six clusterers, {name}",
            time_six_clusterers(Path(cvi_tune.__file__).parents[1], X),
            "release 0.2.0",
            time_six_clusterers(release_directory, X),
        )


def main():
    cases = {
        "kmeans": compare_kmeans,
        "mixture": compare_mixture,
        "spectral": compare_spectral,
        "hdbscan": compare_hdbscan,
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", choices=[*cases, "six"])
    parser.add_argument("--release", type=Path, help="a checkout of release 0.2.0")
    arguments = parser.parse_args()
    if arguments.release is not None:
        if not (arguments.release / "cvi_tune").is_dir():
            parser.error(f"--release {arguments.release} has no directory cvi_tune")
        cases["six"] = partial(compare_six_clusterers, arguments.release)
    elif "six" in arguments.cases:
        parser.error("the case 'six' needs --release")
    warnings.simplefilter("ignore")
    print_comparison_header()
    for name in arguments.cases or cases:
        cases[name]()


if __name__ == "__main__":
    main()
