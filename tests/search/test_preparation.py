import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.cluster import DBSCAN, HDBSCAN, KMeans
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.manifold import Isomap
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

from cvi_tune import ClusterTuner, TuningWarning, silhouette_score, tune
from tests.samples import draw_blobs

X, TRUTH = draw_blobs(180, 6)
fits = []


class Reducer(PCA):
    def fit_transform(self, X, y=None):
        fits.append(self.n_components)
        return super().fit_transform(X)


@pytest.fixture(autouse=True)
def _forget_fits():
    fits.clear()


def test_leading_steps_are_fitted_once_and_ranges_follow_them():
    pipeline = make_pipeline(StandardScaler(copy=False), Reducer(2), DBSCAN())
    rows = X * 1e6
    found = tune(pipeline, rows, "silhouette", n_trials=30)
    assert fits == [2]
    assert set(found.best_params_) == {"dbscan__eps", "dbscan__min_samples"}
    assert adjusted_rand_score(TRUTH, found.labels_) > 0.95
    assert_array_equal(rows, X * 1e6)
    assert not hasattr(pipeline[0], "mean_")
    reduced = found.best_estimator_[:-1].transform(rows.copy())
    assert found.best_score_ == pytest.approx(silhouette_score(reduced, found.labels_))


def test_a_tuned_step_does_not_change_the_scoring_space():
    rows, truth = draw_blobs(300, 8, k=6)
    pipeline = make_pipeline(StandardScaler(), Reducer(), KMeans())
    space = {"kmeans__n_clusters": "auto", "reducer__n_components": [1, 5, 99]}
    found = tune(pipeline, rows, "silhouette", space=space)
    scaled = StandardScaler().fit_transform(rows)
    assert found.best_params_["reducer__n_components"] == 5
    assert found.best_score_ == pytest.approx(silhouette_score(scaled, found.labels_))
    assert adjusted_rand_score(truth, found.predict(rows)) > 0.95
    assert sorted(fits) == [1, 5, 99]
    assert any("before the clusterer" in str(r) for r in found.trials_["rejected"])


def test_pipelines_share_their_common_steps():
    pipelines = [make_pipeline(Reducer(3), last) for last in (HDBSCAN(), KMeans())]
    found = tune(pipelines, X, n_trials=12)
    assert fits == [3]
    assert_array_equal(found.best_estimator_.fit_predict(X), found.labels_)


def test_whole_steps_can_be_searched():
    pipeline = Pipeline([("scale", "passthrough"), ("cluster", KMeans(3))])
    options = [MinMaxScaler(), StandardScaler(), "passthrough"]
    found = tune(pipeline, X, space={"scale": options}, refit=False)
    assert [params["scale"] for params in found.trials_["params"]] == options
    assert not hasattr(options[0], "scale_")
    assert_array_equal(found.best_estimator_.fit_predict(X), found.labels_)


def test_a_messy_table():
    table = pd.DataFrame(X[:, :2], columns=["a", "b"]).assign(
        town=np.array(["Oulu", "Kemi", "Pori"])[TRUTH]
    )
    table.loc[::30, "a"] = np.nan
    features = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["a", "b"]),
        (OneHotEncoder(), ["town"]),
    )
    found = tune(make_pipeline(features, KMeans()), table, n_trials=10)
    assert adjusted_rand_score(TRUTH, found.predict(table)) > 0.95


def test_a_list_of_texts():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"t{t}w{w}" for w in rng.integers(20, size=15)) for t in TRUTH]
    found = tune(make_pipeline(TfidfVectorizer(), DBSCAN(metric="cosine")), texts)
    assert adjusted_rand_score(TRUTH, found.labels_) > 0.95


@pytest.mark.parametrize("refit", [True, False])
@pytest.mark.parametrize("scale", ["standard", "minmax"])
def test_scaling_finds_the_three_cultivars(scale, refit):
    wine, cultivars = load_wine(return_X_y=True, as_frame=True)
    found = tune(KMeans, wine, scale=scale, refit=refit)
    assert found.best_params_ == {"n_clusters": 3}
    assert adjusted_rand_score(cultivars, found.labels_) >= 0.85
    label = found.predict if refit else found.best_estimator_.fit_predict
    assert_array_equal(label(wine), found.labels_)


