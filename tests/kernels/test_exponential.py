import numpy as np
from numpy.testing import assert_allclose

from cvi_tune._kernels.exponential import exp2_in_place


def test_exp2_is_accurate_and_never_underflows():
    values = np.append(np.linspace(-199, 1, 10_001), [-1e4, -np.inf])
    expected = 2 ** np.maximum(values, -200)
    exp2_in_place(values, 1.0)
    assert_allclose(values, expected, rtol=1e-15)
