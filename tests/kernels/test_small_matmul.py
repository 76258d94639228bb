import numpy as np
from numpy.testing import assert_allclose

from cvi_tune._kernels.runtime import kernel
from cvi_tune._kernels.small_matmul import LANES, small_matmul


def test_small_matmul_writes_its_product_and_nothing_else():
    compiled = kernel(lambda left, right, out: small_matmul(left, right, out))
    rng = np.random.default_rng(0)
    for n_rows in range(1, 10):
        left, right = rng.random((n_rows, 5)), rng.random((5, 2 * LANES))
        buffer = np.zeros((12, 4 * LANES))
        compiled(left, right, buffer[:n_rows, 3 : 3 + 2 * LANES])
        padding = [(0, 12 - n_rows), (3, 2 * LANES - 3)]
        assert_allclose(buffer, np.pad(left @ right, padding))
