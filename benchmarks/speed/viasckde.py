"""VIASCKDE against the PyPI package, and at a million rows against SciPy.

python -m benchmarks.speed.viasckde
"""

import tracemalloc
from functools import partial

import viasckde
from scipy.spatial import cKDTree

import cvi_tune
from benchmarks.datasets import draw_blobs
from benchmarks.timing import (
    measure_min_time,
    print_comparison,
    print_comparison_header,
)


def main():
    score = cvi_tune.viasckde_score
    print_comparison_header()
    for n, n_features in [(200, 2), (10_000, 2), (10_000, 16)]:
        X, labels = draw_blobs(n, n_features)
        score(X, labels)
        peer_seconds = measure_min_time(partial(viasckde.viasckde_score, X, labels))
        for title, call in [
            ("one call", partial(score, X, labels)),
            ("prepared", partial(cvi_tune.prepare(X, "viasckde"), labels)),
        ]:
            case = f"{n:,} x {n_features}, {title}"
            print_comparison(
                case, measure_min_time(call, 20), "`viasckde`", peer_seconds
            )

    X, labels = draw_blobs(1_000_000, 2)
    our_seconds = measure_min_time(partial(score, X, labels), 3)
    peer_seconds = measure_min_time(lambda: cKDTree(X).query(X, 2), 3)
    print_comparison(
        "1,000,000 x 2, one call", our_seconds, "cKDTree, nearest rows", peer_seconds
    )
    tracemalloc.start()
    score(X, labels)
    print(
        f"\nPeak at a million rows: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB"
    )


if __name__ == "__main__":
    main()
