import numpy as np
import pytest
from sklearn.cluster import DBSCAN, KMeans

from cvi_tune import TuningWarning, tune
from tests.samples import draw_blobs
from tests.search.helpers import X


@pytest.mark.parametrize("values", [(2, 5), range(2, 6), [5, 3, 4]], ids=str)
def test_warns_at_the_edge_of_a_given_range(values):
    with pytest.warns(TuningWarning, match="n_clusters, 5, is at the upper edge"):
        tune(
            KMeans, draw_blobs(300, k=5)[0], "silhouette", space={"n_clusters": values}
        )


@pytest.mark.parametrize("draw", ["normal", "uniform"])
def test_warns_of_data_without_structure(draw):
    rows = getattr(np.random.default_rng(0), draw)(size=(600, 2))
    with pytest.warns(TuningWarning, match="no more structure"):
        tune(KMeans, rows, n_trials=8)


def test_warns_of_a_winner_that_is_mostly_noise():
    with pytest.warns(TuningWarning, match="rows noise"):
        tune(DBSCAN, X, space={"eps": [0.3]})


def test_warns_when_all_scores_tie():
    with pytest.warns(TuningWarning, match="tie") as caught:
        tune(KMeans, X, lambda rows, labels: 0.0, n_trials=5)
    assert caught[0].filename == __file__


def test_warns_of_an_index_that_drifts():
    with pytest.warns(TuningWarning, match="rmsstd improves with more clusters"):
        tune(KMeans, X, "rmsstd", n_trials=5)
