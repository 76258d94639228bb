import pickle

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy.spatial.distance import pdist
from sklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering, KMeans

from cvi_tune import plotting, silhouette_samples, tune
from cvi_tune.geometry import Geometry
from tests.samples import ROUTES, draw_blobs, make_route_data

matplotlib.use("agg")
X = draw_blobs(200, spread=1.5)[0]


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def get_marker_offsets(ax, label):
    return (
        next(c for c in ax.collections if c.get_label() == label).get_offsets().tolist()
    )


def test_the_winner_and_rejections_are_marked():
    found = tune(DBSCAN, X, space={"eps": [0.001, 1.0, 2.0], "min_samples": [3, 5]})
    eps, min_samples = found.best_params_["eps"], found.best_params_["min_samples"]
    ax = pyplot.subplot()
    assert found.plot(ax=ax) is ax
    assert get_marker_offsets(ax, "winner") == [[eps, min_samples]]
    assert sorted(get_marker_offsets(ax, "rejected")) == [[0.001, 3], [0.001, 5]]
    assert get_marker_offsets(found.plot("eps"), "winner") == [[eps, found.best_score_]]
    with pytest.raises(ValueError, match="one or two of"):
        found.plot("leaf_size")


def test_categories_label_their_axis():
    ax = tune(AgglomerativeClustering, X, n_trials=24).plot()
    assert {t.get_text() for t in ax.get_yticklabels()} >= {"ward", "single"}


@pytest.mark.parametrize("route", ROUTES, ids=str)
def test_every_kind_of_data_is_drawn(route):
    rows = make_route_data(*route, n=120)[0]
    found = tune(DBSCAN(metric=route[0]), rows, "viasckde", n_trials=10)
    ax = pickle.loads(pickle.dumps(found)).plot_clusters()
    noise, clustered = (c.get_offsets() for c in ax.collections)
    assert (len(noise), len(clustered)) == tuple(np.bincount(found.labels_ >= 0))
    assert np.isfinite(clustered).all()


def test_distances_in_a_plane_are_drawn_exactly():
    D = make_route_data("precomputed", 2, "dense")[0]
    projection = plotting.Projection(Geometry(D, "precomputed"))
    rows = projection.rows
    expected = D[rows][:, rows][np.triu_indices(len(D), 1)]
    assert pdist(projection.points) == pytest.approx(expected, abs=1e-6)


def test_large_data_is_sampled(monkeypatch):
    monkeypatch.setattr(plotting.projection, "_MAX_POINT_COUNT", 50)
    found = tune(KMeans, X, "viasckde", index_params={"sample_weight": [2] * 200})
    assert 40 < found.plot_samples().dataLim.height < 60
    ax = found.plot_clusters()
    assert sum(len(c.get_offsets()) for c in ax.collections) == 50
    assert "50 rows drawn" in ax.get_title().replace("\n", " ")


def test_column_names_stay_text():
    frame = pd.DataFrame(X, columns=[r"$\price$", "<b>age</b>"])
    ax = tune(KMeans, frame, n_trials=4).plot_clusters()
    ax.figure.canvas.draw()  # As mathematics, the first name would raise.
    assert ax.get_ylabel() == "<b>age</b>"


def test_per_row_scores():
    found = tune(KMeans, X, "silhouette", n_trials=6)
    ax = found.plot_samples()
    assert len(ax.collections) == found.best_params_["n_clusters"]
    widest = max(c.get_paths()[0].vertices[:, 0].max() for c in ax.collections)
    assert widest == pytest.approx(silhouette_samples(X, found.labels_).max())
    assert (
        "silhouette" in tune(KMeans, X, "dunn", n_trials=4).plot_samples().get_xlabel()
    )


def test_alternatives_side_by_side():
    found = tune([HDBSCAN, KMeans], X, n_trials=30)
    titles = [ax.get_title() for ax in found.plot_alternatives(2)]
    for title, option in zip(titles[1:], found.alternatives(2), strict=True):
        assert f"{option.n_clusters} clusters" in title
    with pytest.raises(ValueError, match="must hold 3 axes"):
        found.plot_alternatives(2, ax=pyplot.subplots(2)[1])
