"""Calinski-Harabasz, Davies-Bouldin, S_Dbw and RMSSTD."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn import datasets, metrics

from cvi_tune import UndefinedIndexError, davies_bouldin_score, prepare, s_dbw_score
from tests.indices.helpers import approx
from tests.oracles import indices as oracle
from tests.samples import ROUTES, add_noise, draw_blobs, make_route_data

DEFINITIONS = {
    "calinski_harabasz": metrics.calinski_harabasz_score,
    "davies_bouldin": oracle.compute_davies_bouldin,
    "s_dbw": oracle.compute_s_dbw,
    "rmsstd": oracle.compute_rmsstd,
}
CONTAINERS = [np.asarray, sparse.csr_array]


@pytest.fixture(params=DEFINITIONS)
def name(request):
    return request.param


@pytest.mark.parametrize("duplicates", [False, True])
@pytest.mark.parametrize("route", [r for r in ROUTES if r[0] == "euclidean"], ids=str)
def test_every_backend_equals_the_definition(name, route, duplicates):
    X, truth, _ = make_route_data(*route, duplicates=duplicates)
    dense = X.toarray() if sparse.issparse(X) else X
    index, definition = prepare(X, name), DEFINITIONS[name]
    for labels in (truth, np.random.default_rng(0).integers(12, size=len(truth))):
        assert index(labels) == approx(definition(dense, labels))


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_digits])
@pytest.mark.parametrize("name", ["calinski_harabasz", "davies_bouldin"])
def test_equals_scikit_learn(name, load):
    X, labels = load(return_X_y=True)
    assert prepare(X, name)(labels) == approx(
        getattr(metrics, f"{name}_score")(X, labels)
    )


@pytest.mark.parametrize("container", CONTAINERS)
def test_noise_rules(name, container):
    X, labels = draw_blobs(300, k=6, spread=6)
    labels, definition = add_noise(labels), DEFINITIONS[name]
    clustered = labels >= 0
    index = prepare(container(X), name)
    absorbed = definition(X, oracle.assign_noise_to_nearest_centroid(X, labels))
    factor = clustered.mean() if index.greater_is_better else 1 / clustered.mean()
    assert index(labels) == approx(absorbed * factor)
    dropped = prepare(container(X), name, noise="drop")(labels)
    assert dropped == approx(definition(X[clustered], labels[clustered]))
    as_cluster = prepare(container(X), name, noise="cluster")(labels)
    assert as_cluster == approx(definition(X, labels + 1))


@pytest.mark.parametrize("name", ["calinski_harabasz", "davies_bouldin"])
def test_many_rows_and_clusters(name):
    X, labels = draw_blobs(20_000, k=300)
    labels = add_noise(labels, 0.5)
    absorbed = DEFINITIONS[name](X, oracle.assign_noise_to_nearest_centroid(X, labels))
    index, coverage = prepare(X, name), np.mean(labels >= 0)
    factor = coverage if index.greater_is_better else 1 / coverage
    assert index(labels) == approx(absorbed * factor)


def test_noise_between_two_centroids_ignores_label_values(name):
    X = np.array([[-4.0], [-2], [0], [1], [3], [5]]) / 10
    labels = np.array([0, 0, -1, 1, 1, 1])
    index = prepare(X, name)
    assert index(np.where(labels < 0, -1, 1 - labels)) == approx(index(labels))


@pytest.mark.parametrize("metric", ["cosine", "manhattan", "precomputed"])
def test_other_metrics_are_rejected(name, metric):
    X = make_route_data(metric, 2, "dense", n=30)[0]
    with pytest.raises(ValueError, match=f"{name} is built on centroids.*{metric}"):
        prepare(X, name, metric=metric)


@pytest.mark.parametrize("container", CONTAINERS)
def test_clusters_without_scatter_are_undefined(name, container):
    labels = np.arange(63) % 3
    with pytest.raises(UndefinedIndexError, match="dispersion is 0"):
        prepare(container(labels[:, None] * [0.1, 0.7]), name)(labels)


def test_sparse_input_keeps_precision_with_a_large_column(name):
    X, labels = draw_blobs(n_features=6, spread=2)
    X *= np.random.default_rng(0).random(X.shape) < 0.6
    X[:, 0] += 1e5
    assert prepare(sparse.csr_array(X), name)(labels) == approx(
        prepare(X, name)(labels)
    )


def test_sparse_input_and_centroids_are_not_densified(name):
    rng = np.random.default_rng(0)
    X = sparse.random_array((600, 100_000), density=1e-4, random_state=rng)
    labels = add_noise(np.arange(600) % 100)
    prepare(X, name)(labels)  # Compile first.
    tracemalloc.start()
    prepare(X, name)(labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 * X.shape[1]  # An eighth of the dense centroids.


def test_davies_bouldin_with_one_shared_centroid_is_undefined():
    X = np.array([[0.2], [0.4], [-0.7], [1.3], [8], [9]])  # Equal but for rounding.
    with pytest.raises(UndefinedIndexError, match="same centroid"):
        davies_bouldin_score(X, [0, 0, 1, 1, 2, 2])


@pytest.mark.parametrize("n_features", [1, 2, 3, 5])
@pytest.mark.parametrize("k", [2, 5, 25])
def test_s_dbw_with_overlapping_and_hollow_clusters(k, n_features):
    X, labels = draw_blobs(300, n_features, k, spread=8)
    assert s_dbw_score(X, labels) == approx(oracle.compute_s_dbw(X, labels))
    slabs = np.argsort(np.argsort(X[:, 0])) * k // len(X)
    assert s_dbw_score(X, slabs) == approx(oracle.compute_s_dbw(X, slabs))


def test_s_dbw_counts_pairs_of_empty_centroids_as_one():
    X, labels = draw_blobs(n_features=100)
    assert 1 < s_dbw_score(X, labels) < 2


def test_only_rmsstd_sets_drifts_with_k(name):
    assert prepare(draw_blobs()[0], name).drifts_with_k == (name == "rmsstd")
