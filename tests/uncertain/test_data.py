import pickle
from unittest import mock

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.model_selection import train_test_split

from cvi_tune.uncertain import UncertainData, feature_space
from tests.oracles import uncertain as oracle

SAMPLES = np.random.default_rng(0).integers(0, 100, (6, 5, 2)).astype(float)
ROWS = SAMPLES.transpose(1, 0, 2).reshape(-1, 2)
GROUPS = np.tile(list("abcdef"), 5)
TABLE = {"x": ROWS[:, 0], "unit": GROUPS, "y": ROWS[:, 1]}


@pytest.fixture
def U():
    return UncertainData.from_samples(SAMPLES)


def compute_covariances(U):
    return np.array([np.cov(samples.T, bias=True) for samples in U])


@pytest.mark.parametrize(
    ("samples", "groups"),
    [
        (SAMPLES.astype(np.uint8), None),
        (SAMPLES.astype(np.float32), None),
        (np.asfortranarray(SAMPLES), None),
        (SAMPLES.tolist(), None),
        ([pd.DataFrame(samples) for samples in SAMPLES], None),
        (ROWS, GROUPS),
        (ROWS.tolist(), GROUPS.tolist()),
        (pd.DataFrame(TABLE), "unit"),
        (pd.DataFrame(TABLE).astype({"unit": "category"}), "unit"),
        (pd.DataFrame(ROWS), pd.Series(GROUPS)),
        (pl.DataFrame(TABLE), "unit"),
        (pl.DataFrame(ROWS), pl.Series(GROUPS)),
    ],
)
def test_every_layout_gives_the_same_objects(U, samples, groups):
    other = UncertainData.from_samples(samples, groups=groups)
    assert (len(other), other.shape) == (6, (6, 2))
    assert_allclose(other.means, SAMPLES.mean(axis=1))
    assert_array_equal(other.pairwise_distances(), U.pairwise_distances())


def test_groups_come_in_sorted_order_and_may_differ_in_size():
    U = UncertainData.from_samples([[1], [10], [3], [5]], groups=[7, 2, 7, 7])
    assert U.ids.tolist() == [2, 7]
    assert U.sizes.tolist() == [1, 3]
    assert_allclose(U[1], [[1], [3], [5]])
    assert repr(U) == "<UncertainData: 2 objects, 1 to 3 samples each, 1 features>"


def test_frames_with_other_columns_are_rejected():
    first = pd.DataFrame(SAMPLES[0], columns=["x", "y"])
    with pytest.raises(ValueError, match="Object 1 has the columns"):
        UncertainData.from_samples([first, first[["y", "x"]]])


@pytest.mark.parametrize(
    ("samples", "groups", "message"),
    [
        ([], None, "at least one object"),
        ([SAMPLES[0], np.empty((0, 2))], None, "Object 1 is empty"),
        ([SAMPLES[0], np.ones((4, 3))], None, "Object 1 has 3 features"),
        ([[1.0, 2.0]], None, "two-dimensional"),
        (ROWS, None, "pass groups="),
        (SAMPLES * np.nan, None, "NaN"),
        (SAMPLES * 1j, None, "Complex"),
        (ROWS, GROUPS[1:], "one label for each of the 30 rows"),
        (pd.DataFrame(TABLE), "name", "not a column"),
        (ROWS[:3], [1, np.nan, 1], "missing labels"),
        (ROWS[:3], ["a", None, "a"], "missing labels"),
        (ROWS[:3], pd.Series(["a", None, "a"], dtype="string"), "missing labels"),
    ],
)
def test_invalid_samples_are_rejected(samples, groups, message):
    with pytest.raises(ValueError, match=message):
        UncertainData.from_samples(samples, groups)


