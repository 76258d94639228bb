"""The agreement between two partitions of the same rows."""

import numpy as np

from cvi_tune._typing import IntArray


def compute_adjusted_rand(first: IntArray, second: IntArray) -> float:
    """Return the adjusted Rand index of two arrays of non-negative integer labels.

    A search calls this for every candidate, where scikit-learn's validation would
    cost more than the default index.
    """
    first, second = first.astype(np.int64), second.astype(np.int64)
    joint_sizes = np.unique_counts(first * (second.max() + 1) + second).counts
    shared_pairs = _count_pairs(joint_sizes)
    first_pairs = _count_pairs(np.bincount(first))
    second_pairs = _count_pairs(np.bincount(second))
    expected = first_pairs * second_pairs / max(_count_pairs(np.array([len(first)])), 1)
    maximum = (first_pairs + second_pairs) / 2
    if maximum == expected:  # Both are one cluster, or both are singletons.
        return 1.0
    return (shared_pairs - expected) / (maximum - expected)


def _count_pairs(sizes: IntArray) -> float:
    return float(sizes @ (sizes - 1.0)) / 2
