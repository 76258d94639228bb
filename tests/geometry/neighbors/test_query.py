import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from cvi_tune.geometry import Geometry
from tests.samples import ROUTES, compute_max_difference, draw_blobs, make_route_data


@pytest.mark.parametrize("duplicates", [False, True])
@pytest.mark.parametrize("route", ROUTES, ids=str)
def test_new_rows_get_their_nearest_training_rows(route, duplicates):
    X, _, D = make_route_data(*route, duplicates=duplicates)
    training, new, D = X[:400], X[400:], D[400:, :400]
    if route[0] == "precomputed":
        training, new = training[:, :400], new[:, :400]
    geometry = pickle.loads(pickle.dumps(Geometry(training, route[0])))
    for k in (1, 7, 1000):
        distances, indices = geometry.query_neighbors(new, k)
        assert_allclose(distances, np.sort(D)[:, :k], rtol=1e-9, atol=1e-12)
        assert_allclose(np.take_along_axis(D, indices, 1), distances, atol=1e-12)
        assert (np.diff(np.sort(indices)) > 0).all()


@pytest.mark.parametrize(
    "metric", ["seuclidean", "mahalanobis", compute_max_difference]
)
def test_metric_keywords_come_from_the_training_rows(metric):
    X, new = draw_blobs(60, 3)[0], np.array([[50.0, 0, 0]])
    params = {
        "seuclidean": {"V": X.var(axis=0, ddof=1)},
        "mahalanobis": {"VI": np.linalg.inv(np.cov(X.T))},
    }.get(metric, {})
    expected = np.sort(cdist(new, X, metric, **params))[:, :3]
    assert_allclose(Geometry(X, metric).query_neighbors(new, 3).distances, expected)


@pytest.mark.parametrize("n_features", [3, 20])
def test_containers_may_differ_and_zero_rows_have_cosine_distance_one(n_features):
    X = draw_blobs(60, n_features)[0]
    new = np.vstack([X[:4] + 1, np.zeros(n_features)])
    expected = np.vstack([np.sort(cdist(new[:4], X, "cosine"))[:, :2], [1, 1]])
    for training, rows in [(X, sparse.csr_array(new)), (sparse.csr_array(X), new)]:
        actual = Geometry(training, "cosine").query_neighbors(rows, 2)
        assert_allclose(actual.distances, expected, atol=1e-12)


def test_sparse_distances_are_padded():
    geometry = Geometry(sparse.csr_array((3, 3)), "precomputed")
    new = sparse.csr_array(([2.0, 0.0, 5.0], ([0, 0, 1], [0, 2, 1])), shape=(3, 3))
    distances, indices = geometry.query_neighbors(new, 2)
    assert_array_equal(distances, [[0, 2], [5, np.inf], [np.inf, np.inf]])
    assert_array_equal(indices, [[2, 0], [1, -1], [-1, -1]])


@pytest.mark.parametrize(
    ("metric", "new", "message"),
    [
        ("euclidean", [[1, 2, 3]], "3 columns, but the training data has 2"),
        ("euclidean", [[1, np.nan]], "NaN"),
        ("haversine", [[48, 11]], "radians"),
        ("precomputed", [[1, -1]], "negative"),
    ],
)
def test_invalid_rows_are_refused(metric, new, message):
    with pytest.raises(ValueError, match=message):
        Geometry([[0, 1], [1, 0]], metric).query_neighbors(new, 1)