def test_gaussians_keep_their_moments():
    means, covariances = SAMPLES[:, 0], SAMPLES.mT @ SAMPLES
    U = UncertainData.from_gaussians(means, covariances)
    expected = oracle.compute_matrix(
        oracle.compute_gaussian_distance, list(zip(means, covariances, strict=True))
    )
    assert_array_equal(U.means, means)
    assert_allclose(U.pairwise_distances("original"), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("covariances", "expected"),
    [
        (4, [[4, 0], [0, 4]]),
        ([4, 0], [[4, 0], [0, 0]]),
        ([[4, 9]] * 3, [[4, 0], [0, 9]]),
        ([[4]] * 3, [[4, 0], [0, 4]]),
        ([[[1, 2], [2, 4]]], [[1, 2], [2, 4]]),
    ],
)
def test_variances_and_shared_covariances_broadcast(covariances, expected):
    U = UncertainData.from_gaussians(ROWS[:3], covariances)
    assert_allclose(compute_covariances(U), [expected] * 3, atol=1e-12)


@pytest.mark.parametrize(
    ("covariances", "message"),
    [
        ([np.eye(2), [[1, 2], [2, 1]], np.eye(2)], "object 1 is not positive semi-def"),
        ([[[1e12, 0], [0, -1e-3]]], "not positive semi-definite"),
        ([[1, 1], [1, 1], [1, -1]], "object 2 is not positive semi-definite"),
        ([[[1, 0.5], [0, 1]]], "not symmetric"),
        (np.ones((3, 3, 3)), r"must have shape \(3, 2, 2\)"),
        (np.ones((4, 2)), "must have shape"),
        (np.inf, "infinity"),
    ],
)
def test_invalid_covariances_are_rejected(covariances, message):
    with pytest.raises(ValueError, match=message):
        UncertainData.from_gaussians(ROWS[:3], covariances)


@pytest.mark.parametrize(
    "params",
    [
        {"space": "kernel"},
        {"sigma": 0},
        {"sigma": np.nan},
        {"rho": 0},
        {"rho": -1, "space": "original"},
        {"n_modes": -1},
    ],
)
def test_invalid_distance_parameters_raise(U, params):
    with pytest.raises(ValueError, match=next(iter(params))):
        U.pairwise_distances(**params)


def test_identical_samples_have_no_default_sigma():
    with pytest.raises(ValueError, match="identical"):
        UncertainData.from_samples(np.full((3, 3, 2), 0.1)).pairwise_distances()


@pytest.mark.parametrize("scale", [1e-170, 1e170])
def test_extreme_units_must_be_rescaled(U, scale):
    extreme = UncertainData.from_samples(SAMPLES * scale)
    with pytest.raises(ValueError, match="minmax_scale"):
        extreme.pairwise_distances("original")
    assert_allclose(extreme.minmax_scale().means, U.minmax_scale().means)


def test_too_many_objects_are_rejected_before_any_work():
    U = UncertainData.from_gaussians(np.arange(300_000)[:, None], 1)
    with pytest.raises(MemoryError, match="300,000 uncertain objects"):
        U.pairwise_distances()


def test_too_many_features_for_sigma_points_are_rejected():
    with pytest.raises(MemoryError, match="100,000 features"):
        UncertainData.from_gaussians(np.zeros((2, 100_000)), 1)


def test_array_conversion_error_suggests_pairwise_distances(U):
    with pytest.raises(TypeError, match="pairwise_distances"):
        KMeans(2).fit(U)


@pytest.mark.parametrize("key", [[3, 0, 3], slice(1, None, 2), np.arange(6) > 3, [-1]])
def test_selection(key):
    objects = [samples[: i + 1] for i, samples in enumerate(SAMPLES)]
    subset = UncertainData.from_samples(objects)[key]
    assert_array_equal(subset.ids, np.arange(6)[key])
    for i, samples in zip(subset.ids, subset, strict=True):
        assert_allclose(samples, objects[i], atol=1e-12)


def test_train_test_split(U):
    train, test = train_test_split(U, test_size=2, random_state=0)
    assert sorted([*train.ids, *test.ids]) == list(range(6))


