"""How good is the clustering that each index selects?

python -m benchmarks.quality.selection DATA_DIRECTORY [--csv FILE] [--indices ...]

Every index ranks the same candidates: those that `tune` tried. Regret is the ARI lost
against the best of them. Noise counts as one more class in the ARI.
"""

import csv

import numpy as np
from fast_hdbscan import PLSCAN
from hdbscan import HDBSCAN

from benchmarks.quality import fit_blend, pools
from benchmarks.timing import print_header, print_row
from cvi_tune.indices.blend.index import WEIGHTS

BEST = "best candidate"
INDICES = [
    "viasckde",
    "silhouette",
    "calinski_harabasz",
    "davies_bouldin",
    "dunn",
    "disco",
    "dbcv",
    "s_dbw",
    "dsi",
]
# Most other indices take time quadratic in the rows for each candidate.
LARGE_INDICES = ["calinski_harabasz", "davies_bouldin"]
UNTUNED = {
    "untuned HDBSCAN": lambda X: HDBSCAN().fit_predict(X),
    # Weights keep it on its exact path beyond 30 features.
    "untuned PLSCAN": lambda X: PLSCAN(reproducible=True).fit_predict(
        X, sample_weight=np.ones(len(X))
    ),
}


def evaluate_selectors(pool, weights, indices):
    """Return, by selector, the ARI of its winner in each search."""
    ari = {
        BEST: pool.get_winner_ari(pool.ari),
        "blend": pool.get_winner_ari(pool.terms @ weights),
    }
    ari |= {index: pool.get_winner_ari(pool.compute_scores(index)) for index in indices}
    for name, fit_predict in UNTUNED.items():
        ari[name] = np.full(len(pools.SEARCHES), np.nan)
        ari[name][-1] = pool.data.compute_ari(fit_predict(pool.data.X))
    return ari


def compute_mean(results, selector):
    return np.mean([ari[selector] for ari in results], axis=0)


def print_searches(title, results):
    print_header(f"{title} ({len(results)}): ARI (regret)", *pools.SEARCHES)
    for selector in results[0]:
        cells = [
            ""
            if np.isnan(ari)
            else f"{ari:.3f}" + (f" ({best - ari:.3f})" * (selector != BEST))
            for ari, best in zip(
                compute_mean(results, selector),
                compute_mean(results, BEST),
                strict=True,
            )
        ]
        print_row(selector, *cells)


def print_groups(search, groups):
    selectors = list(groups["artificial"][0])
    column = list(pools.SEARCHES).index(search)
    print_header(f"ARI, {search}", *selectors)
    for group, results in groups.items():
        cells = [
            f"{compute_mean(results, selector)[column]:.2f}".replace("nan", "")
            if selector in results[0]
            else ""
            for selector in selectors
        ]
        print_row(f"{group} ({len(results)})", *cells)


def write_csv(path, results):
    with open(path, "w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["set", "selector", "search", "ari", "regret"])
        for case, ari in results.items():
            for selector, values in ari.items():
                for search, value, best in zip(
                    pools.SEARCHES, values, ari[BEST], strict=True
                ):
                    if not np.isnan(value):
                        writer.writerow(
                            [case.name, selector, search, value, best - value]
                        )


def main():
    parser = pools.make_argument_parser(__doc__)
    parser.add_argument("--indices", nargs="+", default=INDICES)
    parser.add_argument("--csv", help="where to write every set's figures")
    options = parser.parse_args()

    training = fit_blend.load_training_pools(options)
    weights = fit_blend.fit_held_out_weights(training)
    held_out = dict(zip((p.case.name for p in training), weights, strict=True))
    collections = {
        "Public sets": pools.list_public_cases(options.directory),
        "Real sets": pools.list_real_cases(options.directory),
        "Test sets": pools.list_generated_cases(pools.TEST_SEEDS)
        + pools.list_other_cases(options.directory),
        "Large sets": pools.list_large_cases(),
    }
    results, groups = {}, {}
    for title, cases in collections.items():
        for case in cases:
            results[case] = evaluate_selectors(
                pools.Pool(case, options.cache),
                held_out.get(case.name, [*WEIGHTS.values()]),
                LARGE_INDICES if case.group == "large" else options.indices,
            )
            groups.setdefault(case.group, []).append(results[case])
        print_searches(title, [results[case] for case in cases])
    for search in ("First five", "DBSCAN"):
        print_groups(search, groups)
    if options.csv:
        write_csv(options.csv, results)


if __name__ == "__main__":
    main()
