import numpy as np
import pytest
from numpy.testing import assert_array_equal
from optuna.trial import FixedTrial
from sklearn.base import clone
from sklearn.cluster import DBSCAN, HDBSCAN, KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

from cvi_tune import Objective, tune
from tests.samples import draw_blobs, make_grid_blobs

X = draw_blobs(240, spread=1.5)[0]
WEIGHTS = np.random.default_rng(0).integers(1, 5, len(X))


@pytest.mark.parametrize("index", ["auto", "viasckde", "silhouette"])
@pytest.mark.parametrize(
    ("estimator", "options"),
    [(DBSCAN, {}), (KMeans, {}), (KMeans, {"scale": "standard"})],
    ids=str,
)
def test_integer_weights_equal_repeated_rows(estimator, options, index):
    weighted = tune(estimator, X, index, sample_weight=WEIGHTS, **options)
    repeated = tune(estimator, X.repeat(WEIGHTS, axis=0), index, **options)
    assert adjusted_rand_score(weighted.labels_.repeat(WEIGHTS), repeated.labels_) == 1
    assert weighted.best_score_ == pytest.approx(repeated.best_score_)


def test_every_candidate_scores_as_on_repeated_rows():
    weights = np.random.default_rng(1).integers(0, 4, len(X))
    space = {"eps": [1.9, 2.7, 3.5], "min_samples": [4, 9, 30]}
    weighted = tune(DBSCAN, X, "viasckde", space=space, sample_weight=weights + 1)
    repeated = tune(DBSCAN, X.repeat(weights + 1, axis=0), "viasckde", space=space)
    for column in ("score", "n_clusters", "noise_fraction"):
        assert weighted.trials_[column] == pytest.approx(
            repeated.trials_[column], nan_ok=True
        )


@pytest.mark.parametrize("estimator", [DBSCAN, KMeans, "auto"])
def test_a_weighted_refit_gives_the_labels(estimator):
    weights = np.random.default_rng(2).uniform(0, 3, len(X)).round(1)
    result = tune(estimator, X, sample_weight=weights)
    refitted = clone(result.best_estimator_).fit_predict(X, sample_weight=weights)
    assert_array_equal(refitted, result.labels_)
    assert_array_equal(result.best_estimator_.labels_, result.labels_)


def test_an_objective_takes_weights():
    trial = FixedTrial({"eps": 1.0, "min_samples": 10})
    space = {"eps": [1.0], "min_samples": [10]}
    weighted = Objective(DBSCAN, X, space=space, sample_weight=WEIGHTS)
    repeated = Objective(DBSCAN, X.repeat(WEIGHTS, axis=0), space=space)
    assert weighted(trial) == pytest.approx(repeated(trial))


@pytest.mark.parametrize(
    ("estimator", "index", "message"),
    [
        (HDBSCAN, "auto", "HDBSCAN does not take sample_weight"),
        (make_pipeline(PCA(), KMeans()), "auto", "PCA does not take sample_weight"),
        (KMeans, "dunn", "sample_weight"),
        (KMeans, lambda X, labels: 0.0, "no parameter sample_weight"),
    ],
    ids=["clusterer", "step", "index", "function"],
)
def test_what_cannot_take_weights_refuses_them(estimator, index, message):
    with pytest.raises(ValueError, match=message):
        tune(estimator, X, index, sample_weight=WEIGHTS)


def test_normalized_weights_do_not_shrink_the_ranges():
    rows, truth = make_grid_blobs(4, 50)
    weights = np.full(200, 1 / 200)
    for estimator in ("auto", KMeans):
        assert (
            adjusted_rand_score(
                truth, tune(estimator, rows, sample_weight=weights).labels_
            )
            == 1
        )
    with pytest.raises(ValueError, match="sample_weight sums to 1"):
        tune(DBSCAN, rows, sample_weight=weights)


def test_heavy_noise_rows_are_not_clusters():
    rng = np.random.default_rng(0)
    rows = np.vstack([make_grid_blobs(4, 100)[0], rng.uniform(-40, 60, (40, 2))])
    result = tune(DBSCAN, rows, sample_weight=rng.integers(60, 1200, 440))
    assert result.labels_.max() + 1 == 4
