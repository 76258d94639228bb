"""Rerun section 5.3 of Senol (2022) on the eleven of its twenty sets that we have.

python -m benchmarks.papers.viasckde_paper DATA_DIRECTORY [SEED]

The paper does not give its parameter ranges. These span the winners in its Tables 6, 8
and 9.
"""

import csv
import sys
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
from hdbscan import HDBSCAN
from sklearn.cluster import DBSCAN, SpectralClustering
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import minmax_scale

import cvi_tune
from benchmarks import datasets
from benchmarks.timing import print_header, print_row

N_DRAWS = 100
ALGORITHMS = {11: "DBSCAN", 12: "Spectral", 14: "HDBSCAN"}
AS_PUBLISHED = {"bandwidth": 0.05, "weights": "log_density", "noise": "cluster"}
DEFAULT_INDICES = {"viasckde, our defaults": "viasckde", "blend": "blend"}
# A selected ARI within this of the highest is a tie: the paper has four decimals.
TIE_TOLERANCE = 5e-5


def read_published():
    """Return the ARI by table, then by index or setting, then by data set."""
    lines = Path(__file__).with_name("viasckde_published.csv").read_text().splitlines()
    tables = defaultdict(dict)
    for row in csv.DictReader(lines[1:]):
        table, setting = int(row.pop("table")), row.pop("setting")
        tables[table][setting] = {name: float(v) for name, v in row.items() if v}
    return tables


def draw_models(algorithm, name, rng):
    if algorithm == "Spectral":
        return [
            SpectralClustering(k, affinity="nearest_neighbors", random_state=0)
            for k in np.unique(rng.integers(2, 16, N_DRAWS))
        ]
    if algorithm == "DBSCAN":
        max_eps_percent = {"iris": 20, "wisc": 40}.get(name, 10)
        pairs = rng.integers((5, 5), (max_eps_percent + 1, 16), (N_DRAWS, 2)).tolist()
        return [DBSCAN(e / 100, min_samples=m) for e, m in sorted({*map(tuple, pairs)})]
    pairs = rng.integers(2, (26, 61 if name == "wisc" else 26), (N_DRAWS, 2)).tolist()
    return [HDBSCAN(*pair, core_dist_n_jobs=1) for pair in pairs]


def make_candidates(algorithm, name, X, rng):
    with warnings.catch_warnings(action="ignore"):
        fits = [model.fit_predict(X) for model in draw_models(algorithm, name, rng)]
    return np.unique(fits, axis=0)


def compute_selected_ari(X, truth, partitions, index, **params):
    prepared, best, selected = cvi_tune.prepare(X, index, **params), -np.inf, None
    for labels in partitions:
        try:
            score = prepared.score_oriented(labels)
        except cvi_tune.UndefinedIndexError:
            continue
        if score > best:
            best, selected = score, labels
    return 0.0 if selected is None else adjusted_rand_score(truth, selected)


def run_experiments(data_directory, published, seed):
    measured = defaultdict(lambda: defaultdict(dict))
    for name in published[11]["viasckde"]:
        X, truth = datasets.load(data_directory, name)
        X, rng = minmax_scale(X), np.random.default_rng(seed)
        candidates = {
            t: make_candidates(a, name, X, rng) for t, a in ALGORITHMS.items()
        }
        for table, partitions in candidates.items():
            for index in published[table]:
                params = AS_PUBLISHED if index == "viasckde" else {"noise": "cluster"}
                ari = compute_selected_ari(X, truth, partitions, index, **params)
                measured[table][index][name] = ari
            for title, index in DEFAULT_INDICES.items():
                measured[table][title][name] = compute_selected_ari(
                    X, truth, partitions, index
                )
        for table, parameter in {3: "weights", 4: "kernel", 5: "bandwidth"}.items():
            for setting, values in published[table].items():
                if name in values:
                    value = float(setting) if parameter == "bandwidth" else setting
                    params = AS_PUBLISHED | {parameter: value}
                    ari = compute_selected_ari(
                        X, truth, candidates[11], "viasckde", **params
                    )
                    measured[table][setting][name] = ari
    return measured


def format_pair(reported, measured):
    return f"{measured:.2f}" if reported is None else f"{reported:.2f} / {measured:.2f}"


def compute_mean(values):
    return np.mean(list(values.values())) if values else None


def count_wins(table, indices):
    ari = np.array([list(table[index].values()) for index in indices])
    return (ari >= ari.max(axis=0) - TIE_TOLERANCE).sum(axis=1)


def print_report(published, measured):
    print("Each cell is published / rerun.")
    indices = list(published[11])
    print_header("Mean ARI", *(f"{a} (Table {t})" for t, a in ALGORITHMS.items()))
    for index in [*indices, *DEFAULT_INDICES]:
        means = [
            (compute_mean(published[t].get(index)), compute_mean(measured[t][index]))
            for t in ALGORITHMS
        ]
        print_row(index, *(format_pair(*pair) for pair in means))

    print_header("Sets won (Table 15)", *ALGORITHMS.values(), "Total")
    counts = np.array(
        [[count_wins(s[t], indices) for t in ALGORITHMS] for s in (published, measured)]
    )
    for index, (reported, rerun_wins) in zip(
        indices, counts.transpose(2, 0, 1), strict=True
    ):
        pairs = zip(
            [*reported, reported.sum()], [*rerun_wins, rerun_wins.sum()], strict=True
        )
        print_row(index, *(f"{a} / {b}" for a, b in pairs))

    columns = {a: (t, "viasckde") for t, a in ALGORITHMS.items()}
    columns |= {"Gaussian weight (Table 3)": (3, "gaussian")}
    columns |= {"KDE weight (Table 3)": (3, "log_density")}
    print_header("VIASCKDE's ARI", *columns)
    for name in published[11]["viasckde"]:
        pairs = [
            (published[t][s][name], measured[t][s][name]) for t, s in columns.values()
        ]
        print_row(name, *(format_pair(*pair) for pair in pairs))

    for table, title in {4: "Kernel", 5: "Bandwidth"}.items():
        names = list(next(iter(published[table].values())))
        print_header(f"{title} (Table {table})", *names)
        for setting, reported in published[table].items():
            row = measured[table][setting]
            print_row(
                setting, *(format_pair(reported[name], row[name]) for name in names)
            )


def main(data_directory, seed=0):
    published = read_published()
    print_report(published, run_experiments(data_directory, published, int(seed)))


if __name__ == "__main__":
    main(*sys.argv[1:])
