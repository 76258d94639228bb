"""Neighbour searches in many dimensions or any metric, by blocked scans.

Rows are put in a bounded number of compact groups, and one scan records every row's
minimum distance to every group. A search then rescans only the groups that could
contain a nearer row. Nothing here needs the triangle inequality.
"""

from collections.abc import Callable

import numpy as np

from cvi_tune._kernels import nearest
from cvi_tune._kernels.runtime import run_in_spans, thread_map
from cvi_tune._memo import Memo
from cvi_tune._typing import FloatArray, IntArray
from cvi_tune.geometry.distances import Distances
from cvi_tune.geometry.scan import (
    TILE_COLUMNS,
    TILE_ROWS,
    Reduction,
    scan_table,
    scan_tables,
    select_evenly_spaced,
)

_MAX_PIVOTS = 96
_ROWS_PER_PIVOT = 200
_ROWS_PER_TASK = 8 * TILE_ROWS  # Fixed, so that ties do not depend on the threads.
_TILE_SIZE = TILE_ROWS * TILE_COLUMNS


class BruteNeighborSearch:
    """Searches that skip groups of rows by a table of minimum distances."""

    def __init__(self, distances: Distances) -> None:
        self._distances = distances
        self.order, self._groups = _group_rows(distances)
        self._starts = np.flatnonzero(np.diff(self._groups, prepend=-1))
        self._members = np.split(self.order, self._starts[1:])
        self._memo = Memo()

    def fill_neighbors(self, distances: FloatArray, indices: IntArray) -> None:
        """Fill sorted neighbour lists that so far hold only each row itself."""
        scan_neighbors(self._distances, self.order, self.order, distances, indices)

    def scan_totals(
        self, transform: Callable[[FloatArray], object], weights: FloatArray
    ) -> FloatArray:
        """Sum each row's transformed distances, and build the table in that scan."""
        one_group = np.zeros(len(self.order), np.intp)
        reductions = [
            Reduction(self._groups, "min"),
            Reduction(one_group, "sum", transform, weights[self.order]),
        ]
        table, sums = scan_tables(self._distances, self.order, reductions)
        self._memo.get("table", lambda: table)
        return sums[0, np.argsort(self.order)]

    def run_query(self, query: nearest.Query) -> None:
        """Improve the query's best partners until they are exact."""
        labels = query.labels[self.order]
        limits = query.best[labels if query.per_label else self.order]
        positions = np.flatnonzero((labels >= 0) & (query.floor[self.order] < limits))
        if not len(positions):
            return
        table = self._memo.get(
            "table",
            lambda: scan_table(self._distances, self.order, self._groups, "min"),
        )
        low = np.minimum.reduceat(
            np.where(labels < 0, len(labels), labels), self._starts
        )
        high = np.maximum.reduceat(labels, self._starts)
        min_core = np.minimum.reduceat(query.core[self.order], self._starts)

        def search_positions(positions: IntArray) -> None:
            rows = self.order[positions]
            first = nearest.find_nearest_groups(
                table, positions, labels[positions], query.same, low, high
            )
            # The nearest group gives a bound that excludes most of the others.
            for is_first_pass in (True, False):
                for g in np.flatnonzero(high >= 0):
                    row_mask = first == g if is_first_pass else first != g
                    summary = low[g], high[g], min_core[g]
                    self._scan_group(
                        query,
                        self._members[g],
                        nearest.select_improvable_rows(
                            query, table[g], positions, rows, row_mask, *summary
                        ),
                    )

        with self._distances.get_threading_context():
            run_in_spans(
                lambda a, b: search_positions(positions[a:b]),
                len(positions),
                # Rows that share a result cannot be split between threads.
                len(positions) if query.per_label else 5000,
            )

    def _scan_group(
        self, query: nearest.Query, members: IntArray, rows: IntArray
    ) -> None:
        if not len(rows):
            return
        columns = members[query.labels[members] >= 0]
        compute_tile = self._distances.make_tile_function(columns)
        step = max(1, _TILE_SIZE // len(columns))
        for start in range(0, len(rows), step):
            block = rows[start : start + step]
            nearest.update_partners(query, compute_tile(block), block, columns)


def scan_neighbors(
    distances: Distances,
    rows: IntArray,
    columns: IntArray,
    reduced: FloatArray,
    indices: IntArray,
) -> None:
    """Merge every column into the sorted lists ``reduced[rows]``, ``indices[rows]``."""

    def scan_rows(start: int) -> None:
        stop = min(start + _ROWS_PER_TASK, len(rows))
        # If columns is rows, near ones come first, so few later ones are inserted.
        rotated = np.roll(columns, -start if columns is rows else 0)
        for first_column in range(0, len(rotated), TILE_COLUMNS):
            tile_columns = rotated[first_column : first_column + TILE_COLUMNS]
            compute_tile = distances.make_tile_function(tile_columns)
            for first_row in range(start, stop, TILE_ROWS):
                tile_rows = rows[first_row : min(first_row + TILE_ROWS, stop)]
                nearest.update_neighbors(
                    compute_tile(tile_rows), tile_rows, tile_columns, reduced, indices
                )

    with distances.get_threading_context():
        list(thread_map(scan_rows, range(0, len(rows), _ROWS_PER_TASK)))


def _group_rows(distances: Distances) -> tuple[IntArray, IntArray]:
    """Sort rows by their nearest pivot; return the order and each position's group."""
    rows = distances.canonical_order
    count = min(_MAX_PIVOTS, distances.n // _ROWS_PER_PIVOT + 1)
    compute_tile = distances.make_tile_function(
        rows[select_evenly_spaced(count, len(rows))]
    )
    blocks = np.array_split(rows, len(rows) // 1024 + 1)
    pivot = np.concatenate([compute_tile(block).argmin(axis=1) for block in blocks])
    by_pivot = np.argsort(pivot, kind="stable")
    pivot = pivot[by_pivot]
    # In many dimensions a few pivots attract most rows, so large groups are split.
    rank = np.arange(len(rows)) - np.searchsorted(pivot, pivot)
    return rows[by_pivot], np.cumsum(rank % (2 * len(rows) // count) == 0) - 1
