import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import calinski_harabasz_score

import cvi_tune
from cvi_tune import UncertainData, UndefinedIndexError
from tests.indices.helpers import approx, compute_score
from tests.oracles import uncertain as oracle
from tests.samples import add_noise, draw_blobs

CASES = [
    ("du", oracle.compute_dunn, {}),
    ("ch", oracle.compute_calinski_harabasz, {"centers": "medoid"}),
    ("ch", oracle.compute_calinski_harabasz, {"power": 2}),
    ("ch", oracle.compute_calinski_harabasz, {"centers": "pairwise"}),
    ("ch", oracle.compute_calinski_harabasz, {"centers": "pairwise", "power": 0.5}),
]
NAMES = ["ufsdu", "ufsch", "uosdu", "uosch"]
X, LABELS = draw_blobs(36, spread=3)
U = UncertainData.simulate(X, 1.0, n_samples=7, random_state=0)


@pytest.mark.parametrize(("kind", "definition", "options"), CASES)
def test_objects_follow_the_definition(kind, definition, options):
    params = {"sigma": 4, "rho": 0.01, "n_modes": 2}
    D = oracle.compute_matrix(oracle.compute_feature_distance, list(U), **params)
    expected = approx(definition(D, LABELS, **options))
    assert compute_score(f"ufs{kind}", U, LABELS, **params, **options) == expected
    assert (
        compute_score(f"ufs{kind}", D, LABELS, metric="precomputed", **options)
        == expected
    )
    D = oracle.compute_matrix(oracle.compute_original_distance, list(U))
    expected = approx(definition(D, LABELS, **options))
    assert compute_score(f"uos{kind}", U, LABELS, **options) == expected


@pytest.mark.parametrize(("kind", "definition", "options"), CASES)
@pytest.mark.parametrize("sigma", [None, 2, 300, 1e7])
def test_points_follow_the_limit(kind, definition, options, sigma):
    squares = cdist(X, X, "sqeuclidean")
    D = -np.expm1(-squares / (2 * (sigma**2 if sigma else squares.mean())))
    for points in X, sparse.csr_matrix(X):
        value = compute_score(f"ufs{kind}", points, LABELS, sigma=sigma, **options)
        assert value == approx(definition(D, LABELS, **options))
    value = compute_score(f"uos{kind}", X, LABELS, **options)
    assert value == approx(definition(squares, LABELS, **options))


@pytest.mark.parametrize("name", NAMES)
def test_points_are_objects_without_uncertainty(name):
    exact = UncertainData.from_samples(X[:, None])
    assert compute_score(name, X, LABELS) == approx(compute_score(name, exact, LABELS))


def test_pairwise_uosch_of_points_is_calinski_harabasz():
    X, labels = draw_blobs(1000)
    value = compute_score("uosch", X, labels, centers="pairwise")
    assert value == approx(calinski_harabasz_score(X, labels))


@pytest.mark.parametrize(("kind", "definition", "options"), CASES)
def test_noise_rules(kind, definition, options):
    D, labels = U.pairwise_distances(), add_noise(LABELS)
    clustered = labels >= 0
    absorbed = labels[clustered][D[:, clustered].argmin(axis=1)]
    value = compute_score(f"ufs{kind}", U, labels, **options)
    assert value == approx(definition(D, absorbed, **options) * clustered.mean())
    value = compute_score(f"ufs{kind}", U, labels, noise="drop", **options)
    assert value == approx(
        definition(D[clustered][:, clustered], labels[clustered], **options)
    )


@pytest.mark.parametrize("name", ["ufsch", "uosch"])
def test_tied_medoids_do_not_depend_on_order(name):
    pairs = np.arange(len(U)) // 2
    assert compute_score(name, U[::-1], pairs[::-1]) == approx(
        compute_score(name, U, pairs)
    )


@pytest.mark.parametrize("name", NAMES)
def test_clusters_of_equal_objects_are_undefined(name):
    labels = np.arange(12) % 3
    with pytest.raises(UndefinedIndexError):
        compute_score(name, U[labels], labels)


@pytest.mark.parametrize("data", [X, U])
@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("ufsdu", {"sigma": -1}, "sigma must be"),
        ("ufsdu", {"rho": 0}, "rho must be"),
        ("ufsdu", {"metric": "cosine"}, "not 'cosine'"),
        ("ufsch", {"power": 0}, "power must be"),
        ("ufsch", {"centers": "mean"}, "centers must be"),
        ("uosdu", {"sigma": 1}, "no parameter 'sigma'"),
        ("uosch", {"n_modes": 1}, "no parameter 'n_modes'"),
    ],
)
def test_invalid_parameters_raise(data, name, params, message):
    with pytest.raises(ValueError, match=message):
        cvi_tune.prepare(data, name, **params)


def test_default_centers_and_power():
    D = U.pairwise_distances()
    expected = oracle.compute_calinski_harabasz(D, LABELS, "pairwise", 0.5)
    assert compute_score("ufsch", U, LABELS) == approx(expected)
    params = cvi_tune.prepare(U, "ufsch").resolve_params({})
    assert (params["centers"], params["power"]) == ("pairwise", 0.5)
    expected = oracle.compute_calinski_harabasz(
        U.pairwise_distances("original"), LABELS
    )
    assert compute_score("uosch", U, LABELS) == approx(expected)


def test_ufsch_does_not_increase_as_segments_are_split():
    x = np.concatenate([np.linspace(0, 1, 120), np.linspace(1.3, 2.3, 120)])
    halves, tenths = np.arange(240) // 120, np.arange(240) // 24
    index = cvi_tune.prepare(x[:, None], "ufsch")
    assert index(halves) > index(tenths)
    with_medoids = cvi_tune.prepare(x[:, None], "ufsch", centers="medoid")
    assert with_medoids(halves) < with_medoids(tenths)


@pytest.mark.parametrize("name", ["ufsdu", "ufsch"])
def test_default_sigma_is_narrowed_only_for_overlapping_objects(name):
    def get_sigma(objects, **params):
        return cvi_tune.prepare(objects, name, **params).resolve_params({})["sigma"]

    assert get_sigma(U) == U.spread
    concentric = UncertainData.from_gaussians(np.zeros((3, 1)), [[1], [4], [16]])
    assert get_sigma(concentric) == approx(concentric.spread / 4)
    assert get_sigma(concentric, sigma=7) == 7
    overlapping = UncertainData.from_gaussians([[-1], [1]], 9)
    assert get_sigma(overlapping) == approx(1.5 * np.sqrt(2))


@pytest.mark.parametrize("seed", range(3))
def test_ufsch_separates_three_sizes_of_error_bars(seed):
    labels = np.repeat([0, 1, 2], 15)
    errors = 3.0**labels * np.random.default_rng(seed).lognormal(0, 0.1, len(labels))
    objects = UncertainData.from_gaussians(np.zeros((45, 2)), errors[:, None] ** 2)
    index = cvi_tune.prepare(objects, "ufsch")
    assert index(labels) > max(index(labels > 0), index(labels > 1))
