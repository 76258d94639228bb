import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import minmax_scale, robust_scale, scale
from sklearn.utils.estimator_checks import parametrize_with_checks

from cvi_tune import UncertainData
from cvi_tune.preprocessing.scaling import SCALING_METHODS, TrimmedScaler, make_scaler

X, LABELS = make_blobs(
    600, centers=[(0, 0), (10, 0), (0, 10), (10, 10)], random_state=0
)


def apply_scaler(method, data):
    return make_scaler(method, data).fit_transform(data)


@parametrize_with_checks([TrimmedScaler()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_ordinary_data_is_scaled_as_by_scikit_learn():
    skewed = np.c_[X, np.exp(X / 4), np.arange(600) == 0, np.ones(600)]
    assert_allclose(apply_scaler("standard", skewed), scale(skewed), atol=1e-12)
    assert_array_equal(apply_scaler("minmax", skewed), minmax_scale(skewed))
    assert_allclose(apply_scaler("robust", X[:597]), robust_scale(X[:597]))


@pytest.mark.parametrize("method", SCALING_METHODS)
@pytest.mark.parametrize("row_count", [40, 600])
@pytest.mark.parametrize("outlier", [(1e6, 1e6), (-1e6, 0)])
def test_one_gross_outlier_leaves_the_clusters(method, row_count, outlier):
    scaled = apply_scaler(method, np.r_[X[:row_count], [outlier]])
    assert_allclose(scaled[:-1], apply_scaler(method, X[:row_count]), atol=0.1)
    labels = KMeans(4, n_init=3, random_state=0).fit_predict(scaled)
    assert adjusted_rand_score(LABELS[:row_count], labels[:-1]) == 1


def test_a_distant_group_stays_distant():
    scaled = apply_scaler("standard", np.r_[X, X[:6] + 1e6])
    assert_allclose(scaled[:600], scale(X))
    assert scaled[600:].min() > 20


@pytest.mark.parametrize("method", SCALING_METHODS)
def test_weights_equal_repeated_rows(method):
    data = np.r_[X, [[1e6, 0]]]
    weights = np.r_[np.random.default_rng(0).integers(0, 4, 600), 2]
    repeated = TrimmedScaler(method).fit(np.repeat(data, weights, axis=0))
    weighted = TrimmedScaler(method).fit(data, sample_weight=weights)
    assert_allclose(weighted.transform(data), repeated.transform(data))


@pytest.mark.parametrize("method", SCALING_METHODS)
def test_sparse_data_is_not_shifted(method):
    matrix = sparse.random_array((50, 4), density=0.4, rng=0, format="csr")
    assert_array_equal(apply_scaler(method, matrix).indices, matrix.indices)


def test_uncertain_data_keeps_the_training_scale():
    objects = UncertainData.from_samples(X.reshape(60, 10, 2))
    scaler = make_scaler("minmax", objects).fit(objects)
    assert_allclose(scaler.transform(objects[:3])[2], objects.minmax_scale()[2])
    with pytest.raises(ValueError, match="UncertainData with 2 features"):
        scaler.transform(X)


def test_unknown_method_is_refused():
    with pytest.raises(ValueError, match="scale must be one of"):
        make_scaler("log", X)
