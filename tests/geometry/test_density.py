import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from cvi_tune.geometry import Geometry
from cvi_tune.geometry.density import compute_leave_one_out_density
from tests.oracles.viasckde import KERNELS
from tests.samples import draw_blobs


@pytest.mark.parametrize(
    ("n_features", "n", "kernel", "bandwidth"),
    [
        (1, 2500, "gaussian", 0.7),
        (2, 2500, "gaussian", 1.0),
        (2, 2500, "gaussian", 0.02),
        (2, 2500, "epanechnikov", 0.5),
        (5, 2500, "exponential", 0.05),
    ],
)
def test_density_by_grid_and_by_blocks(n_features, n, kernel, bandwidth):
    X = draw_blobs(n, n_features)[0]
    X[0] = 1e7
    weights = np.random.default_rng(0).integers(1, 4, n).astype(float)
    expected = KERNELS[kernel](cdist(X, X) / bandwidth) @ weights
    actual = compute_leave_one_out_density(
        Geometry(X).distances, bandwidth, kernel, weights
    )
    assert_allclose(actual + weights, expected, rtol=1e-12)


def test_density_by_grid_in_three_dimensions():
    X = draw_blobs(26_000, 3)[0]
    actual = compute_leave_one_out_density(
        Geometry(X).distances, 1.0, "gaussian", np.ones(len(X))
    )
    expected = KERNELS["gaussian"](cdist(X[:100], X)).sum(axis=1)
    assert_allclose(actual[:100] + 1, expected, rtol=1e-12)
