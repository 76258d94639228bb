import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import pairwise_distances

from cvi_tune.geometry import Geometry
from tests.samples import compute_max_difference, draw_blobs


@pytest.mark.parametrize(
    "metric", ["seuclidean", "mahalanobis", "cosine", compute_max_difference]
)
def test_other_metrics_use_the_whole_data(metric):
    X = draw_blobs(60, 3)[0]
    X[:2] = 0  # Cosine has no direction for these.
    expected = pairwise_distances(X, metric=metric)[:10, 5:]
    actual = Geometry(X, metric).distances.compute_block(
        np.arange(10), np.arange(5, 60)
    )
    assert_allclose(actual, expected, atol=1e-12)


@pytest.mark.parametrize("radians", [1e-5, 0.1, 1.5])
def test_arcs_of_any_length(radians):
    X = np.random.default_rng(0).uniform(-radians, radians, (80, 2))
    rows = np.arange(80)
    actual = Geometry(X, "haversine").distances.compute_block(rows, rows)
    assert_allclose(actual, pairwise_distances(X, metric="haversine"), rtol=1e-10)
