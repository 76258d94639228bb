import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import skew
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks.quality.table_data import make_customer_table
from cvi_tune import TableEncoder
from cvi_tune.preprocessing import tabular

FRAME, SEGMENTS = make_customer_table(101, row_count=400, segment_count=4)
CATEGORIES = ["channel", "plan", "gender", "region", "card"]
GRID, GRID_LABELS = make_blobs(
    600, centers=[(0, 0), (10, 0), (0, 10), (10, 10)], random_state=0
)


def encode(X, **fit_params):
    return TableEncoder().fit_transform(X, **fit_params)


def compute_agreement(features, labels):
    clusterer = KMeans(len(set(labels)), n_init=3, random_state=0)
    return adjusted_rand_score(labels, clusterer.fit_predict(features))


def vary_spelling(frame):
    frame = frame.copy()
    for name in CATEGORIES:
        frame.loc[::2, name] = " " + frame.loc[::2, name].str.upper() + "  "
    return frame


def convert_to_text(frame):
    return frame.astype(object).map(lambda value: "" if pd.isna(value) else str(value))


@parametrize_with_checks([TableEncoder()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        pa.Table.from_pandas,
        vary_spelling,
        convert_to_text,
        pytest.param(lambda f: f[f.columns[::-1]], id="reordered"),
        pytest.param(lambda f: f.convert_dtypes(), id="nullable"),
        pytest.param(lambda f: f.convert_dtypes(dtype_backend="pyarrow"), id="arrow"),
        pytest.param(lambda f: f.astype(object), id="objects"),
        pytest.param(lambda f: f.astype("category"), id="categoricals"),
        pytest.param(lambda f: pl.from_pandas(convert_to_text(f)), id="polars text"),
        pytest.param(
            lambda f: pa.table(f.astype(dict.fromkeys(CATEGORIES, "category"))),
            id="dictionaries",
        ),
        pytest.param(
            lambda f: pl.from_pandas(f).cast(
                {"signup_date": pl.Date, "plan": pl.Categorical, "age": pl.Int32}
            ),
            id="polars types",
        ),
        pytest.param(
            lambda f: f.assign(
                signup_date=f.signup_date.dt.tz_localize("UTC").dt.tz_convert("+09:00")
            ),
            id="time zone",
        ),
    ],
)
def test_representation_does_not_change_the_output(convert):
    encoder = TableEncoder()
    expected = encoder.fit_transform(FRAME)
    assert_array_equal(encode(convert(FRAME)), expected)
    assert_array_equal(encoder.transform(convert(FRAME)), expected)


@pytest.mark.parametrize("max_sample_size", [100, 10_000])
def test_row_order_empty_rows_and_weights(max_sample_size, monkeypatch):
    monkeypatch.setattr(tabular, "_MAX_SAMPLE_SIZE", max_sample_size)
    expected = encode(FRAME)
    assert_array_equal(encode(FRAME[::-1])[::-1], expected)
    assert_array_equal(encode(FRAME.reindex(range(-20, 400)))[20:], expected)
    weights = np.random.default_rng(0).integers(0, 4, len(FRAME))
    repeated = TableEncoder().fit(FRAME.loc[FRAME.index.repeat(weights)])
    assert_array_equal(encode(FRAME, sample_weight=weights), repeated.transform(FRAME))


def test_batches_do_not_change_the_output(monkeypatch):
    expected = encode(FRAME)
    monkeypatch.setattr(tabular, "_BATCH_SIZE", 37)
    assert_array_equal(encode(FRAME), expected)


def test_segments_are_recovered():
    assert compute_agreement(encode(FRAME), SEGMENTS) > 0.95


def test_actions_and_feature_names():
    frame = FRAME.assign(country="NZ", notes=None, row=np.arange(400) + 1000)
    encoder = TableEncoder().set_output(transform="pandas").fit(frame)
    actions = encoder.column_actions_
    assert list(actions) == list(frame)
    assert actions["customer_id"] == actions["row"] == "dropped: identifier"
    assert actions["country"] == "dropped: constant"
    assert actions["notes"] == "dropped: empty"
    assert actions["signup_date"].startswith("date")
    output = pickle.loads(pickle.dumps(encoder)).transform(FRAME)
    assert {"age", "channel=app", "newsletter=true"} <= set(output)
    for channel in ("App", "Phone", "Store", "Web"):
        means = output[f"channel={channel.lower()}"].groupby(FRAME.channel).mean()
        assert means.idxmax() == channel


