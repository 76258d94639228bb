import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, davies_bouldin_score
from sklearn.mixture import GaussianMixture

from cvi_tune import tune
from tests.search.algorithms.sweep_helpers import assert_clone_gives_labels

pytestmark = pytest.mark.filterwarnings("ignore::cvi_tune.TuningWarning")

X, TRUTH = make_blobs(
    [10_000] * 3 + [30, 30],
    centers=[(0, 0), (15, 0), (0, 15), (40, 40), (-30, -30)],
    random_state=0,
)
SPACE = {"n_clusters": [3, 4, 5, 6, 7, 8]}


class RowCountingKMeans(KMeans):
    """Records the number of rows of each fit."""

    row_counts: list = []  # noqa: RUF012

    def fit_predict(self, X, y=None):
        self.row_counts.append(len(X))
        return super().fit_predict(X)


class AllRowsKMeans(KMeans):
    """Fails on a sample, like an estimator with a parameter for each row."""

    def fit_predict(self, rows, y=None):
        return super().fit_predict(rows, sample_weight=np.ones(len(X)))


@pytest.mark.parametrize("refit", [True, False])
@pytest.mark.parametrize(
    "estimator", [KMeans, GaussianMixture, RowCountingKMeans(n_init=5)]
)
def test_small_distant_clusters_are_found(estimator, refit):
    space = {"n_components": [3, 4, 5, 6]} if estimator is GaussianMixture else SPACE
    result = tune(estimator, X, "davies_bouldin", space=space, refit=refit)
    assert adjusted_rand_score(TRUTH, result.labels_) == 1
    assert_clone_gives_labels(result, X)
    assert_allclose(result.best_score_, -davies_bouldin_score(X, result.labels_))


def test_only_the_best_candidates_are_fitted_on_all_rows():
    RowCountingKMeans.row_counts.clear()
    tune(RowCountingKMeans, X, "calinski_harabasz", space=SPACE)
    assert max(RowCountingKMeans.row_counts[:6]) <= 4096
    assert RowCountingKMeans.row_counts[6:] in ([len(X)] * count for count in (1, 2, 3))


def test_a_fit_that_fails_on_the_sample_gets_all_rows():
    result = tune(AllRowsKMeans, X, "calinski_harabasz", space=SPACE)
    assert result.trials_["rejected"] == [None] * 6
