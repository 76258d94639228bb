"""Mean dendrogram distances from each row to each cluster, without the pairs."""

import numpy as np

from cvi_tune._kernels.runtime import kernel
from cvi_tune._typing import FloatArray, IntArray


@kernel
def assign_leaf_ranges(children: IntArray, sizes: IntArray, starts: IntArray) -> None:
    """Fill ``starts`` so that each node's leaves are a range, larger child first."""
    n = len(children) + 1
    starts[-1] = 0
    for t in range(n - 2, -1, -1):
        a, b = children[t, 0], children[t, 1]
        if sizes[a] < sizes[b]:
            a, b = b, a
        starts[a], starts[b] = starts[n + t], starts[n + t] + sizes[a]


@kernel
def compute_dendrogram_means(
    splits: IntArray,
    heights: FloatArray,
    codes: IntArray,
    sizes: IntArray,
    intra_sums: FloatArray,
    inter_means: FloatArray,
) -> None:
    """Fill each leaf's sum over its own cluster and minimum mean over another.

    ``splits`` holds the start, middle and end of each node's leaves, parents first.
    All leaves under a node are equally far from any leaf outside it. So a node needs
    only a list of the clusters that it holds, with their counts inside and their sums
    outside, and the minimum mean of the clusters that it lacks. These are stored at its
    start, where the larger child inherits them; only the smaller child is counted.
    """
    n, k = len(codes), len(sizes)
    lengths, clusters = np.empty(n, np.intp), np.empty(n, np.uintp)
    counts, inverse_sizes = np.empty(n), 1 / sizes
    right_counts = np.zeros(k + 1)  # Noise uses the last entry, which is never read.
    right_clusters, right_sums = np.empty(k, np.uintp), np.empty(k)
    lengths[0], inter_means[0] = k, np.inf
    for c in range(k):
        clusters[c], counts[c], intra_sums[c] = c, sizes[c], 0.0
    for t in range(len(splits)):
        start, middle, stop = splits[t, 0], splits[t, 1], splits[t, 2]
        for i in range(middle, stop):
            right_counts[codes[i]] += 1
        height, right_minimum, n_right = heights[t], inter_means[start], 0
        entry, end, one = np.uintp(start), np.uintp(start + lengths[start]), np.uintp(1)
        while entry < end:
            c = clusters[entry]
            if not right_counts[c]:
                total = intra_sums[entry] + height * counts[entry]
                right_minimum = min(right_minimum, total * inverse_sizes[c])
                entry += one
                continue
            counts[entry] -= right_counts[c]
            right_clusters[n_right] = c
            right_sums[n_right] = intra_sums[entry] + height * counts[entry]
            n_right += 1
            intra_sums[entry] += height * right_counts[c]
            if counts[entry]:
                entry += one
            else:
                inter_means[start] = min(
                    inter_means[start], intra_sums[entry] * inverse_sizes[c]
                )
                end -= one
                clusters[entry] = clusters[end]
                counts[entry] = counts[end]
                intra_sums[entry] = intra_sums[end]
        lengths[start] = np.intp(end) - start
        lengths[middle], inter_means[middle] = n_right, right_minimum
        for j in range(n_right):
            c = right_clusters[j]
            clusters[middle + j], intra_sums[middle + j] = c, right_sums[j]
            counts[middle + j], right_counts[c] = right_counts[c], 0.0
