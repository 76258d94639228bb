import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.neighbors import kneighbors_graph

from cvi_tune.geometry import Geometry
from cvi_tune.inspection.description import describe_clusters, find_typical_rows

LABELS = np.repeat([7, 2, 4, -1], [100, 100, 100, 20])
RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "id": np.arange(320),
        "spend": np.where(LABELS == 2, 25_000.0, 120.0),
        "plan": np.where(LABELS == 4, "Premium", "Basic"),
        "joined": pd.to_datetime(np.where(LABELS == 7, "2015-03-01", "2024-06-01")),
        "income": np.where(LABELS == 4, np.nan, RNG.normal(size=320)),
        "gender": np.tile(["F", "M"], 160),
    }
)
POINTS, BLOBS = make_blobs(300, centers=[(0, 0), (20, 0), (0, 20)], random_state=0)


def get_descriptions(X, labels=LABELS, **params):
    return describe_clusters(X, labels, [], **params)["description"]


def test_table_uses_the_callers_names_and_units():
    table = pd.DataFrame(describe_clusters(FRAME, LABELS, [[100], [200], [0]]))
    assert table["cluster"].tolist() == [2, 4, 7]
    assert table["size"].tolist() == [100, 100, 100]
    assert table["typical_rows"].tolist() == [[100], [200], [0]]
    first, second, third = table["description"]
    assert first.startswith("high spend (median 25,000, overall 120)")
    assert "plan is Premium (100%, overall 31%)" in second
    assert "income is missing (100%, overall 31%)" in second
    assert third.startswith("early joined (median 2015-03-01, overall 2024-06-01)")
    assert not table["description"].str.contains(r"gender|\bid\b").any()
    assert get_descriptions(pl.from_pandas(FRAME)) == [first, second, third]


def test_weights_equal_repeated_rows():
    weights = np.random.default_rng(0).integers(0, 4, 320)
    rows = np.repeat(np.arange(320), weights)
    weighted = describe_clusters(FRAME, LABELS, [], weights)
    repeated = describe_clusters(FRAME.iloc[rows], LABELS[rows], [])
    assert weighted["description"] == repeated["description"]
    assert weighted["size"].tolist() == repeated["size"].tolist()


def test_arrays_and_sparse_matrices():
    assert get_descriptions(POINTS, BLOBS)[1].startswith("high column 0 (median 19.8,")
    counts = sparse.csr_array(3.0 * np.eye(3)[BLOBS])
    descriptions = get_descriptions(counts, BLOBS, column_names=["cat", "dog", "eel"])
    assert descriptions[1].startswith("high dog (mean 3, overall 1)")


def test_close_values_are_printed_with_enough_digits():
    X = 60.17 + 0.001 * (BLOBS[:, None] == 0)
    assert "median 60.171, overall 60.17)" in get_descriptions(X, BLOBS)[0]


def test_random_labels_have_no_distinguishing_column():
    assert set(get_descriptions(POINTS, np.arange(300) % 2)) == {
        "close to the overall average"
    }


def test_wrong_row_count_is_refused():
    with pytest.raises(ValueError, match="X has 10 rows, but 320"):
        get_descriptions(FRAME[:10])


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "precomputed"])
def test_typical_rows_have_the_least_total_distance(metric):
    distances = cdist(POINTS, POINTS, "cosine" if metric == "cosine" else "euclidean")
    geometry = Geometry(distances if metric == "precomputed" else POINTS, metric)
    labels = np.where(np.arange(300) < 10, -1, 5 - BLOBS)
    for label, rows in zip(
        [3, 4, 5], find_typical_rows(geometry, labels, 3), strict=True
    ):
        members = np.flatnonzero(labels == label)
        totals = distances[np.ix_(members, members)].sum(axis=1)
        assert rows.tolist() == members[totals.argsort()[:3]].tolist()


def test_typical_rows_of_large_clusters_are_central():
    X = np.random.default_rng(0).normal(size=(10_000, 2))
    (rows,) = find_typical_rows(Geometry(X), np.zeros(10_000, int), 3)
    assert np.linalg.norm(X[rows], axis=1).max() < 0.3


def test_typical_rows_of_a_sparse_graph():
    geometry = Geometry(kneighbors_graph(POINTS, 20, mode="distance"), "precomputed")
    for label, rows in enumerate(find_typical_rows(geometry, BLOBS, 3)):
        radii = np.linalg.norm(POINTS - POINTS[label == BLOBS].mean(axis=0), axis=1)
        assert radii[rows].mean() < radii[label == BLOBS].mean()
