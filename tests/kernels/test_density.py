import numpy as np
from numpy.testing import assert_allclose

from cvi_tune._kernels.density import apply_gaussian


def test_apply_gaussian_skips_only_negligible_terms():
    values = np.concatenate([np.linspace(0, 400, 3001), np.full(300, np.inf)])
    values[2500] = 3.0
    expected = 2 ** (-0.5 * values)
    apply_gaussian(values, -0.5)
    assert_allclose(values, expected, rtol=1e-14, atol=2.0**-120)
    assert not values[-128:].any()
