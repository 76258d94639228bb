"""Silhouette, Dunn, DSI and DISCO: the indices that any distance defines."""

import time

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import datasets, metrics, preprocessing

from cvi_tune import (
    UndefinedIndexError,
    disco_score,
    dsi_score,
    dunn_score,
    prepare,
    silhouette_samples,
    silhouette_score,
)
from tests.indices.helpers import approx
from tests.oracles import indices as oracle
from tests.samples import (
    ROUTES,
    add_noise,
    compute_max_difference,
    draw_blobs,
    make_route_data,
)

MEANS = {"silhouette": oracle.compute_silhouette, "disco": oracle.compute_disco}
RATIOS = {"dunn": oracle.compute_dunn, "dsi": oracle.compute_dsi}


def make_imbalanced_labels(n, k=12):
    """Return random labels whose clusters range from a single row to most rows."""
    labels = np.minimum(np.random.default_rng(1).geometric(0.6, n), k)
    labels[:3] = k + 1, k + 2, k + 2
    return labels


@pytest.mark.parametrize("duplicates", [False, True])
@pytest.mark.parametrize("route", ROUTES, ids=str)
@pytest.mark.parametrize("name", [*MEANS, *RATIOS])
def test_every_backend_equals_the_definition(name, route, duplicates):
    n = 150 if name == "disco" else 450
    X, truth, D = make_route_data(*route, n=n, duplicates=duplicates)
    index = prepare(X, name, metric=route[0])
    definition = (MEANS | RATIOS)[name]
    for labels in (truth, make_imbalanced_labels(n)):
        assert index(labels) == approx(definition(D, labels))
    noisy = add_noise(truth)
    if name in MEANS:
        assert index(noisy) == approx(definition(D, noisy))
    else:
        absorbed = definition(D, oracle.assign_noise_to_nearest_row(D, noisy))
        assert index(noisy) == approx(absorbed * np.mean(noisy >= 0))


@pytest.mark.parametrize(("n", "n_features"), [(150, 2), (480, 2), (480, 13)])
@pytest.mark.parametrize("name", [*MEANS, *RATIOS])
def test_noise_can_be_dropped_or_made_a_cluster(name, n, n_features):
    X, labels = draw_blobs(n, n_features, spread=3)
    labels = add_noise(labels)
    clustered, definition = labels >= 0, (MEANS | RATIOS)[name]
    dropped = definition(cdist(X[clustered], X[clustered]), labels[clustered])
    assert prepare(X, name, noise="drop")(labels) == approx(dropped)
    as_cluster = definition(cdist(X, X), labels + 1)
    assert prepare(X, name, noise="cluster")(labels) == approx(as_cluster)


@pytest.mark.parametrize("name", ["silhouette", "disco", "dbcv"])
def test_worst_rule_penalizes_noise_for_negative_scores(name):
    X, labels = draw_blobs()
    random = np.random.default_rng(0).permutation(labels)
    noisy = add_noise(random, 0.5)
    worst = prepare(X, name, noise="worst")
    assert worst(noisy) == approx(prepare(X, name)(noisy) - np.mean(noisy < 0))
    assert worst(noisy) < worst(random) < 0


@pytest.mark.parametrize("name", [*MEANS, *RATIOS])
def test_a_callable_metric(name):
    X, labels = draw_blobs(40, 3, spread=3)
    value = prepare(X, name, metric=compute_max_difference)(labels)
    assert value == approx((MEANS | RATIOS)[name](cdist(X, X, "chebyshev"), labels))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("n_features", [2, 16, 100])
