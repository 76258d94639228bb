import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import norm

from cvi_tune.uncertain import UncertainData, feature_space
from tests.oracles import uncertain as oracle

SPACES = ["feature", "original"]


def make_objects(sizes, d=3, seed=0):
    rng = np.random.default_rng(seed)
    return [
        rng.normal(size=d) + rng.uniform(0.2, 1, d) * rng.normal(size=(size, d))
        for size in sizes
    ]


def compute_distances(objects, *args, **params):
    return UncertainData.from_samples(objects).pairwise_distances(*args, **params)


@pytest.mark.parametrize("d", [1, 2, 13])
@pytest.mark.parametrize(
    ("sigma", "rho", "n_modes"),
    [(1, 0.01, 3), (0.2, 1e-3, 5), (8, 1e-4, 1), (2, 0.01, 0), (2, 1e-3, 50)],
)
def test_feature_space_equals_the_definition(d, sigma, rho, n_modes):
    objects = make_objects([1, 2, 3, 9, 30, 9, 1, 17], d)
    params = {"sigma": sigma, "rho": rho, "n_modes": n_modes}
    expected = oracle.compute_matrix(oracle.compute_feature_distance, objects, **params)
    assert_allclose(
        compute_distances(objects, **params), expected, rtol=1e-9, atol=1e-9
    )


def test_feature_space_equals_the_closed_form_under_an_explicit_map():
    def map_features(x):
        ratios = np.column_stack([np.ones(len(x)), x / np.sqrt(np.arange(1, 60))])
        return np.exp(-(x**2) / 2) * np.cumprod(ratios, axis=1)

    objects = make_objects([12, 20, 5, 1], d=1)
    features = [map_features(x / 1.5) for x in objects]
    expected = oracle.compute_matrix(
        oracle.compute_original_distance, features, rho=1e-3, n_modes=3
    )
    assert_allclose(
        compute_distances(objects, sigma=1.5, rho=1e-3), expected, atol=1e-9
    )


def test_an_object_may_be_wider_than_a_tile():
    objects = make_objects([4, feature_space._TILE_SAMPLES + 9, 7], d=2)
    expected = oracle.compute_matrix(
        oracle.compute_feature_distance, objects, sigma=1, rho=0.01
    )
    assert_allclose(compute_distances(objects, sigma=1, rho=0.01), expected, atol=1e-9)


@pytest.mark.parametrize("d", [1, 2, 13])
@pytest.mark.parametrize("rho", [None, 0.3])
def test_original_space_equals_the_definition(d, rho):
    objects = make_objects([20, 30, 25, 20, 40], d)
    expected = oracle.compute_matrix(
        oracle.compute_original_distance, objects, rho=rho or 0
    )
    assert_allclose(
        compute_distances(objects, "original", rho=rho), expected, atol=1e-9
    )


def test_singular_covariances_are_regularized_unless_rho_is_zero():
    objects = make_objects([1, 2, 3, 20])
    rho = np.mean([samples.var(axis=0) for samples in objects]) / 100
    expected = oracle.compute_matrix(oracle.compute_original_distance, objects, rho=rho)
    assert_allclose(compute_distances(objects, "original"), expected, rtol=1e-9)
    with pytest.raises(ValueError, match="singular covariance"):
        compute_distances(objects, "original", rho=0)


def test_original_space_ignores_the_units_of_each_feature():
    objects = np.array(make_objects([10] * 6))
    assert_allclose(
        compute_distances(objects * [1e-6, 1, 1e6], "original"),
        compute_distances(objects, "original"),
        rtol=1e-9,
    )


@pytest.mark.parametrize("space", SPACES)
def test_object_order_and_tiling_are_ignored(space):
    U = UncertainData.from_samples(make_objects(np.arange(130) % 20 + 4))
    D = U.pairwise_distances(space)
    assert_array_equal(D, D.T)
    # Reversed, each pair is computed with its two objects in the other roles.
    assert_allclose(U[::-1].pairwise_distances(space), D[::-1, ::-1], rtol=1e-9)
    across = U[5:120].distances_to(U[3:], **U.distance_params(space))
    assert_allclose(across, D[5:120, 3:], rtol=1e-9)


@pytest.mark.parametrize(
    "params", [{}, {"sigma": 50}, {"sigma": 0.05}, {"rho": 1e-7}, {"space": "original"}]
)
def test_only_equal_objects_are_at_distance_zero(params):
    objects = make_objects([1, 2, 8, 30, 30])
    D = compute_distances(objects + [samples[::-1] for samples in objects], **params)
    assert_array_equal(D == 0, np.tile(np.eye(5, dtype=bool), (2, 2)))


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize(("scale", "shift"), [(1e-30, 0), (1e30, 0), (1, 1e6)])
def test_defaults_ignore_translation_and_scale(space, scale, shift):
    objects = np.array(make_objects([10] * 8))
    transformed = compute_distances(objects * scale + shift, space)
    assert_allclose(transformed, compute_distances(objects, space), rtol=1e-7)


def test_defaults_come_from_the_data():
    objects = make_objects([5, 9, 14, 1])
    rows = np.vstack(objects)
    sigma = np.sqrt(cdist(rows, rows, "sqeuclidean").mean())
    first_modes = []
    for samples in objects:
        centring = np.eye(len(samples)) - 1 / len(samples)
        gram = np.exp(-cdist(samples, samples, "sqeuclidean") / (2 * sigma**2))
        first_modes.append(
            np.linalg.eigvalsh(centring @ gram @ centring)[-1] / len(samples)
        )
    params = UncertainData.from_samples(objects).distance_params()
    assert params["sigma"] == pytest.approx(sigma)
    assert params["rho"] == pytest.approx(np.mean(first_modes) / 2)


def test_exact_points_give_the_limit():
    X = np.random.default_rng(0).normal(size=(9, 2))
    squares = cdist(X, X, "sqeuclidean")
    for U in UncertainData.from_samples(X[:, None]), UncertainData.from_gaussians(X, 0):
        D = U.pairwise_distances(sigma=2, rho=0.1)
        assert_allclose(D, -np.expm1(-squares / 8) / 0.4, atol=1e-12)
        assert_allclose(U.pairwise_distances("original"), squares / 8)


def test_equal_error_bars_on_many_features_give_every_object_the_same_modes():
    rng = np.random.default_rng(0)
    deviations = np.vstack([np.eye(6), -np.eye(6)])
    objects = [rng.permutation(deviations) * width for width in [1, 1, 1, 2, 2, 2]]
    D = compute_distances(objects, sigma=3)
    assert_allclose(D, np.kron(1 - np.eye(2), np.full((3, 3), D[0, 3])), atol=1e-9)
    assert D[0, 3] > 0.1


def test_sigma_points_are_close_to_dense_quadrature():
    means, stds = np.array([[0.0], [0.3], [1.0]]), np.array([[0.1], [0.2], [0.15]])
    quantiles = norm.ppf((np.arange(400) + 0.5) / 400)
    dense = (means + stds * quantiles / quantiles.std())[:, :, None]
    U = UncertainData.from_gaussians(means, stds**2)
    params = {"sigma": 1, "rho": 0.01}
    assert_allclose(
        U.pairwise_distances(**params), compute_distances(dense, **params), rtol=0.05
    )
