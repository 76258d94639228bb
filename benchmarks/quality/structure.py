"""How often is the warning of no structure right, and how often wrong?

python -m benchmarks.quality.structure DATA_DIRECTORY
"""

from collections import defaultdict
from functools import partial
from itertools import product

import numpy as np
from sklearn.cluster import DBSCAN, KMeans

from benchmarks.quality import pools
from benchmarks.timing import format_duration, measure_min_time, print_header, print_row
from cvi_tune.geometry import Geometry
from cvi_tune.indices.blend.index import WEIGHTS
from cvi_tune.indices.structure import lacks_structure

UNCLUSTERED = {
    "round Gaussian": lambda rng, shape: rng.normal(size=shape),
    "stretched Gaussian": lambda rng, shape: rng.normal(
        0, rng.uniform(0.2, 1, shape[1]), shape
    ),
    "skewed blob": lambda rng, shape: rng.gamma(3, size=shape),
    "uniform box": lambda rng, shape: rng.uniform(size=shape),
}
FEATURES = (1, 2, 3, 10, 50)
ROWS = (100, 500, 3000)
RECOVERABLE_ARI = 0.6


def print_unclustered():
    print_header("No clusters: warned (right)", *(f"{d} features" for d in FEATURES))
    rng = np.random.default_rng(2024)
    for name, draw in UNCLUSTERED.items():
        cells = []
        for n_features in FEATURES:
            warned = []
            for n, estimator in product(ROWS, (DBSCAN, KMeans)):
                X = draw(rng, (n, n_features))
                labels = pools.find_best_labels(estimator, X, n_trials=20)
                warned.append(lacks_structure(Geometry(X), labels))
            cells.append(f"{sum(warned)} of {len(warned)}")
        print_row(name, *cells)


def print_clustered(options):
    """Count warnings on labelled sets, with the winner across all algorithms."""
    test_cases = pools.list_generated_cases(pools.TEST_SEEDS) + pools.list_other_cases(
        options.directory
    )
    outcomes = defaultdict(dict)
    for case in pools.list_public_cases(options.directory) + test_cases:
        pool = pools.Pool(case, options.cache)
        winner = pool.labels[(pool.terms @ list(WEIGHTS.values())).argmax()]
        source = "Test" if case in test_cases else "Public"
        side = "at least" if pool.ari.max() >= RECOVERABLE_ARI else "below"
        title = f"{source} sets, best candidate's ARI {side} {RECOVERABLE_ARI}"
        outcomes[title][case.name] = lacks_structure(Geometry(pool.data.X), winner)
    print_header("Labelled classes", "Warned", "On")
    for title, warned in sorted(outcomes.items()):
        names = [name for name in warned if warned[name]]
        print_row(title, f"{len(names)} of {len(warned)}", ", ".join(names))


def print_speed():
    print_header("Rows", "Features", "Time after a search")
    for shape in ((1000, 2), (1_000_000, 2), (100_000, 64), (10_000, 768)):
        X = np.random.default_rng(0).normal(size=shape)
        test = partial(lacks_structure, Geometry(X), (X[:, 0] > 0).astype(int))
        print_row(*shape, format_duration(measure_min_time(test)))


if __name__ == "__main__":
    arguments = pools.make_argument_parser(__doc__).parse_args()
    print_unclustered()
    print_clustered(arguments)
    print_speed()
