import ast

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import DBSCAN, KMeans
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cvi_tune import ClusterTuner, NoValidCandidateError, tune
from tests.samples import draw_blobs, make_grid_blobs

X, TRUTH = draw_blobs(150, 3)


def test_a_pipelines_winner_is_valid_code_and_its_space_is_named():
    pipeline = make_pipeline(StandardScaler(), PCA(), KMeans())
    space = {"pca__n_components": [2], "kmeans__n_clusters": [2, 3]}
    winner, _, scored, *_ = tune(pipeline, X, space=space).summary().splitlines()
    assert winner == "Winner:   KMeans(n_clusters=3)  # pca__n_components=2"
    assert ast.parse(winner.removeprefix("Winner:").strip())
    assert scored.endswith("euclidean distances in 3 features, after StandardScaler")


def test_haversine_distances_are_also_in_metres():
    points = np.radians([60, 25]) + X[:, :2] * 20 / 6_371_000
    estimator = DBSCAN(metric="haversine")
    result = tune(estimator, points, space={"eps": [75 / 6_371_000]})
    assert "eps is 75 m" in result.summary()
    assert "itude" in result.describe_clusters()["description"][0]
    with pytest.raises(NoValidCandidateError, match="radians"):
        tune(estimator, points, space={"eps": (25.0, 500.0)}, n_trials=5)


@pytest.mark.parametrize(("gap", "is_noted"), [(0.005, True), (0.05, False)])
def test_a_near_tie_is_noted(gap, is_noted):
    def score_by_count(X, labels):
        return {4: 1.0, 2: 1 - gap}[labels.max() + 1]

    result = tune(
        KMeans, make_grid_blobs(4, 30)[0], score_by_count, space={"n_clusters": [2, 4]}
    )
    assert ("Near tie: KMeans(n_clusters=2)" in result.summary()) == is_noted


def test_the_notebook_shows_the_result_with_escaped_text():
    frame = pd.DataFrame(X, columns=["<script>a</script>", "b", "c"])
    frame["kind"] = np.array(["<img src=x>", "b&b", "c"])[TRUTH]
    result = tune(KMeans, frame, n_trials=6)
    html = result._repr_mimebundle_()["text/html"]
    assert html == result._repr_html_()
    assert "<table>" in html
    assert "&lt;script&gt;" in html
    assert "<script" not in html
    assert "<img" not in html
    assert "ClusterTuner" in ClusterTuner(KMeans)._repr_mimebundle_()["text/html"]
