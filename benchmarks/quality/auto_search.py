"""`tune` with `index="auto"` from end to end: its quality, its cost and its scaling.

python -m benchmarks.quality.auto_search DATA_DIRECTORY [PART ...]

The parts are public, real, large, sizes, cost and uncertain.
"""

import argparse
from functools import partial
from itertools import product

import numpy as np
from sklearn.cluster import DBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score

from benchmarks import datasets
from benchmarks.papers.uncertain_table12 import (
    PAPER_SETS,
    find_other_sets,
    load_uncertain_set,
)
from benchmarks.quality import families, pools
from benchmarks.timing import format_duration, measure_min_time, print_header, print_row
from cvi_tune import KMedoids

SIZED_FAMILIES = [
    "shapes",
    "background noise",
    "mixed densities",
    "lopsided",
    "overlapping",
]
UNCERTAIN_SEARCHES = {"auto": ("auto", "auto"), "KMedoids": (KMedoids, "auto")}
DRAW_COUNT = 5


def print_mean_ari(title, collections):
    """Run the search itself, which can exploit faults that a fixed pool hides."""
    print_header(title, *(f"{name} ({len(s)})" for name, s in collections.items()))
    for search in ("DBSCAN", "First four", "First five"):
        estimators = [pools.CLUSTERERS[name] for name in pools.SEARCHES[search]]
        unique = {data.name: data for sets in collections.values() for data in sets}
        ari = {
            name: data.compute_ari(pools.find_best_labels(estimators, data.X))
            for name, data in unique.items()
        }
        means = (np.mean([ari[d.name] for d in sets]) for sets in collections.values())
        print_row(search, *(f"{mean:.3f}" for mean in means))


def print_by_kind(title, cases):
    sets = [case.load() for case in cases]
    kinds = sorted({data.kind for data in sets})
    by_kind = {kind: [data for data in sets if data.kind == kind] for kind in kinds}
    print_mean_ari(title, {"all": sets} | by_kind)


def print_public(directory):
    print_by_kind("Public sets: mean ARI", pools.list_public_cases(directory))


def print_real(directory):
    print_by_kind("Real sets: mean ARI", pools.list_real_cases(directory))


def print_large(directory):
    public = (
        datasets.Dataset(name, "public", *pools.load_public_set(directory, name))
        for name in datasets.list_labelled_names(directory)
    )
    collections = {
        "public": [data for data in public if len(data.X) > pools.MAX_ROWS],
        "generated": [case.load() for case in pools.list_large_cases()],
    }
    print_mean_ari("Large sets, all rows: mean ARI", collections)


def print_sizes(_):
    print_header(
        "Shapes", "True k", "Search", "k (ARI) at 1,000 rows", "At 100,000 rows"
    )
    for family in SIZED_FAMILIES:
        estimator = KMeans if family == "overlapping" else DBSCAN
        for seed in pools.TEST_SEEDS[:3]:
            cells = []
            for n in (1000, 100_000):
                X, truth = families.generate_dataset(family, seed, n)
                labels = pools.find_best_labels(estimator, X)
                cells.append(
                    f"{labels.max() + 1} ({adjusted_rand_score(truth, labels):.2f})"
                )
            print_row(f"{family} {seed}", truth.max() + 1, estimator.__name__, *cells)


def print_cost(_):
    print_header("DBSCAN search", "auto", "viasckde", "Ratio")
    for family, n in [("shapes", n) for n in (200, 1000, 5000, 100_000, 1_000_000)] + [
        ("many features", 5000)
    ]:
        X = families.generate_dataset(family, 0, n)[0]
        ours, theirs = (
            measure_min_time(partial(pools.find_best_labels, DBSCAN, X, index), 3, 5.0)
            for index in ("auto", "viasckde")
        )
        title = "{:,} rows, {} features".format(*X.shape)
        print_row(
            title,
            format_duration(ours),
            format_duration(theirs),
            f"{ours / theirs:.2f}",
        )


def print_uncertain(directory):
    print_header("Uncertain sets", "Search", "True K found", "Mean ARI")
    collections = {"Ko et al.": PAPER_SETS, "Others": find_other_sets(directory)}
    for title, true_counts in collections.items():
        for search, (estimators, index) in UNCERTAIN_SEARCHES.items():
            hits, aris = [], []
            for name, seed in product(true_counts, range(DRAW_COUNT)):
                U, truth = load_uncertain_set(directory, name, seed)
                labels = pools.find_best_labels(estimators, U, index)
                hits.append(labels.max() + 1 == true_counts[name])
                aris.append(adjusted_rand_score(truth, labels))
            found = f"{sum(hits) / DRAW_COUNT:.1f} of {len(true_counts)}"
            print_row(title, search, found, f"{np.mean(aris):.2f}")


if __name__ == "__main__":
    parts = {
        "public": print_public,
        "real": print_real,
        "large": print_large,
        "sizes": print_sizes,
        "cost": print_cost,
        "uncertain": print_uncertain,
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directory")
    parser.add_argument("parts", nargs="*", default=list(parts))
    options = parser.parse_args()
    for name in options.parts:
        parts[name](options.directory)
