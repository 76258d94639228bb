"""The rows of a distance matrix, whether it is stored or computed on demand."""

from collections.abc import Callable, Iterator

import numpy as np

from cvi_tune._typing import FloatArray, IntArray
from cvi_tune.geometry.distances import Distances

_BLOCK_SIZE = 2**17
_MIN_BLOCK_ROWS = 8


class DistanceRows:
    """A symmetric matrix of ``n`` rows, read ``step`` rows at a time."""

    def __init__(
        self,
        read: Callable[[slice | IntArray], FloatArray],
        n: int,
        step: int | None = None,
    ) -> None:
        self._read = read
        self.n = n
        self._step = step or max(_MIN_BLOCK_ROWS, _BLOCK_SIZE // n)

    @classmethod
    def from_matrix(cls, matrix: np.ndarray) -> DistanceRows:
        """Read a matrix in place, converting it a block at a time if necessary."""
        if matrix.dtype == np.float64 and matrix.flags.c_contiguous:
            return cls(matrix.__getitem__, len(matrix), step=len(matrix))
        return cls(lambda rows: np.ascontiguousarray(matrix[rows], float), len(matrix))

    @classmethod
    def from_distances(cls, distances: Distances) -> DistanceRows:
        """Compute each block on demand, so that memory is linear in the rows."""
        all_rows = np.arange(distances.n)
        compute_tile = distances.make_tile_function(all_rows)
        return cls(
            lambda rows: distances.expand(compute_tile(all_rows[rows])), distances.n
        )

    def take_rows(self, rows: IntArray) -> FloatArray:
        """Return a copy of some rows."""
        return self._read(rows).copy()

    def iterate_blocks(self) -> Iterator[tuple[int, FloatArray]]:
        """Yield each block's first row index, and the block, valid until the next."""
        for first in range(0, self.n, self._step):
            block = self._read(slice(first, first + self._step))
            block.flags.writeable = False  # Numba would compile for both kinds.
            yield first, block
