import numpy as np
import pytest
from sklearn.cluster import DBSCAN

from cvi_tune import TuningWarning, tune
from cvi_tune.geometry import Geometry
from cvi_tune.indices.structure import lacks_structure
from tests.indices.helpers import make_blob_grid


@pytest.mark.parametrize("n_features", [1, 2, 10])
@pytest.mark.parametrize("distribution", ["normal", "uniform"])
def test_unclustered_data_usually_lacks_structure(distribution, n_features):
    count = 0
    for seed, n in enumerate([100, 400, 400, 1000, 3000] * 2):
        X = getattr(np.random.default_rng(seed), distribution)(size=(n, n_features))
        count += lacks_structure(Geometry(X), X[:, 0] > np.median(X[:, 0]))
    assert count >= 7


@pytest.mark.parametrize(("seed", "n"), [(0, 100), (1, 600), (2, 2000)])
def test_dbscan_on_one_gaussian_feature_warns(seed, n):
    X = np.random.default_rng(seed).normal(size=(n, 1))
    with pytest.warns(TuningWarning, match="no more structure"):
        tune(DBSCAN, X, refit=False)


@pytest.mark.parametrize(
    "sizes", [[5, 5], [12] * 5, [30, 30], [20_000, 10], [20] * 200, [3000] * 3], ids=len
)
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_clusters_are_structure_for_any_labels(sizes, metric):
    X, labels = make_blob_grid(sizes, gap=14)
    geometry = Geometry(X, metric)
    assert not lacks_structure(geometry, labels)
    assert not lacks_structure(geometry, np.arange(len(X)) % 2)


@pytest.mark.parametrize("n", [100, 5000])
def test_two_modes_of_one_feature_are_structure(n):
    labels = np.arange(n) % 2
    X = np.random.default_rng(0).normal(10 * labels)[:, None]
    assert not lacks_structure(Geometry(X), labels)


def test_rows_of_weight_zero_are_not_structure():
    X, labels = make_blob_grid([400, 400])
    assert lacks_structure(Geometry(X), X[:, 0] > 0, sample_weight=labels == 0)


def test_repeated_rows_are_structure_unless_all_are_equal():
    labels = np.arange(3).repeat(50)
    assert not lacks_structure(Geometry(np.eye(3)[labels]), labels)
    assert lacks_structure(Geometry(np.ones((150, 2))), labels)
