"""The query that both exact searches run, and the brute-force search's kernels."""

from typing import NamedTuple

import numpy as np

from cvi_tune._kernels.runtime import inlined, kernel
from cvi_tune._typing import BoolArray, FloatArray, IntArray


class Query(NamedTuple):
    """A search for each row's nearest partner, updated in place.

    A pair costs ``max(distance, core[i], core[j])``. Rows with a negative label
    neither search nor are found.
    """

    labels: IntArray
    #: Partners have the same label and another position; if False, another label.
    same: bool
    #: Results are kept per label instead of per row.
    per_label: bool
    #: Distances up to this count as the same position.
    coincident: float
    core: FloatArray
    #: Per row, a lower bound of the cost. A row searches if it is below ``best``.
    floor: FloatArray
    best: FloatArray
    source: IntArray
    target: IntArray


@inlined
def may_hold_partner(low: int, high: int, label: int, same: bool) -> bool:
    """Tell whether rows whose labels span ``low..high`` can include a partner."""
    if same:
        return low <= label <= high
    return high >= 0 and (low != label or high != label)


@inlined
def is_partner(other: int, label: int, same: bool) -> bool:
    """Tell whether a row labelled ``other`` qualifies."""
    return other >= 0 and (other == label) == same


@kernel
def update_neighbors(
    tile: FloatArray,
    rows: IntArray,
    columns: IntArray,
    distances: FloatArray,
    indices: IntArray,
) -> None:
    """Update the rows' sorted lists, whose first entries are below any distance."""
    last, one = np.uintp(distances.shape[1] - 1), np.uintp(1)
    for i in range(len(rows)):
        row = np.uintp(rows[i])
        limit = distances[row, last]
        for j in range(len(columns)):
            if tile[i, j] < limit and columns[j] != rows[i]:
                rank = last
                while distances[row, rank - one] > tile[i, j]:
                    distances[row, rank] = distances[row, rank - one]
                    indices[row, rank] = indices[row, rank - one]
                    rank -= one
                distances[row, rank], indices[row, rank] = tile[i, j], columns[j]
                limit = distances[row, last]


@kernel
def find_nearest_groups(
    table: FloatArray,
    positions: IntArray,
    labels: IntArray,
    same: bool,
    low: IntArray,
    high: IntArray,
) -> IntArray:
    """Find, for each position, the closest group that may hold a partner."""
    min_bounds = np.full(len(positions), np.inf)
    nearest_groups = np.full(len(positions), -1)
    for g in range(len(table)):
        for i in range(len(positions)):
            bound = table[g, np.uintp(positions[i])]
            if bound < min_bounds[i] and may_hold_partner(
                low[g], high[g], labels[i], same
            ):
                min_bounds[i], nearest_groups[i] = bound, g
    return nearest_groups


@kernel
def select_improvable_rows(
    query: Query,
    bounds: FloatArray,
    positions: IntArray,
    rows: IntArray,
    row_mask: BoolArray,
    low: int,
    high: int,
    min_core: float,
) -> IntArray:
    """Select the masked rows whose best a scan of one group might improve."""
    labels, same, per_label, _, _, floor, best, _, _ = query
    selected, count = np.empty(len(rows), np.intp), 0
    for i in range(len(rows)):
        if not row_mask[i]:
            continue
        row = np.uintp(rows[i])
        limit = best[np.uintp(labels[row]) if per_label else row]
        bound = max(bounds[np.uintp(positions[i])], floor[row], min_core)
        if bound < limit and may_hold_partner(low, high, labels[row], same):
            selected[count] = row
            count += 1
    return selected[:count]


@kernel
def update_partners(
    query: Query, tile: FloatArray, rows: IntArray, columns: IntArray
) -> None:
    """Update the rows' best partners from one tile."""
    labels, same, per_label, coincident, core, _, best, source, target = query
    for i, row in enumerate(rows):
        slot = labels[row] if per_label else row
        limit = best[slot]
        for j in range(len(columns)):
            distance = tile[i, j]
            if distance >= limit or (same and distance <= coincident):
                continue
            cost = max(distance, core[row], core[columns[j]])
            if cost < limit and is_partner(labels[columns[j]], labels[row], same):
                limit = best[slot] = cost
                source[slot], target[slot] = row, columns[j]
