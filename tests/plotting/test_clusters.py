from itertools import pairwise

import numpy as np
import pytest
import sklearn
from matplotlib import pyplot
from sklearn.datasets import make_blobs
from sklearn.metrics import silhouette_score
from sklearn.neighbors import kneighbors_graph

from cvi_tune.geometry import Geometry
from cvi_tune.plotting import Projection, draw_clusters, select_drawn_rows
from cvi_tune.plotting.style import make_cluster_colors

X, LABELS = make_blobs(300, 3, centers=10 * np.eye(3), random_state=0)


def test_clusters_are_numbered_by_their_labels(ax):
    projection = Projection(Geometry(X))
    draw_clusters(ax, projection, 10 * LABELS, "title")
    assert sorted(text.get_text() for text in ax.texts) == ["0", "10", "20"]
    for text in ax.texts:
        (row,) = projection.rows[(projection.points == text.xy).all(axis=1)]
        assert str(10 * LABELS[row]) == text.get_text()


@pytest.mark.parametrize("cluster_count", [3, 25, 2000])
def test_colors_are_not_repeated(cluster_count):
    colors = make_cluster_colors(np.ones(cluster_count, int))
    assert len(np.unique(colors, axis=0)) == cluster_count


def test_hot_spots_get_a_marker(ax):
    rng = np.random.default_rng(0)
    spots = np.array([[60.1, 24.9], [60.3, 25.2]])
    degrees = np.r_[
        rng.normal(spots.repeat(50, 0), 1e-4), rng.normal(spots[0], 0.2, (200, 2))
    ]
    labels = np.repeat([0, 1, -1], [50, 50, 200])
    draw_clusters(
        ax, Projection(Geometry(np.radians(degrees), "haversine")), labels, ""
    )
    markers = np.array([line.get_xydata()[0] for line in ax.lines])
    assert markers == pytest.approx(spots[:, ::-1], abs=1e-3)


@pytest.mark.usefixtures("ax")
def test_titles_of_adjacent_panels_do_not_overlap():
    figure, panels = pyplot.subplots(1, 3, figsize=(10, 4))
    title = "HDBSCAN(min_cluster_size=15, min_samples=5, alpha=1.0, leaf_size=40): 0.81"
    for panel in panels:
        draw_clusters(panel, Projection(Geometry(X)), LABELS, title)
    figure.canvas.draw()
    extents = [panel.title.get_window_extent() for panel in panels]
    assert all(left.x1 < right.x0 for left, right in pairwise(extents))


def test_pandas_output_setting_is_ignored(ax):
    with sklearn.config_context(transform_output="pandas"):
        draw_clusters(ax, Projection(Geometry(X)), LABELS, "title")
    assert len(ax.collections[1].get_offsets()) == 300


def test_sparse_graph_projection_separates_clusters():
    graph = kneighbors_graph(X, 10, mode="distance")
    projection = Projection(Geometry(graph, "precomputed"))
    assert silhouette_score(projection.points, LABELS[projection.rows]) > 0.4


def test_sample_includes_the_smallest_clusters():
    labels = np.r_[np.arange(1, 21), np.zeros(200_000, int)]
    rows = select_drawn_rows(len(labels), labels)
    assert len(set(rows)) == 20_000
    assert len(set(labels[rows])) == 21
