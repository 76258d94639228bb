"""`tune("auto", X)` beside its peers, and what guides or checks its result.

python -m benchmarks.quality.portfolio DATA_DIRECTORY [peers | known | viasckde ...]
"""

import argparse
import warnings
from collections import defaultdict

import numpy as np
from scipy.stats import spearmanr
from sklearn.cluster import DBSCAN, HDBSCAN, KMeans

import cvi_tune
from benchmarks import datasets
from benchmarks.quality import pools
from benchmarks.timing import print_header, print_row

MIN_EVOC_FEATURES = 30


def load_public(directory):
    """Yield the 132 labelled sets, cut to 1,500 rows; real-world ones are scaled."""
    return (case.load() for case in pools.list_public_cases(directory))


def fit_kmeans_by_silhouette(X):
    labelings = [KMeans(k, random_state=0).fit_predict(X) for k in range(2, 21)]

    return max(labelings, key=cvi_tune.prepare(X, "silhouette"))


def fit_evoc(X):
    from evoc import EVoC

    if X.shape[1] < MIN_EVOC_FEATURES:
        return None
    return EVoC(random_state=0).fit_predict(X.astype(np.float32))


PEERS = {
    "Leiden, resolution 1": cvi_tune.Leiden(random_state=0).fit_predict,
    "k-means by silhouette": fit_kmeans_by_silhouette,
    "HDBSCAN(10)": HDBSCAN(min_cluster_size=10).fit_predict,
    "EVoC": fit_evoc,
}


def compute_true_jaccard(labels, y):
    """Return each cluster's best Jaccard index with a class."""
    classes = [y == name for name in np.unique(y)]
    clusters = [labels == label for label in np.unique(labels[labels >= 0])]
    return [max((a & b).sum() / (a | b).sum() for b in classes) for a in clusters]


def print_by_kind(rows):
    """Print the mean of each column, for each kind of set and for all."""
    groups = defaultdict(list)
    for kind, row in rows:
        groups[kind].append(row)
    groups["all"] = [row for _, row in rows]
    columns = list(dict.fromkeys(column for _, row in rows for column in row))
    print_header("Mean ARI", *columns)
    for kind, group in groups.items():
        values = [[row[c] for row in group if c in row] for c in columns]
        cells = (f"{np.mean(column):.3f}" if column else "" for column in values)
        print_row(f"{kind} ({len(group)})", *cells)


def compare_peers(directory):
    rows, stabilities, jaccards = [], [], []
    for dataset in datasets.load_real(directory):
        result = cvi_tune.tune("auto", dataset.X)
        options = [result.labels_, *(o.labels for o in result.alternatives(2))]
        aris = [dataset.compute_ari(labels) for labels in options]
        row = {"auto": aris[0], "Best of three": max(aris)}
        for name, fit_predict in PEERS.items():
            if (labels := fit_predict(dataset.X)) is not None:
                row[name] = dataset.compute_ari(labels)
        if "EVoC" in row:
            row["auto, on EVoC's sets"] = aris[0]
        rows.append((dataset.kind, row))
        stabilities += list(result.estimate_stability())
        jaccards += compute_true_jaccard(result.labels_, dataset.y)
    print_by_kind(rows)
    correlation = spearmanr(stabilities, jaccards).statistic
    print(
        f"\nStability and true Jaccard of {len(jaccards)} clusters: {correlation:.2f}"
    )


def measure_public(directory):
    aris = [
        d.compute_ari(cvi_tune.tune("auto", d.X).labels_)
        for d in load_public(directory)
    ]
    print(f"\nMean ARI of auto on {len(aris)} public sets: {np.mean(aris):.3f}")


def measure_known_labels(directory):
    rows = []
    for dataset in datasets.load_real(directory):
        row, order = {}, np.random.default_rng(0).permutation(len(dataset.y))
        for count in (0, 20, 50):
            known = np.full(len(order), -1)
            known[order[:count]] = dataset.y[order[:count]]
            labels = cvi_tune.tune("auto", dataset.X, known_labels=known).labels_
            row[f"{count} known labels"] = dataset.compute_ari(labels)
        rows.append((dataset.kind, row))
    print_by_kind(rows)


def compute_largest_fraction(labels):
    sizes = np.bincount(labels[labels >= 0])
    return sizes.max() / sizes.sum()


def measure_viasckde(directory):
    print_header("DBSCAN by VIASCKDE", "Mean ARI", "One cluster over 95%", "No result")
    for allow_degenerate in (False, True):
        aris, dominated_count, failure_count = [], 0, 0
        for dataset in load_public(directory):
            try:
                labels = cvi_tune.tune(
                    DBSCAN, dataset.X, "viasckde", allow_degenerate=allow_degenerate
                ).labels_
            except cvi_tune.NoValidCandidateError:
                aris.append(0.0)
                failure_count += 1
                continue
            aris.append(dataset.compute_ari(labels))
            fractions = map(compute_largest_fraction, (labels, dataset.y))
            dominated_count += next(fractions) > 0.95 >= next(fractions)
        title = f"`allow_degenerate={allow_degenerate}`"
        print_row(title, f"{np.mean(aris):.3f}", dominated_count, failure_count)


MEASUREMENTS = {
    "peers": compare_peers,
    "public": measure_public,
    "known": measure_known_labels,
    "viasckde": measure_viasckde,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directory")
    parser.add_argument("names", nargs="*", choices=MEASUREMENTS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", cvi_tune.TuningWarning)
    for name in arguments.names or MEASUREMENTS:
        MEASUREMENTS[name](arguments.directory)


if __name__ == "__main__":
    main()