def test_silhouette_equals_scikit_learn(n_features, metric):
    X, truth = draw_blobs(1152, n_features, spread=3)
    rows = np.arange(len(X))
    # Clusters that end with a strip, that span several, and that share one.
    for labels in (truth, 1 * (rows > 1000), rows // 3, make_imbalanced_labels(len(X))):
        expected = metrics.silhouette_samples(X, labels, metric=metric)
        actual = silhouette_samples(X, labels, metric=metric)
        assert actual == pytest.approx(expected, abs=1e-9)
        assert silhouette_score(X, labels, metric=metric) == approx(expected.mean())


@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
@pytest.mark.parametrize("n_features", [1, 2, 4, 6, 20])
@pytest.mark.parametrize("shape", ["normal", "shell", "skewed", "grid"])
def test_dunn_prunes_no_extreme_pair(shape, n_features, metric):
    X = np.random.default_rng(0).normal(size=(1200, n_features))
    X = {
        "normal": X,
        "shell": X / np.linalg.norm(X, axis=1, keepdims=True) + X / 1000,
        "skewed": np.exp(X),
        "grid": X.round(),
    }[shape]
    labels = (X[:, 0] > np.quantile(X[:, 0], 0.8)).astype(int)
    expected = oracle.compute_dunn(cdist(X, X, metric), labels)
    assert dunn_score(X, labels, metric=metric) == approx(expected)


@pytest.mark.parametrize("n", [100, 500])
def test_dunn_does_not_need_the_triangle_inequality(n):
    D = np.random.default_rng(0).random((n, n)) ** 4
    D = np.triu(D, 1) + np.triu(D, 1).T
    labels = make_imbalanced_labels(len(D))
    assert dunn_score(D, labels, metric="precomputed") == approx(
        oracle.compute_dunn(D, labels)
    )


def test_one_cluster_per_distinct_value_is_not_rewarded():
    labels = np.arange(60) % 6
    X = labels[:, None] * [0.1, 0.7]
    with pytest.raises(UndefinedIndexError, match="diameter of 0"):
        dunn_score(X, labels)
    assert dsi_score(X, labels) == 0


def test_dsi_equals_its_authors_value_on_digits():
    X, labels = datasets.load_digits(return_X_y=True)
    assert dsi_score(preprocessing.scale(X), labels) == approx(0.4933647148073444)


def test_dsi_is_two_sided():
    angles = np.linspace(0, 6, 80)
    ring = np.column_stack([np.cos(angles**1.1), np.sin(angles**1.1)])
    X = np.vstack([ring, np.random.default_rng(0).normal(0, 0.01, (30, 2))])
    labels = (np.arange(len(X)) < len(ring)).astype(int)
    assert dsi_score(X, labels) == approx(oracle.compute_dsi(cdist(X, X), labels))


def test_dsi_keeps_ties_that_rounding_would_break():
    X, labels = draw_blobs(spread=4)
    X = X.round()
    assert dsi_score(X / 10 + 0.3, labels) == approx(
        oracle.compute_dsi(cdist(X, X), labels)
    )


def test_dsi_rejects_input_over_the_memory_limit(monkeypatch):
    monkeypatch.delenv("CVI_TUNE_MEMORY_GB", raising=False)
    X, labels = draw_blobs(22_361)
    prepare(X[:-1], "dsi")
    start = time.process_time()
    with pytest.raises(MemoryError, match=r"22,361 rows.*CVI_TUNE_MEMORY_GB"):
        dsi_score(X, labels)
    assert time.process_time() - start < 1


@pytest.mark.parametrize("min_samples", [1, 2, 12])
def test_disco_with_the_published_noise_rule(min_samples):
    X = draw_blobs(200, spread=2)[0]
    labels = add_noise(np.random.default_rng(0).integers(50, size=len(X)))
    expected = oracle.compute_disco(cdist(X, X), labels, min_samples, score_noise=True)
    actual = disco_score(X, labels, min_samples=min_samples, noise="density")
    assert actual == approx(expected)


def test_disco_rejects_a_invalid_min_samples():
    with pytest.raises(ValueError, match="min_samples"):
        disco_score(*draw_blobs(), min_samples=0)


@pytest.mark.parametrize("route", ROUTES, ids=str)
def test_weighted_silhouette_samples_equal_those_of_repeated_rows(route):
    X, labels, D = make_route_data(*route)
    weights = np.random.default_rng(0).integers(3, size=len(D))
    rows = np.arange(len(D)).repeat(weights)
    expected = np.zeros(len(D))
    expected[rows] = oracle.compute_silhouette_samples(D[rows][:, rows], labels[rows])
    actual = silhouette_samples(X, labels, metric=route[0], sample_weight=weights)
    assert actual == approx(expected)


def test_singletons_of_weight_two_have_a_silhouette_of_one():
    assert silhouette_score([[0], [5]], [0, 1], sample_weight=[2, 2]) == 1


@pytest.mark.parametrize("layout", ["C", "F", "strided", "float32"])
def test_precomputed_silhouette_in_several_column_spans(layout, monkeypatch):
    monkeypatch.setattr("cvi_tune.indices.silhouette._MIN_COLUMNS_PER_TASK", 40)
    X = draw_blobs(170, spread=3)[0].round()
    D, labels = cdist(X, X, "cityblock"), add_noise(make_imbalanced_labels(len(X)))
    matrix = {
        "C": D,
        "F": np.asfortranarray(D),
        "strided": D.repeat(2, axis=1)[:, ::2],
        "float32": D.astype(np.float32),
    }[layout]
    actual = silhouette_samples(matrix, labels, metric="precomputed")
    assert actual == approx(oracle.compute_silhouette_samples(D, labels))
