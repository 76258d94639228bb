import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from cvi_tune import KMedoids, UncertainData
from tests.samples import ROUTES, compute_max_difference, draw_blobs, make_route_data

METHODS = ["fasterpam", "alternate"]


def compute_loss(D, medoids):
    return D[medoids].min(axis=0).sum()


@parametrize_with_checks([KMedoids(), KMedoids(method="alternate")])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("k", [1, 2, 7, 40])
def test_no_swap_improves_fasterpam(k):
    X = draw_blobs(40, spread=4)[0]
    D = cdist(X, X, "sqeuclidean")
    model = KMedoids(k, metric="precomputed", random_state=0).fit(D)
    medoids = model.medoid_indices_
    assert model.inertia_ == pytest.approx(compute_loss(D, medoids))
    assert_array_equal(model.labels_, D[medoids].argmin(axis=0))
    for removed in range(k):
        for added in range(len(D)):
            swapped = [*np.delete(medoids, removed), added]
            assert compute_loss(D, swapped) >= model.inertia_ - 1e-9


@pytest.mark.parametrize("k", [2, 5, 20])
def test_fasterpam_reaches_the_loss_of_the_kmedoids_package(k):
    kmedoids = pytest.importorskip("kmedoids")
    X = draw_blobs(300, spread=4)[0]
    D = cdist(X, X)
    expected = kmedoids.fasterpam(D, np.arange(k), n_cpu=1).loss
    model = KMedoids(k, metric="precomputed", init=np.arange(k)).fit(D)
    assert model.inertia_ == pytest.approx(expected)


def test_alternate_follows_its_definition():
    X = draw_blobs(500, spread=4)[0]
    D = cdist(X, X)
    medoids, previous = list(range(6)), None
    while medoids != previous:
        labels = D[medoids].argmin(axis=0)
        clusters = [np.flatnonzero(labels == c) for c in range(6)]
        previous, medoids = medoids, [c[D[c][:, c].sum(1).argmin()] for c in clusters]
    model = KMedoids(6, method="alternate", init=range(6)).fit(X)
    assert_array_equal(model.medoid_indices_, sorted(medoids))


@pytest.mark.parametrize(("metric", "n_features", "container"), ROUTES)
def test_every_metric_agrees_with_its_matrix(metric, n_features, container):
    X, _, D = make_route_data(metric, n_features, container)
    model = KMedoids(4, metric=metric, random_state=0).fit(X)
    expected = KMedoids(4, metric="precomputed", random_state=0).fit(D)
    assert model.inertia_ == pytest.approx(expected.inertia_)
    assert_array_equal(model.predict(X[:50]), model.labels_[:50])


def test_callable_and_parametrised_metrics():
    X = draw_blobs(30, spread=4)[0]
    for metric, params, D in [
        (compute_max_difference, None, cdist(X, X, "chebyshev")),
        ("seuclidean", {"V": [1, 9]}, cdist(X / [1, 3], X / [1, 3])),
    ]:
        model = KMedoids(3, metric=metric, metric_params=params, random_state=0).fit(X)
        assert model.inertia_ == pytest.approx(compute_loss(D, model.medoid_indices_))
        assert_array_equal(model.predict(X), model.labels_)
    with pytest.raises(ValueError, match="'V' in metric_params"):
        KMedoids(3, metric="seuclidean").fit(X).predict(X)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("metric", ["manhattan", "precomputed"])
def test_input_container_is_ignored(method, metric):
    X = (draw_blobs(400, spread=4)[0] * 10).round()
    X = cdist(X, X, "cityblock") if metric == "precomputed" else X
    model = KMedoids(5, metric=metric, method=method, random_state=0)
    expected = model.fit_predict(X)
    for container in X.astype(int), X.astype(np.float32), X.copy("F"), pd.DataFrame(X):
        assert_array_equal(model.fit_predict(container), expected)
    assert X.flags.writeable


@pytest.mark.parametrize("method", METHODS)
def test_duplicates_leave_no_cluster_empty_while_there_are_enough_points(method):
    X = np.repeat([[0.0], [1.0], [5.0]], 10, axis=0)
    assert KMedoids(3, method=method, init=[0, 1, 2]).fit(X).inertia_ == 0
    with pytest.warns(ConvergenceWarning, match="Found 3 distinct clusters"):
        KMedoids(4, method=method, random_state=0).fit(X)


@pytest.mark.parametrize("method", METHODS)
def test_reaching_max_iter_warns(method):
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        KMedoids(5, method=method, max_iter=1, random_state=0).fit(draw_blobs()[0])


@pytest.mark.parametrize("method", METHODS)
def test_no_square_array(method):
    X = draw_blobs(4000)[0]
    model = KMedoids(3, method=method, random_state=0).fit(X[:10])
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) ** 2 / 2


@pytest.mark.parametrize("params", [None, {"sigma": 5}, {"space": "original"}])
def test_uncertain_objects(params):
    X, truth = draw_blobs(90)
    U = UncertainData.simulate(X, 0.3, n_samples=8, random_state=0)
    model = KMedoids(3, metric_params=params, random_state=0).fit(U[:60])
    D = U[:60].pairwise_distances(**params or {})
    assert model.inertia_ == pytest.approx(compute_loss(D, model.medoid_indices_))
    assert_array_equal(model.predict(U[:60]), model.labels_)
    assert adjusted_rand_score(model.predict(U[60:]), truth[60:]) == 1
    with pytest.raises(ValueError, match="only if"):
        model.predict(X)


@pytest.mark.parametrize(
    ("params", "X", "message"),
    [
        ({"n_clusters": 0}, np.eye(3), "n_clusters"),
        ({"n_clusters": 4}, np.eye(3), "n_samples=3 should be >= n_clusters=4"),
        ({"method": "pam"}, np.eye(3), "method must be"),
        ({"init": [1, 1]}, np.eye(3), "2 distinct row indices"),
        ({"init": [0, 3]}, np.eye(3), "below 3"),
        ({"init": "build"}, np.eye(3), "init must be"),
        ({"metric": "precomputed"}, np.ones((300, 2)), "square"),
        ({"metric": "precomputed"}, np.eye(300), "similarities"),
        ({"metric": "precomputed"}, np.tri(300, k=-1), "not symmetric"),
        ({"metric": "precomputed"}, np.eye(3) - 1, "Negative"),
        ({"metric": "cosine"}, UncertainData.from_gaussians(np.eye(3), 1), "own dist"),
    ],
)
def test_invalid_input_raises(params, X, message):
    with pytest.raises(ValueError, match=message):
        KMedoids(**{"n_clusters": 2} | params).fit(X)
