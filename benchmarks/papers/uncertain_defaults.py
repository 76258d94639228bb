"""How well do the four indices of Ko et al. (2023) select K in `tune`, without labels?

Usage: python -m benchmarks.papers.uncertain_defaults DATA_DIRECTORY [--seeds 2 3 4 5 6]

Each figure is a mean over the seeds. Seeds 0 and 1 were used to choose the defaults.
"""

import argparse
from collections import defaultdict
from itertools import product

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.papers.uncertain_table12 import (
    KS,
    PAPER_SETS,
    find_other_sets,
    load_uncertain_set,
)
from benchmarks.timing import print_header, print_row
from cvi_tune import KMedoids, UncertainData, tune

GROUP_SIZE = 15


def iterate_public_sets(data_directory, true_ks, seed):
    for name, k in true_ks.items():
        yield *load_uncertain_set(data_directory, name, seed), k


def iterate_concentric_sets(seed):
    """Yield 48 sets of 2 to 4 groups that differ only in their standard deviation."""
    rng = np.random.default_rng(seed)
    settings = product((2.0, 4.0), (2, 3, 4), (1, 2, 5, 12), (15, 40))
    for ratio, k, n_features, n_samples in settings:
        labels = np.repeat(np.arange(k), GROUP_SIZE)
        samples = rng.normal(size=(len(labels), n_samples, n_features))
        samples *= ratio ** labels[:, None, None]
        yield UncertainData.from_samples(samples), labels, k


def evaluate_indices(datasets, seed):
    """Return the selected K, the true K and the ARI of each set, by index setting."""
    results = defaultdict(list)
    for U, labels, true_k in datasets:
        wide_kernel = {"sigma": U.spread}
        settings = {
            "`ufsdu`": ("ufsdu", {}),
            "`ufsdu`, `sigma=U.spread`": ("ufsdu", wide_kernel),
            "`ufsch`": ("ufsch", {}),
            '`ufsch`, `sigma=U.spread, centers="medoid"`': (
                "ufsch",
                wide_kernel | {"centers": "medoid"},
            ),
            "`uosdu`": ("uosdu", {}),
            "`uosch`": ("uosch", {}),
        }
        for title, (index, index_params) in settings.items():
            result = tune(
                KMedoids,
                U,
                index,
                space={"n_clusters": KS.tolist()},
                index_params=index_params,
                random_state=seed,
            )
            ari = adjusted_rand_score(labels, result.labels_)
            results[title].append((result.best_params_["n_clusters"], true_k, ari))
    return results


def print_results(title, results_by_seed):
    print_header(title, "True K", "K = 2", "K = 9 or 10", "Mean ARI")
    for setting in results_by_seed[0]:
        k, true_k, ari = np.transpose([results[setting] for results in results_by_seed])
        counts = [mask.sum(axis=0).mean() for mask in (k == true_k, k == 2, k >= 9)]
        print_row(setting, *(f"{count:.1f}" for count in counts), f"{ari.mean():.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data_directory")
    parser.add_argument("--seeds", type=int, nargs="+", default=[2, 3, 4, 5, 6])
    options = parser.parse_args()
    directory, seeds = options.data_directory, options.seeds
    for true_ks in (PAPER_SETS, find_other_sets(directory)):
        results = [
            evaluate_indices(iterate_public_sets(directory, true_ks, seed), seed)
            for seed in seeds
        ]
        print_results(f"{len(true_ks)} public sets", results)
    results = [evaluate_indices(iterate_concentric_sets(seed), seed) for seed in seeds]
    print_results("48 concentric sets", results)


if __name__ == "__main__":
    main()
