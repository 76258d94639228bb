"""Invariants of every registered index.

Agreement with the plain definition is tested beside each index, against its oracle.
"""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numba
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from cvi_tune import UndefinedIndexError, prepare
from cvi_tune._kernels import runtime
from cvi_tune.indices.centroid import CentroidIndex
from cvi_tune.indices.registry import INDICES
from tests.indices.helpers import approx, compute_score
from tests.samples import add_noise, draw_blobs

QUADRATIC_MEMORY = {"dsi"}
SCALE_DEPENDENT = {"rmsstd"}
WEIGHTED = [name for name, index in INDICES.items() if index.supports_sample_weight()]


@pytest.fixture(params=INDICES)
def name(request):
    return request.param


def compute_oriented_score(name, X, labels):
    return compute_score(name, X, labels) * (
        1 if INDICES[name].greater_is_better else -1
    )


def test_function_and_prepared_form_agree(name):
    X, labels = draw_blobs(spread=2)
    prepared = prepare(X, name)
    for candidate in (labels, add_noise(labels), labels % 2):
        value = compute_score(name, X, candidate)
        assert type(value) is float
        assert prepared(candidate) == approx(value)
        assert pickle.loads(pickle.dumps(prepared))(candidate) == approx(value)


def test_true_labels_score_better_than_random(name):
    X, labels = draw_blobs()
    random = np.random.default_rng(0).permutation(labels)
    assert compute_oriented_score(name, X, labels) > compute_oriented_score(
        name, X, random
    )


@pytest.mark.parametrize("cluster_size", [3, 8])
def test_noise_is_penalized(name, cluster_size):
    X, labels = draw_blobs(300)
    mostly_noise = np.full(len(X), -1)
    for cluster in (0, 1):
        center = X[labels == cluster].mean(axis=0)
        mostly_noise[np.argsort(np.linalg.norm(X - center, axis=1))[:cluster_size]] = (
            cluster
        )
    assert compute_oriented_score(name, X, mostly_noise) < compute_oriented_score(
        name, X, labels
    )
    assert compute_oriented_score(
        name, X, add_noise(labels, 0.3)
    ) < compute_oriented_score(name, X, labels)


def test_every_negative_label_is_noise(name):
    X, labels = draw_blobs()
    noisy = add_noise(labels)
    varied = np.where(noisy < 0, -1 - np.arange(len(X)) % 3, noisy)
    assert compute_score(name, X, varied) == compute_score(name, X, noisy)
    assert compute_score(name, X, varied.astype(str)) == approx(
        compute_score(name, X, noisy)
    )


@pytest.mark.parametrize(
    "labels",
    [np.zeros(150), np.full(150, -1), np.arange(150) % 2 - 1, np.arange(150)],
    ids=["one cluster", "all noise", "one cluster and noise", "all singletons"],
)
def test_undefined_cases_raise(name, labels):
    with pytest.raises(UndefinedIndexError):
        compute_score(name, draw_blobs()[0], labels)


@pytest.mark.parametrize("n_features", [2, 7])
@pytest.mark.parametrize("rounded", [False, True])
def test_row_order_is_ignored(name, n_features, rounded):
    X = draw_blobs(240, n_features, spread=3)[0]
    X = X.round() if rounded else X
    # A function of position, as a clusterer's labels are.
    labels = np.digitize(X[:, 0], np.quantile(X[:, 0], [0.3, 0.6]))
    labels[np.sin(7 * X.sum(axis=1)) > 0.9] = -1
    shuffle = np.random.default_rng(0).permutation(len(X))
    assert compute_score(name, X[shuffle], labels[shuffle]) == approx(
        compute_score(name, X, labels)
    )


def test_label_names_and_containers_are_ignored(name):
    X, labels = draw_blobs(spread=2)
    words = np.array(["pear", "apple", "fig"])[labels]
    for renamed in (
        (2 - labels) * 10**12,
        labels.astype(np.uint8),
        labels + 0.0,
        list(labels),
        words,
        pd.Series(words, dtype="category"),
        pl.Series(words),
    ):
        assert compute_score(name, X, renamed) == approx(compute_score(name, X, labels))


def test_data_containers_are_ignored(name, tmp_path):
    X, labels = draw_blobs(spread=2)
    X = (X * 100).round()
    np.save(tmp_path / "X.npy", X)
    for container in (
        X.tolist(),
        X.astype(np.int32),
        X.astype(np.float32),
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        pd.DataFrame(X).astype({0: "Int64", 1: "Float32"}),
        pl.DataFrame(X),
    ):
        assert compute_score(name, container, labels) == compute_score(name, X, labels)


@pytest.mark.parametrize("n_features", [2, 70])
def test_thread_count_is_ignored(name, n_features, monkeypatch):
    # These only search a k-d tree, which needs more rows to use the pool.
    uses_tree = n_features == 2 and name in {"blend", "dunn", "disco", "ufsdu", "uosdu"}
    X, labels = draw_blobs(24_000 if uses_tree else 2400, n_features, spread=2)
    labels = add_noise(labels)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
    expected = compute_score(name, X, labels)

    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
    get_pool = mock.Mock(wraps=runtime._get_pool)
    monkeypatch.setattr(runtime, "_get_pool", get_pool)
    assert compute_score(name, X, labels) == approx(expected, 1e-12)
    is_serial = issubclass(INDICES[name], CentroidIndex)
    assert get_pool.called != is_serial


