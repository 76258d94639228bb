import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.metrics import silhouette_score

from cvi_tune import tune
from tests.samples import draw_blobs
from tests.search.algorithms.sweep_helpers import (
    assert_clone_gives_labels,
    assert_sweep_equals_refit,
    compute_sweep_labels,
    make_sweep,
)

pytestmark = pytest.mark.filterwarnings("ignore::cvi_tune.TuningWarning")

X = draw_blobs(300, 3, k=5, spread=4)[0]


@pytest.mark.parametrize("make_container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_features", [1, 5, 80])
@pytest.mark.parametrize("k", [2, 17])
def test_a_fit_from_the_centers_gives_the_labels(k, n_features, make_container):
    rows = make_container(draw_blobs(300, n_features, spread=4)[0])
    assert_sweep_equals_refit(KMeans(k), rows)


@pytest.mark.parametrize(("scale", "offset"), [(1e-100, 0), (1e100, 0), (1, 1e7)])
def test_labels_ignore_the_units(scale, offset):
    labels = compute_sweep_labels(KMeans(7), X * scale + offset)
    assert_array_equal(labels, compute_sweep_labels(KMeans(7), X))


def test_labels_ignore_earlier_candidates():
    sweep = make_sweep(KMeans(), X)
    for k in (30, 4, 11):
        labels = sweep.compute_labels(KMeans(k).get_params())
        assert_array_equal(labels, compute_sweep_labels(KMeans(k), X))


def test_integer_weights_equal_repeated_rows():
    counts = np.random.default_rng(0).integers(0, 5, len(X))
    weighted = compute_sweep_labels(KMeans(9), X, counts.astype(float))
    repeated = compute_sweep_labels(KMeans(9), np.repeat(X, counts, axis=0))
    assert_array_equal(np.repeat(weighted, counts), repeated)


def test_containers_give_one_result():
    rows = (10 * draw_blobs(300, 4, k=5)[0]).round()
    expected = tune(KMeans, rows).labels_
    for container in rows.astype(np.float32), rows.astype(int), pd.DataFrame(rows):
        result = tune(KMeans, container)
        assert_array_equal(result.labels_, expected)
        assert_clone_gives_labels(result, container)


def test_every_seed_gives_one_result():
    digits = load_digits().data[:600]
    first, second = (tune(KMeans, digits, random_state=seed) for seed in (0, 1))
    assert_array_equal(first.labels_, second.labels_)


def test_tied_rows_follow_the_fit_without_a_refit():
    rows = np.random.default_rng(0).integers(0, 4, (200, 2))
    for k in range(2, 8):
        result = tune(KMeans, rows, space={"n_clusters": [k]}, refit=False)
        assert_clone_gives_labels(result, rows)


@pytest.mark.parametrize("params", [{"n_init": 3}, {"init": "random"}, {"max_iter": 1}])
def test_an_explicit_initialization_is_respected(params):
    estimator = KMeans(12, random_state=4, **params)
    result = tune(estimator, X, space={"n_clusters": [12]})
    assert result.best_estimator_.get_params() == estimator.get_params()
    assert_array_equal(result.labels_, estimator.fit_predict(X))


def test_restarts_are_fits_with_different_seeds():
    fits = [KMeans(12, random_state=seed).fit_predict(X) for seed in range(3)]
    scores = [silhouette_score(X, labels) for labels in fits]
    result = tune(KMeans, X, "silhouette", space={"n_clusters": [12]}, n_restarts=3)
    assert_allclose(result.trials_["score"], [np.mean(scores)])
    assert_array_equal(result.labels_, fits[np.argmax(scores)])


def test_empty_sparse_columns_do_not_change_the_result():
    rows = sparse.csr_array(draw_blobs(200, 3, spread=2)[0])
    padded = sparse.hstack([sparse.csr_array((200, 5000)), rows], format="csr")
    result = tune(KMeans, padded)
    assert_array_equal(result.labels_, tune(KMeans, rows).labels_)
    assert_array_equal(result.best_estimator_.labels_, result.labels_)


def test_normalized_weights_do_not_limit_the_number_of_clusters():
    rows = draw_blobs(300, k=5)[0]
    result = tune(KMeans, rows, sample_weight=np.full(300, 1 / 300))
    assert result.best_params_ == {"n_clusters": 5}
