import numpy as np
import optuna
import pytest
from sklearn.cluster import DBSCAN, HDBSCAN, KMeans

from cvi_tune import NoValidCandidateError, TuningWarning, tune
from tests.samples import draw_blobs
from tests.search.helpers import QuantileClusterer, X


def test_constraints():
    rows = draw_blobs(300, spread=2.5)[0]
    for estimator in (DBSCAN, HDBSCAN, KMeans):
        result = tune(estimator, rows, n_clusters_range=(3.5, 6.0), max_noise=0.5)
        assert 4 <= result.labels_.max() + 1 <= 6
        assert np.mean(result.labels_ < 0) <= 0.5


def test_no_valid_candidate_is_an_error_that_counts_reasons():
    with pytest.raises(
        ValueError, match=r"(?s)2 x fewer than two.*1 x more noise.*Raise"
    ):
        tune(DBSCAN, X, space={"eps": [1e-6, 0.3, 1e3]}, max_noise=0.01)


@pytest.mark.parametrize("estimator", [DBSCAN, HDBSCAN, KMeans])
@pytest.mark.parametrize(
    ("rows", "message"),
    [(np.ones((50, 2)), "are identical"), ([[0.0], [1.0]], "candidates is valid")],
    ids=["equal", "two"],
)
def test_data_without_clusters_is_an_error(estimator, rows, message):
    with pytest.raises(ValueError, match=message):
        tune(estimator, rows)


@pytest.mark.parametrize("has_study", [False, True])
@pytest.mark.parametrize("count", [5, 12])
def test_bisection_finds_a_narrow_range_of_cluster_counts(count, has_study):
    class ResolutionClusterer:
        def __init__(self, resolution=1.0):
            self.resolution = resolution

        def fit_predict(self, X):
            n_bins = 2 + round(abs(self.resolution - 2.4) * 50) * (
                self.resolution > 2.4
            )
            return QuantileClusterer(min(n_bins, 100)).fit_predict(X)

    result = tune(
        ResolutionClusterer,
        X,
        space={"resolution": (0.01, 10)},
        n_clusters_range=(count, count),
        study=optuna.create_study(direction="maximize") if has_study else None,
    )
    assert result.labels_.max() + 1 == count


def test_density_clusterers_on_embeddings_name_a_route_that_works():
    rows = np.random.default_rng(0).normal(size=(300, 100))
    with pytest.raises(
        NoValidCandidateError, match=r"(?s)at least 0\.\d+.*tune\('auto'"
    ):
        tune(HDBSCAN, rows, max_noise=0.01)
    with pytest.warns(TuningWarning, match=r"least that .* reached .*tune\('auto'"):
        tune(HDBSCAN(min_samples=3), rows, space={"min_cluster_size": [2, 3]})
