"""Approximate neighbours against PyNNDescent, with their recall, and new-row queries.

python -m benchmarks.speed.neighbors DATA_DIRECTORY [--embeddings FILE.npy]

Without a file of real embeddings, large inputs are interpolated from the real sets.
"""

import argparse
import pickle
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

import cvi_tune
from benchmarks.timing import format_duration, measure_min_time, print_header, print_row
from cvi_tune.geometry import Geometry

ROW_COUNT = 100_000
NEIGHBOR_COUNT = 15


def interpolate_rows(X, row_count, seed=0):
    """Move each of `row_count` random rows towards three of its 100 nearest rows.

    Copies with a little noise would form tight groups, which are easy to search.
    """
    rng = np.random.default_rng(seed)
    neighbors = NearestNeighbors(n_neighbors=100).fit(X).kneighbors()[1]
    sources = rng.integers(len(X), size=row_count)
    rows = X[sources]
    for _ in range(3):
        others = X[neighbors[sources, rng.integers(100, size=row_count)]]
        rows += 0.7 * rng.random((row_count, 1), np.float32) * (others - rows)
    return rows


def load_real_rows(directory, pattern):
    paths = sorted(Path(directory, "real").glob(pattern))
    return np.vstack([np.load(path)["X"] for path in paths]).astype(np.float32)


def load_cells(directory, row_count):
    return interpolate_rows(load_real_rows(directory, "cell/adam_*.npz"), row_count)


def load_embeddings(arguments):
    if arguments.embeddings:
        return normalize(np.load(arguments.embeddings).astype(np.float32))
    text = load_real_rows(arguments.directory, "text/*.npz")
    return normalize(interpolate_rows(text, ROW_COUNT))


def parse_arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("directory")
    parser.add_argument("--embeddings", help="a .npy file of real embeddings")
    return parser.parse_args()


def compute_recall(X, queries, indices, first_rank):
    """Return the fraction of exact neighbours that are listed, on 1,000 queries."""
    rows = np.random.default_rng(0).choice(len(queries), 1000, replace=False)
    search = NearestNeighbors(n_neighbors=indices.shape[1], algorithm="brute").fit(X)
    exact = search.kneighbors(queries[rows], return_distance=False)[:, first_rank:]
    return (exact[:, :, None] == indices[rows, None]).any(axis=2).mean()


def find_our_neighbors(X, metric):
    return Geometry(X, metric).find_approximate_neighbors(NEIGHBOR_COUNT).indices


def find_peer_neighbors(X, metric):
    from pynndescent import NNDescent

    # With only NEIGHBOR_COUNT neighbours, its recall is lower.
    index = NNDescent(X, metric, n_neighbors=24, random_state=0)
    return index.neighbor_graph[0][:, :NEIGHBOR_COUNT]


SEARCHES = {"cvi_tune": find_our_neighbors, "PyNNDescent": find_peer_neighbors}


def print_searches(cases):
    print_header("Case", "Search", "Time", f"Recall at {NEIGHBOR_COUNT}")
    for title, X, metric in cases:
        for name, find_neighbors in SEARCHES.items():
            find_neighbors(X[:20_000], metric)
            start = time.perf_counter()
            indices = find_neighbors(X, metric)
            seconds = time.perf_counter() - start
            recall = compute_recall(X, X, indices, first_rank=1)
            print_row(title, name, format_duration(seconds), f"{recall:.3f}")


def print_startup_times():
    print_header("Search", "New process with warm caches, 8,000 x 384")
    for name in SEARCHES:
        code = (
            "import numpy as np; from benchmarks.speed.neighbors import SEARCHES; "
            "X = np.random.default_rng(0).random((8000, 384), np.float32); "
            f"SEARCHES[{name!r}](X, 'cosine')"
        )
        command = [sys.executable, "-c", code]
        seconds = measure_min_time(lambda c=command: subprocess.run(c, check=True), 2)
        print_row(name, format_duration(seconds))


def print_queries(cases):
    print_header("Case, half to query", "Queries", "Recall at 5", "One Leiden fit")
    for title, X, metric in cases:
        X, new = np.array_split(np.random.default_rng(0).permutation(X), 2)
        geometry = Geometry(X, metric)
        geometry.find_approximate_neighbors(NEIGHBOR_COUNT)
        stored = pickle.dumps(geometry)
        start = time.perf_counter()
        indices = pickle.loads(stored).query_neighbors(new, 5).indices
        seconds = time.perf_counter() - start
        recall = compute_recall(X, new, indices, first_rank=0)
        leiden = cvi_tune.Leiden(metric=metric, random_state=0)
        fit_seconds = measure_min_time(lambda m=leiden, X=X: m.fit(X), 2)
        print_row(
            title,
            format_duration(seconds),
            f"{recall:.3f}",
            format_duration(fit_seconds),
        )


def main():
    arguments = parse_arguments(__doc__)
    embeddings = load_embeddings(arguments)
    cases = [
        ("Embeddings, {:,} x {}".format(*embeddings.shape), embeddings, "cosine"),
        (
            f"Cells, {ROW_COUNT:,} x 50",
            load_cells(arguments.directory, ROW_COUNT),
            "euclidean",
        ),
    ]
    print_queries(cases)
    print_searches(cases)
    print_startup_times()


if __name__ == "__main__":
    main()
