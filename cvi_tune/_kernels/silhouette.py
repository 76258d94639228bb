"""From sums of distances by cluster to the two means of the silhouette."""

import numpy as np

from cvi_tune._kernels.runtime import kernel
from cvi_tune._typing import FloatArray, IntArray


@kernel
def accumulate_group_sums(
    sums: FloatArray,
    first_group: int,
    incomplete_group: int,
    group_weights: FloatArray,
    groups: IntArray,
    partial_sums: FloatArray,
    intra_sums: FloatArray,
    inter_means: FloatArray,
) -> None:
    """Merge some rows' sums of distances to the groups from ``first_group`` on.

    ``intra_sums`` is the sum over a row's group and ``inter_means`` its minimum mean
    over another. Sums over ``incomplete_group`` go to ``partial_sums``, for the next
    call.
    """
    for s in range(len(sums)):
        group = first_group + s
        inverse_weight = 1 / group_weights[group]
        for i in range(len(groups)):
            total = sums[s, i] + partial_sums[i]
            partial_sums[i] = 0.0
            if group == incomplete_group:
                partial_sums[i] = total
            elif group == groups[i]:
                intra_sums[i] = total
            else:
                inter_means[i] = min(inter_means[i], total * inverse_weight)


@kernel
def _sum_rows(
    matrix: FloatArray, start: int, rows: IntArray, weights: FloatArray, out: FloatArray
) -> None:
    """Write the weighted sum of ``matrix[rows, start : start + len(out)]``."""
    stop, n_remaining = start + len(out), len(rows) % 4
    for j in range(len(out)):
        out[j] = 0.0
    for row in rows[:n_remaining]:
        values, weight = matrix[row, start:stop], weights[row]
        for j in range(len(out)):
            out[j] += weight * values[j]
    # Reading four rows at once uses more of the memory bandwidth.
    for i in range(n_remaining, len(rows), 4):
        a, b = matrix[rows[i], start:stop], matrix[rows[i + 1], start:stop]
        c, d = matrix[rows[i + 2], start:stop], matrix[rows[i + 3], start:stop]
        weight_a, weight_b = weights[rows[i]], weights[rows[i + 1]]
        weight_c, weight_d = weights[rows[i + 2]], weights[rows[i + 3]]
        for j in range(len(out)):
            first_pair = weight_a * a[j] + weight_b * b[j]
            out[j] += first_pair + weight_c * c[j] + weight_d * d[j]


@kernel
def reduce_matrix_columns(
    matrix: FloatArray,
    start: int,
    stop: int,
    rows: IntArray,
    sizes: IntArray,
    weights: FloatArray,
    codes: IntArray,
    cluster_weights: FloatArray,
    intra_sums: FloatArray,
    inter_means: FloatArray,
) -> None:
    """Fill ``intra_sums`` and ``inter_means`` at ``start:stop`` from a distance matrix.

    ``rows`` is sorted by cluster. The matrix is symmetric, so the sum of a cluster's
    rows is every column's sum of distances to it, and memory is read sequentially.
    """
    sums, partial_sums = np.zeros((1, stop - start)), np.zeros(stop - start)
    end = 0
    for cluster, size in enumerate(sizes):
        members = rows[end : end + size]
        end += size
        _sum_rows(matrix, start, members, weights, sums[0])
        accumulate_group_sums(
            sums,
            cluster,
            -1,
            cluster_weights,
            codes[start:stop],
            partial_sums,
            intra_sums[start:stop],
            inter_means[start:stop],
        )
