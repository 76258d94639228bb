"""Flat clusterings cut from a dendrogram whose merge ``t`` makes node ``n + t``."""

import numpy as np

from cvi_tune._kernels.runtime import kernel
from cvi_tune._typing import FloatArray, IntArray


@kernel
def find_roots_after_merges(children: IntArray, n_merges: int) -> IntArray:
    """Return each row's topmost node once the first merges are made."""
    n = len(children) + 1
    root = np.empty(n + n_merges, np.int32)
    for node in range(len(root)):
        root[node] = node
    for t in range(n_merges - 1, -1, -1):
        root[children[t, 0]] = root[children[t, 1]] = root[n + t]
    return root[:n]


@kernel
def fill_dbscan_labels(
    roots: IntArray,
    core: FloatArray,
    distances: FloatArray,
    indices: IntArray,
    eps: float,
    reduced_eps: tuple[float, float],
    labels: IntArray,
) -> bool:
    """Label rows as scikit-learn's DBSCAN does; return whether that is certain.

    Clusters are numbered by their first core row, and a border row joins the
    lowest-numbered cluster within eps. ``reduced_eps`` brackets eps in the units of the
    neighbour lists: a distance within the bracket could round either way.
    """
    number, count = np.full(2 * len(roots), -1, np.int32), 0
    for row in range(len(roots)):
        if core[row] <= eps:
            if number[roots[row]] < 0:
                number[roots[row]] = count
                count += 1
            labels[row] = number[roots[row]]
    inside, outside = reduced_eps
    for row in range(len(roots)):
        if core[row] > eps:
            label = count
            for column in range(1, indices.shape[1]):
                if distances[row, column] > outside:
                    break
                if core[indices[row, column]] <= eps:
                    if distances[row, column] >= inside:
                        return False
                    label = min(label, labels[indices[row, column]])
            labels[row] = label if label < count else -1
    return True


@kernel
def compute_joining_distances(
    distances: FloatArray, indices: IntArray, core: FloatArray
) -> FloatArray:
    """Return the least eps at which each row is not noise, in the lists' units."""
    joining = np.empty(len(core))
    for row in range(len(core)):
        least = core[row]
        for column in range(1, distances.shape[1]):
            if distances[row, column] >= least:
                break
            least = min(least, max(distances[row, column], core[indices[row, column]]))
        joining[row] = least
    return joining


@kernel
def fill_hdbscan_labels(
    children: IntArray,
    sizes: IntArray,
    weights: FloatArray,
    min_cluster_size: int,
    leaves: bool,
    labels: IntArray,
) -> None:
    """Condense the dendrogram and select its leaves or its most stable clusters."""
    n = len(labels)
    cluster = np.zeros(2 * n - 1, np.int32)
    capacity = 2 * (n // min_cluster_size) + 1
    parent = np.zeros(capacity, np.intp)
    birth, stability = np.zeros(capacity), np.zeros(capacity)
    count = 1
    for t in range(n - 2, -1, -1):
        own, level = cluster[n + t], 1 / weights[t]
        left, right = children[t, 0], children[t, 1]
        cluster[left] = cluster[right] = own
        if sizes[n + t] < min_cluster_size:
            continue
        smaller, larger = min(sizes[left], sizes[right]), max(sizes[left], sizes[right])
        # Equal rows never split: only the order of tied edges would say how.
        splits = smaller >= min_cluster_size and weights[t] > 0
        leaving = sizes[n + t] if splits or larger < min_cluster_size else smaller
        stability[own] += (level - birth[own]) * leaving
        if splits:
            cluster[left], cluster[right] = count, count + 1
            parent[count] = parent[count + 1] = own
            birth[count] = birth[count + 1] = level
            count += 2
    below = np.full(count, -1.0)  # The best total of a cluster's children.
    is_selected = np.zeros(count, np.bool_)
    for c in range(count - 1, 0, -1):
        is_selected[c] = below[c] < 0 if leaves else below[c] <= stability[c]
        below[parent[c]] = max(below[parent[c]], 0) + max(stability[c], below[c])
    number, n_clusters = np.full(count, -1, np.int32), 0
    for c in range(1, count):
        number[c] = number[parent[c]]
        if number[c] < 0 and is_selected[c]:
            number[c] = n_clusters
            n_clusters += 1
    for row in range(n):
        labels[row] = number[cluster[row]]
