import pytest
from sklearn.metrics import adjusted_rand_score

from cvi_tune import KMedoids, tune
from tests.samples import draw_blobs
from tests.search.algorithms.sweep_helpers import (
    assert_clone_gives_labels,
    assert_sweep_equals_refit,
)


@pytest.mark.parametrize("method", ["fasterpam", "alternate"])
@pytest.mark.parametrize("seed", range(2))
def test_labels_are_those_of_a_fit(method, seed):
    estimator = KMedoids(9, method=method, random_state=seed)
    assert_sweep_equals_refit(estimator, draw_blobs(200, spread=4)[0])


def test_sampled_medoids_initialize_the_fit_of_many_rows():
    rows, truth = draw_blobs(4500)
    space = {"n_clusters": [2, 3]}
    result = tune(KMedoids, rows, "calinski_harabasz", space=space, refit=False)
    assert result.best_estimator_.init.shape == (3,)
    assert adjusted_rand_score(truth, result.labels_) > 0.95
    assert_clone_gives_labels(result, rows)
