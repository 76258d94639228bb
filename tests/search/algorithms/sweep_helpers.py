from numpy.testing import assert_array_equal
from sklearn.base import clone

from cvi_tune.geometry import Geometry
from cvi_tune.search.algorithms.registry import find_algorithm
from cvi_tune.search.fit_input import FitInput


def make_sweep(estimator, X, sample_weight=None):
    fit_input = FitInput(Geometry(X), sample_weight)
    return find_algorithm(estimator).make_sweep(type(estimator), fit_input)


def compute_sweep_labels(estimator, X, sample_weight=None):
    sweep = make_sweep(estimator, X, sample_weight)
    assert sweep.supports(estimator.get_params())
    return sweep.compute_labels(estimator.get_params())


def assert_sweep_equals_refit(estimator, X):
    sweep, params = make_sweep(estimator, X), estimator.get_params()
    assert sweep.supports(params)
    refitted = clone(estimator).set_params(**sweep.get_refit_params(params))
    assert_array_equal(sweep.compute_labels(params), refitted.fit_predict(X))


def assert_clone_gives_labels(result, X):
    assert_array_equal(clone(result.best_estimator_).fit_predict(X), result.labels_)
