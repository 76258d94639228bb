"""The blocked pairwise reducer: every pair once, in memory linear in the rows."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from cvi_tune._kernels.reducers import min_by_group, sum_by_group
from cvi_tune._kernels.runtime import get_thread_count, thread_map
from cvi_tune._typing import FloatArray, IntArray
from cvi_tune.geometry.distances import Distances

#: A tile of this shape stays in the second-level cache.
TILE_ROWS, TILE_COLUMNS = 128, 384
# Per thread. It bounds the memory of results that have not been consumed yet.
_MAX_PENDING_STRIPS = 16

Operation = Literal["sum", "sum of roots", "min"]


class Strip(NamedTuple):
    """The pairs between positions ``start:stop`` and all positions before ``stop``."""

    start: int
    stop: int
    #: ``[g, j]``: position ``start + j`` reduced over group ``g``, up to ``stop``.
    column_results: FloatArray
    #: ``[s, i]``: position ``i < start`` reduced over this strip's part of its
    #: ``s``-th group. The strip's groups are the last ones of ``column_results``.
    row_results: FloatArray


class Reduction(NamedTuple):
    """One reduction of each position's distances, by the group of the other row."""

    #: Each position's group: ascending from 0, with none skipped.
    groups: IntArray
    operation: Operation
    #: Changes a tile of reduced distances in place, such as ``distances.expand``.
    transform: Callable[[FloatArray], object] | None = None
    #: Each position's weight in a sum.
    weights: FloatArray | None = None

    @property
    def identity(self) -> float:
        """The result of reducing no values."""
        return np.inf if self.operation == "min" else 0.0


class _StripReducer:
    """Accumulates one reduction over the tiles of one strip."""

    def __init__(self, reduction: Reduction, start: int, stop: int) -> None:
        self._reduction, self._start, self._stop = reduction, start, stop
        groups, weights = reduction.groups, reduction.weights
        self._weights = np.ones(stop) if weights is None else weights
        strip_groups = np.arange(groups[start], groups[stop - 1] + 2)
        self._bounds = np.searchsorted(groups[start:stop], strip_groups)
        shape = strip_groups[-1], stop - start
        self._column_results = np.full(shape, reduction.identity)
        self._row_results = np.empty((len(strip_groups) - 1, stop))

    def add_tile(self, tile: FloatArray, first: int) -> None:
        """Transform, in place, and reduce the tile whose rows start at ``first``."""
        groups, operation, transform, _ = self._reduction
        if transform is not None:
            transform(tile)
        if first == self._start:
            np.fill_diagonal(tile, self._reduction.identity)
        results = self._column_results, self._row_results
        arguments = tile, first, groups, self._bounds, *results
        if operation == "min":
            min_by_group(*arguments)
        else:
            column_weights = self._weights[self._start : self._stop]
            take_roots = operation == "sum of roots"
            sum_by_group(*arguments, self._weights, column_weights, take_roots)

    def get_strip(self) -> Strip:
        """Return the results."""
        row_results = self._row_results[:, : self._start]
        return Strip(self._start, self._stop, self._column_results, row_results)


def get_rows_per_tile(n_columns: int) -> int:
    """Return the height of a tile that fits in cache, and at least 32."""
    return max(32, TILE_ROWS * TILE_COLUMNS // n_columns)


def group_rows(labels: IntArray) -> IntArray:
    """Return the row indices sorted stably by label, excluding the label -1."""
    keys = labels.astype(np.min_scalar_type(-labels.max() - 2))  # For a radix sort.
    return np.argsort(keys, kind="stable")[np.count_nonzero(keys < 0) :]


def scan_strips(
    distances: Distances, order: IntArray, reductions: Sequence[Reduction]
) -> Iterator[list[Strip]]:
    """Yield one strip for each reduction, computing every distance once.

    Strips are computed on threads and yielded in order, so totals do not depend on
    the number of threads.

    Parameters
    ----------
    distances : Distances
        The source of tiles.
    order : ndarray
        The rows to scan. Everything else is by position in this array.
    reductions : sequence of Reduction
        Applied to each tile in turn, so only the last may have a ``transform``.
    """

    def reduce_strip(start: int) -> list[Strip]:
        stop = min(start + TILE_COLUMNS, len(order))
        reducers = [_StripReducer(reduction, start, stop) for reduction in reductions]
        compute_tile = distances.make_tile_function(order[start:stop])
        # Square tiles: fewer calls and larger products outweigh the cache misses.
        for first in range(0, stop, TILE_COLUMNS):
            tile = compute_tile(order[first : first + TILE_COLUMNS])
            for reducer in reducers:
                reducer.add_tile(tile, first)
        return [reducer.get_strip() for reducer in reducers]

    starts = range(0, len(order), TILE_COLUMNS)
    batch_size = _MAX_PENDING_STRIPS * get_thread_count()
    with distances.get_threading_context():
        for offset in range(0, len(starts), batch_size):
            yield from thread_map(reduce_strip, starts[offset : offset + batch_size])


def scan_tables(
    distances: Distances, order: IntArray, reductions: Sequence[Reduction]
) -> list[FloatArray]:
    """Collect ``scan_strips`` into one table of groups by positions per reduction."""
    tables = [
        np.full((reduction.groups[-1] + 1, len(order)), reduction.identity)
        for reduction in reductions
    ]
    for strips in scan_strips(distances, order, reductions):
        for reduction, table, strip in zip(reductions, tables, strips, strict=True):
            start, stop, column_results, row_results = strip
            table[: len(column_results), start:stop] = column_results
            previous = table[reduction.groups[start] : len(column_results), :start]
            combine = np.minimum if reduction.operation == "min" else np.add
            combine(previous, row_results, out=previous)
    return tables


def scan_table(
    distances: Distances,
    order: IntArray,
    groups: IntArray,
    operation: Operation,
    transform: Callable[[FloatArray], object] | None = None,
    weights: FloatArray | None = None,
) -> FloatArray:
    """Return the table of groups by positions of a single ``Reduction``."""
    reduction = Reduction(groups, operation, transform, weights)
    return scan_tables(distances, order, [reduction])[0]


def scan_totals(
    distances: Distances,
    order: IntArray,
    transform: Callable[[FloatArray], object],
    weights: FloatArray | None = None,
) -> FloatArray:
    """Sum each position's transformed distances to all the others."""
    one_group = np.zeros(len(order), np.intp)
    return scan_table(distances, order, one_group, "sum", transform, weights)[0]


def select_evenly_spaced(count: int, n: int) -> IntArray:
    """Return the middles of ``count`` equal parts of ``range(n)``."""
    return (2 * np.arange(count) + 1) * n // (2 * count)
