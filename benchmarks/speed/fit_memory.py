"""The predicted memory of clusterers' fits, beside the measured peak.

python -m benchmarks.speed.fit_memory

Each fit runs in a new process. The peak is the growth of its resident set on Linux.
"""

import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import hdbscan
import numpy as np
from sklearn import cluster
from sklearn.metrics import pairwise_distances

from benchmarks.timing import print_header, print_row
from cvi_tune.cluster.estimators import fit_labels, get_params, suppress_warnings
from cvi_tune.geometry import Geometry
from cvi_tune.search.algorithms.registry import find_algorithm

AVERAGE = {"linkage": "average"}
#: The clusterer, and the shape of uniform random data.
CASES = [
    (cluster.DBSCAN(0.3), (7000, 2)),
    (cluster.DBSCAN(1.6), (7000, 20)),
    (cluster.DBSCAN(0.05, metric="cosine"), (7000, 20)),
    (cluster.DBSCAN(0.3, metric="precomputed"), (4000, 2)),
    (cluster.AgglomerativeClustering(), (5000, 2)),
    (cluster.AgglomerativeClustering(metric="precomputed", **AVERAGE), (3500, 2)),
    (
        cluster.Birch(threshold=0.02, n_clusters=cluster.AgglomerativeClustering()),
        (4000, 5),
    ),
    (cluster.HDBSCAN(metric="cosine"), (4000, 20)),
    (cluster.HDBSCAN(metric="precomputed"), (4000, 2)),
    (hdbscan.HDBSCAN(metric="haversine", core_dist_n_jobs=1), (42_000, 2)),
    (cluster.SpectralClustering(2), (3000, 2)),
    (cluster.AffinityPropagation(max_iter=3), (3000, 2)),
    (cluster.MeanShift(bandwidth=0.3, bin_seeding=True), (7000, 2)),
]


def read_status_bytes(key):
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.search(rf"{key}:\s+(\d+)", status)[1])


def measure_fit(clusterer, shape):
    """Return the predicted and the measured bytes."""
    X = np.random.default_rng(0).uniform(size=shape)
    metric = getattr(clusterer, "metric", "euclidean")
    X = pairwise_distances(X) if metric == "precomputed" else X
    algorithm, geometry = find_algorithm(clusterer), Geometry(X, metric)
    predicted = algorithm.estimate_memory(get_params(clusterer), geometry).byte_count
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = read_status_bytes("VmRSS")
    with suppress_warnings():
        fit_labels(clusterer, X)
    return predicted, read_status_bytes("VmHWM") - before


def main():
    print_header("Clusterer", "Rows x features", "Predicted", "Measured")
    context = multiprocessing.get_context("fork")
    for clusterer, shape in CASES:
        with ProcessPoolExecutor(1, context) as pool:
            sizes = pool.submit(measure_fit, clusterer, shape).result()
        name = " ".join(repr(clusterer).split())
        cells = (f"{size / 1e6:,.0f} MB" for size in sizes)
        print_row(f"`{name}`", f"{shape[0]:,} x {shape[1]}", *cells)


if __name__ == "__main__":
    main()
