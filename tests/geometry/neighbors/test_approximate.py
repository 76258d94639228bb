import pickle
import tracemalloc

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances

from cvi_tune import Leiden
from cvi_tune.cluster.leiden import compute_leiden_labels
from cvi_tune.geometry import Geometry
from cvi_tune.geometry import geometry as geometry_module
from cvi_tune.geometry.neighbors import approximate


@pytest.fixture
def always_approximate(monkeypatch):
    monkeypatch.setattr(geometry_module, "_MIN_APPROXIMATE_ROWS", 0)
    monkeypatch.setattr(geometry_module, "_MAX_EXACT_COST", 0)


def make_embeddings(n, n_features=40, intrinsic_dimension=12):
    """Return float32 rows near a subspace, without clusters to ease the search."""
    rng = np.random.default_rng(0)
    basis = rng.normal(size=(intrinsic_dimension, n_features))
    X = rng.normal(size=(n, intrinsic_dimension)) @ basis
    return (X + 0.1 * rng.normal(size=X.shape)).astype(np.float32)


def assert_valid_lists(neighbors, D, min_recall=0.9):
    distances, indices = neighbors
    exact = np.take_along_axis(D, indices, axis=1)
    assert_allclose(distances, exact, rtol=1e-4, atol=1e-6 * np.median(D))
    assert (np.diff(distances) >= 0).all()
    assert (np.diff(np.sort(indices)) > 0).all()
    assert np.mean(exact <= np.sort(D)[:, [indices.shape[1] - 1]]) >= min_recall


@pytest.mark.parametrize(
    ("n", "n_features", "metric", "expected"),
    [
        (8000, 384, "cosine", True),
        (25_000, 10, "euclidean", True),
        (3000, 384, "cosine", False),
        (10_000, 20, "euclidean", False),
        (100_000, 3, "euclidean", False),
        (25_000, 10, "manhattan", False),
    ],
)
def test_only_large_wide_data_is_approximated(n, n_features, metric, expected):
    geometry = Geometry(np.ones((n, n_features), np.float32), metric)
    assert geometry.uses_approximate_neighbors is expected


def test_float32_data_is_not_converted():
    X = make_embeddings(12_000, 768)
    geometry = Geometry(X, "cosine")
    tracemalloc.start()
    geometry.sample_pair_distances()
    geometry.count_distinct()
    geometry.take_rows(np.arange(100))
    block = geometry.distances.compute_block(np.arange(5), np.arange(9))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < X.nbytes
    assert geometry.native_data.dtype == np.float32
    assert geometry.data.dtype == np.float64
    expected = pairwise_distances(geometry.data[:5], geometry.data[:9], "cosine")
    assert_allclose(block, expected, atol=1e-14)


@pytest.mark.usefixtures("always_approximate")
class TestApproximateSearch:
    @pytest.mark.parametrize("metric", ["euclidean", "cosine"])
    def test_recall_of_training_and_new_rows(self, metric):
        X = make_embeddings(3300)
        X, new = X[:3000], X[3000:]
        geometry = Geometry(X, metric)
        D = pairwise_distances(X[:300].astype(float), X, metric)
        new_D = pairwise_distances(new.astype(float), X, metric)
        for k in (1, 15, 24, 70):
            distances, indices = geometry.find_approximate_neighbors(k)
            assert_array_equal(indices[:, 0], np.arange(len(X)))
            assert_valid_lists((distances[:300], indices[:300]), D)
            assert_valid_lists(geometry.query_neighbors(new, k), new_D)
        assert_allclose(geometry.neighbors(9)[0][:300], np.sort(D)[:, :9], atol=1e-5)

    def test_effort_adapts_to_hard_data(self):
        X = np.random.default_rng(0).normal(size=(5000, 64))
        distances, indices = Geometry(X).find_approximate_neighbors(24)
        D = pairwise_distances(X[:300], X)
        assert_valid_lists((distances[:300], indices[:300]), D)

    def test_results_depend_on_the_values_only(self, monkeypatch):
        X = make_embeddings(2500)
        order = np.random.default_rng(0).permutation(len(X))
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
        expected = Geometry(X).find_approximate_neighbors(15)
        expected_labels = Leiden(random_state=0).fit_predict(X)

        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
        geometry = Geometry(X[order].astype(float))
        geometry.neighbors(30)
        geometry.find_approximate_neighbors(60)
        distances, indices = geometry.find_approximate_neighbors(15)
        assert_array_equal(distances, expected.distances[order])
        assert_array_equal(order[indices], expected.indices[order])
        labels = compute_leiden_labels(geometry.get_knn_graph(15), 1.0, 0)
        assert_array_equal(labels, expected_labels[order])

    def test_pickle_keeps_the_search(self, monkeypatch):
        X = make_embeddings(1100)
        geometry = Geometry(X[:1000], "cosine")
        expected = geometry.query_neighbors(X[1000:], 5)
        monkeypatch.delattr(approximate, "partition_rows")
        loaded = pickle.loads(pickle.dumps(geometry))
        assert_array_equal(loaded.query_neighbors(X[1000:], 5), expected)

    @pytest.mark.parametrize("distinct_count", [1, 2, 20, 600])
    def test_duplicates(self, distinct_count):
        rows = np.random.default_rng(0).zipf(1.2, 1500) % distinct_count
        X = make_embeddings(600)[rows].astype(float)
        geometry, D = Geometry(X), cdist(X, X)
        for k in (10, 40):
            neighbors = geometry.find_approximate_neighbors(k)
            assert_array_equal(neighbors.indices[:, 0], np.arange(len(X)))
            assert_valid_lists(neighbors, D)
            assert_valid_lists(geometry.query_neighbors(X[:50], k), D[:50])

    @pytest.mark.parametrize("case", ["offset", "tiny", "huge", "outlier", "islands"])
    def test_extreme_scales(self, case):
        X = make_embeddings(1200).astype(float)
        if case == "outlier":
            X[-1] = 1e15
        elif case == "islands":  # Each is a component that is smaller than a list.
            X = X / 100 + X[np.arange(len(X)) // 30]
        else:
            X = {"offset": X + 1e9, "tiny": X * 1e-100, "huge": X * 1e100}[case]
        geometry, D = Geometry(X), cdist(X, X)
        assert_valid_lists(geometry.find_approximate_neighbors(20), D)
        min_recall = 0.5 if case == "islands" else 0.9
        assert_valid_lists(geometry.find_approximate_neighbors(50), D, min_recall)

    def test_zero_rows_have_cosine_distance_one(self):
        X = make_embeddings(700, 32).astype(float)
        X[5] = 0
        geometry, D = Geometry(X, "cosine"), pairwise_distances(X, metric="cosine")
        neighbors = geometry.find_approximate_neighbors(10)
        assert_valid_lists(neighbors, D)
        assert np.count_nonzero(neighbors.indices == 5) == 1
        assert (geometry.query_neighbors(X[5:6], 3).distances == 1).all()
