"""The Kolmogorov-Smirnov statistic of two sets of distances."""

import numpy as np

from cvi_tune._kernels.runtime import kernel
from cvi_tune._typing import FloatArray


@kernel
def append_pairs(
    tile: FloatArray, diagonal: int, limit: float, out: FloatArray, count: int
) -> int:
    """Append the ``tile[i, j]`` up to ``limit`` with ``j < i + diagonal``.

    ``out`` needs one spare element. Returns the new ``count``.
    """
    end = np.uintp(count)
    for i in range(len(tile)):
        for j in range(min(i + diagonal, tile.shape[1])):
            out[end] = tile[i, j]
            end += np.uintp(tile[i, j] <= limit)
    return np.intp(end)  # type: ignore[return-value]


@kernel
def compute_max_cdf_difference(
    first: FloatArray,
    n_first: int,
    second: FloatArray,
    n_second: int,
    tie_factor: float,
) -> float:
    """Return the maximum of the first empirical CDF minus the second.

    The arrays are sorted prefixes of samples of sizes ``n_first`` and ``n_second``. A
    value of ``second`` within ``tie_factor`` of one of ``first`` counts as equal to
    it. Both CDFs are monotonic, so branch and bound skips most ranges of values.
    """
    best = 0.0
    ranges = [(0, len(first), 0, len(second))]
    while ranges:
        start, stop, low, high = ranges.pop()
        if start == stop or stop / n_first - low / n_second <= best:
            continue
        middle = (start + stop) // 2
        threshold = first[middle] * tie_factor
        rank, end = low, high
        while rank < end:
            probe = (rank + end) // 2
            if second[probe] <= threshold:
                rank = probe + 1
            else:
                end = probe
        best = max(best, (middle + 1) / n_first - rank / n_second)
        ranges.append((start, middle, low, rank))
        ranges.append((middle + 1, stop, rank, high))
    return best
