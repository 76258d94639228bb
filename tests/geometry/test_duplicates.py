import numpy as np
import pytest
from scipy.spatial.distance import cdist

from cvi_tune.geometry import Geometry
from tests.samples import ROUTES, make_route_data


@pytest.mark.parametrize("route", ROUTES, ids=str)
def test_equal_rows_share_a_group(route):
    X = make_route_data(*route, duplicates=True)[0]
    dense = X.toarray() if route[2] == "sparse" else X
    geometry = Geometry(X, route[0])
    groups = geometry.distinct_rows.inverse
    assert geometry.count_distinct() == len(np.unique(dense, axis=0))
    assert np.array_equal(groups[:, None] == groups, cdist(dense, dense) == 0)
