import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph

from cvi_tune import silhouette_score
from cvi_tune.geometry import Geometry
from tests.samples import draw_blobs

X, LABELS = draw_blobs(120)
GRAPHS = {
    "nearest": kneighbors_graph(X, 9, mode="distance"),
    "diagonal": kneighbors_graph(X, 9, mode="distance", include_self=True),
    "ragged": radius_neighbors_graph(X, 0.6, mode="distance"),
    "coo": sparse.coo_array(kneighbors_graph(X, 9, mode="distance"), dtype=np.float32),
}


@pytest.fixture(params=GRAPHS)
def graph(request):
    return GRAPHS[request.param].copy()


def test_neighbors_are_the_stored_entries(graph):
    original = pickle.dumps(graph)
    geometry = pickle.loads(pickle.dumps(Geometry(graph, "precomputed")))
    assert pickle.dumps(graph) == original
    assert geometry.is_sparse_graph

    D = np.where(graph.toarray() > 0, graph.toarray(), np.inf)
    np.fill_diagonal(D, 0)
    for k in (1, 5, 12):
        distances, indices = geometry.find_approximate_neighbors(k)
        assert_array_equal(distances, np.sort(D)[:, :k])
        expected = np.where(np.isfinite(distances), np.argsort(D)[:, :k], -1)
        assert_array_equal(indices, expected)


@pytest.mark.filterwarnings("error")
def test_dbscan_gives_the_labels_of_the_original(graph):
    dbscan = DBSCAN(0.5, min_samples=4, metric="precomputed")
    labels = dbscan.fit_predict(Geometry(graph, "precomputed").data)
    assert labels.max() >= 2
    assert_array_equal(labels, dbscan.fit_predict(graph))


def test_take_rows_keeps_the_edges_between_them(graph):
    rows = np.random.default_rng(0).permutation(len(X))[:50]
    subset = Geometry(graph, "precomputed").take_rows(rows)
    assert_array_equal(subset.data.toarray(), graph.toarray()[rows][:, rows])


def test_explicit_zeros_are_duplicates():
    repeated = np.repeat(X, 3, axis=0)
    graph = kneighbors_graph(repeated, 14, mode="distance")
    geometry = Geometry(graph, "precomputed")
    assert geometry.count_distinct() == len(X)
    assert geometry.take_rows(np.arange(30)).count_distinct() == 10
    distances = geometry.find_approximate_neighbors(15).distances
    assert_allclose(distances, np.sort(cdist(repeated, repeated))[:, :15])
    adjacency, _, nodes = geometry.get_knn_graph(5)
    expected, _, expected_nodes = Geometry(X).get_knn_graph(5)
    assert_allclose(
        adjacency.toarray()[nodes[::3]][:, nodes[::3]],
        expected.toarray()[expected_nodes][:, expected_nodes],
        rtol=1e-5,
    )


def test_infinite_entries_are_not_edges():
    graph = sparse.csr_array([[0, np.inf, 2], [1, 0, -1e-16], [0, 0, 1e-16]])
    distances, indices = Geometry(graph, "precomputed").find_approximate_neighbors(3)
    assert indices.tolist() == [[0, 2, -1], [1, 2, 0], [2, -1, -1]]
    assert distances[1].tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    "function",
    [
        lambda geometry: geometry.neighbors(3),
        lambda geometry: geometry.get_spanning_tree(3),
        lambda geometry: geometry.sample_pair_distances(),
        lambda geometry: geometry.find_nearest_foreign(LABELS),
        lambda geometry: silhouette_score(geometry.data, LABELS, metric="precomputed"),
    ],
)
def test_other_distances_are_refused(function):
    with pytest.raises(ValueError, match="Only Leiden, DBSCAN and the default index"):
        function(Geometry(GRAPHS["nearest"], "precomputed"))


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([[0, np.nan], [1, 0]], "NaN"),
        ([[0, -1], [1, 0]], "negative"),
        ([[1, 0.5], [0.5, 1]], "similarities"),
        ([[0, 1, 2], [1, 0, 3]], "square"),
    ],
)
def test_invalid_graphs_are_refused(entries, message):
    with pytest.raises(ValueError, match=message):
        Geometry(sparse.csr_array(entries), "precomputed")
