"""Approximate Euclidean and cosine neighbours, in time nearly linear in the rows.

A few random partitions give each row candidates, by one matrix product per block. A
best-first search on the graph of those candidates then improves the lists. The number
of partitions and the beam width are the least that reach a target recall on a sample.
"""

from typing import NamedTuple

import numpy as np

from cvi_tune._kernels import graph_search
from cvi_tune._kernels.graph_search import Points
from cvi_tune._kernels.runtime import limit_blas_threads, run_in_spans, thread_map
from cvi_tune._memo import Memo
from cvi_tune._typing import Float32Array, IndexArray, IntArray
from cvi_tune.geometry.distances import get_rows_per_chunk
from cvi_tune.geometry.duplicates import DistinctRows
from cvi_tune.geometry.neighbors.base import Neighbors
from cvi_tune.geometry.neighbors.encoding import (
    PointEncoder,
    allocate_aligned,
    quantize_points,
)
from cvi_tune.geometry.neighbors.partition import partition_rows
from cvi_tune.geometry.scan import select_evenly_spaced

#: The width of the stored lists, each row itself included.
LIST_WIDTH = 24

_MAX_PARTITION_COUNT = 6
_TARGET_CANDIDATE_RECALL = 0.68
_CANDIDATE_WIDTH = 16
_MAX_DEGREE = 48
_BEAM_WIDTHS = (LIST_WIDTH, 28, 34, 48)
_MAX_ROUNDS = 3
_TARGET_RECALL = 0.925
# Below this the data is like isotropic noise, on which more rounds gain little.
_MIN_USEFUL_RECALL = 0.5
_RECALL_SAMPLE_SIZE = 256
_QUERY_BLOCK_COUNT = 2
_QUERY_BEAM_WIDTH = 12
_ROWS_PER_TASK = 512
_NO_INDEX = np.iinfo(np.uint32).max


class _Lists(NamedTuple):
    """Sorted squared distances, and the points that they lead to."""

    distances: Float32Array
    indices: IndexArray


class _Graph(NamedTuple):
    """Point ``i`` has the edges ``edges[i, :counts[i]]``."""

    edges: IndexArray
    counts: IndexArray


