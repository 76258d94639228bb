import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, load_wine
from sklearn.decomposition import PCA
from sklearn.preprocessing import minmax_scale, scale

from cvi_tune import UncertainData
from cvi_tune.preprocessing.detection import has_mixed_units, needs_encoding

RNG = np.random.default_rng(0)
POINTS = RNG.normal(20, 5, (300, 2))
WINE = load_wine().data
NON_TABLES = [
    sparse.csr_array(WINE),
    ["some text", "more text"],
    np.full((4, 3, 2), np.nan),
    [[1.0, 2.0], [3.0]],
    UncertainData.from_gaussians(POINTS, np.ones_like(POINTS)),
]


@pytest.mark.parametrize("make_frame", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, 2], False),
        ([True, False], False),
        ([1.5, np.nan], True),
        ([True, None], True),
        (["1", "2"], True),
        (np.array(["2020-01-01", "2020-01-02"], "datetime64[us]"), True),
    ],
)
def test_frames_that_need_encoding(make_frame, values, expected):
    assert needs_encoding(make_frame({"a": [0.5, 1.5], "b": values})) is expected


def test_arrays_that_need_encoding():
    assert not needs_encoding(POINTS)
    assert not needs_encoding(POINTS.astype(object))
    assert needs_encoding(np.r_[POINTS, [[np.nan, 0]]])
    assert needs_encoding([[1, "a"], [2, "b"]])
    assert needs_encoding([[1, None], [2, 3]])


@pytest.mark.parametrize("X", NON_TABLES, ids=lambda X: type(X).__name__)
def test_other_data_is_not_a_table(X):
    assert not needs_encoding(X)
    assert not has_mixed_units(X)


def test_mixed_units_are_detected():
    assert has_mixed_units(WINE)
    assert has_mixed_units(pl.DataFrame(WINE))
    assert has_mixed_units(np.c_[RNG.integers(2, 9, 300) * 1e4, POINTS])
    assert has_mixed_units(np.c_[np.arange(300), 20 * POINTS])


def test_common_units_are_left_alone():
    assert not has_mixed_units(POINTS)
    assert not has_mixed_units(np.r_[POINTS, [[1e6, 0]]])
    assert not has_mixed_units(pd.DataFrame(POINTS * [1, 50], columns=["lat", "lon"]))
    assert not has_mixed_units(PCA(5).fit_transform(WINE))
    assert not has_mixed_units(scale(WINE))
    assert not has_mixed_units(minmax_scale(WINE))
    assert not has_mixed_units(load_digits().data)


def test_real_embeddings_are_left_alone(data_directory):
    paths = sorted(data_directory.glob("real/*/*.npz"))
    assert paths
    assert [path for path in paths if has_mixed_units(np.load(path)["X"])] == []
