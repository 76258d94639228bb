"""A distance matrix, assembled on the thread pool from tiles of columns."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from cvi_tune._kernels.runtime import limit_blas_threads, thread_map
from cvi_tune._typing import FloatArray, IntArray


def assemble_matrix(
    compute_tile: Callable[[int, slice], FloatArray],
    tile_of_object: IntArray,
    split: int | None,
    zero_threshold: float,
) -> FloatArray:
    """Join the blocks ``compute_tile(n_rows, columns)``, one for each tile of objects.

    The result is symmetric, or with ``split`` holds the distances from the objects
    before that index to the rest. Distances below ``zero_threshold`` become 0.
    """
    n = len(tile_of_object)
    first = split or 0
    distances = np.empty((split or n, n - first))

    def fill_columns(columns: slice) -> None:
        block = compute_tile(split or columns.stop, columns)
        if not np.isfinite(block).all():
            raise ValueError(
                "The distances between these objects are not finite. Use a "
                "larger rho or sigma, or scale the features."
            )
        block[block < zero_threshold] = 0.0
        if split is None:
            upper = np.triu(block[columns], 1)
            block[columns] = upper + upper.T
            distances[columns, : len(block)] = block.T
        distances[: len(block), columns.start - first : columns.stop - first] = block

    tile_changes = np.diff(tile_of_object[first:], prepend=-1, append=-1)
    edges = first + np.flatnonzero(tile_changes)
    # The tallest tiles go first, so that the threads finish together.
    spans = [slice(start, stop) for start, stop in pairwise(edges.tolist())][::-1]
    with limit_blas_threads():
        list(thread_map(fill_columns, spans))
    return distances
