"""Tables, time series and graphs, as users hold them."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, clone
from sklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering, Birch, KMeans
from sklearn.impute import SimpleImputer
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.neighbors import kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cvi_tune import Leiden, TableEncoder, TuningWarning, tune
from tests.samples import draw_blobs, make_grid_blobs

X, TRUTH = make_grid_blobs(4, 60)
TABLE = pd.DataFrame(
    {
        "customer_id": np.random.default_rng(0).permutation(len(X)) + 1000,
        "income": X[:, 0] * 1000 + 50_000,
        "age": np.where(np.arange(len(X)) % 40, X[:, 1] + 30, np.nan),
        "town": np.array(["Oulu", "Kemi", "Pori", "Salo"])[TRUTH],
    }
)


class RawClusterer(BaseEstimator):
    """Groups rows by their first value, and checks that they arrive untouched."""

    def __init__(self, n_clusters=2, expected_type=None):
        self.n_clusters = n_clusters
        self.expected_type = expected_type

    def fit_predict(self, X, y=None):
        assert isinstance(X, self.expected_type)
        if isinstance(X, pd.DataFrame):
            return np.unique(X.iloc[:, 0], return_inverse=True)[1] % self.n_clusters
        assert X.ndim == 3
        return KMeans(self.n_clusters, random_state=0).fit_predict(X.mean(axis=1))


def assert_recovers_truth(labels, truth=TRUTH):
    assert adjusted_rand_score(truth, labels) > 0.95


@pytest.mark.parametrize("estimator", ["auto", KMeans, HDBSCAN])
def test_a_raw_table_is_encoded(estimator):
    result = tune(estimator, TABLE)
    assert_recovers_truth(result.labels_)
    assert isinstance(result.best_estimator_[0], TableEncoder)
    assert_array_equal(clone(result.best_estimator_).fit_predict(TABLE), result.labels_)
    assert_array_equal(result.predict(TABLE.iloc[:, ::-1]), result.labels_)
    assert "customer_id: " in result.summary()
    assert "town" in result.describe_clusters()["description"][0]
    assert len(result.predict(TABLE.head(1).assign(town="Turku"))) == 1


def test_equivalent_tables_give_the_same_labels():
    expected = tune("auto", TABLE).labels_
    untidy = TABLE["town"].where(TABLE.index % 2 == 0, " " + TABLE["town"].str.upper())
    for table in (
        pl.from_pandas(TABLE),
        pa.Table.from_pandas(TABLE),
        TABLE.iloc[:, ::-1],
        TABLE.astype({"town": "category"}),
        TABLE.assign(town=untidy),
    ):
        assert_array_equal(tune("auto", table).labels_, expected)


@pytest.mark.parametrize("table", [TABLE, pd.DataFrame(X)], ids=["mixed", "numeric"])
def test_empty_rows_change_nothing(table):
    padded = table.reindex([-1, *range(100), -2, *range(100, len(table))])
    is_empty = padded.index < 0
    expected, result = tune(KMeans, table), tune(KMeans, padded)
    assert_array_equal(result.labels_[~is_empty], expected.labels_)
    assert (result.labels_[is_empty] == -1).all()
    assert_array_equal(result.predict(padded), result.labels_)
    assert len(result.alternatives(1)[0].labels) == len(padded)
    description = result.describe_clusters(padded)
    for cluster, rows in zip(
        description["cluster"], description["typical_rows"], strict=True
    ):
        assert (result.labels_[rows] == cluster).all()


def test_only_auto_rescales_numeric_columns():
    numeric = TABLE[["customer_id", "income"]].assign(age=X[:, 1])
    assert_recovers_truth(tune("auto", numeric).labels_)
    with pytest.warns(TuningWarning, match="'income' holds"):
        assert isinstance(tune(KMeans, numeric).best_estimator_, KMeans)
    assert "as given" in tune("auto", X).summary()


@pytest.mark.parametrize(
    "column", [np.arange(240), np.random.default_rng(0).integers(2, 9, 240) * 1e4]
)
def test_a_dominant_identifier_or_band_is_never_silent(column):
    with pytest.warns(TuningWarning, match="column 0 holds"):
        tune(KMeans, np.c_[column, X / 2])


def test_one_gross_outlier_does_not_defeat_scaling():
    rows = np.vstack([X, [1e6, 1e6]])
    assert_recovers_truth(tune(KMeans, rows, scale="standard").labels_[:-1])


def test_a_pipeline_gets_the_encoder_only_if_it_needs_one():
    result = tune(make_pipeline(StandardScaler(), KMeans()), TABLE, n_trials=8)
    assert isinstance(result.best_estimator_[0], TableEncoder)
    pipeline = make_pipeline(SimpleImputer(), KMeans())
    space = {"simpleimputer__strategy": ["mean", "median"], "kmeans__n_clusters": [4]}
    for options in ({"n_trials": 8}, {"space": space}):
        result = tune(pipeline, TABLE[["age"]].assign(x=X[:, 0]), **options)
        assert isinstance(result.best_estimator_[0], SimpleImputer)


@pytest.mark.parametrize("metric", [None, "hamming"])
def test_an_estimator_of_strings_receives_them(metric):
    rng = np.random.default_rng(0)
    codes = np.where(
        rng.random((240, 6)) < 0.1, rng.integers(4, size=(240, 6)), TRUTH[:, None]
    )
    codes[:, 0] = TRUTH
    table = pd.DataFrame(np.array(list("abcd"))[codes]).add_prefix("q")
    estimator = RawClusterer(expected_type=pd.DataFrame)
    result = tune(estimator, table, space={"n_clusters": [2, 3, 4]}, metric=metric)
    assert_array_equal(result.labels_, TRUTH)
    assert_array_equal(result.predict(table), TRUTH)


def test_an_estimator_of_time_series_receives_three_axes():
    series = X[::3, None, :] + np.random.default_rng(0).normal(size=(80, 5, 2))

    def compare_means(first, second):
        assert first.shape == (5, 2)
        return np.linalg.norm(first.mean(axis=0) - second.mean(axis=0))

    estimator = RawClusterer(expected_type=np.ndarray)
    result = tune(estimator, series, metric=compare_means, n_trials=8)
    assert_recovers_truth(result.labels_, TRUTH[::3])
    assert_array_equal(result.predict(series[:4]), result.labels_[:4])


@pytest.mark.parametrize("estimator", [Leiden, DBSCAN, "auto"])
def test_a_sparse_neighbor_graph(estimator):
    graph = kneighbors_graph(X, 15, mode="distance")
    result = tune(estimator, graph, metric="precomputed")
    assert_recovers_truth(result.labels_)
    assert_array_equal(clone(result.best_estimator_).fit_predict(graph), result.labels_)
    assert result.estimate_stability(3).min() > 0.8
    assert result.describe_clusters(X)["description"][0]


def test_agglomerative_clustering_with_a_metric_of_the_whole_matrix():
    def compute_manhattan(rows):
        return pairwise_distances(rows, metric="manhattan")

    result = tune(AgglomerativeClustering(metric=compute_manhattan), X, n_trials=15)
    assert_recovers_truth(result.labels_)
    assert_array_equal(result.predict(X[::7]), result.labels_[::7])


@pytest.mark.parametrize(("estimator", "n_features"), [(DBSCAN, 20), (Birch, 2)])
def test_a_large_offset_gives_the_result_of_centred_data(estimator, n_features):
    rows, truth = draw_blobs(240, n_features)
    rows[:, 0] += 1.7e9
    result = tune(estimator, rows)
    assert_recovers_truth(result.labels_, truth)
    assert_array_equal(clone(result.best_estimator_).fit_predict(rows), result.labels_)


def test_dropped_columns_may_be_absent_from_new_rows():
    result = tune(KMeans, TABLE, n_trials=8)
    assert_array_equal(
        result.predict(TABLE.drop(columns="customer_id")), result.labels_
    )


def test_an_estimator_of_strings_is_not_given_an_encoded_table():
    table = TABLE[["town"]].astype(object).assign(kind="a")
    table.iloc[0, 0] = None
    with pytest.raises(ValueError, match="fails on its missing values"):
        tune(RawClusterer(expected_type=pd.DataFrame), table)
