import numpy as np
import pytest

from cvi_tune._kernels.minmax import fmax, fmin
from cvi_tune._kernels.runtime import reducing_kernel


@reducing_kernel
def find_extremes(values):
    minimum, maximum = np.inf, -np.inf
    for i in range(len(values)):
        minimum, maximum = fmin(minimum, values[i]), fmax(maximum, values[i])
    return minimum, maximum


@pytest.mark.parametrize("size", [1, 3, 16, 203])
@pytest.mark.parametrize("extra", [0.0, 5e-324, np.inf, -np.inf])
def test_reductions_equal_numpy(size, extra):
    rng = np.random.default_rng(0)
    values = rng.normal(size=size) * 10 ** rng.uniform(-300, 300, size)
    values[size // 2] = extra
    assert find_extremes(values) == (values.min(), values.max())
    assert find_extremes.py_func(values) == (values.min(), values.max())
