import numpy as np
from numpy.testing import assert_allclose

from cvi_tune.geometry.scan import scan_table


def test_scan_reduces_by_group(case):
    geometry, labels, D = case
    order = np.argsort(labels)
    groups, D = labels[order], D[order][:, order]
    expand = geometry.distances.expand
    sums = scan_table(geometry.distances, order, groups, "sum", expand)
    minima = scan_table(geometry.distances, order, groups, "min", expand)
    off_diagonal = D + np.diag(np.full(len(D), np.inf))
    for group in range(3):
        assert_allclose(sums[group], D[groups == group].sum(axis=0), rtol=1e-9)
        assert_allclose(
            minima[group], off_diagonal[groups == group].min(axis=0), rtol=1e-9
        )
