import numpy as np
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_moons

from cvi_tune import tune
from tests.search.helpers import QuantileClusterer


def test_an_estimator_that_is_far_behind_gets_fewer_candidates():
    X = make_moons(400, noise=0.05, random_state=0)[0]
    spaces = [None, {"n_bins": (20, 200)}]
    counts = []
    for n_trials in (None, 200):
        result = tune([DBSCAN, QuantileClusterer], X, space=spaces, n_trials=n_trials)
        counts.append(np.equal(result.trials_["estimator"], "QuantileClusterer").sum())
    assert counts[0] < 50
    assert counts[1] == 100
