import numpy as np
import optuna
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import calinski_harabasz_score

from cvi_tune import Leiden, tune
from cvi_tune.geometry import Geometry
from cvi_tune.search.fit_input import FitInput
from cvi_tune.search.sampling.finest_scale import estimate_group_count
from tests.samples import draw_blobs, make_grid_blobs
from tests.search.helpers import RecordingKMeans, recovers_truth

pytestmark = pytest.mark.filterwarnings("ignore::cvi_tune.TuningWarning")

X, TRUTH = draw_blobs(900, 4, k=4)


@pytest.mark.parametrize("space", [None, {"n_clusters": (2, 300)}])
def test_the_scan_of_any_estimator_stops_early(space):
    result = tune(RecordingKMeans, X, space=space)
    assert recovers_truth(result, TRUTH)
    assert 12 <= result.trials_["n_clusters"].max() < 30
    counts = [alternative.n_clusters for alternative in result.alternatives()]
    assert min(counts) < 4 < max(counts)


def test_the_scan_ignores_the_scale_of_the_index():
    def list_candidates(factor, offset):
        def compute_score(X, labels):
            return factor * calinski_harabasz_score(X, labels) + offset

        return tune(KMeans, X, compute_score).trials_["params"]

    expected = list_candidates(1, 0)
    assert list_candidates(1e-9, 0) == list_candidates(1, -1e9) == expected
    assert len(expected) < 20


def test_the_scan_continues_while_the_score_rises():
    def compute_score(X, labels):
        return -abs(labels.max() + 1 - 57)

    assert tune(KMeans, X, compute_score).best_params_ == {"n_clusters": 57}


@pytest.mark.parametrize("index", ["auto", "silhouette"])
def test_a_grid_of_100_blobs_is_found(index):
    assert tune(KMeans, make_grid_blobs(100, 20)[0], index).labels_.max() + 1 == 100


def test_the_range_is_widened_to_the_number_of_groups():
    rows = make_grid_blobs(225, 8)[0]
    assert tune(KMeans, rows, "silhouette").best_params_ == {"n_clusters": 225}


def test_the_scanned_parameter_need_not_be_last():
    space = {"n_clusters": (2, 300), "algorithm": ["lloyd", "elkan"]}
    result = tune(KMeans, X, space=space)
    assert recovers_truth(result, TRUTH)
    assert result.trials_["n_clusters"].max() < 30


def test_high_resolutions_are_skipped():
    result = tune(Leiden, X)
    assert recovers_truth(result, TRUTH)
    assert max(params["resolution"] for params in result.trials_["params"]) < 15


def test_an_explicit_budget_is_spent():
    assert len(tune(KMeans, X, n_trials=30).trials_["params"]) == 30


def test_a_resumed_study_repeats_no_fit():
    study = optuna.create_study(direction="maximize")
    first = tune(RecordingKMeans, X, study=study, refit=False)
    assert recovers_truth(first, TRUTH)
    assert len(first.trials_["params"]) < 25
    RecordingKMeans.fitted.clear()
    tune(RecordingKMeans, X, study=study, refit=False)
    # A study holds no labels, so the winner is fitted again.
    assert set(RecordingKMeans.fitted) & set(first.trials_["n_clusters"]) == {4}


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_the_group_count_is_estimated(metric):
    def estimate(rows):
        return estimate_group_count(FitInput(Geometry(rows, metric)), 150)

    assert estimate(make_grid_blobs(64, 10)[0]) == 64
    assert estimate(np.random.default_rng(0).uniform(size=(800, 2))) < 12
    assert estimate(np.ones((20, 2))) == 0
