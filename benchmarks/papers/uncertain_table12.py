"""Rerun Table 12 of Ko et al. (2023): how often does each index find the true K?

Usage: python -m benchmarks.papers.uncertain_table12 DATA_DIRECTORY [--restarts N]

The paper's ten sets have K = 2 six times, so each label-free rule is also tried on
other sets, all with K of 3 or more. This follows the paper's procedure, with medoids as
centres; uncertain_defaults measures `tune` with its defaults.
"""

import argparse
from collections import Counter, defaultdict

import numpy as np
from joblib import Parallel, delayed
from sklearn.preprocessing import minmax_scale

from benchmarks import datasets
from benchmarks.timing import print_header, print_row
from cvi_tune import KMedoids, UncertainData, prepare

# K is the paper's. It gives 2 for thy, whose file has three classes.
PAPER_SETS = {
    "jain": 2,
    "flame": 2,
    "iris": 3,
    "thy": 2,
    "wine": 3,
    "wisc": 2,
    "haberman": 2,
    "chainlink": 2,
    "lsun": 3,
    "zelnik1": 3,
}
PUBLISHED_COUNTS = {"ufsdu": 8, "ufsch": 8, "uosdu": 5, "uosch": 5}
FEATURE_INDICES = ("ufsdu", "ufsch")
INDEX_PARAMS = {"ufsch": {"centers": "medoid"}}
KS = np.arange(2, 11)
PAPER_SIGMAS = np.arange(1, 41) / 10
SIGMA_GRID = (0.1, 0.2, 0.4, 0.8, 1.6, 3.2)
MAX_OBJECTS = 300  # Of each other set, to keep the run short.
TRUTH_TUNED = "sigma chosen per set **using the true K**"


def find_other_sets(data_directory):
    """Return the K of one set from each other family that has 3 to 9 classes."""
    seen, true_ks = set(map(datasets.get_family, PAPER_SETS)), {}
    for name in datasets.list_labelled_names(data_directory):
        X, labels = datasets.load(data_directory, name)
        k, family = len(set(labels[labels >= 0])), datasets.get_family(name)
        if 3 <= k <= 9 and X.shape[1] <= 20 and len(X) >= 100 and family not in seen:
            seen.add(family)
            true_ks[name] = k
    return true_ks


def load_uncertain_set(data_directory, name, seed):
    X, labels = datasets.load(data_directory, name)
    rows = np.arange(len(X))
    if name not in PAPER_SETS:
        rows = np.random.default_rng(seed).permutation(rows)[:MAX_OBJECTS]
    U = UncertainData.simulate(minmax_scale(X)[rows], random_state=seed)
    return U, labels[rows]


def compute_mean_scores(U, indices, restarts, **params):
    """Follow the paper's Algorithm 1; return each index's mean value at each K."""
    scorers = {
        name: prepare(U, name, **params, **INDEX_PARAMS.get(name, {}))
        for name in indices
    }
    space = "feature" if indices == FEATURE_INDICES else "original"
    D = U.pairwise_distances(space, **params)
    totals = {name: np.zeros(len(KS)) for name in indices}
    for i, k in enumerate(KS):
        rng = np.random.RandomState(k)
        model = KMedoids(k, metric="precomputed", method="alternate", random_state=rng)
        for _ in range(restarts):
            labels = model.fit_predict(D)
            for name, scorer in scorers.items():
                totals[name][i] += scorer(labels)
    return {name: total / restarts for name, total in totals.items()}


def select_k(scores):
    return int(KS[scores.argmax()])


def compute_margin(scores):
    runner_up, best = np.sort(scores)[-2:]
    return best / runner_up


def select_k_by_each_rule(data_directory, name, true_k, restarts, seed):
    """Return the K that each (index, rule) answers on one set."""
    U = load_uncertain_set(data_directory, name, seed)[0]
    selected_ks = {}

    def record_rule(rule, indices=FEATURE_INDICES, **params):
        for index, scores in compute_mean_scores(
            U, indices, restarts, **params
        ).items():
            selected_ks[index, rule] = select_k(scores)

    record_rule("default distance", ("uosdu", "uosch"))
    record_rule("sigma = spread", sigma=U.spread)
    rho = U.distance_params()["rho"]
    record_rule("rho / 10", sigma=U.spread, rho=rho / 10)
    record_rule("rho x 10", sigma=U.spread, rho=rho * 10)
    record_rule("sigma = spread / 4", sigma=U.spread / 4)
    record_rule("sigma = spread / 8", sigma=U.spread / 8)

    sigmas = PAPER_SIGMAS if name in PAPER_SETS else SIGMA_GRID
    scan = {
        s: compute_mean_scores(U, FEATURE_INDICES, restarts, sigma=s) for s in sigmas
    }
    for index in FEATURE_INDICES:
        curves = [scan[sigma][index] for sigma in SIGMA_GRID]
        votes = Counter(map(select_k, curves[::-1]))  # Ties go to the widest kernel.
        selected_ks[index, "vote of six sigmas"] = votes.most_common(1)[0][0]
        selected_ks[index, "clearest of six sigmas"] = select_k(
            max(curves, key=compute_margin)
        )
        if name in PAPER_SETS:
            reachable = [select_k(scores[index]) for scores in scan.values()]
            selected_ks[index, TRUTH_TUNED] = min(
                reachable, key=lambda k: abs(k - true_k)
            )
    return selected_ks


def count_correct(selected_ks, truth):
    if not truth.keys() <= selected_ks.keys():
        return ""
    return sum(selected_ks[name] == k for name, k in truth.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data_directory")
    parser.add_argument("--restarts", type=int, default=20, help="the paper has 100")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    others = find_other_sets(options.data_directory)
    truth = PAPER_SETS | others
    results = Parallel(options.jobs, verbose=1)(
        delayed(select_k_by_each_rule)(
            options.data_directory, name, k, options.restarts, options.seed
        )
        for name, k in truth.items()
    )
    table = defaultdict(dict)
    for name, selected_ks in zip(truth, results, strict=True):
        for row, k in selected_ks.items():
            table[row][name] = k
    for k in (2, 3):
        table["none", f"always answer {k}"] = dict.fromkeys(truth, k)

    print(f"Sets: {', '.join(PAPER_SETS)}. True K:", *PAPER_SETS.values())
    print_header(
        "Index",
        "Rule",
        "K on the ten sets",
        "Correct of 10",
        f"Correct of {len(others)} others",
    )
    for index in [*PUBLISHED_COUNTS, "none"]:
        if index in PUBLISHED_COUNTS:
            print_row(index, "as published", "", PUBLISHED_COUNTS[index], "")
        for (row_index, rule), selected_ks in table.items():
            if row_index == index:
                ks = " ".join(str(selected_ks[name]) for name in PAPER_SETS)
                print_row(
                    index,
                    rule,
                    ks,
                    count_correct(selected_ks, PAPER_SETS),
                    count_correct(selected_ks, others),
                )


if __name__ == "__main__":
    main()
