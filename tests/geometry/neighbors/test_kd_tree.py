import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from cvi_tune.geometry import Geometry


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("seed", range(12))
def test_neighbors_on_a_grid_with_inexact_spacing(seed, metric):
    rng = np.random.default_rng(seed)
    X = rng.integers(25, size=(600, 2)) * rng.choice([0.1, 0.3, 3.7])
    k = rng.integers(2, 60)
    expected = np.sort(cdist(X, X, metric.replace("manhattan", "cityblock")))[:, :k]
    assert_allclose(Geometry(X, metric).neighbors(k).distances, expected, rtol=1e-12)