def test_distances_are_computed_once(U):
    with mock.patch.object(
        feature_space, "compute_distances", wraps=feature_space.compute_distances
    ) as computed:
        U.pairwise_distances()
        U.pairwise_distances(**U.distance_params())
        U[np.arange(6)].pairwise_distances()
        assert computed.call_count == 1
        U.pairwise_distances(n_modes=1)
        assert computed.call_count == 2


def test_data_is_immutable():
    means = ROWS.copy()
    U = UncertainData.from_gaussians(means, 4)
    expected = U.pairwise_distances().tolist()
    means[:] = 0
    U.pairwise_distances()[:] = 0
    for shared in U.pairwise_distances(copy=False), U.means:
        with pytest.raises(ValueError, match="read-only"):
            shared[:] = 0
    assert_array_equal(U.means, ROWS)
    assert_array_equal(U.pairwise_distances(), expected)


def test_pickles_and_hashes_exclude_the_cache(U):
    serialized, digest = pickle.dumps(U), joblib.hash(U)
    D = U.pairwise_distances()
    assert pickle.dumps(U) == serialized
    assert_array_equal(pickle.loads(serialized).pairwise_distances(), D)
    for same in U, pickle.loads(serialized), U[::-1][::-1]:
        assert joblib.hash(same) == digest
    assert joblib.hash(UncertainData.from_samples(SAMPLES + 1)) != digest


def test_minmax_scale():
    samples = np.dstack([SAMPLES, np.full((6, 5), 0.1)])
    scaled = np.vstack(list(UncertainData.from_samples(samples).minmax_scale()))
    rows = SAMPLES.reshape(-1, 2)
    expected = (rows - rows.min(axis=0)) / np.ptp(rows, axis=0)
    assert_allclose(scaled, np.pad(expected, [(0, 0), (0, 1)]), atol=1e-12)


@pytest.mark.parametrize("n_samples", [None, 200])
def test_simulated_covariances_are_inverse_wishart(n_samples):
    expected = np.array([[4.0, 1.0], [1.0, 1.0]])
    U = UncertainData.simulate(
        np.zeros((3000, 2)), [expected], df=25, n_samples=n_samples, random_state=0
    )
    covariances = compute_covariances(U)
    assert_allclose(covariances.mean(axis=0), expected, rtol=0.04)
    # A diagonal entry has a relative variance of 2 / (df - n_features - 3).
    assert covariances[:, 1, 1].var() == pytest.approx(0.1, rel=0.25)


def test_simulation_is_seeded_and_checked():
    first, repeated, other = (
        joblib.hash(UncertainData.simulate(ROWS[:, :1], random_state=seed))
        for seed in (0, 0, 1)
    )
    assert first == repeated != other
    with pytest.raises(ValueError, match="df"):
        UncertainData.simulate(ROWS, df=3)


def test_rescale_transforms_every_sample():
    rng = np.random.default_rng(0)
    U = UncertainData.from_samples(rng.normal(size=(9, 2)), list("aabbbcccc"))
    rescaled = U.rescale([1.0, -2.0], [0.5, 4.0])
    expected = (U.to_arrays()[0] - [1.0, -2.0]) / [0.5, 4.0]
    np.testing.assert_allclose(rescaled.to_arrays()[0], expected)
    assert rescaled.ids.tolist() == ["a", "b", "c"]
    assert rescaled.sizes.tolist() == [2, 3, 4]
    np.testing.assert_allclose(U.rescale(0, 2).means, U.means / 2)


@pytest.mark.parametrize(
    ("offset", "scale", "message"),
    [
        (0, [1, 0], "scale must be positive"),
        ([0, 0, 0], 1, r"offset must be a scalar or have shape \(2,\)"),
        (np.nan, 1, "offset contains NaN"),
    ],
)
def test_rescale_rejects_invalid_arguments(offset, scale, message):
    U = UncertainData.from_gaussians([[0.0, 1.0], [2.0, 3.0]], 1.0)
    with pytest.raises(ValueError, match=message):
        U.rescale(offset, scale)
