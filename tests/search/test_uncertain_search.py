import pickle
import runpy
from pathlib import Path
from unittest import mock

import numpy as np
import optuna
import pytest
from sklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, KFold

import cvi_tune
from cvi_tune import FullData, KMedoids, Objective, UncertainData, make_scorer, tune
from cvi_tune.uncertain import feature_space
from tests.samples import draw_blobs

NAMES = ["ufsdu", "ufsch", "uosdu", "uosch"]
X, TRUTH = draw_blobs(90)
GRID = {"n_clusters": [2, 3, 4, 5]}


@pytest.fixture
def U():
    return UncertainData.simulate(X, 0.5, n_samples=20, random_state=0)


@pytest.fixture
def computed():
    with mock.patch.object(
        feature_space, "compute_distances", wraps=feature_space.compute_distances
    ) as spy:
        yield spy


def score(name, *args, **params):
    return pytest.approx(getattr(cvi_tune, f"{name}_score")(*args, **params))


@pytest.mark.parametrize("name", NAMES)
def test_tune_finds_the_number_of_clusters(U, name):
    found = tune(KMedoids, U, index=name, random_state=0)
    assert found.best_params_["n_clusters"] == 3
    assert adjusted_rand_score(TRUTH, found.labels_) == 1
    assert found.best_score_ == score(name, U, found.labels_)


@pytest.mark.parametrize("estimator", [DBSCAN, HDBSCAN, AgglomerativeClustering])
def test_any_clusterer_of_distances_tunes(U, estimator, computed):
    found = tune(estimator, U, index="ufsch", n_trials=30, random_state=0)
    assert adjusted_rand_score(TRUTH, found.labels_) > 0.95
    assert found.best_score_ == score("ufsch", U, found.labels_)
    assert computed.call_count == 1


@pytest.mark.parametrize(
    ("name", "space", "params"),
    [
        ("ufsdu", "feature", {"sigma": 3, "n_modes": 1}),
        ("uosch", "original", {"rho": 2}),
    ],
)
def test_the_clusterer_gets_the_distances_of_the_index(U, name, space, params):
    found = tune(KMedoids, U, name, index_params=params, space=GRID, random_state=0)
    model = found.best_estimator_
    rows = U.pairwise_distances(space, **params)[model.medoid_indices_]
    assert model.inertia_ == pytest.approx(rows.min(axis=0).sum())


@pytest.mark.parametrize("name", NAMES)
def test_the_resolved_parameters_reproduce_the_score(U, name):
    for data in U, X:
        found = tune(KMedoids, data, name, space=GRID, random_state=0)
        assert ("sigma" in found.index_params_) == name.startswith("ufs")
        assert None not in found.index_params_.values()
        assert found.best_score_ == score(
            name, data, found.labels_, **found.index_params_
        )


def test_restarts_of_the_alternating_method(U, computed):
    model = KMedoids(method="alternate")
    found = tune(model, U, "ufsch", space=GRID, n_restarts=10, random_state=0)
    assert found.best_params_["n_clusters"] == 3
    assert computed.call_count == 1


def test_a_clusterer_of_points_is_refused(U):
    with pytest.raises(ValueError, match="KMeans"):
        tune(KMeans, U, index="ufsdu")


def test_exact_points_need_no_uncertainty():
    found = tune(KMeans, X, index="ufsch", space=GRID, random_state=0)
    assert found.best_params_["n_clusters"] == 3
    assert found.best_score_ == score("ufsch", X, TRUTH)


def test_objective(U):
    objective = Objective(KMedoids, U, "ufsdu", space=GRID, random_state=0)
    sampler = optuna.samplers.GridSampler(GRID, seed=0)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.optimize(pickle.loads(pickle.dumps(objective)), n_trials=4)
    assert study.best_params == {"n_clusters": 3}
    assert study.best_value == score("ufsdu", U, TRUTH)


@pytest.mark.parametrize("name", NAMES)
def test_grid_search_on_all_objects(U, name, computed):
    space = "feature" if name.startswith("ufs") else "original"
    model = KMedoids(metric_params={"space": space}, random_state=0)
    search = GridSearchCV(model, GRID, scoring=make_scorer(name), cv=FullData()).fit(U)
    assert search.best_params_ == {"n_clusters": 3}
    assert search.best_score_ == score(name, U, TRUTH)
    assert computed.call_count == (space == "feature")


def test_grid_search_on_folds(U):
    model, folds = KMedoids(random_state=0), KFold(2)
    search = GridSearchCV(model, GRID, scoring=make_scorer("ufsch"), cv=folds).fit(U)
    expected = [
        cvi_tune.ufsch_score(U[test], TRUTH[test]) for _, test in folds.split(U)
    ]
    assert search.best_params_ == {"n_clusters": 3}
    assert search.best_score_ == pytest.approx(np.mean(expected))


def test_spread_alone_separates_the_sensors_of_the_example():
    example = Path(__file__).parents[2] / "examples" / "uncertain_sensors.py"
    result = runpy.run_path(str(example))
    assert adjusted_rand_score(result["kinds"], result["by_mean"]) < 0.3
    assert adjusted_rand_score(result["kinds"], result["found"].labels_) == 1


def test_the_tuner_predicts_new_objects(U):
    found = cvi_tune.tune(KMedoids, U, "uosch", n_trials=4)
    assert np.array_equal(found.predict(U[::3]), found.labels_[::3])
