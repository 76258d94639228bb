"""Distances between rows, a tile at a time, for every metric and container.

Tiles hold *reduced* distances: a cheaper monotonic function of the true distance,
such as its square. ``expand`` turns them into true distances.
"""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances
from sklearn.preprocessing import normalize

from cvi_tune._kernels import tiles
from cvi_tune._kernels.runtime import limit_blas_threads
from cvi_tune._typing import FloatArray, IntArray
from cvi_tune.geometry.metric import Metric

#: Maps row indices to their tile, which the next call overwrites.
TileFunction = Callable[[IntArray], FloatArray]
_Filler = Callable[[IntArray, FloatArray], object]

# From this many features, a matrix product is faster than summing differences.
_BLAS_FEATURES = 48
_CHUNK_SIZE = 2**17


def get_exact_unit(largest: float) -> float:
    """Return a power of two, which rescales exactly and keeps squares in range.

    It is never subnormal, since sparse matrices divide by way of the reciprocal.
    """
    return math.ldexp(1.0, max(math.frexp(largest)[1] - 1, -1022))


def get_rows_per_chunk(data: np.ndarray) -> int:
    """Return how many rows to convert at once, so that temporaries stay in cache."""
    return max(1, _CHUNK_SIZE // data.shape[1])


class Distances(ABC):
    """The distances between the rows of one data set."""

    #: Reduced distances up to this are rounding error between equal rows.
    coincident = 0.0

    def __init__(self, data: Any) -> None:
        self.data = data
        self.n: int = data.shape[0]

    def make_tile_function(self, columns: IntArray) -> TileFunction:
        """Prepare some columns once, to take many tiles against them on one thread."""
        fill = self._make_filler(np.ascontiguousarray(columns))
        buffer = np.empty((0, len(columns)))

        def compute_tile(rows: IntArray) -> FloatArray:
            nonlocal buffer
            if len(buffer) <= len(rows):  # Kernels may write one row too many.
                buffer = np.empty((len(rows) + 1, len(columns)))
            fill(np.ascontiguousarray(rows), buffer)
            return buffer[: len(rows)]

        return compute_tile

    def compute_block(self, rows: IntArray, columns: IntArray) -> FloatArray:
        """Return one tile of true distances."""
        return self.expand(self.make_tile_function(columns)(rows))

    def expand(self, reduced: FloatArray) -> FloatArray:
        """Turn a contiguous array of reduced distances into true ones, in place."""
        return reduced

    def reduce(self, distance: float) -> float:
        """Turn one true distance into a reduced one."""
        return distance

    def get_threading_context(self) -> AbstractContextManager[None]:
        """Return the context to hold while several threads take tiles."""
        return nullcontext()

    @cached_property
    def canonical_order(self) -> IntArray:
        """Row indices in an order that depends on the rows' contents alone."""
        direction = np.random.default_rng(0).uniform(1, 2, self.data.shape[1])
        if sparse.issparse(self.data):
            return np.argsort(self.data @ direction)
        # Unlike BLAS, einsum's rounding does not depend on a row's index.
        step = get_rows_per_chunk(self.data)
        keys = [
            np.einsum("ij,j->i", chunk.astype(np.float64, copy=False), direction)
            for chunk in np.split(self.data, range(step, self.n, step))
        ]
        return np.argsort(np.concatenate(keys))

    @abstractmethod
    def _make_filler(self, columns: IntArray) -> _Filler: ...


class Embedded(Distances):
    """A metric that is a function of the distance between ``points``.

    The reduced distance is the sum of the points' squared differences, or for the
    Manhattan metric of their absolute differences.
    """

    def __init__(self, data: Any, name: str) -> None:
        super().__init__(data)
        self.name = name
        self.manhattan = name == "manhattan"
        self.unit = get_exact_unit(float(max(data.max(), -data.min())))
        if name == "cosine":
            self.coincident = 1e-28

    @cached_property
    def points(self) -> Any:
        """The float64 points of all rows, computed on first use."""
        return self.embed_rows(self.data)

    def embed_rows(self, rows: Any) -> Any:
        """Return the float64 points of rows in the units of ``data``."""
        if self.name == "haversine":
            return _project_to_sphere(rows.astype(np.float64))
        if sparse.issparse(rows):
            points = rows / self.unit
            return normalize(points, copy=False) if self.name == "cosine" else points
        points = np.divide(rows, self.unit, dtype=np.float64)
        if self.name == "cosine":  # On a chunk, normalize spends most time on checks.
            norms = np.sqrt(np.einsum("ij,ij->i", points, points))
            points /= np.where(norms > 0, norms, 1)[:, None]
        return points

    def compute_block(self, rows: IntArray, columns: IntArray) -> FloatArray:  # noqa: D102
        if 2 * (len(rows) + len(columns)) > self.n or sparse.issparse(self.data):
            return super().compute_block(rows, columns)
        # Embedding only these rows avoids a float64 copy of all the data.
        subset = self._take_rows(np.concatenate([rows, columns]))
        return subset.compute_block(*np.split(np.arange(subset.n), [len(rows)]))

    def _take_rows(self, rows: IntArray) -> Self:
        """Return the distances of some rows, rounded exactly as those of all rows."""
        subset = copy.copy(self)
        subset.data, subset.n = self.data[rows], len(rows)
        for name in ("canonical_order", "points", "_padded", "_centered"):
            vars(subset).pop(name, None)
        return subset

    def expand(self, reduced: FloatArray) -> FloatArray:  # noqa: D102
        if self.name in ("manhattan", "cosine"):
            reduced *= self.unit if self.manhattan else 0.5
        elif self.name == "euclidean":
            tiles.take_roots(reduced.reshape(-1), self.unit)
        else:
            tiles.take_arcs(reduced.reshape(-1))
        return reduced

    def reduce(self, distance: float) -> float:  # noqa: D102
        if self.name in ("manhattan", "cosine"):
            return distance / (self.unit if self.manhattan else 0.5)
        if self.name == "euclidean":
            return (distance / self.unit) * (distance / self.unit)
        return 4 * math.sin(distance / 2) ** 2 if distance < math.pi else math.inf

    def bound_coordinate_difference(self, distance: float) -> float:
        """Bound how far one coordinate differs between points within a distance."""
        reduced = self.reduce(distance)
        return reduced if self.manhattan else math.sqrt(reduced)


class Differences(Embedded):
    """Dense points, compared feature by feature."""

    @cached_property
    def _padded(self) -> FloatArray:
        padded = np.zeros((self.n, -(-self.points.shape[1] // 4) * 4))
        padded[:, : self.points.shape[1]] = self.points
        return padded

    def _make_filler(self, columns: IntArray) -> _Filler:
        fill = tiles.fill_manhattan_tile if self.manhattan else tiles.fill_squared_tile
        points = self._padded
        transposed = np.ascontiguousarray(points[columns].T)
        return lambda rows, out: fill(points, rows, transposed, out)


class DotProducts(Embedded):
    """Dense points with many features, compared through a matrix product."""

    def get_threading_context(self) -> AbstractContextManager[None]:  # noqa: D102
        return limit_blas_threads()

    @cached_property
    def _center(self) -> FloatArray:
        # A median keeps integers integral, so their ties stay exact.
        sample = self.data[self.canonical_order[:: max(1, self.n // 100)]]
        return np.median(self.embed_rows(sample), axis=0)

    @cached_property
    def _centered(self) -> tuple[FloatArray, FloatArray]:
        centered = self.points - self._center
        return centered, np.einsum("ij,ij->i", centered, centered)

    def _take_rows(self, rows: IntArray) -> Self:
        subset = super()._take_rows(rows)
        subset._center = self._center
        return subset

    def _make_filler(self, columns: IntArray) -> _Filler:
        centered, norms = self._centered
        transposed = centered[columns].T

        def fill(rows: IntArray, out: FloatArray) -> None:
            # NumPy halves the work for the product of an array with its own transpose.
            block = transposed.T if np.array_equal(rows, columns) else centered[rows]
            np.matmul(block, transposed, out=out[: len(rows)])
            tiles.square_dot_products(self.points, norms, rows, columns, out)

        return fill


class SparseDotProducts(Embedded):
    """Sparse points, compared through the features that they share."""

    @cached_property
    def _norms(self) -> FloatArray:
        return np.asarray(self.points.power(2).sum(axis=1)).ravel()

    def _make_filler(self, columns: IntArray) -> _Filler:
        csr, csc = (
            (m.data, m.indices, m.indptr)
            for m in (self.points, self.points[columns].tocsc())
        )
        return lambda rows, out: tiles.fill_sparse_squared_tile(
            csr, self._norms, rows, columns, csc, out
        )


class Precomputed(Distances):
    """Entries of a dense distance matrix."""

    @cached_property
    def canonical_order(self) -> IntArray:  # noqa: D102
        # Sums of integers, unlike sums of floats, ignore the order of the columns.
        bits = (np.asarray(row, np.float64).view(np.uint64).sum() for row in self.data)
        return np.argsort(np.fromiter(bits, np.uint64, self.n))

    def _make_filler(self, columns: IntArray) -> _Filler:
        return lambda rows, out: tiles.fill_gathered_tile(self.data, rows, columns, out)


class AnyMetric(Distances):
    """Any other scikit-learn metric or callable, by ``pairwise_distances``."""

    def __init__(self, data: Any, metric: Metric) -> None:
        super().__init__(data)
        self.metric = metric
        #: The metric's keywords, with those that are estimated from the data.
        self.params = dict(metric.params)
        # These are statistics of the whole data, not of one tile.
        if metric.name == "seuclidean" and "V" not in self.params:
            self.params["V"] = np.var(data, axis=0, ddof=1, dtype=np.float64)
        if metric.name == "mahalanobis" and "VI" not in self.params:
            self.params["VI"] = np.linalg.inv(np.atleast_2d(np.cov(data.T)))
        if metric.name in ("cosine", "correlation"):
            self.coincident = 1e-14
        self.compute_block(np.arange(1), np.arange(2))  # An unknown metric fails here.

    def _make_filler(self, columns: IntArray) -> _Filler:
        others = self.data[columns].astype(np.float64, copy=False)

        def fill(rows: IntArray, out: FloatArray) -> None:
            block = self.data[rows].astype(np.float64, copy=False)
            tile = pairwise_distances(
                block, others, metric=self.metric.name, **self.params
            )
            tile[rows[:, None] == columns] = 0
            if not np.isfinite(tile).all():
                raise ValueError(
                    f"The metric {self.metric} is NaN or infinite for some rows of X."
                )
            np.maximum(tile, 0, out=out[: len(rows)])

        return fill


def make_distances(data: Any, metric: Metric) -> Distances:
    """Choose the fastest exact implementation for validated data."""
    name = metric.name
    if name == "precomputed":
        return Precomputed(data)
    if metric.params or name not in ("euclidean", "manhattan", "cosine", "haversine"):
        return AnyMetric(data, metric)
    if name == "cosine" and has_zero_row(data):
        return AnyMetric(data, metric)  # A row of zeros cannot be normalised.
    if sparse.issparse(data):
        if name in ("euclidean", "cosine"):
            return SparseDotProducts(data, str(name))
        return AnyMetric(data, metric)
    wide = data.shape[1] >= _BLAS_FEATURES and name != "manhattan"
    return (DotProducts if wide else Differences)(data, str(name))


def has_zero_row(data: Any) -> bool:
    """Tell whether any row of an array or CSR matrix is all zeros."""
    if sparse.issparse(data):
        return not data.count_nonzero(axis=1).all()
    return not data.any(axis=1).all()


def _project_to_sphere(data: FloatArray) -> FloatArray:
    latitude, longitude = data.T
    radius = np.cos(latitude)
    return np.column_stack(
        [radius * np.cos(longitude), radius * np.sin(longitude), np.sin(latitude)]
    )
