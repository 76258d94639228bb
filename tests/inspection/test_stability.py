import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import load_wine
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import StandardScaler

from cvi_tune import Leiden, tune
from cvi_tune.indices.partition import Partition
from cvi_tune.inspection.stability import _compute_best_jaccard
from tests.samples import make_grid_blobs

pytestmark = pytest.mark.filterwarnings("ignore::cvi_tune.TuningWarning")


@pytest.mark.parametrize(
    ("estimator", "size"),
    [
        (DBSCAN, 100),
        (DBSCAN, 3000),
        (HDBSCAN, 100),
        (HDBSCAN, 3000),
        (KMeans, 100),
        (AgglomerativeClustering, 100),
        (GaussianMixture, 100),
        (Leiden, 100),
    ],
)
def test_separated_clusters_are_stable(estimator, size):
    result = tune(estimator, make_grid_blobs(4, size)[0], n_trials=24)
    stability = result.estimate_stability(8)
    assert stability.shape == (4,)
    assert stability.min() > 0.9


@pytest.mark.parametrize("estimator", [KMeans, GaussianMixture, Leiden])
def test_pieces_of_uniform_noise_are_unstable(estimator):
    X = np.random.default_rng(0).uniform(size=(600, 10))
    result = tune(estimator, X, n_trials=12)
    stability = result.estimate_stability(10)
    assert stability.mean() < 0.7
    assert_array_equal(stability, result.estimate_stability(10))


def test_only_the_arbitrary_clusters_are_unstable():
    X = np.random.default_rng(0).normal(size=(600, 10))
    X[:100] += 30
    result = tune(KMeans, X, space={"n_clusters": [4]})
    stability, distant = result.estimate_stability(), result.labels_[0]
    assert stability[distant] > 0.9
    assert np.delete(stability, distant).max() < 0.7


def test_the_jaccard_index_equals_its_definition():
    rng = np.random.default_rng(0)
    labels, rows, codes = (
        rng.integers(-1, 4, 60),
        np.arange(40),
        rng.integers(-1, 5, 40),
    )
    expected = [
        max(
            np.sum((labels[rows] == a) & (codes == b))
            / np.sum((labels[rows] == a) | (codes == b))
            for b in range(5)
        )
        for a in range(4)
    ]
    partition = Partition.from_labels(labels, 60)
    assert _compute_best_jaccard(partition, rows, codes, None) == pytest.approx(
        expected
    )


def test_a_winner_at_the_edge_of_its_plateau_is_stable():
    X = StandardScaler().fit_transform(load_wine().data)
    result = tune(Leiden, X, space={"resolution": list(np.geomspace(0.05, 1, 40))})
    assert result.estimate_stability().min() > 0.85
