import logging
import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import make_moons
from sklearn.metrics import pairwise_distances
from sklearn.mixture import GaussianMixture
from sklearn.utils.estimator_checks import parametrize_with_checks

from cvi_tune import ClusterTuner, tune, viasckde_score
from tests.samples import make_route_data
from tests.search.helpers import (
    X,
    recovers_truth,
)


def test_a_list_of_estimators_picks_the_algorithm():
    rows, truth = make_moons(400, noise=0.05, random_state=0)
    result = tune([KMeans, DBSCAN, GaussianMixture], rows, n_trials=45)
    assert isinstance(result.best_estimator_, DBSCAN)
    assert set(result.best_params_) == {"eps", "min_samples"}
    assert pd.Series(result.trials_["estimator"]).value_counts().tolist() == [15] * 3
    assert recovers_truth(result, truth)


def test_the_result():
    estimator = DBSCAN(leaf_size=11)
    result = tune(estimator, X, "viasckde", n_trials=30)
    assert vars(estimator) == vars(DBSCAN(leaf_size=11))
    assert result.best_estimator_.get_params() == vars(estimator) | result.best_params_
    assert_array_equal(result.best_estimator_.labels_, result.labels_)
    assert result.best_score_ == pytest.approx(viasckde_score(X, result.labels_))
    assert result.index_params_["bandwidth"] == pytest.approx(0.05 * np.ptp(X, 0).max())
    assert result.study_.best_params == result.best_params_
    assert len(pd.DataFrame(result.trials_)) == len(result.study_.trials) == 30
    assert "Clusters: 3, of sizes 80, 80, 80" in result.summary()
    restored = pickle.loads(pickle.dumps(result))
    assert_array_equal(restored.labels_, result.labels_)
    assert not hasattr(clone(result), "labels_")


@pytest.mark.parametrize("estimator", [DBSCAN, KMeans])
def test_containers_give_one_result(estimator):
    rows = (X * 100).round()
    frozen = rows.copy()
    frozen.flags.writeable = False
    frame = pd.DataFrame(rows, columns=["a", "b"]).astype({"a": "Int64"})
    expected = tune(estimator, rows, n_trials=12)
    for container in (
        rows.tolist(),
        rows.astype(np.int16),
        rows.astype(np.float32),
        np.asfortranarray(rows),
        frozen,
        frame,
        pl.DataFrame(rows).cast(pl.Float32),
    ):
        result = tune(estimator, container, n_trials=12)
        assert result.best_params_ == expected.best_params_
        assert_array_equal(result.labels_, expected.labels_)
        assert_array_equal(result.predict(container), result.labels_)
        if estimator is KMeans:
            with warnings.catch_warnings(action="error"):
                assert_array_equal(result.predict(container), result.labels_)
                assert_array_equal(
                    result.best_estimator_.predict(container), result.labels_
                )


@pytest.mark.parametrize("metric", ["manhattan", "cosine", "haversine", "chebyshev"])
def test_the_estimators_metric_scores(metric):
    rows = make_route_data(metric, 2, "dense", n=200)[0]
    result = tune(DBSCAN(metric=metric), rows, "viasckde", n_trials=20)
    expected = viasckde_score(rows, result.labels_, metric=metric)
    assert result.best_score_ == pytest.approx(expected)


def test_metrics_must_agree_unless_one_is_named():
    estimators = [DBSCAN(metric="manhattan"), DBSCAN(metric="minkowski", p=2)]
    with pytest.raises(ValueError, match="different metrics"):
        tune(estimators, X)
    with pytest.raises(ValueError, match="different metrics"):
        tune(DBSCAN, X, space={"eps": "auto", "metric": ["l1", "l2"]})
    result = tune(estimators, X, "viasckde", metric="euclidean", n_trials=20)
    assert result.best_score_ == pytest.approx(viasckde_score(X, result.labels_))


