import pytest

from cvi_tune.geometry import Geometry
from tests.samples import ROUTES, make_route_data


@pytest.fixture(
    scope="module",
    params=[(*route, duplicates) for route in ROUTES for duplicates in (False, True)],
    ids=str,
)
def case(request):
    *route, duplicates = request.param
    X, labels, D = make_route_data(*route, duplicates=duplicates)
    return Geometry(X, route[0]), labels, D
