import numpy as np
import optuna
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.metrics import adjusted_rand_score

from cvi_tune import ClusterTuner, Objective, blend_score, tune
from cvi_tune.indices.agreement import compute_adjusted_rand

CORNERS = np.array([[0, 0], [8, 0], [0, 8]])
FINE = np.arange(270) % 9
X = np.random.default_rng(0).normal(CORNERS[FINE % 3] + 5 * CORNERS[FINE // 3], 0.5)
SPACE = {"n_clusters": [2, 3, 6, 9, 12]}


def reveal_labels(truth, count=40):
    return np.where(np.arange(len(truth)) < count, truth, -1)


@pytest.mark.parametrize("index", ["auto", "calinski_harabasz", "davies_bouldin"])
@pytest.mark.parametrize("truth", [FINE, FINE // 3], ids=["fine", "coarse"])
def test_known_labels_choose_the_level(truth, index):
    known = reveal_labels(truth)
    result = tune(AgglomerativeClustering, X, index, space=SPACE, known_labels=known)
    assert adjusted_rand_score(truth, result.labels_) == 1
    assert "40 known labels" in result.summary()


def test_every_spelling_of_unknown_gives_one_result():
    known = reveal_labels(FINE // 3)
    names = [None if label < 0 else "abc"[label] for label in known]
    expected = blend_score(X, FINE // 3) + 40 / 50
    for labels in (
        known,
        np.where(known < 0, np.nan, known),
        names,
        [name or -1 for name in names],
        pd.Series(names, dtype="string"),
        pd.Series(names, dtype="category"),
    ):
        objective = Objective(
            AgglomerativeClustering, X, space=SPACE, known_labels=labels
        )
        score = objective(optuna.trial.FixedTrial({"n_clusters": 3}))
        assert score == pytest.approx(expected)


def test_y_and_wholly_unknown_labels_change_nothing():
    expected = tune(KMeans, X, space=SPACE).trials_["score"]
    tuner = ClusterTuner(KMeans, space=SPACE)
    assert_array_equal(tuner.fit(X, FINE // 3).trials_["score"], expected)
    assert_array_equal(tuner.fit(X, known_labels=[-1] * 270).trials_["score"], expected)


def test_misplaced_or_misshapen_labels_are_named():
    with pytest.raises(ValueError, match="known_labels=") as caught:
        tune(KMeans, X, FINE)
    assert len(str(caught.value)) < 200
    with pytest.raises(ValueError, match="each of the 270 rows"):
        tune(KMeans, X, known_labels=FINE[:20])


def test_a_study_of_other_labels_is_refused():
    study = tune(KMeans, X, space=SPACE, known_labels=reveal_labels(FINE)).study_
    with pytest.raises(ValueError, match="different index"):
        tune(KMeans, X, space=SPACE, known_labels=reveal_labels(FINE, 41), study=study)


@pytest.mark.parametrize("counts", [(1, 1), (1, 4), (3, 5), (40, 40)])
def test_the_adjusted_rand_index_is_scikit_learns(counts):
    first, second = np.random.default_rng(0).integers(counts, size=(60, 2)).T
    expected = adjusted_rand_score(first, second)
    assert compute_adjusted_rand(first, second) == pytest.approx(expected)
