import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform


@pytest.mark.parametrize("min_samples", [1, 5, 20])
def test_spanning_tree_is_single_linkage_of_mutual_reachability(case, min_samples):
    geometry, _, D = case
    core = np.sort(D, axis=1)[:, min_samples - 1]
    reachability = np.maximum(D, np.maximum.outer(core, core))
    expected = linkage(squareform(reachability, checks=False), "single")[:, 2]
    tree = geometry.get_spanning_tree(min_samples)
    assert_allclose(tree.weights, expected, rtol=1e-9)
    assert_allclose(reachability[tuple(tree.ends.T)], expected, rtol=1e-9)
    assert tree.sizes[-1] == len(D)
