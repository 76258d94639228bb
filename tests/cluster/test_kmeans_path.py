import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from cvi_tune._kernels import kmeans as kernels
from cvi_tune.cluster.coreset_kmeans import compute_means
from cvi_tune.cluster.kmeans_path import KMeansPath
from tests.oracles import kmeans as oracle
from tests.samples import draw_blobs, make_grid_blobs

POINTS = draw_blobs(60, 3, spread=5)[0]
WEIGHTS = np.random.default_rng(0).uniform(0.5, 3, 60)
LABELS = np.arange(60) % 4


@pytest.mark.parametrize("max_iter", [1, 3, 50])
def test_lloyd_matches_the_oracle(max_iter):
    labels, cache = LABELS.copy(), (np.full((4, 3), np.nan), np.empty((4, 60)))
    inertia = kernels.run_lloyd(
        POINTS, POINTS.T.copy(), WEIGHTS, labels, *cache, max_iter
    )
    assert_array_equal(labels, oracle.run_lloyd(POINTS, WEIGHTS, LABELS, max_iter))
    assert_allclose(inertia, WEIGHTS @ ((POINTS - cache[0][labels]) ** 2).sum(axis=1))


def test_hartigan_matches_the_oracle():
    labels = LABELS.copy()
    state = compute_means(POINTS, WEIGHTS, labels, 4), np.bincount(labels, WEIGHTS)
    moved_count = kernels.move_single_points(POINTS, WEIGHTS, labels, *state)
    assert_array_equal(labels, oracle.run_hartigan_pass(POINTS, WEIGHTS, LABELS))
    assert moved_count == np.count_nonzero(labels != LABELS)


def test_the_best_cut_matches_the_oracle():
    values = POINTS[:, 0].round()
    values -= np.average(values, weights=WEIGHTS)
    cut = kernels.find_best_cut(values, WEIGHTS, values.argsort())
    assert_allclose(cut, oracle.find_best_cut(values, WEIGHTS))


def test_the_projection_is_on_the_principal_axis():
    centered = (POINTS - np.average(POINTS, axis=0, weights=WEIGHTS)) * [1, 8, 1]
    coordinates = np.empty(60)
    kernels.project_on_principal_axis(centered, WEIGHTS, np.ones(3), coordinates)
    axis = np.linalg.eigh((centered.T * WEIGHTS) @ centered).eigenvectors[:, -1]
    assert_allclose(np.abs(coordinates), np.abs(centered @ axis), atol=1e-4)


@pytest.mark.parametrize("k", [100, 400])
def test_every_blob_of_a_grid_gets_one_cluster(k):
    rows, truth = make_grid_blobs(k, 800 // k)
    assert adjusted_rand_score(truth, KMeansPath(rows, np.ones(800)).get_labels(k)) == 1


def test_the_inertia_is_below_that_of_typical_single_starts():
    rows, weights = draw_blobs(400, 5, k=12, spread=4)[0], np.ones(400)
    path = KMeansPath(rows, weights)
    for k in (6, 12, 24):
        starts = [KMeans(k, random_state=seed).fit(rows).inertia_ for seed in range(9)]
        inertia = oracle.compute_inertia(rows, weights, path.get_labels(k))
        assert inertia <= np.median(starts)


def test_there_are_no_more_clusters_than_distinct_points():
    path = KMeansPath(np.repeat(POINTS[:4], 2, axis=0), np.ones(8))
    assert len(set(path.get_labels(4))) == 4
    assert path.get_labels(5) is None
