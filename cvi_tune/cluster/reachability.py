"""Core distances and mutual-reachability trees of rows that may have weights."""

from collections.abc import Iterable

import numpy as np

from cvi_tune._kernels.cuts import compute_joining_distances
from cvi_tune._kernels.runtime import thread_map
from cvi_tune._memo import Memo
from cvi_tune._typing import FloatArray
from cvi_tune.geometry import Geometry, Neighbors, SpanningTree
from cvi_tune.geometry.spanning import build_spanning_tree

_CACHED_WEIGHTED_TREES = 16
_MIN_WEIGHTED_WIDTH = 8


class Reachability:
    """The structures behind DBSCAN and HDBSCAN, for each ``min_samples``.

    A row is a core row once its neighbours, itself included, weigh ``min_samples``.
    """

    def __init__(self, geometry: Geometry, sample_weight: FloatArray | None) -> None:
        self.geometry, self.sample_weight = geometry, sample_weight
        self._memo = Memo(_CACHED_WEIGHTED_TREES)

    def supports(self, min_samples: int) -> bool:
        """Tell whether neighbour lists of a permitted width give core distances."""
        return min_samples >= 1 and self._get_width(min_samples) is not None

    def get_neighbor_lists(self, min_samples: int) -> Neighbors:
        """Return lists, in reduced distances, that reach every core distance."""
        width = self._get_width(min_samples) or self.geometry.max_neighbors
        return self.geometry.get_neighbor_lists(width)

    def get_tree(self, min_samples: int) -> SpanningTree:
        """Return the minimum spanning tree of mutual reachability."""
        if self.sample_weight is None:
            return self.geometry.get_spanning_tree(min_samples)
        return self._memo.get(min_samples, lambda: self._build_tree(min_samples))

    def build_trees(self, min_samples: Iterable[int]) -> None:
        """Search for neighbours once, then build several trees on all threads."""
        if distinct := list(dict.fromkeys(min_samples)):
            self.get_neighbor_lists(max(distinct))
            list(thread_map(self.get_tree, distinct))

    def compute_core_distances(self, min_samples: int) -> FloatArray:
        """Return the least eps at which each row is a core row."""
        return self.geometry.distances.expand(self._compute_cores(min_samples))

    def compute_joining_distances(self, min_samples: int) -> FloatArray:
        """Return the least eps at which DBSCAN does not label each row as noise."""
        lists = self.get_neighbor_lists(min_samples)
        reduced = compute_joining_distances(*lists, self._compute_cores(min_samples))
        return self.geometry.distances.expand(reduced)

    def _get_width(self, min_samples: int) -> int | None:
        """Return the list width that reaches ``min_samples``, or None if too wide."""
        limit, weights = self.geometry.max_neighbors, self.sample_weight
        if weights is None:
            return min_samples if min_samples <= limit else None

        def find_width() -> int | None:
            width = _MIN_WEIGHTED_WIDTH
            while True:
                width = min(width, limit)
                indices = self.geometry.get_neighbor_lists(width).indices[:, :width]
                if weights[indices].sum(axis=1).min() >= min_samples:
                    return width
                if width == limit:
                    return None
                width += width // 2

        return self._memo.get(("width", min_samples), find_width)

    def _compute_cores(self, min_samples: int) -> FloatArray:
        """Return the reduced core distances."""
        distances, indices = self.get_neighbor_lists(min_samples)
        if self.sample_weight is None:
            return distances[:, min_samples - 1].copy()
        width = self._get_width(min_samples)
        totals = np.cumsum(self.sample_weight[indices[:, :width]], axis=1)
        columns = (totals >= min_samples).argmax(axis=1)
        return distances[np.arange(len(distances)), columns]

    def _build_tree(self, min_samples: int) -> SpanningTree:
        geometry = self.geometry
        return build_spanning_tree(
            geometry.neighbor_search,
            self._compute_cores(min_samples),
            self.get_neighbor_lists(min_samples),
            self._get_width(min_samples) or geometry.max_neighbors,
            geometry.distances.expand,
        )
