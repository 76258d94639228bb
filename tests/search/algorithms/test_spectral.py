import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.linalg import subspace_angles
from sklearn.cluster import SpectralClustering
from sklearn.datasets import make_moons
from sklearn.manifold import spectral_embedding
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

from cvi_tune import tune
from cvi_tune.cluster.spectral_embedding import compute_graph_embedding
from cvi_tune.geometry import Geometry
from tests.samples import draw_blobs
from tests.search.algorithms.sweep_helpers import (
    assert_clone_gives_labels,
    compute_sweep_labels,
    make_sweep,
)

pytestmark = pytest.mark.filterwarnings("ignore:Graph is not fully connected")


@pytest.mark.parametrize("is_planar", [True, False])
@pytest.mark.parametrize(("n", "spread"), [(45, 5), (300, 1), (300, 5)])
def test_the_embedding_spans_that_of_scikit_learn(n, spread, is_planar):
    rows = draw_blobs(n, 3, spread=spread)[0]
    graph = kneighbors_graph(rows, 8, include_self=True)
    expected = spectral_embedding(
        (graph + graph.T) / 2, n_components=6, drop_first=False, random_state=0
    )
    indices = Geometry(rows).neighbors(8).indices[:, 1:]
    embedding = compute_graph_embedding(indices, 12, is_planar)
    assert subspace_angles(embedding[:, :6], expected).max() < 1e-3


@pytest.mark.parametrize("make_container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("assign_labels", ["kmeans", "cluster_qr"])
@pytest.mark.parametrize("affinity", ["nearest_neighbors", "rbf"])
def test_labels_agree_with_a_fit(affinity, assign_labels, make_container):
    rows = make_container(draw_blobs(200, 4, k=4, spread=2)[0])
    estimator = SpectralClustering(
        4, affinity=affinity, gamma=0.05, assign_labels=assign_labels, random_state=0
    )
    labels = compute_sweep_labels(estimator, rows)
    assert adjusted_rand_score(estimator.fit_predict(rows), labels) > 0.98


def test_labels_ignore_earlier_candidates():
    rows = draw_blobs(300, spread=5)[0]
    sweep = make_sweep(SpectralClustering(), rows)
    for k in (40, 5):
        estimator = SpectralClustering(k, affinity="nearest_neighbors")
        labels = sweep.compute_labels(estimator.get_params())
        assert_array_equal(labels, compute_sweep_labels(estimator, rows))


@pytest.mark.parametrize("refit", [True, False])
def test_the_winner_is_a_real_fit(refit):
    rows, truth = make_moons(300, noise=0.05, random_state=0)
    result = tune(SpectralClustering, rows, refit=refit)
    assert adjusted_rand_score(truth, result.labels_) == 1
    assert_clone_gives_labels(result, rows)
