"""A sweep's labels are those of real fits."""

import hdbscan
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, HDBSCAN, OPTICS, AgglomerativeClustering
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from cvi_tune import tune
from cvi_tune.cluster.eps_intervals import find_eps_intervals, find_last_split
from cvi_tune.cluster.estimators import fit_labels
from cvi_tune.cluster.reachability import Reachability
from cvi_tune.geometry import Geometry
from cvi_tune.search.algorithms.registry import find_algorithm
from cvi_tune.search.fit_input import FitInput
from tests.samples import ROUTES, draw_blobs, make_route_data

SWEPT = [
    route
    for route in ROUTES
    if route[0] != "chebyshev" and (route[2] == "dense" or route[0] == "cosine")
]


def generate_data(route, kind):
    X = make_route_data(*route, n=300, duplicates=kind == "duplicated")[0]
    if kind == "rounded" and route[2] == "dense":
        X = X.round(1 if route[0] == "haversine" else 0) + (route[0] == "cosine") / 2
    return X


def make_sweep(estimator, geometry, sample_weight=None):
    fit_input = FitInput(geometry, sample_weight)
    return find_algorithm(estimator).make_sweep(type(estimator), fit_input)


def compute_sweep_labels(estimator, geometry, sample_weight=None):
    sweep = make_sweep(estimator, geometry, sample_weight)
    assert sweep.supports(estimator.get_params())
    return sweep.compute_labels(estimator.get_params())


def is_same_partition(a, b):
    return np.array_equal(a < 0, b < 0) and adjusted_rand_score(a, b) == 1


@pytest.mark.parametrize("kind", ["continuous", "rounded", "duplicated"])
@pytest.mark.parametrize("route", [r for r in ROUTES if r[0] != "chebyshev"], ids=str)
def test_dbscan_labels_are_identical(route, kind):
    X = generate_data(route, kind)
    geometry, rng = Geometry(X, route[0]), np.random.default_rng(0)
    for min_samples in (1, 2, 5, 17):
        scales = geometry.neighbors(18).distances[:, -1]
        for eps in rng.choice(scales[scales > 0], 4) * rng.uniform(0.3, 1.2, 4):
            estimator = DBSCAN(eps, min_samples=min_samples, metric=route[0])
            assert_array_equal(
                compute_sweep_labels(estimator, geometry), fit_labels(estimator, X)
            )


@pytest.mark.parametrize("min_samples", [1, 3, 8])
def test_dbscan_leaves_eps_on_a_breakpoint_to_a_real_fit(min_samples):
    X = draw_blobs(400, spread=2)[0].round(1)
    geometry, declined = Geometry(X), 0
    for eps in np.arange(1, 25) / 10:
        estimator = DBSCAN(eps, min_samples=min_samples)
        if (labels := compute_sweep_labels(estimator, geometry)) is None:
            declined += 1
        else:
            assert_array_equal(labels, estimator.fit_predict(X))
    assert 0 < declined < 24


@pytest.mark.parametrize("offset", [1e5, 1e7, 1e9])
def test_dbscan_leaves_what_matrix_products_blur_to_a_real_fit(offset):
    X = draw_blobs(200, 17)[0] + offset
    for eps in (3.5, 4.0, 4.5):
        labels = compute_sweep_labels(DBSCAN(eps), Geometry(X))
        assert labels is not None or offset > 1e5
        assert labels is None or np.array_equal(labels, DBSCAN(eps).fit_predict(X))


def test_eps_intervals_describe_real_fits():
    X = draw_blobs(200, spread=2)[0]
    reachability = Reachability(Geometry(X), None)
    tree = reachability.get_tree(4)
    intervals = find_eps_intervals(
        tree, reachability.compute_joining_distances(4), (0.3, 8)
    )
    for eps, k, noise in list(zip(*intervals[:3], strict=True))[::9]:
        labels = DBSCAN(eps, min_samples=4).fit_predict(X)
        assert (k, noise) == (labels.max() + 1, pytest.approx(np.mean(labels < 0)))
    end = find_last_split(tree)
    assert DBSCAN(end * 0.999, min_samples=4).fit_predict(X).max() == 1
    assert DBSCAN(end * 1.001, min_samples=4).fit_predict(X).max() == 0


def iterate_hdbscans(route, min_samples):
    """Yield both libraries' estimators for one neighbourhood size."""
    for method in ("eom", "leaf"):
        for size in (4, 15, 60):
            shared = {
                "min_cluster_size": size,
                "cluster_selection_method": method,
                "metric": route[0],
            }
            yield HDBSCAN(min_samples=min_samples, **shared)
            if route[0] != "cosine":
                yield hdbscan.HDBSCAN(
                    min_samples=min_samples - 1, approx_min_span_tree=False, **shared
                )


@pytest.mark.parametrize("route", SWEPT, ids=str)
def test_hdbscan_partitions_are_identical_without_ties(route):
    # With a neighbourhood of two, reachability is plain distance, so no edges tie.
    X = generate_data(route, "continuous")
    geometry = Geometry(X, route[0])
    for estimator in iterate_hdbscans(route, 2):
        assert is_same_partition(
            compute_sweep_labels(estimator, geometry), fit_labels(estimator, X)
        )


def fit_permuted(estimator, X, seed):
    order = np.random.default_rng(seed).permutation(X.shape[0])
    rows = X[np.ix_(order, order)] if estimator.metric == "precomputed" else X[order]
    return fit_labels(estimator, rows)[np.argsort(order)]


