import subprocess
import sys
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.neighbors import kneighbors_graph

from cvi_tune import NoValidCandidateError, TuningWarning, tune
from cvi_tune._kernels import runtime
from cvi_tune.search.progress import show_progress
from tests.samples import draw_blobs

X, TRUTH = draw_blobs(240, 3)


def test_a_timeout_waits_for_one_valid_candidate_and_warns():
    with pytest.warns(TuningWarning, match="timeout after 2 candidates"):
        result = tune(DBSCAN, X, space={"eps": [1e-9, 3.0, 3.5, 4.0]}, timeout=1e-9)
    assert result.best_params_ == {"eps": 3.0}


def test_a_deadline_stops_the_thread_pool():
    with runtime.deadline.set(0.0), pytest.raises(runtime.DeadlineExceeded):
        list(runtime.thread_map(abs, range(4)))
    assert list(runtime.thread_map(abs, [-1, -2])) == [1, 2]


def test_progress_is_shown_before_any_trial_finishes(capfd):
    with show_progress(True):
        time.sleep(0.5)
    assert capfd.readouterr().err.count("Tuning") > 1


@pytest.mark.parametrize("estimator", [DBSCAN, HDBSCAN])
def test_a_costly_refit_waits_until_it_is_used(estimator, monkeypatch):
    rows, truth = draw_blobs(5200)
    fit, calls = estimator.fit, []
    monkeypatch.setattr(
        estimator, "fit", lambda *a, **k: calls.append(1) or fit(*a, **k)
    )
    result = tune(estimator, rows, n_trials=12)
    result.predict(rows[:5])
    rows[:] = 0
    assert not calls
    assert adjusted_rand_score(result.best_estimator_.labels_, result.labels_) > 0.99
    assert adjusted_rand_score(truth, result.best_estimator_.labels_) > 0.9
    assert calls == [1]


def test_a_failing_refit_does_not_lose_the_search():
    class FailsWhenRefitted(KMeans):
        fitted_counts = set()  # noqa: RUF012

        def fit_predict(self, X, y=None):
            if self.n_clusters in self.fitted_counts:
                raise RuntimeError("out of disk space")
            self.fitted_counts.add(self.n_clusters)
            return super().fit_predict(X)

    with pytest.warns(TuningWarning, match="not fitted.*out of disk space"):
        result = tune(FailsWhenRefitted, X, space={"n_clusters": [2, 3]})
    assert adjusted_rand_score(TRUTH, result.labels_) == 1


def make_imperfect_matrix(kind):
    if kind == "cosine":
        return 1 - cosine_similarity(X)
    matrix = pairwise_distances(X)
    if kind == "asymmetric":
        return matrix * np.random.default_rng(0).uniform(1 - 1e-6, 1, matrix.shape)
    return np.where(matrix > 12, 1e300, matrix)


@pytest.mark.parametrize("kind", ["cosine", "asymmetric", "unreachable"])
@pytest.mark.parametrize("index", ["auto", "silhouette"])
@pytest.mark.parametrize("estimator", [DBSCAN, HDBSCAN])
def test_imperfect_distance_matrices_give_a_result(estimator, index, kind):
    matrix = make_imperfect_matrix(kind)
    result = tune(estimator, matrix, index, metric="precomputed", n_trials=30)
    assert adjusted_rand_score(TRUTH, result.best_estimator_.labels_) > 0.5


@pytest.mark.parametrize("refit", [True, False])
def test_float32_distances_are_compared_in_float32(refit):
    rng = np.random.default_rng(0)
    bits = np.repeat([[0] * 10, [1] + [0] * 9, [1] * 10], 20, axis=0)[
        rng.permutation(60)
    ]
    matrix = pairwise_distances(bits, metric="hamming").astype(np.float32)
    result = tune(
        DBSCAN(metric="precomputed"), matrix, space={"eps": [0.1]}, refit=refit
    )
    assert_array_equal(
        clone(result.best_estimator_).fit_predict(matrix), result.labels_
    )
    assert result.labels_.max() == 1


def test_overlapping_threads_restore_context_aware_warnings():
    script = """
import threading, warnings
from cvi_tune.cluster.estimators import suppress_warnings
entered, released = threading.Event(), threading.Event()
def overlap():
    with suppress_warnings():
        entered.set()
        released.wait()
thread = threading.Thread(target=overlap)
with suppress_warnings():
    thread.start()
    entered.wait()
released.set()
thread.join()
warnings.warn("visible again")
"""
    command = [sys.executable, "-X", "context_aware_warnings=1", "-c", script]
    assert (
        "visible again"
        in subprocess.run(command, capture_output=True, text=True).stderr
    )


@pytest.mark.parametrize("scale", [None, "standard"])
def test_a_timeout_before_the_first_candidate_gives_a_samples_result(scale):
    rows, truth = draw_blobs(8000, 20)
    with pytest.warns(TuningWarning, match="timeout before any candidate.*2,000 rows"):
        result = tune(
            KMeans, rows, space={"n_clusters": [3, 4]}, scale=scale, timeout=1e-9
        )
    assert adjusted_rand_score(truth, result.labels_) == 1
    assert sum(result.describe_clusters()["size"]) == 8000
    assert_array_equal(result.predict(rows[:50]), result.labels_[:50])


def test_a_distance_matrix_may_change_after_the_search():
    matrix = pairwise_distances(X)
    result = tune(DBSCAN(metric="precomputed"), matrix, n_trials=12)
    matrix /= matrix.max()
    assert_array_equal(result.best_estimator_.labels_, result.labels_)


def test_connectivity_matrices_of_one_shape_are_told_apart():
    graphs = [
        kneighbors_graph(rows, 10)
        for rows in (np.random.default_rng(0).random(X.shape), X)
    ]
    estimator = AgglomerativeClustering(3, compute_full_tree=True)
    scores = tune(estimator, X, space={"connectivity": graphs}).trials_["score"]
    assert scores[0] < scores[1]


@pytest.mark.filterwarnings("ignore::cvi_tune.TuningWarning")
def test_a_sampled_result_reports_the_noise_of_all_rows():
    rows = np.random.default_rng(0).normal(size=(8000, 2))
    rows[::2] += 20
    result = tune(DBSCAN(min_samples=5), rows, space={"eps": [0.3]}, timeout=1e-9)
    noise_count = np.count_nonzero(result.labels_ == -1)
    assert f"{noise_count} rows ({noise_count / 8000:.1%})" in result.summary()


@pytest.mark.filterwarnings("ignore::cvi_tune.TuningWarning")
def test_a_timeout_keeps_a_connectivity_matrix_whole():
    rows = np.random.default_rng(0).normal(size=(8000, 2))
    estimator = AgglomerativeClustering(connectivity=kneighbors_graph(rows, 10))
    result = tune(estimator, rows, space={"n_clusters": [2]}, timeout=1e-9)
    assert_array_equal(result.labels_, estimator.fit_predict(rows))


@pytest.mark.parametrize("estimator", ["auto", AgglomerativeClustering])
def test_identical_rows_are_not_split(estimator):
    with pytest.raises(NoValidCandidateError, match="identical"):
        tune(estimator, np.ones((50, 3)))
