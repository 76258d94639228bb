"""The shortest distance between labelled groups of rows, and the longest within."""

import numpy as np

from cvi_tune._kernels.extremes import compute_max_diameter, find_tile_extremes
from cvi_tune._kernels.nearest import Query
from cvi_tune._kernels.runtime import thread_map
from cvi_tune._typing import FloatArray, IntArray
from cvi_tune.geometry.distances import Embedded
from cvi_tune.geometry.geometry import Geometry
from cvi_tune.geometry.neighbors.kd_tree import KDTreeNeighborSearch
from cvi_tune.geometry.scan import TILE_COLUMNS, TILE_ROWS, group_rows


def compute_reduced_separations(
    geometry: Geometry, labels: IntArray, core: FloatArray | None = None
) -> FloatArray:
    """Return each label's minimum ``max(distance, core[i], core[j])`` to another label.

    Cores and results are reduced distances. Negative labels are left out.
    """
    k = labels.max() + 1
    core = np.zeros(geometry.n) if core is None else core
    best = np.full(k, np.inf)
    source, target = np.empty((2, k), np.intp)
    geometry.neighbor_search.run_query(
        Query(labels, False, True, 0.0, core, core, best, source, target)
    )
    return best


def compute_separation_and_diameter(
    geometry: Geometry, labels: IntArray
) -> tuple[float, float]:
    """Return the minimum distance between two labels, and the maximum within one.

    Labels are ``0..k-1``, none unused, or -1 for rows to leave out.
    """
    distances, rows = geometry.distances, np.flatnonzero(labels >= 0)
    if len(rows) <= TILE_COLUMNS:  # One tile costs less than a neighbour search.
        tile = distances.make_tile_function(rows)(rows)
        extremes = find_tile_extremes(tile, labels[rows])
    else:
        extremes = (
            compute_reduced_separations(geometry, labels).min(),
            _compute_reduced_diameter(geometry, labels),
        )
    reduced = np.array(extremes)
    reduced[reduced <= distances.coincident] = 0.0
    separation, diameter = distances.expand(reduced)
    return separation, diameter


def _compute_reduced_diameter(geometry: Geometry, labels: IntArray) -> float:
    distances, neighbor_search = geometry.distances, geometry.neighbor_search
    order = neighbor_search.order[group_rows(labels[neighbor_search.order])]
    sizes = np.bincount(labels[order])
    if isinstance(neighbor_search, KDTreeNeighborSearch) and isinstance(
        distances, Embedded
    ):
        points = distances.points.take(order, axis=0)
        return compute_max_diameter(points, sizes, distances.manhattan)

    def find_strip_maximum(strip: tuple[IntArray, int]) -> float:
        rows, start = strip
        compute_tile = distances.make_tile_function(rows[start:])
        return max(
            compute_tile(rows[offset : offset + TILE_ROWS]).max()
            for offset in range(0, len(rows), TILE_ROWS)
        )

    strips = [
        (rows[: start + TILE_COLUMNS], start)
        for rows in np.split(order, np.cumsum(sizes)[:-1])
        for start in range(0, len(rows), TILE_COLUMNS)
    ]
    with distances.get_threading_context():
        return max(thread_map(find_strip_maximum, strips))
