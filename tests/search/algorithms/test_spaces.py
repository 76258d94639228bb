import hdbscan
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import cluster
from sklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from benchmarks import datasets
from cvi_tune import KMedoids, tune, viasckde_score
from tests.samples import draw_blobs, make_grid_blobs
from tests.search.helpers import X, recovers_truth


@pytest.mark.parametrize("index", ["viasckde", "auto"])
@pytest.mark.parametrize(
    "estimator",
    [
        DBSCAN,
        HDBSCAN,
        hdbscan.HDBSCAN,
        cluster.OPTICS,
        cluster.OPTICS(cluster_method="dbscan"),
        KMeans,
        cluster.MiniBatchKMeans,
        cluster.BisectingKMeans,
        cluster.SpectralClustering,
        cluster.SpectralClustering(),
        AgglomerativeClustering,
        AgglomerativeClustering(None, distance_threshold=1.0),
        cluster.Birch,
        cluster.MeanShift,
        cluster.AffinityPropagation,
        GaussianMixture,
        KMedoids,
    ],
    ids=repr,
)
def test_automatic_spaces_work_in_any_units(estimator, index):
    # Three corners of a triangle, so that no two blobs are closer than the others.
    centres = 14 * np.array([[0, 0], [1, 0], [0.5, 0.87]])
    truth = np.arange(120) % 3
    rows = centres[truth] + np.random.default_rng(0).normal(size=(120, 2))
    result = tune(estimator, rows * 1e4, index, n_trials=24)
    assert recovers_truth(result, truth)
    assert all(
        type(value) in (int, float, str, bool) for value in result.best_params_.values()
    )


def test_the_space_of_fast_hdbscan():
    fast_hdbscan = pytest.importorskip("fast_hdbscan")
    assert recovers_truth(tune(fast_hdbscan.HDBSCAN, X, n_trials=12))


@pytest.mark.parametrize(
    "name", ["banana", "3-spiral", "zelnik5", "smile1", "target", "hepta"]
)
def test_public_shapes_in_any_units(data_directory, name):
    rows, truth = datasets.load(data_directory, name)
    labels = tune(DBSCAN, rows, index="viasckde").labels_
    assert adjusted_rand_score(truth, labels) >= 0.99
    for moved in (rows * 1000, rows + 1e6):
        assert_array_equal(tune(DBSCAN, moved, index="viasckde").labels_, labels)


def test_a_narrow_window_of_eps_is_found():
    line = np.arange(200.0)
    rows = np.column_stack([np.tile(line, 2), np.repeat([0, 1.03], 200)])
    result = tune(DBSCAN, rows, "viasckde", n_trials=20)
    assert recovers_truth(result, np.repeat([0, 1], 200))


@pytest.mark.parametrize("k", [31, 100])
def test_many_clusters_are_found(k):
    rows, truth = make_grid_blobs(k, 15)
    result = tune(KMeans, rows, "silhouette")
    assert result.best_params_ == {"n_clusters": k}
    assert recovers_truth(result, truth)


def test_no_more_clusters_than_distinct_rows():
    result = tune(KMeans, np.repeat([[0, 0], [9, 0], [0, 9]], 30, axis=0), "silhouette")
    assert result.best_params_ == {"n_clusters": 3}


def test_an_instance_keeps_its_choice_of_method():
    result = tune(AgglomerativeClustering(linkage="single"), X)
    assert list(result.best_params_) == ["n_clusters"]


@pytest.mark.parametrize("seed", range(2))
def test_ward_thresholds_reach_two_clusters(seed):
    rows, truth = draw_blobs(1500, k=2, seed=seed)
    estimator = AgglomerativeClustering(None, distance_threshold=1.0)
    result = tune(estimator, rows, space={"distance_threshold": "auto"})
    assert recovers_truth(result, truth)


@pytest.mark.parametrize("unit", [1e-8, 1e-4, 1e6])
def test_mixtures_work_in_any_units(unit):
    rows, truth = make_grid_blobs(4, 50)
    result = tune(GaussianMixture, rows * unit, n_trials=16)
    assert result.best_params_["n_components"] == 4
    labels = GaussianMixture(**result.best_params_, random_state=0).fit_predict(
        rows * unit
    )
    assert adjusted_rand_score(truth, labels) == 1


def test_optics_stays_within_max_eps():
    estimator = cluster.OPTICS(cluster_method="dbscan", max_eps=1.0)
    result = tune(estimator, X, n_trials=20)
    assert max(params["eps"] for params in result.trials_["params"]) <= 1.0


@pytest.mark.parametrize("metric", ["mahalanobis", "seuclidean"])
def test_the_metric_keywords_of_the_hdbscan_package_are_kept(metric):
    variances = np.array([1.0, 1e8])
    keywords = (
        {"VI": np.diag(1 / variances)} if metric == "mahalanobis" else {"V": variances}
    )
    estimator = hdbscan.HDBSCAN(metric=metric, algorithm="generic", **keywords)
    rows = X * np.sqrt(variances)
    result = tune(estimator, rows, "viasckde", space={"min_cluster_size": [20]})
    assert recovers_truth(result)
    assert result.best_score_ == pytest.approx(
        viasckde_score(X, result.labels_), rel=0.1
    )
    assert result.index_params_["metric_params"].keys() == keywords.keys()


def test_any_clusterer_with_n_clusters_has_an_automatic_space():
    class CountedClusterer:
        def __init__(self, n_clusters=2):
            self.n_clusters = n_clusters

        def fit_predict(self, X):
            return AgglomerativeClustering(self.n_clusters).fit_predict(X)

    assert recovers_truth(tune(CountedClusterer, X, n_trials=12))
