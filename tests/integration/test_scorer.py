import pickle

import numpy as np
import pytest
import sklearn
from sklearn import metrics
from sklearn.cluster import DBSCAN, HDBSCAN, KMeans, MeanShift
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cvi_tune import FullData, davies_bouldin_score, make_scorer, viasckde_score
from cvi_tune.indices.viasckde import Viasckde
from tests.samples import draw_blobs

X, TRUTH = draw_blobs(240)
pytestmark = pytest.mark.filterwarnings("ignore:.*(non-finite|invalid value)")


@pytest.mark.parametrize("cv", [FullData(), 2, 3], ids=str)
@pytest.mark.parametrize(
    ("estimator", "grid", "best"),
    [
        (DBSCAN(), {"eps": [0.01, 0.4, 3.0, 100.0]}, 3.0),
        (HDBSCAN(copy=True), {"min_cluster_size": [15, 2]}, 15),
        (KMeans(random_state=0), {"n_clusters": [1, 3, 12]}, 3),
        (GaussianMixture(random_state=0), {"n_components": [1, 3, 12]}, 3),
    ],
    ids=lambda value: type(value).__name__,
)
def test_right_under_any_split(estimator, grid, best, cv):
    search = GridSearchCV(estimator, grid, scoring=make_scorer("viasckde"), cv=cv).fit(
        X
    )
    splits = (
        cv.split(X)
        if isinstance(cv, FullData)
        else enumerate(np.split(np.arange(240), cv))
    )
    expected = np.mean([viasckde_score(X[rows], TRUTH[rows]) for _, rows in splits])
    assert search.best_score_ == pytest.approx(expected)
    assert list(search.best_params_.values()) == [best]


def test_undefined_is_minus_infinity_and_direction_is_fixed():
    scorer = pickle.loads(pickle.dumps(make_scorer("davies_bouldin")))
    assert scorer(DBSCAN(eps=100).fit(X), X) == -np.inf
    assert scorer(DBSCAN(eps=3).fit(X), X) == pytest.approx(
        -davies_bouldin_score(X, TRUTH)
    )


def test_preparation_is_reused_by_content(monkeypatch):
    prepared, real = [], Viasckde.prepare
    monkeypatch.setattr(Viasckde, "prepare", lambda X: prepared.append(1) or real(X))
    scorer, fitted, rows = make_scorer("viasckde"), KMeans(3).fit(X), X.copy()
    assert scorer(fitted, rows) == scorer(fitted, rows.tolist())
    assert len(prepared) == 1
    rows[0] += 1
    assert scorer(fitted, rows) == pytest.approx(viasckde_score(rows, TRUTH))


@pytest.mark.parametrize("metric", ["manhattan", "precomputed"])
def test_the_estimators_metric_is_used(metric):
    rows = metrics.pairwise_distances(X) if metric == "precomputed" else X
    search = GridSearchCV(
        DBSCAN(metric=metric),
        {"eps": [3.0]},
        scoring=make_scorer("viasckde"),
        cv=FullData(),
    ).fit(rows)
    assert search.best_score_ == pytest.approx(
        viasckde_score(rows, TRUTH, metric=metric)
    )


def test_a_pipeline_is_scored_after_its_scaler_and_before_its_reduction():
    rows = draw_blobs(200, 5)[0]
    pipeline = make_pipeline(StandardScaler(), PCA(1), KMeans(3)).fit(rows)
    expected = viasckde_score(pipeline[0].transform(rows), pipeline[-1].labels_)
    assert make_scorer("viasckde")(pipeline, rows) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:.*sample_weight")
def test_several_scorers_with_sample_weight():
    scoring = {name: make_scorer(name) for name in ("viasckde", "silhouette")}
    search = GridSearchCV(
        KMeans(),
        {"n_clusters": [3, 9]},
        scoring=scoring,
        refit="silhouette",
        cv=FullData(),
    )
    search.fit(X, sample_weight=np.ones(len(X)))
    assert search.best_params_ == {"n_clusters": 3}


def test_scikit_learns_own_make_scorer():
    scorer = metrics.make_scorer(viasckde_score, response_method=["fit_predict"])
    search = GridSearchCV(DBSCAN(), {"eps": [0.4, 3.0]}, scoring=scorer, cv=FullData())
    assert search.fit(X, X).best_score_ == pytest.approx(viasckde_score(X, TRUTH))


def test_bad_arguments_fail_at_once():
    with pytest.raises(ValueError, match="index must be one of"):
        make_scorer("best")
    with pytest.raises(ValueError, match="no parameter 'width'"):
        make_scorer("viasckde", width=1)


def test_precomputed_distances_need_the_full_data():
    scorer = make_scorer("silhouette")
    search = GridSearchCV(
        DBSCAN(metric="precomputed"),
        {"eps": [3]},
        scoring=scorer,
        cv=2,
        error_score="raise",
    )
    with pytest.raises(ValueError, match=r"cv=FullData\(\)"):
        search.fit(metrics.pairwise_distances(X))


def test_an_error_in_a_callable_is_not_hidden():
    with pytest.raises(ZeroDivisionError):
        make_scorer(lambda rows, labels: 1 / 0)(KMeans(3).fit(X), X)


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_the_fit_and_the_score(routing):
    weights = np.random.default_rng(0).integers(5, 15, len(X))
    grid = {"eps": [0.5, 1.0, 3.0]}
    with sklearn.config_context(enable_metadata_routing=routing):
        estimator = DBSCAN(min_samples=40)
        if routing:
            estimator.set_fit_request(sample_weight=True)
        search = GridSearchCV(
            estimator, grid, scoring=make_scorer("viasckde"), cv=FullData()
        )
        search.fit(X, sample_weight=weights)
    expected = [
        viasckde_score(
            X,
            DBSCAN(eps, min_samples=40).fit_predict(X, sample_weight=weights),
            sample_weight=weights,
        )
        for eps in grid["eps"]
    ]
    assert search.cv_results_["mean_test_score"] == pytest.approx(expected)


@pytest.mark.parametrize("rows", [X, X[::-1]], ids=["training", "other"])
def test_noise_that_predict_omits_is_scored(rows):
    fitted = MeanShift(bandwidth=1.8, cluster_all=False).fit(X)
    expected = viasckde_score(X, fitted.labels_)
    assert expected < viasckde_score(X, fitted.predict(X))
    assert make_scorer("viasckde")(fitted, rows) == pytest.approx(expected)