def test_column_that_determines_its_row_is_no_identifier():
    ages = np.random.default_rng(0).integers(18, 66, 1000)
    assert encode(ages[:200, None]).shape == (200, 1)
    assert encode(np.c_[ages, ages // 10]).shape == (1000, 2)


def test_unseen_categories_are_imputed():
    encoder = TableEncoder().fit(FRAME)
    expected = encoder.transform(FRAME.assign(channel=None))
    assert np.isfinite(expected).all()
    assert_array_equal(encoder.transform(FRAME.assign(channel="Kiosk")), expected)


def test_single_rows_are_encoded_as_in_the_table():
    encoder = TableEncoder().fit(FRAME)
    rows = [encoder.transform(convert_to_text(FRAME[i : i + 1])) for i in range(20)]
    assert_array_equal(np.vstack(rows), encoder.transform(FRAME[:20]))


def test_categories_may_arrive_as_numbers():
    encoder = TableEncoder().fit([["4"], ["6"], ["rotary"], ["4"]])
    assert_array_equal(encoder.transform([[6], [4]]), encoder.transform([["6"], ["4"]]))


def test_integer_column_names_are_matched():
    frame = pd.DataFrame(GRID * [1, 100])
    encoder = TableEncoder().fit(frame)
    assert_array_equal(encoder.transform(frame[[1, 0]]), encoder.transform(frame))
    assert_array_equal(encoder.transform(frame.to_numpy()), encoder.transform(frame))


def test_errors_name_the_column():
    encoder = TableEncoder().fit(FRAME)
    with pytest.raises(ValueError, match=r"lacks the columns \['age'\]"):
        encoder.transform(FRAME.drop(columns="age"))
    with pytest.raises(ValueError, match="'age' holds category values"):
        encoder.transform(FRAME.assign(age="old"))
    with pytest.raises(ValueError, match="infinity in column 'age'"):
        encode(FRAME.assign(age=np.inf))
    with pytest.raises(TypeError, match="'tags' holds a list"):
        encode(FRAME.assign(tags=[[1]] * 400))
    with pytest.raises(ValueError, match=r"no column to cluster by.*customer_id"):
        encode(FRAME[["customer_id"]])


def test_date_format_of_fit_resolves_later_ambiguity():
    dates = pd.date_range("2024-01-01", periods=60)
    frame = pd.DataFrame({"day": dates.strftime("%d/%m/%Y")})
    encoder = TableEncoder().fit(frame)
    assert_array_equal(encoder.transform(frame[:5]), encoder.transform(frame)[:5])


@pytest.mark.parametrize("kind", ["bands", "identifier", "flags", "nested", "noise"])
def test_irrelevant_columns_do_not_split_clusters(kind):
    rng = np.random.default_rng(0)
    cities = rng.integers(0, 4, 600)
    extra = {
        "bands": rng.integers(2, 9, 600) * 1e4,
        "identifier": np.arange(600),
        "flags": rng.integers(0, 2, (600, 3)),
        "nested": np.c_[np.array(list("abcd"), object)[cities], cities < 2],
        "noise": rng.normal(size=(600, 8)),
    }[kind]
    features = encode(np.c_[extra, GRID])
    assert compute_agreement(features, GRID_LABELS) > 0.99
    assert features[:, :-2].var(axis=0).max(initial=0) < 0.1


def test_informative_categories_outweigh_irrelevant_numbers():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 3, 600)
    codes = np.where(rng.random((4, 600)) < 0.9, labels, rng.integers(0, 3, (4, 600)))
    X = np.c_[np.array(list("abc"), object)[codes.T], rng.normal(size=(600, 3))]
    assert compute_agreement(encode(X), labels) > 0.95


def test_categories_separate_segments_that_numbers_do_not():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 4, 600)
    codes = np.where(rng.random((3, 600)) < 0.9, labels, rng.integers(0, 4, (3, 600)))
    numbers = rng.normal(8 * (labels[:, None] // 2), size=(600, 3))
    X = np.c_[np.array(list("abcd"), object)[codes.T], numbers]
    assert compute_agreement(encode(X), labels) > 0.9


def test_unusual_category_does_not_leave_its_segment():
    rng = np.random.default_rng(0)
    plans = np.array(list("abcd"), object)[GRID_LABELS]
    numbers = rng.normal(8 * np.eye(4)[GRID_LABELS])
    encoder = TableEncoder().fit(np.c_[plans, numbers])
    usual = encoder.transform(np.c_[plans, numbers])
    unusual = encoder.transform(np.c_[np.roll(plans, 1), numbers])
    radius = np.linalg.norm(usual[GRID_LABELS == 0].std(axis=0))
    assert np.linalg.norm(unusual - usual, axis=1).max() < 0.5 * radius


def test_skew_is_reduced():
    amounts = np.random.default_rng(0).lognormal(5, 1.5, (1000, 1))
    assert abs(skew(encode(amounts))[0]) < 0.5


@pytest.mark.parametrize("fractions", [None, [0.6, 0.3, 0.1]])
def test_multiplicative_groups_are_log_transformed(fractions):
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 1000, p=fractions)
    amounts = np.array([100, 700, 9000])[labels] * rng.lognormal(0, 0.25, 1000)
    assert compute_agreement(encode(amounts[:, None]), labels) > 0.99


def test_small_distant_groups_stay_separate():
    labels = np.repeat([0, 1, 2], [900, 50, 50])
    values = np.random.default_rng(0).normal(np.array([0, 20, 30])[labels])
    assert compute_agreement(encode(values[:, None]), labels) == 1


@pytest.mark.parametrize("outlier_count", [1, 12])
def test_gross_outliers_do_not_collapse_a_column(outlier_count):
    X = GRID.copy()
    X[:outlier_count, 0] = -1e6
    features = encode(X)[outlier_count:]
    assert_allclose(features.std(axis=0), 1, atol=0.15)
    assert compute_agreement(features, GRID_LABELS[outlier_count:]) == 1


def test_imputed_values_lie_within_clusters():
    X = GRID.copy()
    X[:60, 0] = np.nan
    assert np.abs(encode(X)[:60, 0]).min() > 0.5  # The gap is around 0.


@pytest.mark.parametrize("factor", [1e-200, 1e200])
def test_units_do_not_change_the_output(factor):
    assert_allclose(encode(GRID * factor), encode(GRID), atol=1e-9)
