"""Groups of nodes in a weighted, symmetric graph that is stored in CSR form."""

import numpy as np

from cvi_tune._kernels.runtime import kernel, reducing_kernel
from cvi_tune._typing import FloatArray, IndexArray, IntArray

#: Values within this relative distance are tied, so that units cannot break a tie.
TIE_TOLERANCE = 1e-9


@reducing_kernel
def sum_rows_by_group(groups: IndexArray, values: FloatArray, sums: FloatArray) -> None:
    """Add each row of ``values`` to the row of ``sums`` that ``groups`` names."""
    for i in range(len(groups)):
        group = groups[i]
        for j in range(values.shape[1]):
            sums[group, j] += values[i, j]


@kernel
def sum_cuts(
    indptr: IndexArray,
    indices: IndexArray,
    strengths: FloatArray,
    groups: IndexArray,
    log_spacings: FloatArray,
    means: FloatArray,
    variances: FloatArray,
    sums: FloatArray,
) -> None:
    """Add up the edges that leave each group, into the three columns of ``sums``.

    They are the strength, the strength times the mean log spacing of both ends, and
    the strength divided by ``1 + z**4``. Here ``z`` is the squared difference of the
    two groups' ``means`` over the sum of their ``variances``.
    """
    for i in range(len(groups)):
        group = groups[i]
        for edge in range(indptr[i], indptr[i + 1]):
            j = indices[edge]
            other = groups[j]
            if other != group:
                difference = means[group] - means[other]
                z = difference * difference / (variances[group] + variances[other])
                strength = strengths[edge]
                sums[group, 0] += strength
                sums[group, 1] += strength * (log_spacings[i] + log_spacings[j]) / 2
                sums[group, 2] += strength / (1 + z * z * z * z)


@kernel
def count_hops(
    indptr: IndexArray, indices: IndexArray, sources: IntArray, hops: IntArray
) -> None:
    """Replace each -1 in ``hops`` by the number of edges to the nearest source."""
    queue = np.empty(len(hops), np.uint32)
    head = tail = 0
    for source in sources:
        hops[source] = 0
        queue[tail] = source
        tail += 1
    while head < tail:
        i = queue[head]
        head += 1
        for edge in range(indptr[i], indptr[i + 1]):
            j = indices[edge]
            if hops[j] < 0:
                hops[j] = hops[i] + 1
                queue[tail] = j
                tail += 1


@reducing_kernel
def sum_squared_changes(
    indptr: IndexArray,
    indices: IndexArray,
    strengths: FloatArray,
    coordinates: IntArray,
    sums: FloatArray,
) -> None:
    """Sum strength times squared change in ``coordinates`` over each node's edges."""
    for i in range(len(sums)):
        total = 0.0
        for edge in range(indptr[i], indptr[i + 1]):
            j, squared = indices[edge], 0
            for axis in range(coordinates.shape[1]):
                change = coordinates[i, axis] - coordinates[j, axis]
                squared += change * change
            total += strengths[edge] * squared
        sums[i] = total


@kernel
def find_best_partners(
    indptr: IndexArray,
    indices: IndexArray,
    strengths: FloatArray,
    sizes: FloatArray,
    partners: IntArray,
    linkages: FloatArray,
    cuts: FloatArray,
) -> None:
    """Find each node's neighbour of greatest average linkage, and sum its edges.

    Self-loops are skipped, and ties go to the lower index. A node without neighbours
    is its own partner, with a linkage of 0.
    """
    for i in range(len(sizes)):
        partner, best, cut = np.int64(i), 0.0, 0.0
        for edge in range(indptr[i], indptr[i + 1]):
            j = np.int64(indices[edge])
            if j != i:
                cut += strengths[edge]
                linkage = strengths[edge] / sizes[j]
                if linkage > best * (1 + TIE_TOLERANCE) or (
                    linkage > best * (1 - TIE_TOLERANCE) and j < partner
                ):
                    partner, best = j, linkage
        partners[i], linkages[i], cuts[i] = partner, best / sizes[i], cut


@kernel
def find_missed_separations(
    groups: IndexArray,
    volumes: FloatArray,
    group_volumes: FloatArray,
    spans: IntArray,
    isolations: FloatArray,
    missed: FloatArray,
) -> None:
    """Raise each node's ``missed`` to its greatest error over the spans that hold it.

    For a clustered node, the error is the span's isolation times the fraction of the
    cluster's volume outside the span. For noise, which is group 0, it is the isolation
    times the margin by which noise is the majority of the span's volume.
    """
    inside = np.empty(len(group_volumes))
    for span in range(len(isolations)):
        start, stop = spans[span, 0], spans[span, 1]
        inside[0] = total = 0.0
        for i in range(start, stop):
            inside[groups[i]] = 0.0
        for i in range(start, stop):
            inside[groups[i]] += volumes[i]
            total += volumes[i]
        for i in range(start, stop):
            group = groups[i]
            if group == 0:
                error = 2 * inside[0] / total - 1
            else:
                error = 1 - inside[group] / group_volumes[group]
            # The score takes a square root, which would amplify rounding errors.
            if error > TIE_TOLERANCE and isolations[span] * error > missed[i]:
                missed[i] = isolations[span] * error


@kernel
def sum_jumps(
    groups: IndexArray,
    counts: FloatArray,
    ranks: IntArray,
    values: FloatArray,
    means: FloatArray,
) -> None:
    """Average ``values`` by group, with 0 unless a node's rank is its group's count."""
    for i in range(len(groups)):
        group = groups[i]
        if ranks[i] == counts[group]:
            means[group] += values[i] / counts[group]