def test_scaling_keeps_sparse_rows_sparse():
    found = tune(KMeans, sparse.csr_matrix(X), scale="standard", n_trials=8)
    assert sparse.issparse(found.best_estimator_[0].transform(sparse.csr_matrix(X)))


def test_a_dominant_column_is_named():
    with pytest.warns(TuningWarning, match="'proline' holds 99.8%.*scale="):
        tune(KMeans, load_wine(as_frame=True).data)


@pytest.mark.filterwarnings("error")
def test_a_column_that_only_separates_clusters_is_not_blamed():
    rows = np.random.default_rng(0).normal(size=(200, 3))
    rows[100:, 0] += 1000
    assert tune(KMeans, rows, "silhouette", n_trials=8).best_params_["n_clusters"] == 2


def test_the_tuner_as_a_last_step():
    pipeline = make_pipeline(StandardScaler(), ClusterTuner(KMeans, n_trials=8))
    assert_array_equal(pipeline.fit_predict(X), pipeline.predict(X))
    assert adjusted_rand_score(TRUTH, pipeline[-1].labels_) > 0.95


@pytest.mark.parametrize("piped", [False, True])
def test_float32_rows_can_be_predicted(piped):
    rows = X.astype(np.float32)
    estimator = make_pipeline(StandardScaler(), KMeans()) if piped else KMeans
    found = tune(estimator, rows, scale=None if piped else "minmax", n_trials=6)
    assert_array_equal(found.predict(rows), found.labels_)
    assert_array_equal(found.best_estimator_.predict(rows), found.labels_)


def test_steps_that_hold_functions_are_shared():
    numeric = make_column_selector(dtype_include="number")
    features = make_column_transformer((StandardScaler(), numeric))
    pipelines = [make_pipeline(features, last) for last in (KMeans(), DBSCAN())]
    found = tune(
        pipelines, pd.DataFrame(X).rename(columns=str).assign(t="x"), n_trials=20
    )
    assert adjusted_rand_score(TRUTH, found.labels_) > 0.95


def test_a_frozen_step_is_not_refitted():
    frozen = FrozenEstimator(Reducer(2).fit(X))
    assert tune(make_pipeline(frozen, KMeans()), X, n_trials=6).labels_.max() == 2
    assert not fits


def test_a_timeout_does_not_wait_for_every_transformer():
    space = {"reducer__tol": np.arange(40) / 100, "dbscan__min_samples": "auto"}
    space["dbscan__eps"] = "auto"
    tune(make_pipeline(Reducer(2), DBSCAN()), X, space=space, timeout=1e-9)
    assert len(fits) <= 5


def test_a_nested_last_step_is_refused():
    with pytest.raises(TypeError, match="flatten"):
        tune(make_pipeline(make_pipeline(PCA(), KMeans())), X)


def test_a_tuned_manifold_learner_is_scored_in_its_given_embedding():
    rows = draw_blobs(120, 6, spread=3)[0]
    pipeline = make_pipeline(Isomap(n_neighbors=50), KMeans())
    space = {"kmeans__n_clusters": [2, 3, 4]}
    fixed = tune(pipeline, rows, "silhouette", space=space)
    tuned = tune(
        pipeline, rows, "silhouette", space=space | {"isomap__n_neighbors": [50, 90]}
    )
    assert tuned.trials_["score"][:3] == pytest.approx(fixed.trials_["score"])
    assert "in 2 features, after Isomap" in tuned.summary()


def test_differently_fitted_frozen_steps_are_not_shared():
    reducers = [FrozenEstimator(PCA(2).fit(rows)) for rows in (X, X[:, ::-1])]
    pipelines = [make_pipeline(reducer, KMeans()) for reducer in reducers]
    assert "as given" in tune(pipelines, X, n_trials=8).summary()


def test_a_vectorizer_can_be_tuned():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"t{t}w{w}" for w in rng.integers(20, size=15)) for t in TRUTH]
    space = {"tfidfvectorizer__min_df": [1, 2], "kmeans__n_clusters": [2, 3]}
    result = tune(make_pipeline(TfidfVectorizer(), KMeans()), texts, space=space)
    assert adjusted_rand_score(TRUTH, result.labels_) > 0.95
    with pytest.raises(ValueError, match="vectoriser"):
        tune("auto", texts)