def compare_with_fits(estimators, X, geometry):
    """Return each sweep's ARI with a fit, and the mean ARI between permuted fits."""
    sweep_agreements, fit_agreements = [], []
    for estimator in estimators:
        labels = compute_sweep_labels(estimator, geometry)
        fits = [fit_permuted(estimator, X, seed) for seed in range(3)]
        sweep_agreements.append(adjusted_rand_score(labels, fit_labels(estimator, X)))
        fit_agreements.append(
            [adjusted_rand_score(fits[i - 1], fits[i]) for i in range(3)]
        )
    return np.array(sweep_agreements), np.mean(fit_agreements, axis=1)


@pytest.mark.parametrize("kind", ["continuous", "rounded", "duplicated"])
@pytest.mark.parametrize("route", SWEPT[1::3], ids=str)
def test_hdbscan_differs_from_fits_as_they_do_from_each_other(route, kind):
    X = generate_data(route, kind)
    sweeps, fits = compare_with_fits(
        iterate_hdbscans(route, 7), X, Geometry(X, route[0])
    )
    assert sweeps.mean() > fits.mean() - 0.1


def test_hdbscan_breaks_ties_on_a_grid_as_fits_do():
    estimators = [HDBSCAN(size, count) for size in (15, 40) for count in (7, 15)]
    agreements = []
    for seed in range(4):
        X = make_blobs(400, centers=4, cluster_std=1.5, random_state=seed)[0].round()
        agreements.append(compare_with_fits(estimators, X, Geometry(X)))
    sweep_agreement, fit_agreement = np.mean(agreements, axis=(0, 2))
    assert sweep_agreement > fit_agreement - 0.05


def test_prims_tree_has_the_weights_of_a_minimum_spanning_tree():
    X = draw_blobs(200, spread=2)[0].round()
    tree = Reachability(Geometry(X), None).get_prim_tree(5)
    distances = cdist(X, X)
    core = np.sort(distances)[:, 4]
    costs = np.maximum(distances, np.maximum.outer(core, core))
    expected = np.sort(minimum_spanning_tree(costs + 1).data) - 1
    assert tree.weights == pytest.approx(expected)
    assert costs[*tree.ends.T] == pytest.approx(tree.weights)


@pytest.mark.parametrize("min_samples", [1, 4, 15])
def test_weighted_dbscan_labels_are_identical(min_samples):
    X = draw_blobs(300, spread=2)[0]
    weights, geometry = np.random.default_rng(0).integers(0, 8, 300) / 2, Geometry(X)
    for eps in (0.4, 0.8, 1.5):
        estimator = DBSCAN(eps, min_samples=min_samples)
        labels = compute_sweep_labels(estimator, geometry, weights)
        assert_array_equal(labels, estimator.fit_predict(X, sample_weight=weights))


def test_empty_rows_under_cosine_are_left_to_a_fit():
    X = sparse.random_array((60, 8), density=0.2, rng=0, format="csr")
    estimator = DBSCAN(0.3, min_samples=1, metric="cosine")
    result = tune(estimator, X, space={"eps": [0.3]}, refit=False)
    assert_array_equal(result.labels_, estimator.fit_predict(X))


@pytest.mark.parametrize("kind", ["continuous", "rounded", "duplicated"])
@pytest.mark.parametrize("linkage", ["ward", "average", "complete", "single"])
def test_agglomerative_labels_are_identical(linkage, kind):
    routes = [("euclidean", 2, "dense")]
    if linkage != "ward":
        routes += [
            (name, 3, "dense") for name in ("manhattan", "cosine", "precomputed")
        ]
    for route in routes:
        X = generate_data(route, kind)
        geometry = Geometry(X, route[0])
        for k, threshold in [(1, None), (2, None), (40, None), (None, 0.1), (None, 4)]:
            estimator = AgglomerativeClustering(
                k, metric=route[0], linkage=linkage, distance_threshold=threshold
            )
            assert_array_equal(
                compute_sweep_labels(estimator, geometry), fit_labels(estimator, X)
            )


@pytest.mark.parametrize(
    "params",
    [
        {"xi": 0.01},
        {"xi": 0.2, "min_cluster_size": 20},
        {"cluster_method": "dbscan", "eps": 1.2},
    ],
)
def test_optics_labels_are_identical(params):
    X, estimator = draw_blobs(spread=2)[0], OPTICS(min_samples=6, **params)
    assert_array_equal(
        compute_sweep_labels(estimator, Geometry(X)), estimator.fit_predict(X)
    )


@pytest.mark.parametrize(
    "estimator",
    [
        DBSCAN(eps=-1),
        DBSCAN(min_samples=2.5),
        DBSCAN(algorithm="octree"),
        HDBSCAN(alpha=0.5),
        HDBSCAN(metric="minkowski"),
        HDBSCAN(allow_single_cluster=True),
        HDBSCAN(cluster_selection_epsilon=1.0),
        hdbscan.HDBSCAN(match_reference_implementation=True),
        AgglomerativeClustering(connectivity=np.eye(150)),
    ],
    ids=repr,
)
def test_untested_settings_are_not_covered(estimator):
    sweep = make_sweep(estimator, Geometry(draw_blobs()[0]))
    assert not sweep.supports(estimator.get_params())


def test_a_subclass_has_no_sweep():
    assert (
        make_sweep(type("DBSCAN", (DBSCAN,), {})(), Geometry(draw_blobs()[0])) is None
    )


@pytest.mark.parametrize("linkage", ["ward", "average", "complete", "single"])
def test_linkages_of_wide_data_give_the_partitions_of_fits(linkage):
    X = draw_blobs(300, 70, spread=3)[0]
    metric = "euclidean" if linkage == "ward" else "cosine"
    for count in (2, 3, 40):
        estimator = AgglomerativeClustering(count, metric=metric, linkage=linkage)
        labels = compute_sweep_labels(estimator, Geometry(X, metric))
        assert is_same_partition(labels, estimator.fit_predict(X))