class ApproximateNeighborSearch:
    """Neighbours among the distinct rows of dense data. Indices refer to their groups.

    Results depend on the rows' values alone, and not on their order or the threads.
    Distances have the precision of float32.

    Parameters
    ----------
    data : ndarray
        The validated features.
    metric_name : {"euclidean", "cosine"}
        The metric.
    distinct : DistinctRows
        The groups of equal rows in ``data``.
    state : tuple of ndarray, optional
        The ``state`` of an earlier search on the same data, which saves repeating it.
    """

    def __init__(
        self,
        data: np.ndarray,
        metric_name: str,
        distinct: DistinctRows,
        state: tuple[np.ndarray, ...] | None = None,
    ) -> None:
        rows = distinct.representatives
        self._encoder = PointEncoder(data, metric_name, rows)
        self._memo = Memo()
        if state is None:
            self._build_lists(self._encoder.encode_rows(data, rows))
        else:
            self._order, self._block_starts, *lists = state
            self._lists = _Lists(*lists)
            values = self._encoder.encode_rows(data, rows[self._order])
            self._points = quantize_points(values)

    @property
    def state(self) -> tuple[np.ndarray, ...]:
        """The arrays that are expensive to compute again."""
        return self._order, self._block_starts, *self._lists

    def find_neighbors(self, k: int) -> Neighbors:
        """Return each group's ``k`` nearest groups, or all of them, itself first."""
        n, lists = len(self._order), self._lists
        k = min(k, n)
        if k > LIST_WIDTH:
            lists = self._memo.get(
                k, lambda: self._search_from_lists(self._points, lists.indices, k)
            )
        return self._decode_lists(lists, k, self._order)

    def query_neighbors(self, X: np.ndarray, k: int) -> Neighbors:
        """Return the ``k`` nearest groups, or all of them, to each row of ``X``."""
        n = len(self._order)
        values = self._encoder.encode_rows(X, np.arange(len(X)))
        with limit_blas_threads():
            nearest_blocks = self._find_nearest_blocks(values)
            # Consecutive queries then read the same points, which stay in cache.
            order = np.argsort(nearest_blocks[:, 0], kind="stable")
            values, nearest_blocks = _take_aligned(values, order), nearest_blocks[order]
            seeds = self._scan_blocks(values, nearest_blocks)
        beam_width = min(max(k, _QUERY_BEAM_WIDTH), n)
        lists = self._search_from_lists(quantize_points(values), seeds, beam_width)
        return self._decode_lists(lists, min(k, n), order)

    def _build_lists(self, values: Float32Array) -> None:
        rows = np.arange(len(values), dtype=np.uint32)
        with limit_blas_threads():
            # Points are stored block by block, so that neighbours are close in memory.
            blocks = partition_rows(values, rows, seed=0)
            self._order = np.concatenate(blocks)
            self._block_starts = np.cumsum([0, *map(len, blocks[:-1])])
            values = _take_aligned(values, self._order)
            sample, exact = _search_sample_exactly(values)
            candidates = _collect_candidates(values, self._get_blocks(), sample, exact)
        self._points = quantize_points(values)
        self._lists = _refine_lists(self._points, candidates, sample, exact)

    def _get_blocks(self) -> list[IndexArray]:
        rows = np.arange(len(self._order), dtype=np.uint32)
        return np.split(rows, self._block_starts[1:])

    def _find_nearest_blocks(self, queries: Float32Array) -> IndexArray:
        """Return the blocks whose centroids are nearest to each query."""
        values = self._points.values
        centroids = self._memo.get(
            "centroids",
            lambda: np.stack([values[b].mean(axis=0) for b in self._get_blocks()]),
        )
        lists = _make_lists(len(queries), min(_QUERY_BLOCK_COUNT, len(centroids)))
        rows = np.arange(len(queries), dtype=np.uint32)
        columns = np.arange(len(centroids), dtype=np.uint32)
        _merge_blocks(queries, centroids, [(rows, columns)], lists)
        return lists.indices

    def _scan_blocks(self, queries: Float32Array, blocks: IndexArray) -> IndexArray:
        """Return each query's nearest points in the blocks that its row lists."""
        lists = _make_lists(len(queries), min(_QUERY_BEAM_WIDTH, len(self._order)))
        members = self._get_blocks()
        for column in blocks.T:
            by_block = np.argsort(column, kind="stable").astype(np.uint32)
            rows = np.split(by_block, np.cumsum(np.bincount(column)[:-1]))
            pairs = list(zip(rows, members, strict=False))
            _merge_blocks(queries, self._points.values, pairs, lists)
        return lists.indices

    def _search_from_lists(
        self, queries: Points, seeds: IndexArray, beam_width: int
    ) -> _Lists:
        graph = self._memo.get("graph", lambda: _make_graph(self._lists.indices))
        return _search_graph(self._points, graph, queries, seeds, beam_width)

    def _decode_lists(self, lists: _Lists, k: int, order: np.ndarray) -> Neighbors:
        """Return true distances and group indices, with list ``i`` at ``order[i]``."""
        rows = np.argsort(order)
        return Neighbors(
            self._encoder.decode_distances(lists.distances[rows, :k]),
            self._order.view(np.int32)[lists.indices[rows, :k]],
        )


def _take_aligned(values: Float32Array, rows: IntArray | IndexArray) -> Float32Array:
    out = allocate_aligned((len(rows), values.shape[1]), np.float32)
    return values.take(rows, axis=0, out=out, mode="clip")  # "raise" would buffer.


def _make_lists(count: int, width: int) -> _Lists:
    shape = count, width
    return _Lists(
        np.full(shape, np.inf, np.float32), np.full(shape, _NO_INDEX, np.uint32)
    )


def _search_sample_exactly(values: Float32Array) -> tuple[IndexArray, IndexArray]:
    """Return some points, and the exact lists on which their recall is measured."""
    n = len(values)
    rows = np.arange(n, dtype=np.uint32)
    sample = rows[select_evenly_spaced(min(_RECALL_SAMPLE_SIZE, n), n)]
    lists = _make_lists(len(sample), min(LIST_WIDTH, n))
    pairs = [(half, rows) for half in np.array_split(rows[: len(sample)], 2)]
    _merge_blocks(values[sample], values, pairs, lists)
    return sample, lists.indices


def _collect_candidates(
    values: Float32Array,
    first_blocks: list[IndexArray],
    sample: IndexArray,
    exact: IndexArray,
) -> IndexArray:
    """Return each point's nearest points among those that share a block with it."""
    rows = np.arange(len(values), dtype=np.uint32)
    width = min(_CANDIDATE_WIDTH, len(rows))
    lists = _make_lists(len(rows), width)
    # The first entry is the point itself, and nothing can displace it.
    lists.distances[:, 0], lists.indices[:, 0] = -np.inf, rows
    _join_blocks(values, first_blocks, lists)
    # Only a second partition connects the blocks of the first.
    for seed in range(1, _MAX_PARTITION_COUNT):
        _join_blocks(values, partition_rows(values, rows, seed), lists)
        is_found = (exact[:, :width, None] == lists.indices[sample, None]).any(axis=2)
        if is_found.mean() >= _TARGET_CANDIDATE_RECALL:
            break
    return lists.indices


