import numpy as np
import optuna
import pytest
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.metrics import adjusted_rand_score

from cvi_tune import tune, viasckde_score
from tests.samples import draw_blobs, make_grid_blobs

pytestmark = pytest.mark.filterwarnings("ignore::cvi_tune.TuningWarning")


def add_stray_rows(seed):
    X, truth = draw_blobs(450, spread=1.6, seed=seed)
    stray = X.max(axis=0) + 150 + np.array([[0, 0], [0.3, 0], [0, 0.3]])
    return np.vstack([X, stray]), np.append(truth, [-1] * 3)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("index", ["viasckde", "silhouette", "dunn", "dbcv"])
def test_stray_rows_do_not_hide_the_clusters(index, seed):
    X, truth = add_stray_rows(seed)
    result = tune(DBSCAN, X, index, n_trials=40)
    assert np.bincount(result.labels_ + 1).max() < 0.9 * len(X)
    assert adjusted_rand_score(truth, result.labels_) > 0.5


def test_the_rule_can_be_turned_off_in_a_resumed_study():
    X, _ = add_stray_rows(0)
    search = {"study": optuna.create_study(direction="maximize"), "index": "viasckde"}
    search["space"] = {"eps": [2.0, 50.0], "min_samples": [3]}
    assert any(
        "degenerate" in str(r) for r in tune(DBSCAN, X, **search).trials_["rejected"]
    )
    result = tune(DBSCAN, X, allow_degenerate=True, **search)
    assert result.best_params_["eps"] == 50
    assert result.best_score_ == pytest.approx(viasckde_score(X, result.labels_))
    assert tune(DBSCAN, X, **search).best_params_["eps"] == 2


@pytest.mark.parametrize(
    ("sizes", "n_features"), [((500, 5), 2), ((2000, 20), 2), ((1000, 10), 20)]
)
@pytest.mark.parametrize("estimator", [DBSCAN, KMeans, AgglomerativeClustering])
def test_unbalanced_data_is_not_degenerate(estimator, sizes, n_features):
    truth = np.repeat([0, 1], sizes)
    X = np.random.default_rng(0).normal(size=(len(truth), n_features))
    X[:, 0] += 30 * truth
    result = tune(estimator, X, "silhouette", n_trials=20)
    assert adjusted_rand_score(truth, result.labels_) > 0.9


@pytest.mark.parametrize("index", ["silhouette", "dbcv"])
def test_rounded_values_are_not_clusters(index):
    X, truth = make_grid_blobs(4, 500)
    assert adjusted_rand_score(truth, tune(DBSCAN, X.round(), index).labels_) > 0.95
