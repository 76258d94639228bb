import warnings

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_array_equal
from sklearn.cluster import DBSCAN, KMeans

import cvi_tune
from cvi_tune import TuningWarning, tune, viasckde_score
from cvi_tune.indices.registry import INDICES
from tests.samples import draw_blobs
from tests.search.helpers import QuantileClusterer, X


@pytest.mark.parametrize("name", sorted(INDICES.keys() - {"rmsstd"}))
def test_every_index_drives_a_search_upwards(name):
    result = tune(KMeans, X, name, space={"n_clusters": [2, 3, 9]})
    published = getattr(cvi_tune, f"{name}_score")(X, result.labels_)
    sign = 1 if INDICES[name].greater_is_better else -1
    assert result.index_ == name
    assert result.best_score_ == pytest.approx(sign * published)
    assert result.best_score_ == result.trials_["score"].max()


def test_our_score_functions_keep_their_direction():
    result = tune(KMeans, X, cvi_tune.davies_bouldin_score, n_trials=8)
    assert (result.index_, result.best_params_) == ("davies_bouldin", {"n_clusters": 3})


def test_a_dead_worker_keeps_the_best_so_far():
    space = {"failure_mode": [None, "exits"], "n_bins": list(range(2, 34))}
    with pytest.warns(TuningWarning, match="lost a worker"):
        assert (
            tune(QuantileClusterer, X, space=space, n_jobs=2).best_params_[
                "failure_mode"
            ]
            is None
        )


@pytest.mark.parametrize("backend", ["threading", "multiprocessing"])
def test_other_backends_leave_warning_filters_alone(backend):
    before = list(warnings.filters)
    with parallel_config(backend=backend):
        tune(
            QuantileClusterer,
            X,
            space={"n_bins": (2, 30)},
            n_jobs=2 if "thr" in backend else 1,
        )
    assert warnings.filters == before


def test_one_seed_gives_one_result_for_any_n_jobs():
    rows = draw_blobs(200, spread=4)[0]
    runs = [tune(KMeans(n_init=1), rows, n_trials=14, n_jobs=jobs) for jobs in (1, 2)]
    assert runs[0].trials_["params"] == runs[1].trials_["params"]
    assert_array_equal(runs[0].trials_["score"], runs[1].trials_["score"])
    other = tune(KMeans(n_init=1), rows, n_trials=14, random_state=1)
    assert not np.array_equal(other.trials_["score"], runs[0].trials_["score"])


def test_restarts_rank_by_the_mean_and_keep_the_best():
    rows, space = draw_blobs(200, spread=4)[0], {"n_clusters": [7]}
    scores = [
        viasckde_score(rows, KMeans(7, random_state=seed).fit_predict(rows))
        for seed in range(4)
    ]
    result = tune(KMeans, rows, "viasckde", space=space, n_restarts=4)
    assert result.trials_["score"] == pytest.approx([np.mean(scores)])
    assert result.best_score_ == pytest.approx(max(scores))


def test_a_callable_index_sees_each_partition_once_with_raw_labels():
    seen = []

    def index(rows, labels, target):
        seen.append(labels)
        rows[:] = 0
        return -abs(labels.max() + 1 - target)

    space = {"eps": [0.4, 2.5, 2.6, 2.7]}
    result = tune(DBSCAN, X, index, index_params={"target": 3}, space=space)
    assert result.best_params_ == {"eps": 2.5}
    assert len(seen) == 2
    assert_array_equal(seen[0], DBSCAN(eps=0.4).fit_predict(X))


def test_failures_are_recorded_and_the_search_goes_on():
    space = {"failure_mode": ["raises", "short", "none", "nan", None], "n_bins": [1, 3]}
    result = tune(QuantileClusterer, X, space=space)
    reasons = result.trials_["rejected"]
    assert result.best_params_ == {"failure_mode": None, "n_bins": 3}
    assert reasons[0] == "the fit failed: RuntimeError: out of n_bins"
    assert all("the fit failed" in reason for reason in reasons[:8])
    assert reasons[8:] == ["fewer than two clusters", None]
