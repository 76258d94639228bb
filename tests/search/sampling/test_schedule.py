import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans

from cvi_tune import tune
from tests.samples import make_grid_blobs
from tests.search.helpers import RecordingKMeans, X, recovers_truth


def test_an_automatic_range_is_widened():
    rows = make_grid_blobs(70, 3)[0]
    assert tune(AgglomerativeClustering, rows, "silhouette").labels_.max() + 1 == 70


def test_without_refit_no_candidate_is_fitted_twice():
    RecordingKMeans.fitted.clear()
    result = tune(RecordingKMeans, X, refit=False)
    assert len(RecordingKMeans.fitted) == len(set(RecordingKMeans.fitted)) >= 10
    assert not hasattr(result.best_estimator_, "labels_")
    assert_array_equal(result.best_estimator_.fit_predict(X), result.labels_)


def test_lists_and_small_ranges_are_tried_in_full():
    RecordingKMeans.fitted.clear()
    tune(RecordingKMeans, X, space={"n_clusters": (2, 12)}, refit=False)
    assert RecordingKMeans.fitted == list(range(2, 13))
    space = {"eps": np.linspace(0.2, 3, 150), "min_samples": [3, 4, 5]}
    assert len(tune(DBSCAN, X, space=space).trials_["params"]) == 450


def test_only_a_sweep_gets_the_larger_budget():
    swept, fitted = (tune(DBSCAN(metric=m), X) for m in ("manhattan", "chebyshev"))
    assert len(fitted.trials_["params"]) == 60
    assert len(swept.trials_["params"]) == 400


@pytest.mark.filterwarnings("ignore::cvi_tune.TuningWarning")
def test_many_ranges_go_to_the_sampler_reproducibly():
    space = {"n_clusters": (2, 8), "tol": (1e-6, 1e-2), "max_iter": (5, 50)}
    first, second = (tune(KMeans, X, space=space, n_trials=20) for _ in range(2))
    assert first.trials_["params"] == second.trials_["params"]
    assert recovers_truth(first)
