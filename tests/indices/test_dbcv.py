import numpy as np
import pytest
from scipy.spatial.distance import cdist

from benchmarks.datasets import load
from cvi_tune import UndefinedIndexError, dbcv_score
from tests.indices.helpers import approx
from tests.oracles.dbcv import compute_dbcv
from tests.samples import ROUTES, add_noise, draw_blobs, make_route_data

# The authors' MATLAB value in file order, and its range over ten shuffles of the rows.
PUBLISHED = {
    1: (0.8576, 0.8333, 0.8576),
    2: (0.8103, 0.7191, 0.8103),
    3: (0.6319, 0.6319, 0.6328),
    4: (0.8688, 0.8563, 0.8693),
}


@pytest.mark.parametrize("squared", [True, False])
@pytest.mark.parametrize("duplicates", [False, True])
@pytest.mark.parametrize("route", ROUTES, ids=str)
def test_every_backend_equals_the_definition(route, duplicates, squared):
    metric, n_features, _ = route
    X, truth, D = make_route_data(*route, duplicates=duplicates)
    # The merged cluster is too large for one tile.
    for labels in (add_noise(truth), truth % 2):
        actual = dbcv_score(
            X, labels, metric=metric, squared=squared, n_features=n_features
        )
        assert actual == approx(compute_dbcv(D, labels, n_features, squared))


@pytest.mark.parametrize("number", PUBLISHED)
def test_matches_published_values(data_directory, number):
    table = np.loadtxt(data_directory / "dbcv" / f"dataset_{number}.txt")
    X, labels = table[:, :-1], table[:, -1].astype(int)
    in_file_order, low, high = PUBLISHED[number]
    assert round(compute_dbcv(cdist(X, X), labels, 2, sort=False), 4) == in_file_order
    value = dbcv_score(X, labels)
    assert low <= round(value, 4) <= high
    assert dbcv_score(X[::-1], labels[::-1]) == approx(value)


@pytest.mark.parametrize("factor", [1e-3, 1, 1e3])
def test_many_features_do_not_overflow(factor):
    X, labels = draw_blobs(n_features=768)
    assert dbcv_score(X * factor, labels) == approx(
        compute_dbcv(cdist(X, X), labels, 768)
    )


def test_clusters_too_small_for_internal_edges():
    X, labels = draw_blobs(spread=2)
    labels[:10] = 3, 4, 4, 5, 5, 5, 6, 6, 6, 6
    assert dbcv_score(X, labels) == approx(compute_dbcv(cdist(X, X), labels, 2))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize(("k", "size"), [(2, 3), (2, 2), (7, 50)])
def test_separated_clusters_of_identical_rows_score_one(k, size, metric):
    labels = np.repeat(np.arange(k), size)
    X = np.random.default_rng(0).normal(size=(k, 2))[labels]
    assert dbcv_score(X, labels, metric=metric) == 1


def test_identical_rows_are_the_limit_of_a_shrinking_cluster():
    X, labels = draw_blobs()
    members = labels == 0
    center = X[members].mean(axis=0)
    X[members] = center + 1e-9 * (X[members] - center)
    limit = dbcv_score(X, labels)
    X[members] = center
    assert dbcv_score(X, labels) == approx(limit, 1e-7)
    assert dbcv_score(X, labels) == approx(compute_dbcv(cdist(X, X), labels, 2))


def test_clusters_in_one_direction_are_not_separated_by_cosine_distance():
    X = np.arange(1, 7)[:, None] * [0.1, 0.7, 0.3]
    assert dbcv_score(X, [0, 0, 0, 1, 1, 1], metric="cosine") == 0


def test_one_cluster_beside_singletons_is_undefined():
    with pytest.raises(UndefinedIndexError, match="2 or more rows"):
        dbcv_score([[0], [1], [2], [9]], [0, 0, 0, 1])


def test_noise_can_be_dropped_or_made_a_cluster():
    X, labels = draw_blobs()
    labels = add_noise(labels)
    clustered = labels >= 0
    assert dbcv_score(X, labels, noise="drop") == approx(
        dbcv_score(X[clustered], labels[clustered])
    )
    assert dbcv_score(X, labels, noise="cluster") == approx(dbcv_score(X, labels + 1))


def test_invalid_parameters_raise():
    X, labels = draw_blobs()
    with pytest.raises(ValueError, match="Give it as n_features"):
        dbcv_score(cdist(X, X), labels, metric="precomputed")
    with pytest.raises(ValueError, match="n_features"):
        dbcv_score(X, labels, n_features=0)
    with pytest.raises(TypeError, match="squared"):
        dbcv_score(X, labels, squared="no")


@pytest.mark.parametrize("name", ["smile2", "donut1"])
def test_rounding_does_not_break_ties_between_cores(data_directory, name):
    X, labels = load(data_directory, name)
    assert dbcv_score(X + 3.3 * X.std(), labels) == approx(dbcv_score(X, labels))
