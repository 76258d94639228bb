"""All-points core distances, and Prim's spanning tree fed by tiles of distances."""

import numpy as np

from cvi_tune._kernels.minmax import fmin
from cvi_tune._kernels.runtime import reducing_kernel
from cvi_tune._typing import FloatArray, IntArray

# Smaller terms cannot change a sum of at least 1, and could be slow denormals.
_MIN_TERM = 1e-100


@reducing_kernel
def compute_all_points_cores(
    tile: FloatArray, coincident: float, exponent: float, cores: FloatArray
) -> None:
    """Fill each row's power mean of order ``-exponent`` over the other columns.

    The exponent is a multiple of one half. Distances up to ``coincident`` add nothing
    to the sum, and a row with no larger distance gets 0. Each row's minimum is
    factored out, so that no power overflows. ``tile`` is overwritten.
    """
    width, integer_exponent = tile.shape[1], int(exponent)
    min_ratio = _MIN_TERM ** (1 / max(exponent, 1.0))
    terms = np.empty(width)
    for i in range(len(tile)):
        minimum = np.inf
        for j in range(width):
            value = tile[i, j] if tile[i, j] > coincident else np.inf
            minimum = fmin(minimum, value)
        if minimum == np.inf:
            cores[i] = 0.0
            continue
        for j in range(width):
            ratio = max(minimum / max(tile[i, j], minimum), min_ratio)
            tile[i, j] = ratio if tile[i, j] > coincident else 0.0
            terms[j] = 1.0
        if integer_exponent < exponent:
            for j in range(width):
                terms[j] = np.sqrt(tile[i, j])
        bits = integer_exponent
        while bits > 1:  # Repeated squaring vectorises; a call to pow does not.
            if bits & 1:
                for j in range(width):
                    terms[j] *= tile[i, j]
            for j in range(width):
                tile[i, j] *= tile[i, j]
            bits >>= 1
        total = 0.0
        for j in range(width):
            total += terms[j] * (tile[i, j] if bits else 1.0)
        cores[i] = minimum * (total / (width - 1)) ** (-1 / exponent)


@reducing_kernel
def grow_tree(
    tile: FloatArray,
    batch: IntArray,
    node: int,
    cores: FloatArray,
    keys: FloatArray,
    parents: IntArray,
    weights: FloatArray,
) -> tuple[int, int]:
    """Run Prim's algorithm from ``node`` until a node's row is not in ``tile``.

    ``tile[s]`` has the distances from node ``batch[s]``. A node that joins the tree
    has its core and key set to infinity, and the key moved to ``weights``. Ties go to
    the first node. Returns the next node (-1 at the end) and the number added.
    """
    tile_rows = np.full(len(cores), -1, np.int32)
    for s in range(len(batch)):
        tile_rows[batch[s]] = s
    first, end, n_added = 0, np.uintp(len(cores)), 0
    while tile_rows[node] >= 0:
        tile_row, node_core = np.uintp(tile_rows[node]), cores[node]
        weights[node] = keys[node]
        keys[node] = cores[node] = np.inf
        n_added += 1
        while cores[first] == np.inf:
            first += 1
            if first == len(cores):
                return -1, n_added
        minimum = np.inf
        for j in range(np.uintp(first), end):
            reachability, key = max(tile[tile_row, j], node_core, cores[j]), keys[j]
            parents[j] = node if reachability < key else parents[j]
            key = keys[j] = reachability if reachability < key else key
            minimum = fmin(minimum, key)
        node = first
        while keys[node] != minimum:
            node += 1
    return node, n_added
