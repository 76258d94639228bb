"""Kernel density at every row, without the normalising constant."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from cvi_tune._kernels.density import (
    SPACING,
    STENCIL,
    apply_gaussian,
    gather_from_grid,
    spread_to_grid,
)
from cvi_tune._kernels.exponential import LOG2_E, exp2_in_place
from cvi_tune._kernels.runtime import run_in_spans, thread_map
from cvi_tune._typing import BoolArray, FloatArray, IntArray
from cvi_tune.geometry.distances import Differences, Distances, Embedded
from cvi_tune.geometry.neighbors.base import NeighborSearch
from cvi_tune.geometry.neighbors.brute import BruteNeighborSearch
from cvi_tune.geometry.scan import scan_totals

#: In bandwidths, the distance beyond which each kernel is below 1e-21.
KERNEL_RADII = {
    "gaussian": 10.0,
    "tophat": 1.0,
    "epanechnikov": 1.0,
    "exponential": 50.0,
    "linear": 1.0,
    "cosine": 1.0,
}
_COMPACT_KERNELS: dict[str, Callable[[FloatArray], Any]] = {
    "tophat": lambda u: u < 1,
    "epanechnikov": lambda u: 1 - u * u,
    "linear": lambda u: 1 - u,
    "cosine": lambda u: np.sin(np.pi / 2 * (1 - u)),
}
_MAX_GRID_CELLS = 2**21
_GRID_COPIES = 4  # Fixed, so that sums do not depend on the number of threads.
_MIN_SPLIT_ROWS = 1500


def compute_leave_one_out_density(
    distances: Distances,
    bandwidth: float,
    kernel: str,
    weights: FloatArray,
    neighbor_search: NeighborSearch | None = None,
) -> FloatArray:
    """Sum the weighted kernel at each row over all other rows.

    A row's own term is its weight. It is excluded because in many dimensions the
    other terms are below its rounding error. Rows of zero weight get zero.

    A brute-force ``neighbor_search`` builds its table in the same scan of all pairs.
    """
    order = distances.canonical_order
    rows = order[weights[order] > 0]
    transform = partial(_apply_kernel, distances, bandwidth, kernel)
    density = np.zeros(distances.n)

    def sum_pairs(rows: IntArray) -> FloatArray:
        is_complete = len(rows) == distances.n
        if is_complete and isinstance(neighbor_search, BruteNeighborSearch):
            return neighbor_search.scan_totals(transform, weights)[rows]
        return scan_totals(distances, rows, transform, weights[rows])

    if not isinstance(distances, Differences):
        density[rows] = sum_pairs(rows)
        return density

    supports_grid = kernel == "gaussian" and distances.name == "euclidean"
    step = SPACING * bandwidth / distances.unit
    radius = distances.bound_coordinate_difference(KERNEL_RADII[kernel] * bandwidth)
    regions = [(rows, np.ones(len(rows), bool))]
    while regions:
        rows, query_mask = regions.pop()
        coordinates = np.ascontiguousarray(distances.points.take(rows, axis=0).T)
        if supports_grid and _is_grid_cheaper(coordinates, step):
            sums = _sum_on_grid(coordinates, step, weights[rows])
        elif halves := list(_split_region(coordinates, rows, query_mask, radius)):
            regions += halves
            continue
        else:
            sums = sum_pairs(rows)
        density[rows[query_mask]] = sums[query_mask]
    return density


def _apply_kernel(
    distances: Distances, bandwidth: float, kernel: str, tile: FloatArray
) -> None:
    values = tile.reshape(-1)
    if (
        kernel == "gaussian"
        and isinstance(distances, Embedded)
        and distances.name == "euclidean"
    ):  # The tile already holds squared distances.
        scale = min(distances.unit / bandwidth, 1e150)
        apply_gaussian(values, -LOG2_E / 2 * scale**2)
        return
    distances.expand(values)
    values /= bandwidth
    if kernel == "gaussian":
        apply_gaussian(np.square(values, out=values), -LOG2_E / 2)
    elif kernel == "exponential":
        exp2_in_place(values, -LOG2_E)
    else:
        values[:] = _COMPACT_KERNELS[kernel](np.minimum(values, 1, out=values))


def _split_region(
    coordinates: FloatArray, rows: IntArray, query_mask: BoolArray, radius: float
) -> Iterator[tuple[IntArray, BoolArray]]:
    """Yield each half of the query rows, with the rows within ``radius`` of it.

    Yields nothing unless the split reduces the number of pairs.
    """
    if len(rows) < _MIN_SPLIT_ROWS:
        return
    queries = coordinates[:, query_mask]
    axis = np.ptp(queries, axis=1).argmax()
    low, high = queries[axis].min(), queries[axis].max()
    values, middle = coordinates[axis], (low + high) / 2
    near_left = (low - radius <= values) & (values <= middle + radius)
    near_right = (middle - radius <= values) & (values <= high + radius)
    pairs = float(near_left.sum()) ** 2 + float(near_right.sum()) ** 2
    if high - low > 2 * radius and low < middle and pairs <= len(rows) ** 2:
        yield rows[near_left], (query_mask & (values < middle))[near_left]
        yield rows[near_right], (query_mask & (values >= middle))[near_right]


def _is_grid_cheaper(coordinates: FloatArray, step: float) -> bool:
    n_features, n = coordinates.shape
    if n_features > 3:
        return False
    with np.errstate(over="ignore"):
        n_cells = np.prod(np.ptp(coordinates, axis=1) / step + STENCIL + 1)
    # Measured costs, in units of one pair of a direct sum.
    cost = n * (500 + STENCIL**n_features / 3) + 4 * n_cells
    return bool(n_cells <= _MAX_GRID_CELLS and cost < n * n / 2)


def _sum_on_grid(
    coordinates: FloatArray, step: float, weights: FloatArray
) -> FloatArray:
    coordinates = (coordinates - coordinates.min(axis=1, keepdims=True)) / step
    shape = [int(maximum) + STENCIL for maximum in coordinates.max(axis=1)]
    strides = np.cumprod([1, *shape, 1])
    points, n = np.ascontiguousarray(coordinates.T), len(weights)

    def spread_part(part: int) -> FloatArray:
        span = slice(part * n // _GRID_COPIES, (part + 1) * n // _GRID_COPIES)
        grid = np.zeros(strides[-1])
        spread_to_grid(points[span], weights[span], strides, grid)
        return grid

    grid = np.sum(list(thread_map(spread_part, range(_GRID_COPIES))), axis=0)
    sums = np.empty(n)

    def gather_span(start: int, stop: int) -> None:
        gather_from_grid(points[start:stop], strides, grid, sums[start:stop])

    run_in_spans(gather_span, n, 1000)
    return np.maximum(sums - weights, 0)
