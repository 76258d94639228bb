import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.metrics.pairwise import cosine_similarity

from cvi_tune import blend_score, dunn_score, silhouette_score
from cvi_tune.geometry import Geometry
from cvi_tune.geometry.validation import check_features, get_column_names
from tests.samples import draw_blobs, make_route_data


@pytest.mark.parametrize("cell", [(3, 290), (290, 3), (299, 298)])
@pytest.mark.parametrize(
    ("value", "message"),
    [(np.nan, "NaN"), (np.inf, "infinity"), (7e3, "not symmetric"), (-9, "neg|symm")],
)
def test_one_bad_entry_of_a_distance_matrix_is_found(cell, value, message):
    D = make_route_data("precomputed", 2, "dense", n=300)[0]
    D[cell] = value
    with pytest.raises(ValueError, match=message):
        Geometry(D, "precomputed")


def test_similarities_are_refused():
    with pytest.raises(ValueError, match="similarities"):
        Geometry(np.eye(5), "precomputed")


def make_flawed_matrix(flaw, dtype):
    """Return a matrix with the flaw, the matrix without it, and the true labels."""
    X, labels = draw_blobs(300, 8)
    X, labels = np.vstack([X, X[:30]]), np.concatenate([labels, labels[:30]])
    clean = cdist(X, X)
    flawed = clean.copy()
    if flaw == "negative":
        flawed = 1 - cosine_similarity(X.astype(dtype))
        clean = flawed.clip(0)
        assert flawed.min() < 0
    elif flaw == "asymmetric":
        flawed *= 1 + 1e-6 * np.random.default_rng(0).random(clean.shape)
    elif flaw == "diagonal":
        np.fill_diagonal(flawed, 1e-7)
    else:
        is_unreachable = labels[:, None] != labels
        flawed[is_unreachable] = np.finfo(dtype).max / 2
        clean[is_unreachable] = 1e4 * clean[~is_unreachable].max()
    return flawed.astype(dtype), clean, labels


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("flaw", ["negative", "asymmetric", "diagonal", "unreachable"])
def test_flawed_matrix_is_repaired_in_a_copy(flaw, dtype):
    flawed, clean, labels = make_flawed_matrix(flaw, dtype)
    flawed.flags.writeable = False
    D = Geometry(flawed, "precomputed").data
    assert D.dtype == dtype
    assert D.min() == 0
    assert not D.diagonal().any()
    assert_allclose(D, D.T, rtol=1e-9)
    assert_allclose(D, clean, rtol=2e-6, atol=1e-6)
    for clusterer in (
        DBSCAN(np.quantile(D, 0.3)),
        HDBSCAN(min_cluster_size=30, copy=True),
        AgglomerativeClustering(3, linkage="average"),
    ):
        actual = clusterer.set_params(metric="precomputed").fit_predict(D)
        assert adjusted_rand_score(actual, labels) > 0.95
    for score in (blend_score, dunn_score, silhouette_score):
        expected = score(clean, labels, metric="precomputed")
        actual = score(flawed, labels, metric="precomputed")
        assert actual == pytest.approx(expected, rel=1e-2)


@pytest.mark.parametrize("scale", [1, 1e123, 1e200])
def test_valid_matrix_is_not_copied(scale):
    D = pairwise_distances(draw_blobs(300, 8)[0]) * scale
    assert (D != D.T).any()
    assert Geometry(D, "precomputed").data is D


def test_repair_respects_the_memory_limit(monkeypatch):
    monkeypatch.setenv("CVI_TUNE_MEMORY_GB", "1e-4")
    with pytest.raises(MemoryError, match="Make X symmetric"):
        Geometry(make_flawed_matrix("diagonal", float)[0], "precomputed")


FRAME_TYPES = [pd.DataFrame, pl.DataFrame, pa.table]


@pytest.mark.parametrize("make_frame", FRAME_TYPES)
def test_frames_give_their_values_and_names(make_frame):
    frame = make_frame({"a": [1, 2], "b": [0.5, 1.5], "c": [True, False]})
    assert get_column_names(frame) == ["a", "b", "c"]
    assert check_features(frame).tolist() == [[1, 0.5, 1], [2, 1.5, 0]]
    frame = make_frame({"a": np.float32([1, 2]), "b": np.float32([3, 4])})
    assert Geometry(frame).native_data.dtype == np.float32


@pytest.mark.parametrize("make_frame", FRAME_TYPES)
@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["x", "y"], "column 'b' holds text"),
        ([1, None], "NaN .* column 'b', first at row 1"),
        ([None, True], "NaN .* column 'b', first at row 0"),
        (np.array([1, 2], "datetime64[ms]"), "column 'b' is not numeric"),
    ],
)
def test_errors_name_the_column(make_frame, column, message):
    with pytest.raises(ValueError, match=message):
        check_features(make_frame({"a": [1.0, 2.0], "b": column}))


@pytest.mark.parametrize("names", [[1, 0], ["a", "a"], [("a", 1), 2]])
def test_pandas_names_of_any_type(names):
    frame = pd.DataFrame([[1, 2], [3, 4]], columns=names).convert_dtypes()
    assert get_column_names(frame) == names
    assert check_features(frame).tolist() == [[1, 2], [3, 4]]
