"""Plots of a search and of its clusterings. They need the ``plot`` extra."""

from cvi_tune.plotting.clusters import draw_clusters
from cvi_tune.plotting.levels import draw_levels
from cvi_tune.plotting.profiles import draw_profiles
from cvi_tune.plotting.projection import Projection, select_drawn_rows
from cvi_tune.plotting.samples import draw_samples
from cvi_tune.plotting.scores import draw_scores
from cvi_tune.plotting.style import Axes, create_axes

__all__ = [
    "Axes",
    "Projection",
    "create_axes",
    "draw_clusters",
    "draw_levels",
    "draw_profiles",
    "draw_samples",
    "draw_scores",
    "select_drawn_rows",
]
