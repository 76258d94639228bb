from unittest import mock

import numpy as np
import pytest
import viasckde as published
from sklearn.cluster import DBSCAN
from sklearn.preprocessing import minmax_scale

from benchmarks import datasets
from cvi_tune import prepare, viasckde_samples, viasckde_score
from cvi_tune.geometry import scan
from tests.indices.helpers import approx
from tests.oracles.viasckde import KERNELS, compute_viasckde
from tests.samples import ROUTES, add_noise, draw_blobs, make_route_data


@pytest.mark.parametrize("noise", ["zero", "drop", "cluster"])
@pytest.mark.parametrize("weights", ["density", "log_density", "gaussian"])
@pytest.mark.parametrize("kernel", KERNELS)
def test_equals_the_definition(kernel, weights, noise):
    X, labels = draw_blobs(200, spread=3)
    labels = add_noise(labels)
    params = {"kernel": kernel, "weights": weights, "noise": noise}
    assert viasckde_score(X, labels, **params) == approx(
        compute_viasckde(X, labels, **params)
    )


@pytest.mark.parametrize("route", ROUTES, ids=str)
def test_every_metric_equals_the_definition(route):
    X, labels, D = make_route_data(*route, duplicates=True)
    labels, bandwidth = add_noise(labels), np.median(D) / 4
    actual = viasckde_score(X, labels, metric=route[0], bandwidth=bandwidth)
    assert actual == approx(compute_viasckde(None, labels, bandwidth, D=D))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("n", "n_features"), [(300, 2), (2400, 2), (300, 3)])
def test_equals_the_published_package(n, n_features, kernel):
    X, labels = draw_blobs(n, n_features, spread=2)
    X, labels = minmax_scale(X), add_noise(labels)
    expected = published.viasckde_score(X, labels, kernel=kernel)
    actual = viasckde_score(X, labels, bandwidth=0.05, kernel=kernel, noise="drop")
    assert actual == approx(expected)


@pytest.mark.parametrize(
    ("name", "min_samples", "plain", "printed"),
    [
        ("zelnik5", 13, 0.7737, 0.7739),
        ("cure-t1-2000n-2D", 10, 0.6341, 0.6555),
        ("thy", 5, 0.3823, 0.3275),
    ],
)
def test_table_7_of_the_paper(data_directory, name, min_samples, plain, printed):
    X = minmax_scale(datasets.load(data_directory, name)[0])
    labels = DBSCAN(eps=0.1, min_samples=min_samples).fit_predict(X)
    values = viasckde_samples(
        X, labels, bandwidth=0.05, weights="log_density", noise="cluster"
    )
    # The paper's mean is never reset between clusters.
    running_values = np.concatenate(
        [values[labels <= label] for label in np.unique(labels)]
    )
    assert values.mean() == pytest.approx(plain, abs=5e-5)
    assert running_values.mean() == pytest.approx(printed, abs=5e-5)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("noise", ["zero", "drop", "cluster"])
@pytest.mark.parametrize("weights", ["density", "log_density", "gaussian"])
def test_sample_weight_equals_repeated_rows(weights, noise, metric):
    X, labels = draw_blobs(200, spread=3)
    labels = add_noise(labels)
    counts = np.random.default_rng(0).integers(4, size=len(X))
    params = {"weights": weights, "noise": noise}
    if weights != "gaussian":
        params["metric"] = metric
    expected = viasckde_score(X.repeat(counts, axis=0), labels.repeat(counts), **params)
    assert viasckde_score(X, labels, sample_weight=counts, **params) == approx(expected)


def test_automatic_bandwidth_is_the_papers_and_ignores_an_outlier():
    X = minmax_scale(draw_blobs(300)[0])
    assert prepare(X, "viasckde").bandwidth == pytest.approx(0.05)
    with_outlier = np.vstack([X, [1e6, -1e6]])
    assert prepare(with_outlier, "viasckde").bandwidth == pytest.approx(0.05)
    expected, actual = (
        prepare(x, "viasckde", metric="l1").bandwidth for x in (X, with_outlier)
    )
    assert actual == pytest.approx(expected, rel=0.1)


def test_automatic_bandwidth_when_nearly_all_rows_are_equal():
    X = np.zeros((500, 2))
    X[:2] = 4
    assert prepare(X, "viasckde").bandwidth == pytest.approx(0.2)


def test_doubling_rows_keeps_random_labels_near_zero():
    X, labels = draw_blobs(200)
    random = np.random.default_rng(0).permutation(labels)
    doubled = np.vstack([X, X])
    assert viasckde_score(doubled, np.tile(labels, 2)) == approx(
        viasckde_score(X, labels)
    )
    assert viasckde_score(doubled, np.tile(random, 2)) < 0.05


def test_cluster_of_identical_rows_scores_zero():
    X = draw_blobs(300)[0].round()
    by_value = np.unique(X, axis=0, return_inverse=True)[1]
    assert viasckde_score(X, by_value) == 0


def test_constant_density_has_weight_one():
    assert viasckde_score([[0], [1], [100], [101]], [0, 0, 1, 1]) == approx(
        1 - (1 / 100 + 1 / 99) / 2
    )


def test_ranks_partitions_at_768_features():
    X, labels = draw_blobs(120, 768)
    mixed = np.where(np.arange(120) < 30, (labels + 1) % 3, labels)
    assert viasckde_score(X, labels) > viasckde_score(X, mixed) + 0.05


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"bandwidth": 0}, "bandwidth"),
        ({"bandwidth": "scott"}, "bandwidth"),
        ({"kernel": "box"}, "kernel must be one of"),
        ({"weights": "flat"}, "weights must be one of"),
        ({"weights": "gaussian", "metric": "cosine"}, "Euclidean"),
        ({"sample_weight": [1, 2]}, "sample_weight has shape"),
        ({"sample_weight": -np.ones(150)}, "non-negative"),
        ({"metric": "nearby"}, "metric"),
    ],
)
def test_invalid_parameters(params, message):
    with pytest.raises(ValueError, match=message):
        viasckde_score(*draw_blobs(), **params)


def test_density_and_neighbor_search_share_one_scan():
    X, labels = draw_blobs(900, 16, spread=3)
    with mock.patch.object(scan, "scan_strips", wraps=scan.scan_strips) as scan_strips:
        actual = viasckde_score(X, labels, bandwidth=6)
    assert scan_strips.call_count == 1
    assert actual == approx(compute_viasckde(X, labels, 6))
