from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.estimator_checks import parametrize_with_checks

from cvi_tune import Leiden
from cvi_tune.cluster.leiden import compute_leiden_labels
from cvi_tune.geometry import Geometry
from tests.oracles.graph import compute_modularity, iterate_partitions
from tests.samples import ROUTES, draw_blobs, make_route_data


def fit_labels(X, resolution=1.0, **params):
    return Leiden(resolution, random_state=0, **params).fit_predict(X)


def get_row_adjacency(graph):
    return graph.adjacency.toarray().astype(float)[graph.row_nodes][:, graph.row_nodes]


@parametrize_with_checks([Leiden()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("route", ROUTES, ids=str)
def test_every_metric_matches_its_distance_matrix(route):
    X, _, D = make_route_data(*route)
    expected = fit_labels(D, metric="precomputed")
    assert expected.max() > 0
    assert adjusted_rand_score(fit_labels(X, metric=route[0]), expected) == 1


@pytest.mark.parametrize("include_self", [False, True])
def test_sparse_graph_matches_features(include_self):
    X = draw_blobs(400, 5, spread=3)[0]
    graph = kneighbors_graph(X, 20, mode="distance", include_self=include_self)
    assert_array_equal(fit_labels(graph, metric="precomputed"), fit_labels(X))


def test_rows_without_edges_are_singletons():
    graph = sparse.csr_array(([1.0], ([0], [1])), shape=(4, 4))
    assert sorted(fit_labels(graph, metric="precomputed")) == [0, 0, 1, 2]
    assert len(set(fit_labels(sparse.csr_array((4, 4)), metric="precomputed"))) == 4


@pytest.mark.parametrize("resolution", [0.3, 1.0, 2.0])
@pytest.mark.parametrize("seed", range(3))
def test_small_graphs_reach_the_maximum_modularity(seed, resolution):
    graph = Geometry(np.random.default_rng(seed).random((8, 2))).get_knn_graph(4)
    adjacency = get_row_adjacency(graph)
    labels = compute_leiden_labels(graph, resolution, 0)
    maximum = max(
        compute_modularity(adjacency, partition, resolution)
        for partition in iterate_partitions(8)
    )
    assert compute_modularity(adjacency, labels, resolution) == pytest.approx(maximum)


@pytest.mark.parametrize("resolution", [0, 0.05, 1, 5, 40])
@pytest.mark.parametrize("n_features", [2, 12])
def test_communities_are_connected_and_no_merge_gains(n_features, resolution):
    graph = Geometry(draw_blobs(900, n_features, spread=3)[0]).get_knn_graph(8)
    adjacency = get_row_adjacency(graph)
    labels = compute_leiden_labels(graph, resolution, 0)
    sizes = np.bincount(labels)
    assert sizes.min() > 0
    assert (np.diff(sizes) <= 0).all()
    internal = sparse.csr_array(adjacency * (labels[:, None] == labels))
    assert connected_components(internal)[0] == len(sizes)

    membership = np.eye(len(sizes))[labels]
    between = membership.T @ adjacency @ membership
    volumes = between.sum(axis=1)
    gains = between - resolution * np.outer(volumes, volumes) / volumes.sum()
    assert np.triu(gains, 1).max() <= 1e-5 * volumes.max()


def test_resolution_spans_components_to_singletons():
    X, expected = draw_blobs(300)
    assert adjusted_rand_score(fit_labels(X, 0), expected) == 1
    counts = [fit_labels(X, resolution).max() + 1 for resolution in (0.05, 3, 30, 1e6)]
    assert 3 == counts[0] < counts[1] < counts[2] < counts[3] == 300


def test_labels_depend_on_the_seed_and_values_only():
    rng = np.random.default_rng(0)
    X = rng.random((800, 6), np.float32)
    expected, order = fit_labels(X), rng.permutation(len(X))
    assert_array_equal(fit_labels(X.astype(float)), expected)
    assert_array_equal(fit_labels(X[order]), expected[order])
    assert not np.array_equal(Leiden(random_state=1).fit_predict(X), expected)


@pytest.mark.parametrize("n_features", [2, 6, 50])
def test_shared_geometry_matches_fit_despite_ties_and_threads(n_features):
    X = np.unique(draw_blobs(1500, n_features, spread=4)[0].round(), axis=0)
    geometry, resolutions = Geometry(X), [0.1, 1, 3, 10]
    geometry.neighbors(60)
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(
            lambda r: compute_leiden_labels(geometry.get_knn_graph(15), r, 0),
            resolutions,
        )
    for resolution, labels in zip(resolutions, results, strict=True):
        assert_array_equal(labels, fit_labels(X, resolution))


@pytest.mark.parametrize("container", ["dense", "sparse", "precomputed"])
def test_repeating_every_row_changes_nothing(container):
    X = draw_blobs(90, spread=2)[0]
    repeated = np.repeat(X, 20, axis=0)
    if container == "precomputed":
        labels = fit_labels(cdist(repeated, repeated), metric="precomputed")
    else:
        labels = fit_labels(
            sparse.csr_array(repeated) if container == "sparse" else repeated
        )
    assert_array_equal(labels, np.repeat(fit_labels(X), 20))


def test_one_repeated_row_stays_in_its_cluster():
    X, expected = draw_blobs(300)
    rows = np.concatenate([np.arange(300), np.zeros(2000, int)])
    assert adjusted_rand_score(fit_labels(X[rows], 0.1), expected[rows]) == 1


@pytest.mark.parametrize("distinct_count", [1, 2, 5])
def test_few_distinct_rows_are_one_cluster_each(distinct_count):
    rows = np.arange(200) % distinct_count
    X = draw_blobs()[0][rows]
    assert adjusted_rand_score(fit_labels(X), rows) == 1
    assert adjusted_rand_score(fit_labels(cdist(X, X), metric="precomputed"), rows) == 1


@pytest.mark.parametrize(
    "params",
    [
        {"resolution": -1},
        {"resolution": np.nan},
        {"resolution": np.inf},
        {"n_neighbors": 1},
        {"n_neighbors": 2.5},
        {"metric": "unknown"},
    ],
    ids=str,
)
def test_invalid_parameters_are_named(params):
    with pytest.raises((ValueError, TypeError), match=next(iter(params))):
        Leiden(**params).fit(draw_blobs()[0])
