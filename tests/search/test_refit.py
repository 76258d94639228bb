from sklearn.cluster import HDBSCAN

from cvi_tune import tune
from cvi_tune.search.algorithms.hdbscan import HdbscanSweep
from tests.samples import add_noise
from tests.search.helpers import TRUTH, X


def test_a_winner_whose_fit_disappoints_gives_way(monkeypatch):
    def return_inflated_labels(self, settings):
        return TRUTH if settings["min_cluster_size"] == 2 else add_noise(TRUTH, 0.05)

    monkeypatch.setattr(HdbscanSweep, "compute_labels", return_inflated_labels)
    space = {"min_cluster_size": [2, 70], "cluster_selection_method": ["leaf"]}
    unrefitted = tune(HDBSCAN, X, space=space, refit=False)
    assert unrefitted.best_params_["min_cluster_size"] == 2
    assert tune(HDBSCAN, X, space=space).best_params_["min_cluster_size"] == 70
