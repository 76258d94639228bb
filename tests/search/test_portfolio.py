import numpy as np
import optuna
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score

from cvi_tune import Leiden, Objective, UncertainData, tune
from tests.samples import ROUTES, draw_blobs, make_grid_blobs, make_route_data

X, TRUTH = make_grid_blobs(4, 40)


@pytest.mark.parametrize("route", [r for r in ROUTES if r[1] in (2, 30, 70)], ids=str)
def test_auto_works_in_every_metric(route):
    rows, truth, _ = make_route_data(*route, n=150)
    result = tune("auto", rows, metric=route[0], n_trials=100)
    assert adjusted_rand_score(truth, result.labels_) > 0.5
    assert not any("failed" in str(reason) for reason in result.trials_["rejected"])
    assert_array_equal(clone(result.best_estimator_).fit_predict(rows), result.labels_)


def test_auto_takes_a_callable_metric_and_uncertain_data():
    result = tune("auto", X[::2], metric=lambda u, v: np.abs(u - v).max(), n_trials=12)
    assert adjusted_rand_score(TRUTH[::2], result.labels_) == 1
    result = tune("auto", UncertainData.from_gaussians(X, 0.5))
    assert adjusted_rand_score(TRUTH, result.labels_) == 1


def test_auto_finds_shapes_that_k_means_cannot():
    rows, truth = make_moons(500, noise=0.05, random_state=0)
    assert adjusted_rand_score(truth, tune("auto", rows).labels_) > 0.98


@pytest.mark.parametrize("count", [2, 7, 23])
def test_leiden_finds_a_resolution_for_a_number_of_clusters(count):
    rows = np.random.default_rng(0).normal(size=(600, 4))
    result = tune(Leiden, rows, n_clusters_range=(count, count))
    assert result.labels_.max() + 1 == count
    assert_array_equal(result.best_estimator_.labels_, result.labels_)


def test_a_study_keeps_the_portfolio_that_it_began_with(monkeypatch):
    study = optuna.create_study(direction="maximize")
    monkeypatch.setattr(
        "cvi_tune.search.problem.select_portfolio", lambda *_: ["KMedoids", "Leiden"]
    )
    tune("auto", X, study=study, n_trials=6)
    monkeypatch.undo()
    assert study.user_attrs["cvi_tune"]["portfolio"] == ["KMedoids", "Leiden"]
    result = tune("auto", X, study=study, n_trials=6)
    assert set(result.trials_["estimator"]) == {"KMedoids", "Leiden"}
    objective = Objective("auto", X)
    study.optimize(objective, n_trials=4)
    labels = objective.estimator(study.best_params).fit_predict(X)
    assert adjusted_rand_score(TRUTH, labels) == 1


def test_auto_refuses_a_space_and_other_strings():
    with pytest.raises(ValueError, match="chooses its own spaces"):
        tune("auto", X, space={"eps": [1]})
    with pytest.raises(ValueError, match="estimator must be one of 'auto'"):
        tune("dbscan", draw_blobs()[0])