def test_a_prepared_index_is_thread_safe(name):
    X, labels = draw_blobs(400, spread=2)
    candidates = [add_noise(labels, seed=seed) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        values = list(pool.map(prepare(X, name), candidates))
    assert values == approx(
        [compute_score(name, X, candidate) for candidate in candidates]
    )


@pytest.mark.parametrize("n_features", [2, 70])
def test_translation_is_ignored(name, n_features):
    X, labels = draw_blobs(n_features=n_features, spread=2)
    X, labels = (X + 1e9) - 1e9, add_noise(labels)  # Now the shift is exact.
    assert compute_score(name, X + 1e9, labels) == approx(
        compute_score(name, X, labels)
    )


@pytest.mark.parametrize("factor", [1e-170, 1e-9, 1e3, 1e170])
def test_scale_is_ignored(name, factor):
    X, labels = draw_blobs(spread=2)
    labels = add_noise(labels)
    scaled = compute_score(name, X * factor, labels)
    scaled /= factor if name in SCALE_DEPENDENT else 1
    assert scaled == approx(compute_score(name, X, labels))


@pytest.mark.parametrize("name", ["silhouette", "blend", "calinski_harabasz"])
def test_sparse_data_may_be_subnormal(name):
    X, labels = draw_blobs(spread=2)
    tiny = sparse.csr_array(X * 1e-310)
    assert compute_score(name, tiny, labels) == approx(compute_score(name, X, labels))


def test_input_is_not_modified_or_referenced(name):
    X, labels = draw_blobs(spread=2)
    labels = add_noise(labels)
    input_X, input_labels = X.copy(), labels.copy()
    prepared = prepare(input_X, name)
    value = prepared(input_labels)
    assert np.array_equal(input_X, X)
    assert np.array_equal(input_labels, labels)
    input_X[:] = 0
    assert prepared(labels) == value


@pytest.mark.parametrize("n_features", [2, 16])
def test_no_square_array(name, n_features):
    if name in QUADRATIC_MEMORY:
        pytest.skip("this index states a limit instead")
    X, labels = draw_blobs(6000, n_features, k=2)
    labels = add_noise(labels)
    compute_score(name, X, labels)  # Compile first.
    tracemalloc.start()
    compute_score(name, X, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) ** 2  # An eighth of a square of floats.


@pytest.mark.parametrize(
    "case", ["singleton", "duplicates", "constant column", "one feature", "outlier"]
)
def test_degenerate_data_has_a_finite_value(name, case):
    X, labels = draw_blobs()
    if case == "singleton":
        labels[0] = 7
    elif case == "duplicates":
        X[labels == 0] = X[labels == 0][0]
    elif case == "constant column":
        X = np.column_stack([X, np.full(len(X), 3.0)])
    elif case == "one feature":
        X = X[:, :1]
    else:
        X[0] = 1e12
    assert np.isfinite(compute_score(name, X, labels))


def test_identical_rows_are_undefined_or_zero(name):
    try:
        value = compute_score(name, np.ones((40, 2)), np.arange(40) % 2)
    except UndefinedIndexError:
        value = 0
    assert value == 0


def test_invalid_input_raises(name):
    X, labels = draw_blobs()
    with pytest.raises(ValueError, match="150 rows"):
        compute_score(name, X, labels[:-1])
    with pytest.raises(ValueError, match="missing"):
        compute_score(name, X, np.where(labels == 0, np.nan, labels))
    with pytest.raises(ValueError, match="noise must be one of"):
        compute_score(name, X, labels, noise="ignore")
    with pytest.raises(ValueError, match="no parameter 'colour'"):
        prepare(X, name, colour=1)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("name", WEIGHTED)
def test_integer_weights_equal_repeated_rows(name, container):
    X, labels = draw_blobs(200, 3, k=4, spread=4)
    X[np.random.default_rng(1).random(X.shape) < 0.2] = 0
    labels = add_noise(labels)
    weights = np.random.default_rng(0).integers(4, size=len(X))
    # Singleton clusters with each kind of weight, and an outlier of weight 0.
    labels[:3], weights[:3] = [4, 5, 6], [0, 1, 3]
    X[0] = 1e9
    repeated = container(X.repeat(weights, axis=0)), labels.repeat(weights)
    for noise in INDICES[name].noise_rules:
        expected = compute_score(name, *repeated, noise=noise)
        params = {"noise": noise, "sample_weight": weights}
        assert compute_score(name, container(X), labels, **params) == approx(expected)
        assert prepare(container(X), name, **params)(labels) == approx(expected)


@pytest.mark.parametrize("weight", [1, 1 / 150])
@pytest.mark.parametrize("name", WEIGHTED)
def test_equal_weights_up_to_one_are_ignored(name, weight):
    X, labels = draw_blobs(spread=3)
    labels = add_noise(labels)
    weighted = compute_score(name, X, labels, sample_weight=[weight] * len(X))
    assert weighted == approx(compute_score(name, X, labels))


@pytest.mark.parametrize("name", WEIGHTED)
def test_one_cluster_of_positive_weight_is_undefined(name):
    X, labels = draw_blobs()
    with pytest.raises(UndefinedIndexError, match="two clusters"):
        compute_score(name, X, labels, sample_weight=labels == 0)


def test_invalid_or_unsupported_sample_weight_raises(name):
    X, labels = draw_blobs()
    if name in WEIGHTED:
        weights, message = -np.ones(len(X)), "sample_weight must be non-negative"
    else:
        weights = np.ones(len(X))
        message = f"'{name}' does not support sample_weight.*'viasckde', 'silhouette'"
    with pytest.raises(ValueError, match=message):
        compute_score(name, X, labels, sample_weight=weights)
    with pytest.raises(ValueError, match=message):
        prepare(X, name, sample_weight=weights)
    assert prepare(X, name, sample_weight=None)(labels) == prepare(X, name)(labels)
