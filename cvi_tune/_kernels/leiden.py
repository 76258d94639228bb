"""The three phases of the Leiden algorithm, for modularity with a resolution.

Written from V. A. Traag, L. Waltman and N. J. van Eck, "From Louvain to Leiden:
guaranteeing well-connected communities", 2019. A node of degree ``k`` that joins a
community of volume ``K`` by edges of weight ``w`` gains ``w - penalty * k * K``, where
``penalty`` is the resolution divided by the sum of all degrees.

Loops that gather by neighbour are kept apart from loops that scatter by label, because
a store to an address that is still being loaded stalls the loads after it. The callers
allocate all arrays, which shortens the compilation.
"""

import numpy as np

from cvi_tune._kernels.runtime import inlined, reducing_kernel
from cvi_tune._typing import BoolArray, Float32Array, FloatArray, IndexArray

# A move must gain this fraction of the node's degree, so rounding cannot cause cycles.
_MIN_GAIN = 1e-5


# Numba dispatches on plain tuples several times faster than on named ones.
#: The index pointers, indices and positive weights of a symmetric CSR matrix, and the
#: degrees. Loops count in the degrees only.
Graph = tuple[IndexArray, IndexArray, Float32Array, FloatArray]
#: Edge weights summed by label, all zero between uses, and one node's neighbour labels.
Accumulator = tuple[Float32Array, IndexArray]


@inlined
def _gather_labels(
    indices: IndexArray,
    start: np.intp,
    count: np.intp,
    labels: IndexArray,
    keys: IndexArray,
) -> None:
    for j in range(count):
        keys[j] = labels[indices[np.uintp(start + j)]]


@inlined
def _add_weights(
    weights: Float32Array,
    start: np.intp,
    count: np.intp,
    keys: IndexArray,
    sums: Float32Array,
) -> None:
    for j in range(count):
        sums[keys[j]] += weights[np.uintp(start + j)]


@inlined
def _find_best_label(
    count: np.intp,
    keys: IndexArray,
    sums: Float32Array,
    volumes: FloatArray,
    cost: float,
) -> tuple[np.uint32, np.float32]:
    """Return the best label and its gain, which is 0 if no gain is positive."""
    # Positive floats sort as their bits do, so one integer maximum needs no branch.
    best = np.int64(0)
    for j in range(count):
        gain = np.float32(sums[keys[j]] - cost * volumes[keys[j]])
        packed = np.int64(gain.view(np.int32)) << 32 | np.int64(keys[j])
        best = packed if packed > best else best
    return np.uint32(best), np.int32(best >> 32).view(np.float32)


@reducing_kernel
def move_nodes(
    graph: Graph,
    penalty: float,
    max_visits: int,
    labels: IndexArray,
    volumes: FloatArray,
    sizes: IndexArray,
    queue: IndexArray,
    margins: Float32Array,
    unused_labels: IndexArray,
    accumulator: Accumulator,
) -> None:
    """Move nodes to their best communities until ``queue``, a ring buffer, is empty.

    ``margins`` bounds by how much each node prefers its community to any other. A
    node is queued again only when its neighbours' moves have used that up, so it is
    negative exactly for queued nodes. All nodes start in the queue, ``volumes`` and
    ``sizes`` start as zeros, and at most ``max_visits`` nodes leave the queue.
    """
    indptr, indices, weights, degrees = graph
    sums, keys = accumulator
    n, unused_count = len(labels), 0
    for node in range(n):
        volumes[labels[node]] += degrees[node]
        sizes[labels[node]] += 1
    for label in range(n):
        unused_labels[unused_count] = label
        unused_count += sizes[label] == 0

    head, queued_count = 0, n
    for _ in range(max_visits):
        if not queued_count:
            break
        node = queue[head]
        head = head + 1 if head + 1 < n else 0
        queued_count -= 1
        start = np.intp(indptr[node])
        count = np.intp(indptr[node + 1]) - start
        current, degree = labels[node], degrees[node]
        _gather_labels(indices, start, count, labels, keys)
        internal = total = np.float32(0)
        for j in range(count):
            weight = weights[np.uintp(start + j)]
            internal += weight if keys[j] == current else np.float32(0)
            total += weight
        cost = penalty * degree
        stay_gain = internal - cost * (volumes[current] - degree) + _MIN_GAIN * degree
        if stay_gain >= total - internal:
            margins[node] = stay_gain - (total - internal)
            continue

        _add_weights(weights, start, count, keys, sums)
        sums[current] = 0
        best, gain = _find_best_label(count, keys, sums, volumes, cost)
        is_moved = gain > stay_gain and (gain > 0 or sizes[current] > 1)
        margin = stay_gain - gain
        if is_moved:
            sums[best] = 0
            _, second_gain = _find_best_label(count, keys, sums, volumes, cost)
            margin = gain - (second_gain if second_gain > stay_gain else stay_gain)
        margins[node] = margin if margin > 0 else 0.0
        for j in range(count):
            sums[keys[j]] = 0
        if not is_moved:
            continue

        if gain == 0:  # The node is best off alone.
            unused_count -= 1
            best = unused_labels[unused_count]
        labels[node] = best
        volumes[current] -= degree
        volumes[best] += degree
        sizes[current] -= 1
        sizes[best] += 1
        unused_labels[unused_count] = current
        unused_count += sizes[current] == 0
        for j in range(count):
            neighbor = indices[np.uintp(start + j)]
            factor = np.float32((keys[j] != best) + (keys[j] == current))
            before = margins[neighbor]
            margins[neighbor] = after = before - factor * weights[np.uintp(start + j)]
            if (after < 0) & (before >= 0):
                tail = head + queued_count
                queue[np.uintp(tail if tail < n else tail - n)] = neighbor
                queued_count += 1