@pytest.mark.parametrize("estimator", [DBSCAN, HDBSCAN, AgglomerativeClustering])
def test_a_precomputed_matrix_survives(estimator):
    D = pairwise_distances(X)
    given = D.copy()
    assert recovers_truth(tune(estimator, given, metric="precomputed", n_trials=40))
    assert_array_equal(given, D)


@pytest.mark.parametrize("estimator", [DBSCAN, HDBSCAN, KMeans])
def test_sparse_rows(estimator):
    assert recovers_truth(tune(estimator, sparse.csr_array(X), n_trials=20))


def test_is_silent_and_leaves_global_settings_alone(capfd, caplog):
    optuna_logger = logging.getLogger("optuna")
    optuna_logger.addHandler(caplog.handler)
    with warnings.catch_warnings(action="error"):
        before = list(warnings.filters), optuna_logger.level
        tune([HDBSCAN, KMeans], X, n_trials=20)
        assert (warnings.filters, optuna_logger.level) == before
    optuna_logger.removeHandler(caplog.handler)
    assert capfd.readouterr() == ("", "")
    assert not caplog.records


def test_progress_on_request(capfd):
    tune(KMeans, X, n_trials=4, progress=True)
    assert "Tuning" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (np.where(X > 3, np.nan, X), "NaN"),
        (np.where(X > 3, np.inf, X), "infinity"),
        (pd.DataFrame({"x": X[:, 0], "town": "Oulu"}), "column 'town' holds text"),
        (
            pl.DataFrame({"x": X[:, 0], "zip": ["0420"] * 240}),
            "column 'zip' holds text",
        ),
        (pd.DataFrame({"x": [1, 2, 3], "age": pd.array([1, None, 2])}), "NaN.*'age'"),
        (pd.DataFrame({"ok": pd.array([True, None, False])}), "NaN.*'ok'"),
        (
            pd.DataFrame({"day": pd.date_range("2020", periods=9)}),
            "'day' is not numeric",
        ),
        (np.ma.masked_greater(X, 3), "NaN"),
        (X * 1e170, "too extreme"),
        (X * 1e-170, "too extreme"),
        (X[:1], "1 sample"),
        (X[:, 0], "2D array"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_data_names_the_cause(rows, message):
    with pytest.raises(ValueError, match=message):
        tune(DBSCAN, rows, scale=None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"index": "silhuette"}, "index must be one of"),
        ({"index_params": {"colour": 1}}, "no parameter 'colour'"),
        ({"space": {"epsilon": [1]}}, "no parameter 'epsilon'. Did you mean 'eps'"),
        ({"space": {"eps": (2, 1)}}, r"space\['eps'\]"),
        ({"space": {"eps": (False, True)}}, r"space\['eps'\]"),
        ({"space": {"eps": 0.5}}, r"space\['eps'\]"),
        ({"space": {"leaf_size": "auto"}}, "no automatic range"),
        ({"space": [None, None]}, "for each of the 1"),
        ({"n_trials": 0}, "n_trials"),
        ({"timeout": -1}, "timeout"),
        ({"max_noise": 10}, "max_noise"),
        ({"n_clusters_range": (5, 3)}, "n_clusters_range"),
        ({"n_restarts": 0}, "n_restarts"),
        ({"scale": "log"}, "scale must be one of"),
        ({"metric": "haversine"}, "degrees"),
        ({"metric": "precomputed"}, "square"),
        ({"metric": "haversine", "scale": "minmax"}, "scale= would corrupt"),
    ],
    ids=str,
)
def test_bad_options_name_the_cause(options, message):
    with pytest.raises(ValueError, match=message):
        tune(DBSCAN, X, **options)


def test_something_that_cannot_cluster_is_refused():
    with pytest.raises(TypeError, match="fit_predict"):
        tune(BaseEstimator(), X)


@pytest.mark.filterwarnings("ignore::cvi_tune.TuningWarning")
@parametrize_with_checks([ClusterTuner(KMeans, space={"n_clusters": [2, 3]})])
def test_estimator_checks(estimator, check):
    check(estimator)
