"""Fit the weights of blend's terms, and cross-validate them by family.

python -m benchmarks.quality.fit_blend DATA_DIRECTORY
"""

from collections import Counter

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.model_selection import GroupKFold

from benchmarks.quality import pools
from benchmarks.timing import print_header, print_row
from cvi_tune.indices.blend.index import WEIGHTS

N_FOLDS = 5
# The selection is softened over scores this close, so that it has a gradient. The
# unit is a term's standard deviation.
TEMPERATURES = (0.025, 0.065)
SEARCH_WEIGHTS = {"First four": 3, "First five": 2, "DBSCAN": 2}


def load_training_pools(options):
    cases = pools.list_public_cases(options.directory)
    cases += pools.list_real_cases(options.directory)
    cases += pools.list_generated_cases(pools.TRAINING_SEEDS)
    return [pools.Pool(case, options.cache) for case in cases]


def fit_weights(training):
    """Return the positive weights, of sum 1, that maximise the expected ARI."""
    family_sizes = Counter(pool.case.family for pool in training)
    # Otherwise a term that seldom varies would lose weight for that alone.
    spread = np.vstack([pool.terms for pool in training]).std(axis=0)
    searches = [
        (
            SEARCH_WEIGHTS.get(search, 1) / np.sqrt(family_sizes[pool.case.family]),
            pool.terms[found] / spread / temperature,
            pool.ari[found],
        )
        for pool in training
        for search, found in zip(pools.SEARCHES, pool.found_by.T, strict=True)
        if found.any()
        for temperature in TEMPERATURES
    ]

    def compute_loss(logits):
        weights, total, gradient = softmax(logits), 0.0, np.zeros(len(logits))
        for importance, terms, ari in searches:
            probabilities = softmax(terms @ weights)
            expected = probabilities @ ari
            total += importance * expected
            gradient += importance * (probabilities * (ari - expected)) @ terms
        return -total, -weights * (gradient - gradient @ weights)

    found = minimize(compute_loss, np.zeros(len(WEIGHTS)), jac=True, method="L-BFGS-B")
    return softmax(found.x - np.log(spread))


def fit_held_out_weights(training):
    """Return, for each pool, weights fitted without any set of its family."""
    weights = np.empty((len(training), len(WEIGHTS)))
    groups = [pool.case.family for pool in training]
    for seen, unseen in GroupKFold(N_FOLDS).split(weights, groups=groups):
        weights[unseen] = fit_weights([training[i] for i in seen])
    return weights


def main():
    training = load_training_pools(pools.make_argument_parser(__doc__).parse_args())
    fitted, held_out = fit_weights(training), fit_held_out_weights(training)
    print_header("Term", "In use", "Fitted", "Range over the folds")
    for (name, used), best, folds in zip(
        WEIGHTS.items(), fitted, held_out.T, strict=True
    ):
        print_row(name, used, f"{best:.3f}", f"{folds.min():.2f} to {folds.max():.2f}")

    trials = {
        "in use": [*WEIGHTS.values()],
        "held out": held_out,
        "fitted": fitted,
        "equal": np.ones(len(fitted)),
    }
    for name, dropped in zip(WEIGHTS, np.eye(len(fitted)), strict=True):
        trials[f"fitted, without {name}"] = fitted * (1 - dropped)
    print_header("Weights; mean ARI on the public sets", *pools.SEARCHES)
    for title, weights in trials.items():
        ari_by_set = [
            pool.get_winner_ari(pool.terms @ own)
            for pool, own in zip(
                training, np.broadcast_to(weights, held_out.shape), strict=True
            )
            if pool.case.group in ("artificial", "real-world")
        ]
        print_row(title, *(f"{ari:.3f}" for ari in np.mean(ari_by_set, axis=0)))


if __name__ == "__main__":
    main()
