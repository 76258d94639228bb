"""Whole searches against bare fits of the same candidates, and against other tuners.

python -m benchmarks.speed.search [fits] [tuners] [million] [workers] [startup]
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial

import numpy as np
import optuna
from sklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering, MeanShift

import cvi_tune
from benchmarks.datasets import draw_blobs
from benchmarks.timing import (
    measure_min_time,
    print_comparison,
    print_comparison_header,
)


def time_search(estimator, X, index="viasckde", **options):
    """Return the time of a whole search, and its result."""
    run = partial(cvi_tune.tune, estimator, X, index, refit=False, **options)
    result = run()
    return measure_min_time(run, 2, budget=5), result


def time_bare_fits(estimator, X, candidates, stride=1):
    """Time fits with no scoring. Slow peers fit every few candidates, scaled up."""
    start = time.perf_counter()
    for params in (chosen := candidates[::stride]):
        estimator(**params).fit(X)
    return (time.perf_counter() - start) * len(candidates) / len(chosen)


def compare_fits():
    import fast_hdbscan

    for estimator, n, n_features, stride in [
        (DBSCAN, 1000, 2, 1),
        (DBSCAN, 100_000, 2, 3),
        (DBSCAN, 20_000, 16, 3),
        (AgglomerativeClustering, 5000, 2, 7),
        (HDBSCAN, 20_000, 2, 7),
    ]:
        X = draw_blobs(n, n_features)[0]
        our_seconds, result = time_search(estimator, X, n_trials=100)
        case, candidates = (
            f"{estimator.__name__}, {n:,} x {n_features}",
            result.trials_["params"],
        )
        print_comparison(
            case,
            our_seconds,
            "scikit-learn's fits",
            time_bare_fits(estimator, X, candidates, stride),
        )
        auto = time_search(estimator, X, "auto", n_trials=100)[0]
        print_comparison(f"{case}, `auto`", auto, "ours with `viasckde`", our_seconds)

    def make_fast_hdbscan(min_samples, **params):
        return fast_hdbscan.HDBSCAN(min_samples=min_samples - 1, **params)

    time_bare_fits(make_fast_hdbscan, X, candidates[:8])
    print_comparison(
        case,
        our_seconds,
        "`fast_hdbscan`'s fits",
        time_bare_fits(make_fast_hdbscan, X, candidates),
    )


def compare_tuners():
    import cluster_tuner
    import viasckde

    X = draw_blobs(10_000, 2)[0]

    def objective(trial):
        eps = trial.suggest_float("eps", 0.002, 0.05, log=True)
        labels = DBSCAN(
            eps, min_samples=trial.suggest_int("min_samples", 2, 48)
        ).fit_predict(X)
        return viasckde.viasckde_score(X, labels)

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=0)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    peer_seconds = 5 * measure_min_time(partial(study.optimize, objective, 20), 1)
    our_seconds = time_search(DBSCAN, X, n_trials=100)[0]
    print_comparison(
        "DBSCAN, 10,000 x 2", our_seconds, "Optuna loop with `viasckde`", peer_seconds
    )

    grid = {"eps": list(np.geomspace(0.005, 0.05, 10)), "min_samples": [3, 5, 10, 20]}
    peer = cluster_tuner.ClusterTuner(
        DBSCAN(), grid, scoring="silhouette", max_noise=1.0
    )
    our_seconds = time_search(DBSCAN, X, "silhouette", space=grid)[0]
    peer_seconds = measure_min_time(partial(peer.fit, X), 1)
    print_comparison(
        "the same, a grid of 40 by silhouette",
        our_seconds,
        "`cluster-tuner`",
        peer_seconds,
    )


def measure_million_rows():
    """Run this part alone for its peak memory to mean anything."""
    small_seconds = time_search(DBSCAN, draw_blobs(100_000, 2)[0])[0]
    X = draw_blobs(1_000_000, 2)[0]
    start = time.perf_counter()
    result = cvi_tune.tune(DBSCAN, X, "viasckde", refit=False)
    our_seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    peer_seconds = time_bare_fits(DBSCAN, X, [result.best_params_])
    print_comparison(
        "DBSCAN, 1,000,000 x 2", our_seconds, "one fit of the winner", peer_seconds
    )
    growth = our_seconds / small_seconds
    print(f"\n{growth:.1f}x the time of 100,000 rows, in {peak:.2f} GB\n")


def compare_workers():
    X = draw_blobs(1200, 5)[0]
    run = partial(cvi_tune.tune, MeanShift, X, n_trials=16, refit=False)
    times, results = {}, {}
    for n_jobs in (1, 2):
        start = time.perf_counter()
        results[n_jobs] = run(n_jobs=n_jobs).trials_["score"]
        times[n_jobs] = time.perf_counter() - start
    np.testing.assert_array_equal(results[1], results[2])
    print_comparison(
        "MeanShift, 1,200 x 5, two workers", times[2], "one worker", times[1]
    )


def measure_startup():
    def time_process(code, cache, repeats):
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        command = [sys.executable, "-W", "ignore", "-c", code]
        return measure_min_time(
            partial(subprocess.run, command, env=environment, check=True), repeats
        )

    for index in ("viasckde", "auto"):
        code = (
            "import cvi_tune; from sklearn import cluster, datasets; "
            "X, _ = datasets.make_moons(1000, noise=0.05, random_state=0); "
            f"cvi_tune.tune(cluster.DBSCAN, X, {index!r})"
        )
        with tempfile.TemporaryDirectory() as cache:
            imports = time_process("import sklearn.cluster, optuna, numba", cache, 3)
            for state, repeats in [("cold", 1), ("warm", 3)]:
                case = f"a new process tunes 1,000 rows by `{index}`, {state}"
                print_comparison(
                    case, time_process(code, cache, repeats), "imports alone", imports
                )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {
        "million": measure_million_rows,
        "fits": compare_fits,
        "tuners": compare_tuners,
        "workers": compare_workers,
        "startup": measure_startup,
    }
    print_comparison_header()
    for name in sys.argv[1:] or parts:
        parts[name]()
