"""Does the automatic DBSCAN search score as high as a 120-point grid?

python -m benchmarks.quality.search_quality DATA_DIRECTORY
"""

import sys
import warnings

import numpy as np
from sklearn.cluster import DBSCAN
from sklearn.neighbors import NearestNeighbors

import cvi_tune
from benchmarks import datasets
from benchmarks.quality.pools import load_public_set
from benchmarks.timing import print_header, print_row

MAX_ROWS = 3000
GRIDS = {"30 eps x 4": (3, 5, 10, 20), "20 eps x 6": (2, 3, 5, 8, 12, 20)}


def make_grid(X, min_samples):
    """Space eps in equal ratios, from close neighbours to far ones."""
    distances = NearestNeighbors(n_neighbors=20).fit(X).kneighbors()[0]
    low = np.quantile(distances[distances[:, 2] > 0, 2], 0.1)
    high = 1.5 * np.quantile(distances[:, -1], 0.99)
    eps = np.geomspace(low, high, 120 // len(min_samples))
    return {"eps": list(eps), "min_samples": list(min_samples)}


def find_best_score(X, **options):
    """Return the winner's score, or None if no candidate is valid."""
    try:
        return cvi_tune.tune(DBSCAN, X, "viasckde", refit=False, **options).best_score_
    except cvi_tune.NoValidCandidateError:
        return None


def main(directory):
    names = datasets.list_labelled_names(directory)
    shortfalls = {title: {} for title in GRIDS}
    # Without a valid grid point there is nothing to compare with.
    excluded = {title: [] for title in GRIDS}
    for name in names:
        X = load_public_set(directory, name)[0]
        X = np.random.default_rng(0).permutation(X)[:MAX_ROWS]
        automatic = find_best_score(X)
        for title, min_samples in GRIDS.items():
            expected = find_best_score(X, space=make_grid(X, min_samples))
            if expected is None:
                excluded[title].append(name)
            elif automatic is None:
                shortfalls[title][name] = np.inf
            elif expected - automatic > 1e-9:
                shortfalls[title][name] = expected - automatic
    print_header("Grid", "Search is as high", "Shortfalls", "No valid grid point")
    for title, gaps in shortfalls.items():
        count = len(names) - len(excluded[title])
        listed = ", ".join(f"{name} {gap:.4f}" for name, gap in gaps.items())
        passed = f"{count - len(gaps)} of {count}"
        print_row(title, passed, listed, ", ".join(excluded[title]))


if __name__ == "__main__":
    warnings.simplefilter("ignore", cvi_tune.TuningWarning)
    main(sys.argv[1])
