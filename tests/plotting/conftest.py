import matplotlib
import pytest
from matplotlib import pyplot

from cvi_tune.plotting import create_axes

matplotlib.use("agg")


@pytest.fixture
def ax():
    yield create_axes()[0]
    pyplot.close("all")
