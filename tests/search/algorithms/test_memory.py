import warnings

import numpy as np
import pytest
from sklearn import cluster
from sklearn.base import clone
from sklearn.cluster import DBSCAN, AgglomerativeClustering
from sklearn.metrics import pairwise_distances

from cvi_tune import TuningWarning, tune
from cvi_tune._memory import get_memory_limit
from tests.samples import draw_blobs, make_grid_blobs
from tests.search.helpers import X, recovers_truth


def test_memory_is_predicted_before_a_fit(monkeypatch):
    monkeypatch.setenv("CVI_TUNE_MEMORY_GB", "1e-4")
    with pytest.warns(TuningWarning, match="not fitted.*smaller eps.*refit=False"):
        result = tune(DBSCAN, X, space={"eps": [4.0]})
    assert recovers_truth(result)
    assert not hasattr(result.best_estimator_, "labels_")
    with pytest.raises(ValueError, match="GB of memory"):
        tune(cluster.AffinityPropagation, X)


def test_automatic_eps_is_capped_by_memory(monkeypatch):
    rows = np.random.default_rng(0).uniform(size=(2000, 2))
    rows[1000:, 0] += 5
    monkeypatch.setenv("CVI_TUNE_MEMORY_GB", "2e-3")
    result = tune(DBSCAN, rows)
    assert hasattr(result.best_estimator_, "labels_")
    largest = max(params["eps"] for params in result.trials_["params"])
    assert 8 * np.sum(pairwise_distances(rows) <= largest) < 2e6


def test_the_memory_cap_gives_way_to_a_sparse_cluster(monkeypatch):
    truth = np.arange(3000) % 3
    centres, widths = np.array([[0, 0], [12, 0], [0, 150]]), np.array([[1], [1], [15]])
    rows = np.random.default_rng(0).normal(centres[truth], widths[truth])
    monkeypatch.setenv("CVI_TUNE_MEMORY_GB", "1e-2")
    with warnings.catch_warnings(action="ignore"):
        assert recovers_truth(tune(DBSCAN, rows), truth)


def test_the_memory_cap_does_not_shatter_rounded_data(monkeypatch):
    rows, truth = draw_blobs(3000)
    monkeypatch.setenv("CVI_TUNE_MEMORY_GB", "1e-2")
    with warnings.catch_warnings(action="ignore"):
        assert recovers_truth(tune(DBSCAN, rows.round(), n_trials=30), truth)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_linkages_beyond_the_limit_use_a_neighbor_graph(monkeypatch, metric):
    rows, truth = make_grid_blobs(4, 300)
    rows = rows - 14 * np.column_stack(np.divmod(truth, 2))
    monkeypatch.setenv("CVI_TUNE_MEMORY_GB", "1e-3")
    result = tune(AgglomerativeClustering(metric=metric), rows)
    assert recovers_truth(result, truth)
    assert "memory" not in result.summary()
    assert (clone(result.best_estimator_).fit_predict(rows) == result.labels_).all()


def test_candidates_beyond_the_limit_are_reported(monkeypatch):
    monkeypatch.setenv("CVI_TUNE_MEMORY_GB", "1e-4")
    with pytest.warns(TuningWarning, match="exceed the memory limit"):
        tune([cluster.AffinityPropagation, cluster.KMeans], X, n_trials=8)


@pytest.mark.filterwarnings("error")
def test_a_correct_result_at_the_eps_cap_has_no_warning(monkeypatch):
    rows, truth = make_grid_blobs(4, 1000)
    monkeypatch.setenv("CVI_TUNE_MEMORY_GB", "2.5e-2")
    assert recovers_truth(tune(DBSCAN, rows), truth)


@pytest.mark.parametrize("text", ["nan", "0", "-1", "large"])
def test_an_invalid_limit_is_refused(monkeypatch, text):
    monkeypatch.setenv("CVI_TUNE_MEMORY_GB", text)
    with pytest.raises(ValueError, match="CVI_TUNE_MEMORY_GB must be a number"):
        get_memory_limit()
