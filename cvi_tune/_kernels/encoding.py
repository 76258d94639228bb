"""Counting and renumbering integer labels."""

import numpy as np

from cvi_tune._kernels.runtime import kernel
from cvi_tune._typing import IntArray


@kernel
def encode_labels(labels: IntArray, codes: IntArray) -> IntArray:
    """Renumber the labels in use from 0, negative ones as -1; return their counts."""
    max_label = -1
    for i in range(len(labels)):
        codes[i] = max(labels[i], -1)
        max_label = max(max_label, labels[i])
    counts = np.zeros(max_label + 2, np.intp)
    for i in range(len(codes)):
        counts[np.uintp(codes[i] + 1)] += 1
    renumbered, n_clusters = np.empty(max_label + 1, np.intp), 0
    for label in range(max_label + 1):
        renumbered[label] = n_clusters
        counts[n_clusters] = counts[label + 1]
        n_clusters += counts[n_clusters] > 0
    if n_clusters <= max_label:
        for i in range(len(codes)):
            codes[i] = renumbered[codes[i]] if codes[i] >= 0 else -1
    return counts[:n_clusters]


@kernel
def number_by_appearance(codes: IntArray, n_clusters: int) -> IntArray:
    """Renumber the clusters in order of their first rows; -1 is unchanged."""
    new_codes, count = np.full(n_clusters + 1, -1, np.int32), 0
    renumbered = np.empty(len(codes), np.int32)
    for row, code in enumerate(codes):
        if code >= 0 and new_codes[code] < 0:
            new_codes[code] = count
            count += 1
        renumbered[row] = new_codes[code]
    return renumbered
