"""Approximate neighbours: candidates from small blocks, then a search on their graph.

Points are float32 and distances are squared. Lists are sorted, and unfilled entries
have an infinite distance. A kernel writes only the lists of the rows that it is given,
so results do not depend on how rows are divided between threads.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cvi_tune._kernels.runtime import inlined, kernel
from cvi_tune._kernels.vectors import (
    compute_integer_dot,
    compute_squared_distance,
    prefetch_row,
)
from cvi_tune._typing import BoolArray, Float32Array, IndexArray

#: Following several points' edges at once lets their cache misses overlap.
BATCH_SIZE = 4
# How many candidates ahead to prefetch.
_CODE_LOOKAHEAD, _VALUE_LOOKAHEAD = 8, 2


class Points(NamedTuple):
    """Padded rows, with an int8 copy that rules out most candidates.

    The search is limited by memory bandwidth, and the copy needs a quarter of it.
    """

    values: Float32Array
    codes: NDArray[np.int8]
    #: Per row: the factor that scales its codes to its values, the squared norm of the
    #: scaled codes, and an upper bound of their distance from the values.
    statistics: Float32Array


@inlined
def _insert_neighbor(
    distances: Float32Array, indices: IndexArray, row: int, distance: float, index: int
) -> None:
    """Replace the last entry of a list, and keep the list sorted."""
    rank, one = np.uintp(distances.shape[1] - 1), np.uintp(1)
    while rank and distances[row, rank - one] > distance:
        distances[row, rank] = distances[row, rank - one]
        indices[row, rank] = indices[row, rank - one]
        rank -= one
    distances[row, rank], indices[row, rank] = distance, index


@kernel
def merge_block(
    products: Float32Array,
    row_norms: Float32Array,
    column_norms: Float32Array,
    rows: IndexArray,
    columns: IndexArray,
    distances: Float32Array,
    indices: IndexArray,
) -> None:
    """Merge a block of dot products into the rows' lists."""
    last = distances.shape[1] - 1
    for i in range(len(rows)):
        row, row_norm = rows[i], row_norms[i]
        limit = distances[row, last]
        for j in range(len(columns)):
            products[i, j] = row_norm + column_norms[j] - np.float32(2) * products[i, j]
        for j in range(len(columns)):
            if products[i, j] < limit:
                is_listed = False
                for rank in range(last + 1):
                    is_listed |= indices[row, rank] == columns[j]
                if not is_listed:
                    _insert_neighbor(
                        distances, indices, row, products[i, j], columns[j]
                    )
                    limit = distances[row, last]


@kernel
def add_reverse_edges(edges: IndexArray, counts: IndexArray, width: int) -> None:
    """Append to each row of ``edges`` the rows that list it, nearest ranks first.

    The first ``width`` columns hold the lists, and ``counts`` starts as ``width``.
    """
    for rank in range(width):
        for row in range(len(edges)):
            other = edges[row, rank]
            if counts[other] < edges.shape[1]:
                is_listed = False
                for j in range(width):
                    is_listed |= edges[other, j] == np.uint32(row)
                edges[other, counts[other]] = row
                counts[other] += not is_listed


@inlined
def _compress_candidates(candidates: IndexArray, is_kept: BoolArray, count: int) -> int:
    # In the loops that set is_kept, this store would stall the loads that follow it.
    kept_count = 0
    for j in range(count):
        candidate, step = candidates[j], is_kept[j]
        candidates[np.uintp(kept_count)] = candidate
        kept_count += step
    return kept_count


@kernel
def search_graph(
    points: Points,
    edges: IndexArray,
    counts: IndexArray,
    queries: Points,
    seeds: IndexArray,
    distances: Float32Array,
    indices: IndexArray,
    states: IndexArray,
    candidates: IndexArray,
    is_kept: BoolArray,
) -> None:
    """Fill each query's list by a best-first search that starts from its seeds.

    The search ends when every listed point's edges have been followed. ``states``
    starts as a zero for each point, and ``candidates`` and ``is_kept`` are scratch.
    """
    values, codes, statistics = points
    query_values, query_codes, query_statistics = queries
    width = distances.shape[1]
    for query in range(len(seeds)):
        visited, expanded = np.uint32(2 * query + 1), np.uint32(2 * query + 2)
        scale, norm = query_statistics[query, 0], query_statistics[query, 1]
        count = seeds.shape[1]
        for j in range(count):
            candidates[j] = seeds[query, j]
            states[candidates[j]] = visited
        while True:
            for j in range(-_VALUE_LOOKAHEAD, count):
                if j + _VALUE_LOOKAHEAD < count:
                    prefetch_row(values, candidates[j + _VALUE_LOOKAHEAD])
                if j < 0:
                    continue
                other = candidates[j]
                distance = compute_squared_distance(query_values, query, values, other)
                if distance < distances[query, width - 1]:
                    prefetch_row(edges, other)
                    _insert_neighbor(distances, indices, query, distance, other)

            batch_size, count = 0, 0
            for rank in range(width):
                if batch_size == BATCH_SIZE or distances[query, rank] == np.inf:
                    break
                node = indices[query, rank]
                if states[node] != expanded:
                    states[node] = expanded
                    batch_size += 1
                    for j in range(counts[node]):
                        candidates[np.uintp(count + j)] = edges[node, j]
                    count += counts[node]
            for j in range(count):
                state = states[candidates[j]]
                states[candidates[j]] = visited + (state == expanded)
                is_kept[j] = state < visited
            count = _compress_candidates(candidates, is_kept, count)
            if not batch_size:
                if distances[query, width - 1] < np.inf:
                    break
                # The seeds' component is too small to fill the list.
                other = indices[query, 0]
                while states[other] >= visited:
                    other = np.uint32((other + 1) % len(states))
                candidates[0], states[other], count = other, visited, 1

            # By the triangle inequality, the points dropped here cannot enter the list.
            radius = math.sqrt(distances[query, width - 1]) + query_statistics[query, 2]
            for j in range(-_CODE_LOOKAHEAD, count):
                if j + _CODE_LOOKAHEAD < count:
                    prefetch_row(codes, candidates[j + _CODE_LOOKAHEAD])
                if j < 0:
                    continue
                other = candidates[j]
                dot = np.float32(compute_integer_dot(query_codes, query, codes, other))
                dot *= scale * statistics[other, 0]
                limit = radius + statistics[other, 2]
                square = norm + statistics[other, 1] - dot - dot
                is_kept[j] = square <= limit * limit
            count = _compress_candidates(candidates, is_kept, count)
