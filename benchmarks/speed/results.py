"""The cost of `predict` and `estimate_stability`, of a timeout, and of a first call.

python -m benchmarks.speed.results
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial

import numpy as np
from sklearn.base import clone
from sklearn.cluster import DBSCAN, HDBSCAN, KMeans

import cvi_tune
from benchmarks import datasets
from benchmarks.timing import format_duration, measure_min_time, print_header, print_row

CASES = [
    (DBSCAN, 2000, 2),
    (DBSCAN, 100_000, 2),
    (HDBSCAN, 20_000, 8),
    (KMeans, 100_000, 16),
    (cvi_tune.Leiden, 100_000, 50),
]


def measure_results():
    print_header("Search", "Time", "Stability", "`predict`, as many rows", "One refit")
    for estimator, row_count, feature_count in CASES:
        X, new = np.split(
            datasets.draw_blobs(2 * row_count, feature_count, seed=3)[0], 2
        )
        cvi_tune.tune(estimator, X[:9000], n_trials=8).predict(new[:10])
        start = time.perf_counter()
        result = cvi_tune.tune(estimator, X)
        seconds = [time.perf_counter() - start]
        seconds.append(measure_min_time(result.estimate_stability, 1))
        seconds.append(measure_min_time(partial(result.predict, new), 1))
        seconds.append(
            measure_min_time(partial(clone(result.best_estimator_).fit, X), 1)
        )
        title = f"{estimator.__name__}, {row_count:,} x {feature_count}"
        print_row(title, *map(format_duration, seconds))


def measure_timeout():
    X = datasets.draw_blobs(20_000, 128)[0]
    cvi_tune.tune(DBSCAN, X[:9000], n_trials=4)
    print_header("DBSCAN, 20,000 x 128", "Time")
    for timeout in (1, None):
        seconds = measure_min_time(
            partial(cvi_tune.tune, DBSCAN, X, timeout=timeout), 1
        )
        print_row(f"`timeout={timeout}`", format_duration(seconds))


def measure_first_call():
    print_header("New process", "Compiling", "With cached kernels")
    calls = [("DBSCAN", 2), ("'auto'", 2), ("'auto'", 50)]
    for estimator, feature_count in calls:
        code = (
            "import cvi_tune; from sklearn.cluster import DBSCAN; "
            "from sklearn.datasets import make_blobs; "
            f"X = make_blobs(1500, {feature_count}, random_state=0)[0]; "
            f"cvi_tune.tune({estimator}, X)"
        )
        with tempfile.TemporaryDirectory() as cache_directory:
            environment = os.environ | {"NUMBA_CACHE_DIR": cache_directory}
            command = [sys.executable, "-c", code]
            run = partial(subprocess.run, command, env=environment, check=True)
            seconds = measure_min_time(run, 1), measure_min_time(run, 2)
        title = f"`tune({estimator}, X)`, 1,500 x {feature_count}"
        print_row(title, *map(format_duration, seconds))


if __name__ == "__main__":
    warnings.simplefilter("ignore", cvi_tune.TuningWarning)
    measure_results()
    measure_timeout()
    measure_first_call()
