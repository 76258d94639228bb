import pytest
from numpy.testing import assert_array_equal
from optuna.distributions import CategoricalDistribution, FloatDistribution
from sklearn.cluster import DBSCAN

from cvi_tune import tune
from tests.search.helpers import QuantileClusterer, X, recovers_truth


def test_equal_values_of_different_types_are_all_tried():
    result = tune(DBSCAN(eps=3), X, space={"min_samples": [3.0, 3]})
    assert {type(p["min_samples"]) for p in result.trials_["params"]} == {float, int}


def test_kinds_of_range():
    space = {
        "eps": "auto",
        "min_samples": (2, 30),
        "leaf_size": CategoricalDistribution([10, 20]),
    }
    result = tune(DBSCAN, X, space=space, n_trials=40)
    assert recovers_truth(result)
    assert result.best_params_.keys() == space.keys()
    assert recovers_truth(
        tune(DBSCAN, X, space={"eps": FloatDistribution(0.01, 50, log=True)})
    )


def test_a_foreign_estimator_needs_a_space_and_cannot_touch_x():
    with pytest.raises(ValueError, match=r"space=\{'n_bins': \(2, 20\)\}"):
        tune(QuantileClusterer, X)
    given = X.copy()
    for estimator in (QuantileClusterer, QuantileClusterer(failure_mode="overwrites")):
        result = tune(estimator, given, space={"n_bins": [2, 3, 5]})
        assert result.best_params_ == {"n_bins": 3}
    assert_array_equal(given, X)
