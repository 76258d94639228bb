import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from cvi_tune import tune
from cvi_tune.cluster.mixture_em import MixtureEM
from tests.samples import draw_blobs
from tests.search.algorithms.sweep_helpers import (
    assert_clone_gives_labels,
    assert_sweep_equals_refit,
    make_sweep,
)

COVARIANCE_TYPES = ["full", "tied", "diag", "spherical"]


@pytest.mark.parametrize("covariance_type", COVARIANCE_TYPES)
@pytest.mark.parametrize(("k", "n_features"), [(3, 1), (7, 2), (4, 9)])
def test_a_fit_from_the_parameters_gives_the_labels(k, n_features, covariance_type):
    rows = draw_blobs(300, n_features, spread=4)[0] + 50
    assert_sweep_equals_refit(GaussianMixture(k, covariance_type=covariance_type), rows)


@pytest.mark.parametrize("covariance_type", COVARIANCE_TYPES)
def test_the_likelihood_is_that_of_repeated_rows(covariance_type):
    rows, counts = draw_blobs(120, 3, spread=4)[0], np.arange(120) % 3 + 1
    solver = MixtureEM(rows, counts.astype(float), covariance_type)
    fit = solver.fit(np.arange(120) // 30, 4, 1e-6, 1e-3, 100)
    initial = {f"{name}_init": value for name, value in fit.initial._asdict().items()}
    expected = GaussianMixture(4, covariance_type=covariance_type, **initial)
    expected.fit(np.repeat(rows, counts, axis=0))
    assert expected.n_iter_ == 2
    assert fit.mean_log_likelihood == pytest.approx(expected.lower_bound_, abs=1e-9)


def test_a_singular_covariance_is_left_to_the_fit():
    rows = np.column_stack([draw_blobs(60)[0], np.zeros(60)])
    estimator = GaussianMixture(2, reg_covar=0)
    assert make_sweep(estimator, rows).compute_labels(estimator.get_params()) is None


@pytest.mark.parametrize("params", [{"n_init": 2}, {"init_params": "random"}])
def test_an_explicit_initialization_is_respected(params):
    estimator = GaussianMixture(3, **params)
    assert not make_sweep(estimator, draw_blobs()[0]).supports(estimator.get_params())


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_default_search_has_tied_covariances(dtype):
    rows, truth = draw_blobs(240)
    result = tune(GaussianMixture, rows.astype(dtype))
    tried = {params["covariance_type"] for params in result.trials_["params"]}
    assert tried == {"full", "tied", "diag"}
    assert adjusted_rand_score(truth, result.labels_) > 0.95
    assert_clone_gives_labels(result, rows.astype(dtype))


@pytest.mark.parametrize(("row_count", "k"), [(900, 3), (6000, 3), (4000, 5)])
def test_parallel_bands_are_found(row_count, k):
    rng, truth = np.random.default_rng(row_count), np.arange(row_count) % k
    bands = np.column_stack([rng.normal(0, 30, row_count), rng.normal(8 * truth)])
    result = tune(GaussianMixture, bands @ [[0.8, 0.6], [-0.6, 0.8]])
    assert result.best_params_["n_components"] == k
    assert adjusted_rand_score(truth, result.labels_) > 0.99