def _join_blocks(values: Float32Array, blocks: list[IndexArray], lists: _Lists) -> None:
    """Merge all pairs within each of some disjoint blocks into ``lists``."""

    def join_span(start: int, stop: int) -> None:
        for rows in blocks[start:stop]:
            block = values.take(rows, axis=0)
            block -= values[rows[0]]  # Dot products about it keep their digits.
            products = block @ block.T
            norms = products.diagonal().copy()
            graph_search.merge_block(products, norms, norms, rows, rows, *lists)

    run_in_spans(join_span, len(blocks), 1)


def _merge_blocks(
    queries: Float32Array,
    values: Float32Array,
    pairs: list[tuple[IndexArray, IndexArray]],
    lists: _Lists,
) -> None:
    """Merge each pair's queries and points into ``lists``. No query may repeat."""

    def merge_pair(pair: tuple[IndexArray, IndexArray]) -> None:
        rows, all_columns = pair
        origin = values[all_columns[0]]
        left = queries.take(rows, axis=0) - origin
        left_norms = np.einsum("ij,ij->i", left, left)
        step = get_rows_per_chunk(values)
        for start in range(0, len(all_columns), step):
            columns = all_columns[start : start + step]
            right = values.take(columns, axis=0)
            right -= origin
            norms = left_norms, np.einsum("ij,ij->i", right, right)
            graph_search.merge_block(left @ right.T, *norms, rows, columns, *lists)

    tasks = [
        (rows[start : start + _ROWS_PER_TASK], columns)
        for rows, columns in pairs
        for start in range(0, len(rows), _ROWS_PER_TASK)
    ]
    list(thread_map(merge_pair, tasks))


def _refine_lists(
    points: Points, seeds: IndexArray, sample: IndexArray, exact: IndexArray
) -> _Lists:
    """Search from the seeds on their own graph, until the sampled recall suffices."""
    n, width = len(seeds), exact.shape[1]
    queries = quantize_points(_take_aligned(points.values, sample))
    for _ in range(_MAX_ROUNDS):
        graph = _make_graph(seeds)
        # Searching from the exact lists gives their distances without cancellation.
        radii = _search_graph(points, graph, queries, exact, width).distances[:, -1:]
        for beam_width in (min(option, n) for option in _BEAM_WIDTHS):
            trial = _search_graph(points, graph, queries, seeds[sample], beam_width)
            recall = np.mean(trial.distances[:, :width] <= radii)
            if recall >= _TARGET_RECALL:
                break
        else:
            beam_width = width
        beams = _search_graph(points, graph, points, seeds, beam_width)
        seeds = np.ascontiguousarray(beams.indices[:, :width])
        if not _MIN_USEFUL_RECALL <= recall < _TARGET_RECALL:
            break
    return _Lists(np.ascontiguousarray(beams.distances[:, :width]), seeds)


def _make_graph(indices: IndexArray) -> _Graph:
    """Return the edges of lists that start with the row itself, and their reverses."""
    n, width = len(indices), indices.shape[1] - 1
    graph = _Graph(
        allocate_aligned((n, _MAX_DEGREE), np.uint32), np.full(n, width, np.uint32)
    )
    graph.edges[:, :width] = indices[:, 1:]
    graph_search.add_reverse_edges(*graph, width)
    return graph


def _search_graph(
    points: Points, graph: _Graph, queries: Points, seeds: IndexArray, beam_width: int
) -> _Lists:
    lists = _make_lists(len(seeds), beam_width)

    def search_span(start: int, stop: int) -> None:
        size = seeds.shape[1] + graph_search.BATCH_SIZE * _MAX_DEGREE + 1
        span = slice(start, stop)
        graph_search.search_graph(
            points,
            *graph,
            Points(queries.values[span], queries.codes[span], queries.statistics[span]),
            seeds[span],
            lists.distances[span],
            lists.indices[span],
            np.zeros(len(points.values), np.uint32),
            np.empty(size, np.uint32),
            np.empty(size, bool),
        )

    run_in_spans(search_span, len(seeds), _ROWS_PER_TASK)
    return lists
