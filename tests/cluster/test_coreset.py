import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cvi_tune.cluster.coreset import build_coreset
from cvi_tune.geometry import Geometry
from tests.samples import draw_blobs


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("seed", range(4))
def test_a_small_distant_group_is_kept_with_its_weight(seed, metric):
    rows = np.random.default_rng(seed).normal(size=(30_000, 4))
    rows[:30] += 20
    coreset = build_coreset(Geometry(rows, metric), None, 512)
    is_distant = coreset.rows < 30
    assert len(coreset.rows) <= 512
    assert np.count_nonzero(is_distant) >= 5
    assert_allclose(coreset.weights[is_distant].sum(), 30, rtol=0.3)
    assert_allclose(coreset.weights.sum(), 30_000, rtol=0.03)


@pytest.mark.parametrize("size", [100, 1000])
def test_weights_equal_repeated_rows_in_any_order(size):
    rng, rows = np.random.default_rng(0), draw_blobs(600)[0]
    counts = rng.integers(0, 4, 600)
    repeated = rng.permutation(np.repeat(rows, counts, axis=0))
    weighted = build_coreset(Geometry(rows), counts.astype(float), size)
    expected = build_coreset(Geometry(repeated), None, size)
    assert_array_equal(rows[weighted.rows], repeated[expected.rows])
    assert_allclose(weighted.weights, expected.weights)
    assert weighted.is_complete == (size == 1000)
