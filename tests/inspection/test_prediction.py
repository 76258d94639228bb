import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import cluster
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cvi_tune import KMedoids, Leiden, UncertainData, tune

TRUTH = np.arange(300) % 3
CENTERS = 14 * np.array([[0, 0], [1, 0], [0.5, 0.87]])
ALL_ROWS = CENTERS[TRUTH] + np.random.default_rng(0).normal(size=(300, 2))
X, NEW = ALL_ROWS[:180], ALL_ROWS[180:]
FAR = [[500.0, 500.0]]


@pytest.mark.parametrize(
    ("estimator", "has_noise"),
    [
        (cluster.DBSCAN, True),
        (cluster.HDBSCAN, True),
        (cluster.OPTICS, True),
        (cluster.KMeans, False),
        (cluster.AgglomerativeClustering, False),
        (cluster.SpectralClustering, False),
        (cluster.Birch, False),
        (cluster.MeanShift, False),
        (GaussianMixture, False),
        (KMedoids, False),
        (Leiden, False),
        (make_pipeline(PCA(2), cluster.DBSCAN()), True),
    ],
    ids=repr,
)
def test_every_winner_predicts(estimator, has_noise):
    result = pickle.loads(pickle.dumps(tune(estimator, X, n_trials=20)))
    assert_array_equal(result.predict(X), result.labels_)
    labels = np.append(result.labels_, result.predict(NEW))
    assert adjusted_rand_score(TRUTH, labels) > 0.95
    assert (result.predict(FAR)[0] < 0) == has_noise


def test_predict_needs_no_refit():
    result = tune(cluster.KMeans, X, refit=False, scale="standard", n_trials=8)
    assert adjusted_rand_score(TRUTH[180:], result.predict(NEW)) == 1


def test_a_predict_that_drops_the_noise_is_not_used():
    estimator = cluster.MeanShift(cluster_all=False)
    result = tune(estimator, X, space={"bandwidth": [2.0]})
    assert (result.labels_ < 0).any()
    assert_array_equal(result.predict(X), result.labels_)


@pytest.mark.parametrize("names", [[0, 1], ["a", "b"]])
@pytest.mark.parametrize("estimator", [cluster.KMeans, cluster.DBSCAN])
def test_columns_are_matched_by_name(estimator, names):
    frame = pd.DataFrame(X, columns=names)
    result = tune(estimator, frame, n_trials=12)
    assert_array_equal(result.predict(frame[names[::-1]]), result.labels_)
    with pytest.raises(ValueError, match="lacks the columns"):
        result.predict(frame.rename(columns={names[0]: "other"}))
    with pytest.raises(ValueError, match="X has 3"):
        result.predict(np.ones((2, 3)))


@pytest.mark.parametrize("is_sparse", [False, True])
def test_precomputed_distances_to_the_training_rows(is_sparse):
    train, new = pairwise_distances(X), pairwise_distances(NEW, X)
    if is_sparse:
        search = NearestNeighbors(n_neighbors=15).fit(X)
        train = search.kneighbors_graph(mode="distance")
        new = search.kneighbors_graph(NEW, mode="distance")
    result = tune(Leiden, train, metric="precomputed")
    assert adjusted_rand_score(TRUTH[180:], result.predict(new)) == 1


@pytest.mark.parametrize("estimator", [KMedoids, cluster.HDBSCAN])
def test_uncertain_objects_are_scaled_as_in_fit(estimator):
    units = np.array([1e4, 1.0])
    objects = UncertainData.from_gaussians(X[:90] * units, (0.5 * units) ** 2)
    result = tune(estimator, objects, scale="minmax", n_trials=12)
    assert adjusted_rand_score(TRUTH[:90], result.labels_) == 1
    assert_array_equal(result.predict(objects[1::3]), result.labels_[1::3])


def test_predictions_survive_joblib_and_a_new_fit_of_the_estimator(tmp_path):
    result = tune(cluster.DBSCAN, X, scale="standard", n_trials=30)
    queries = np.random.default_rng(0).uniform(-10, 25, (500, 2))
    expected = result.predict(queries)
    joblib.dump(result, tmp_path / "tuner")
    assert_array_equal(joblib.load(tmp_path / "tuner").predict(queries), expected)
    result.best_estimator_.fit(3 * X)
    assert_array_equal(result.predict(queries), expected)


def test_predict_does_not_modify_its_input():
    pipeline = make_pipeline(StandardScaler(copy=False), cluster.KMeans())
    queries = NEW.copy()
    tune(pipeline, X, n_trials=6).predict(queries)
    assert_array_equal(queries, NEW)


def test_uncertain_objects_keep_their_feature_names():
    frame = pd.DataFrame(
        np.random.default_rng(0).normal(X[:60].repeat(5, 0) + 100, 0.3)
    )
    frame = frame.set_axis(["heat", "damp"], axis=1).assign(sensor=np.arange(300) // 5)
    objects = UncertainData.from_samples(frame, groups="sensor")
    result = tune(KMedoids, objects, scale="standard", n_trials=6)
    assert "heat (median 1" in " ".join(result.describe_clusters()["description"])
    with pytest.raises(ValueError, match="fit had"):
        result.predict(UncertainData.from_samples(frame.iloc[:, ::-1], groups="sensor"))
