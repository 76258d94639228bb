"""Objects that release 0.2.0 pickled load with everything that they had."""

import gzip
import pickle
import warnings

import matplotlib
import pytest
from matplotlib import pyplot
from numpy.testing import assert_array_equal
from optuna.trial import FixedTrial
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.exceptions import InconsistentVersionWarning

from cvi_tune import ClusterTuner, silhouette_score
from tests.fixtures.write_fixtures import (
    DIRECTORY,
    FRAME,
    TRUTH,
    X,
    make_uncertain_data,
)

matplotlib.use("agg")
INPUTS = {
    "dbscan": X,
    "scaled": FRAME,
    "pipeline": X,
    "uncertain": make_uncertain_data(),
}


@pytest.fixture
def stored():
    data = gzip.decompress((DIRECTORY / "pickles_format2.pkl.gz").read_bytes())
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        return pickle.loads(data)


@pytest.mark.parametrize("name", [*INPUTS, "no refit"])
def test_a_fitted_tuner_keeps_its_attributes_and_plots(stored, name):
    tuner = pickle.loads(pickle.dumps(stored["tuners"][name]))
    assert tuner.summary() == stored["summaries"][name]
    assert tuner.best_params_ == tuner.study_.best_params
    assert len(tuner.trials_["params"]) == len(tuner.study_.trials)
    assert all(len(o.labels) == len(tuner.labels_) for o in tuner.alternatives())
    assert sum(tuner.describe_clusters()["size"]) == (tuner.labels_ >= 0).sum()
    assert tuner.estimate_stability(3).min() > 0.8
    for plot in (
        tuner.plot,
        tuner.plot_clusters,
        tuner.plot_samples,
        tuner.plot_levels,
    ):
        assert plot().has_data()
    assert tuner.plot_alternatives()[0].has_data()
    pyplot.close("all")


@pytest.mark.parametrize("name", INPUTS)
def test_a_fitted_tuner_predicts(stored, name):
    tuner = stored["tuners"][name]
    assert_array_equal(tuner.predict(INPUTS[name]), tuner.labels_)


def test_an_unfitted_best_estimator_reproduces_the_labels(stored):
    tuner = stored["tuners"]["no refit"]
    assert_array_equal(clone(tuner.best_estimator_).fit_predict(X), tuner.labels_)


def test_unfitted_objects_work(stored):
    expected = pytest.approx(silhouette_score(X, TRUTH))
    assert clone(stored["unfitted"]).fit(X).best_params_ == {"n_clusters": 3}
    assert stored["objective"](FixedTrial({"n_clusters": 3})) == expected
    assert stored["scorer"](KMeans(3, random_state=0).fit(X), X) == expected


def test_a_later_state_is_refused():
    state = ClusterTuner(KMeans).__getstate__() | {"_state_version": 99}
    with pytest.raises(ValueError, match="Upgrade"):
        ClusterTuner(KMeans).__setstate__(state)
