import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from cvi_tune.geometry import Geometry
from tests.oracles.graph import compute_fuzzy_graph
from tests.samples import draw_blobs


@pytest.mark.parametrize("n_neighbors", [3, 15, 40])
@pytest.mark.parametrize(("n_features", "scale"), [(2, 1), (20, 1e-60), (60, 1e60)])
def test_weights_match_the_definition(n_features, scale, n_neighbors):
    X = draw_blobs(100, n_features)[0]
    adjacency, degrees, nodes = Geometry(X * scale).get_knn_graph(n_neighbors)
    expected = compute_fuzzy_graph(cdist(X, X), n_neighbors)
    assert_allclose(adjacency.toarray()[nodes][:, nodes], expected, atol=1e-3)
    assert_allclose(degrees[nodes], expected.sum(axis=1), rtol=1e-3)
    assert (adjacency != adjacency.T).nnz == 0


def test_tied_neighbors_keep_positive_weights():
    grid = np.indices((12, 12)).reshape(2, -1).T
    adjacency = Geometry(grid).get_knn_graph(15).adjacency
    assert np.diff(adjacency.indptr).min() >= 14
    assert 0 < adjacency.data.min() < adjacency.data.max() == 1


def test_graph_is_cached():
    geometry = Geometry(draw_blobs()[0])
    assert geometry.get_knn_graph(10) is geometry.get_knn_graph(10)