@reducing_kernel
def refine_communities(
    graph: Graph,
    penalty: float,
    labels: IndexArray,
    volumes: FloatArray,
    order: IndexArray,
    parts: IndexArray,
    part_volumes: FloatArray,
    cuts: FloatArray,
    is_merged: BoolArray,
    accumulator: Accumulator,
) -> None:
    """Split each community into connected parts, by merging single nodes greedily.

    ``parts`` starts as each node's index, ``part_volumes`` as the degrees and
    ``is_merged`` as zeros. ``cuts`` receives the weight between each part and the
    rest of its community. Only well-connected nodes and parts merge.
    """
    indptr, indices, weights, degrees = graph
    sums, keys = accumulator
    for node in range(len(labels)):
        cut = np.float32(0)
        for edge in range(indptr[node], indptr[node + 1]):
            is_inside = labels[indices[np.uintp(edge)]] == labels[node]
            cut += weights[np.uintp(edge)] * np.float32(is_inside)
        cuts[node] = cut

    for node in order:
        community, degree = labels[node], degrees[node]
        volume, cost = volumes[community], penalty * degree
        if is_merged[node] or cuts[node] < cost * (volume - degree):
            continue
        start = np.intp(indptr[node])
        count = np.intp(indptr[node + 1]) - start
        _gather_labels(indices, start, count, parts, keys)
        _add_weights(weights, start, count, keys, sums)
        while True:
            # A part has the index of its first node.
            part, gain = _find_best_label(count, keys, sums, part_volumes, cost)
            if gain == 0:
                break
            min_cut = penalty * part_volumes[part] * (volume - part_volumes[part])
            if labels[part] == community and cuts[part] >= min_cut:
                parts[node] = part
                part_volumes[part] += degree
                cuts[part] += cuts[node] - 2 * sums[part]
                is_merged[node] = is_merged[part] = True
                break
            sums[part] = 0
        for j in range(count):
            sums[keys[j]] = 0


@reducing_kernel
def aggregate_nodes(
    graph: Graph,
    parts: IndexArray,
    next_member: IndexArray,
    first_member: IndexArray,
    aggregate: Graph,
    accumulator: Accumulator,
) -> None:
    """Fill ``aggregate``, which starts as zeros, with one node for each part.

    ``first_member`` starts as the node count, which ends each list of members. The
    edge arrays of ``aggregate`` are at least as long as those of ``graph``.
    """
    indptr, indices, weights, degrees = graph
    new_indptr, new_indices, new_weights, new_degrees = aggregate
    sums, keys = accumulator
    n, edge_count = len(parts), 0
    for node in range(n - 1, -1, -1):
        next_member[node] = first_member[parts[node]]
        first_member[parts[node]] = node
    for part in range(len(new_degrees)):
        member, first_edge = first_member[part], edge_count
        sums[part] = 1  # A loop then never looks like a new edge.
        while member < n:
            new_degrees[part] += degrees[member]
            start = np.intp(indptr[member])
            count = np.intp(indptr[member + 1]) - start
            _gather_labels(indices, start, count, parts, keys)
            for j in range(count):
                other = keys[j]
                total = sums[other]
                sums[other] = total + weights[np.uintp(start + j)]
                new_indices[np.uintp(edge_count)] = other
                edge_count += total == 0
            member = next_member[member]
        for edge in range(np.uintp(first_edge), np.uintp(edge_count)):
            new_weights[edge] = sums[new_indices[edge]]
        for edge in range(np.uintp(first_edge), np.uintp(edge_count)):
            sums[new_indices[edge]] = 0
        sums[part] = 0
        new_indptr[part + 1] = edge_count
