"""Validated data, its metric, and lazily built structures that need no labels."""

from cvi_tune.geometry.geometry import Geometry
from cvi_tune.geometry.knn_graph import KNNGraph
from cvi_tune.geometry.metric import Metric
from cvi_tune.geometry.neighbors.base import Neighbors
from cvi_tune.geometry.spanning import SpanningTree

__all__ = ["Geometry", "KNNGraph", "Metric", "Neighbors", "SpanningTree"]
