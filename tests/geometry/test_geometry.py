import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cvi_tune.geometry import Geometry
from tests.samples import add_noise, draw_blobs


def test_neighbors(case):
    geometry, _, D = case
    distances, indices = geometry.neighbors(7)
    assert_allclose(distances, np.sort(D, axis=1)[:, :7], rtol=1e-9)
    assert_allclose(np.take_along_axis(D, indices, axis=1), distances, rtol=1e-9)
    assert_array_equal(indices[:, 0], np.arange(len(D)))
    assert all(len(set(row)) == 7 for row in indices)


@pytest.mark.parametrize("k", [None, 4, 200])
def test_nearest_by_label(case, k):
    geometry, labels, D = case
    if k:
        labels = np.random.default_rng(k).integers(k, size=len(D))
    labels = add_noise(labels)
    valid = (labels[:, None] >= 0) & (labels >= 0)
    same = labels[:, None] == labels
    for actual, allowed in [
        (geometry.find_nearest_foreign(labels), valid & ~same),
        (geometry.find_nearest_same(labels), valid & same & (D > 0)),
    ]:
        expected = np.where(allowed, D, np.inf).min(axis=1)
        assert_allclose(actual.distances, expected, rtol=1e-9)
        rows = np.flatnonzero(np.isfinite(expected))
        assert allowed[rows, actual.indices[rows]].all()


@pytest.mark.parametrize("n_features", [2, 9])
def test_ties_do_not_depend_on_row_order(n_features):
    X = np.unique(draw_blobs(1500, n_features, spread=2)[0].round(), axis=0)
    order = np.random.default_rng(0).permutation(len(X))
    original, shuffled = Geometry(X), Geometry(X[order])
    assert_array_equal(
        original.neighbors(6).indices[order], order[shuffled.neighbors(6).indices]
    )
    assert_array_equal(
        original.get_spanning_tree(5).ends, order[shuffled.get_spanning_tree(5).ends]
    )
