"""Blend's weighted neighbour graph, and the conductance of groups of its nodes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from cvi_tune._kernels import links
from cvi_tune._typing import FloatArray, IndexArray, IntArray
from cvi_tune.geometry import Geometry, Neighbors
from cvi_tune.geometry.scan import select_evenly_spaced
from cvi_tune.indices.blend.hierarchy import (
    build_hierarchy,
    get_csr_arrays,
    sort_hierarchy,
)
from cvi_tune.indices.blend.nodes import find_nodes
from cvi_tune.indices.weights import compute_observation_weights

N_PIVOTS = 8
MAX_DIMENSION = 50
#: The correction for hubness grows from 0 to 1/2 between these dimensions.
HUBNESS_DIMENSIONS = (2, 6)
#: The volume that every node has besides its edges, whose mean is 1.
BASE_VOLUME = 0.05
#: The squared standardised difference in log spacing that halves an edge's strength.
STEP_CONTRAST = 6.0
_SQUARED_METRICS = ("cosine", "correlation", "sqeuclidean")
# Smaller strengths are rounding errors of distances that tie with a radius.
_MIN_STRENGTH = 1e-6
_TINY = 1e-12


class GroupSums(NamedTuple):
    """Sums over the nodes of each group."""

    node_count: FloatArray
    weight: FloatArray
    volume: FloatArray
    #: Of weight times log spacing, and of weight times its square.
    log_spacing: FloatArray
    squared_log_spacing: FloatArray
    #: Of strength times the squared change in hop coordinates, over the edges.
    squared_change: FloatArray
    #: Of volume times the squared norm of the hop coordinates.
    squared_norm: FloatArray
    #: Of volume times the hop coordinates, with a row for each pivot.
    coordinates: FloatArray


class Groups(NamedTuple):
    """Measurements of the groups of a partition."""

    #: The fraction of the total weight.
    shares: FloatArray
    #: The number of nodes.
    counts: FloatArray
    volumes: FloatArray
    #: The strength of the edges that leave the group.
    cuts: FloatArray
    #: The factor that turns a cut into a scaled conductance.
    scales: FloatArray
    #: The p-value of the jump in distance from the group's members to other nodes.
    p_values: FloatArray


class NeighborGraph:
    """Edges between the distinct rows and their mutual nearest neighbours.

    A group's *scaled conductance* is the fraction of its volume that is cut, times its
    width in edges. For an arbitrary piece of an even region it hardly depends on the
    number of rows, whereas plain conductance tends to 0.
    """

    def __init__(
        self,
        geometry: Geometry,
        sample_weight: FloatArray | None = None,
        sample_size: int | None = None,
    ) -> None:
        row_weights = np.ones(geometry.n) if sample_weight is None else sample_weight
        nodes, neighbors = find_nodes(geometry, row_weights, sample_size)
        self.n = n = len(nodes.rows)
        weights = nodes.sum_by_node(row_weights)
        observations = compute_observation_weights(row_weights)
        # The pairs of copies within each node, in units of the squared mean weight.
        own_pairs = nodes.sum_by_node(row_weights * observations / weights.mean())
        own_pairs /= weights.mean()
        weights /= weights.mean()
        loops = weights**2 - own_pairs
        loops[loops < links.TIE_TOLERANCE * own_pairs] = 0

        radii = _normalize_lists(neighbors, geometry.metric.name in _SQUARED_METRICS)
        self.dimension = _estimate_dimension(neighbors, radii)
        jump_ranks, jump_logs = _find_jumps(neighbors.distances)
        log_spacings = _compute_log_spacings(neighbors, radii, weights, self.dimension)
        graph = _build_graph(neighbors, radii, weights, loops, self.dimension)
        del neighbors

        order, self._levels = sort_hierarchy(build_hierarchy(graph, weights))
        positions = np.argsort(order).astype(np.int32)
        graph = graph[order]
        graph.indices = positions[graph.indices]
        self._edges = get_csr_arrays(graph)
        self.nodes = nodes.map_to_nodes(positions)
        self.weights: FloatArray = weights[order]
        self.volumes: FloatArray = graph @ np.ones(n)
        self._log_spacings = log_spacings[order]
        self._jump_ranks = jump_ranks[order]
        self._jump_logs = self.dimension * jump_logs[order]
        # Ties between pivots go to the densest node, and then by canonical order.
        priorities = np.lexsort((order, np.log(radii[order]).round(8)))
        self._summands = self._make_summands(self._compute_hop_coordinates(priorities))

    def _iterate_partitions(self) -> Iterator[IndexArray]:
        """Yield each node's branch at each level of the hierarchy."""
        groups = np.arange(self.n, dtype=np.uint32)
        for level in self._levels:
            groups = level.parents[groups]
            yield groups

    def _compute_hop_coordinates(self, priorities: IntArray) -> IntArray:
        """Count the edges from each node to farthest-first pivots in its component."""
        *_, components = self._iterate_partitions()
        starts = np.flatnonzero(np.diff(components.astype(np.intp), prepend=-1))
        ranks = np.argsort(priorities)
        coordinates = np.empty((self.n, N_PIVOTS), np.int32)
        nearest = np.full(self.n, self.n)
        for axis in range(N_PIVOTS):
            keys = np.minimum.reduceat(ranks - nearest * self.n, starts)
            hops = np.full(self.n, -1, np.int32)
            links.count_hops(*self._edges[:2], priorities[keys % self.n], hops)
            coordinates[:, axis] = hops
            nearest = np.minimum(nearest, hops)
        return coordinates

    def _make_summands(self, coordinates: IntArray) -> FloatArray:
        """Return each node's contribution to the fields of `GroupSums`."""
        changes = np.empty(self.n)
        links.sum_squared_changes(*self._edges, coordinates, changes)
        moments = self.volumes[:, None] * coordinates
        return np.column_stack(
            [
                np.ones(self.n),
                self.weights,
                self.volumes,
                self.weights * self._log_spacings,
                self.weights * self._log_spacings**2,
                changes,
                np.einsum("ij,ij->i", moments, coordinates),
                moments,
            ]
        )

    def measure_partition(self, groups: IndexArray, count: int) -> Groups:
        """Measure ``count`` groups, with each cut adjusted for the density around it.

        A cut counts less in a valley of the density, and across a step in it.
        """
        sums = _split_sums(_sum_rows(groups, self._summands, count))
        weights = np.maximum(sums.weight, _TINY)
        means = sums.log_spacing / weights
        variances = np.maximum(sums.squared_log_spacing / weights - means**2, 0)
        variances += 1 / (np.maximum(sums.node_count, 1) * self.dimension**2)
        totals = np.zeros((count, 3))
        links.sum_cuts(
            *self._edges,
            groups,
            self._log_spacings,
            means,
            STEP_CONTRAST * variances,
            totals,
        )
        cuts, border_moments, discounted_cuts = totals.T
        valley_depths = np.tanh(2 * (border_moments / np.maximum(cuts, _TINY) - means))
        return self._make_groups(groups, sums, discounted_cuts * np.exp(-valley_depths))

    def iterate_branches(self) -> Iterator[tuple[IntArray, Groups]]:
        """Yield the spans and measurements of each level's new branches."""
        table = self._summands
        for level, groups in zip(self._levels, self._iterate_partitions(), strict=True):
            table = _sum_rows(level.parents, table, len(level.cuts))
            branches = self._make_groups(groups, _split_sums(table), level.cuts)
            stops = np.cumsum(branches.counts).astype(np.intp)
            spans = np.column_stack([stops - branches.counts.astype(np.intp), stops])
            is_new = (np.bincount(level.parents) > 1) | (level is self._levels[0])
            is_new &= (branches.volumes > 0) & (branches.counts < self.n)
            yield spans[is_new], Groups(*(field[is_new] for field in branches))

    def _make_groups(
        self, groups: IndexArray, sums: GroupSums, cuts: FloatArray
    ) -> Groups:
        shares = np.minimum(sums.weight / self.n, 1)
        squared_means = np.einsum("ij,ij->j", sums.coordinates, sums.coordinates)
        scatters = sums.squared_norm - squared_means / np.maximum(sums.volume, _TINY)
        squared_widths = np.maximum(scatters / (sums.squared_change + 1e-6), 1)
        # As in modularity, the cut that random edges would give.
        outside = 1 - sums.volume / self.n
        expected_cuts = (sums.volume + BASE_VOLUME * sums.weight) * outside
        scales = np.sqrt(squared_widths) / np.maximum(expected_cuts, _MIN_STRENGTH)

        log_p_values = np.zeros(len(cuts))
        links.sum_jumps(
            groups,
            sums.node_count.copy(),
            self._jump_ranks,
            self._jump_logs,
            log_p_values,
        )
        return Groups(
            shares, sums.node_count, sums.volume, cuts, scales, np.exp(log_p_values)
        )


def _sum_rows(groups: IndexArray, values: FloatArray, count: int) -> FloatArray:
    sums = np.zeros((count, values.shape[1]))
    links.sum_rows_by_group(groups, values, sums)
    return sums


def _split_sums(table: FloatArray) -> GroupSums:
    return GroupSums._make([*table.T[:-N_PIVOTS], table.T[-N_PIVOTS:]])


def _normalize_lists(neighbors: Neighbors, is_squared: bool) -> FloatArray:
    """Rescale and fill the lists in place, and return each one's greatest distance.

    A gap becomes an entry at the radius, where an edge has no strength.
    """
    distances, indices = neighbors
    is_gap = indices < 0
    distances[is_gap] = 0
    radii = distances.max(axis=1)
    unit = np.median(radii[radii > 0]) if radii.any() else 1.0
    radii[radii == 0] = unit
    np.copyto(distances, radii[:, None], where=is_gap)
    np.copyto(indices, np.arange(len(radii), dtype=np.int32)[:, None], where=is_gap)
    for values in (distances, radii):
        with np.errstate(over="ignore"):
            values /= unit
        np.clip(values, _TINY, 1 / _TINY, out=values)
    if is_squared or _violates_triangle_inequality(neighbors):
        np.sqrt(distances, out=distances)
        np.sqrt(radii, out=radii)
    return radii


def _violates_triangle_inequality(neighbors: Neighbors) -> bool:
    """Return whether the distances behave like squares, as Bhattacharyya's do."""
    distances, indices = neighbors
    nodes = select_evenly_spaced(min(len(indices), 500), len(indices))
    nearest = indices[nodes, 0]
    # Triangles of a node, its nearest neighbour, and a neighbour of both.
    is_shared = indices[nodes, :, None] == indices[nearest, None, :]
    is_shared &= (indices[nodes] != nodes[:, None])[:, :, None]
    is_shared &= (indices[nearest] != nearest[:, None])[:, None, :]
    at, own_rank, other_rank = np.nonzero(is_shared)
    differences = distances[nodes[at], own_rank] - distances[nearest[at], other_rank]
    violations = np.abs(differences) > 1.1 * distances[nodes[at], 0]
    return bool(violations.sum() > 0.1 * len(violations))


def _estimate_dimension(neighbors: Neighbors, radii: FloatArray) -> float:
    """Return the intrinsic dimension by Levina and Bickel's estimate, pooled."""
    distances, indices = neighbors
    count = np.count_nonzero(indices != np.arange(len(radii))[:, None]) - len(radii)
    mean = np.log(radii[:, None] / distances).sum() / max(count, 1)
    return float(1 / np.clip(mean, 1 / MAX_DIMENSION, 1))


def _find_jumps(distances: FloatArray) -> tuple[IntArray, FloatArray]:
    """Find the group size ``m`` after which each node's distances jump the most.

    Also returns ``(m - 1) * log(d[m - 1] / d[m])``, where ``d[j]`` is the distance to
    the ``j``-th neighbour. Times the dimension, that is the log p-value of the jump
    under a uniform density.
    """
    ranks, logs = np.zeros(len(distances), np.int32), np.zeros(len(distances))
    for size in range(2, distances.shape[1] + 1):
        values = (size - 1) * np.log(distances[:, size - 2] / distances[:, size - 1])
        is_greater = values < logs - links.TIE_TOLERANCE
        ranks[is_greater], logs[is_greater] = size, values[is_greater]
    return ranks, logs


def _compute_log_spacings(
    neighbors: Neighbors, radii: FloatArray, weights: FloatArray, dimension: float
) -> FloatArray:
    """Return the log of the density to the power ``-1 / dimension``, smoothed."""
    masses = _smooth_values(weights, neighbors, radii)
    own = np.log(neighbors.distances.mean(axis=1)) - np.log(masses) / dimension
    return _smooth_values(own - own.mean(), neighbors, radii)


def _smooth_values(
    values: FloatArray, neighbors: Neighbors, radii: FloatArray
) -> FloatArray:
    """Average ``values`` over each neighbourhood, with Epanechnikov's kernel."""
    closeness = 1 - (neighbors.distances / radii[:, None]) ** 2
    totals = values + np.einsum("ij,ij->i", closeness, values[neighbors.indices])
    return totals / (1 + closeness.sum(axis=1))


def _build_graph(
    neighbors: Neighbors,
    radii: FloatArray,
    weights: FloatArray,
    loops: FloatArray,
    dimension: float,
) -> sparse.csr_array:
    """Return the symmetric strengths, with a mean volume of 1. Overwrites the lists.

    In few dimensions only mutual neighbours are joined. In many, that would leave the
    rows far from any hub without edges, so the radius of a hub limits its edges less,
    and strengths are divided by a power of the degrees.
    """
    hubness = np.interp(dimension, HUBNESS_DIMENSIONS, (0, 0.5))
    strengths, indices = neighbors
    n, width = indices.shape
    strengths /= radii[:, None]
    strengths *= np.maximum(radii[:, None] / radii[indices], 1) ** (1 - hubness)
    strengths[:] = (1 - strengths**2) / 2
    strengths[strengths < _MIN_STRENGTH] = 0
    indptr = np.arange(0, n * width + 1, width, dtype=np.int32)
    graph = sparse.csr_array((strengths.ravel(), indices.ravel(), indptr), shape=(n, n))
    graph.eliminate_zeros()
    graph = graph + graph.T

    degrees = graph @ weights + loops / weights
    factors = (degrees + BASE_VOLUME * degrees.mean() + _TINY) ** -hubness
    graph.data *= (weights * factors)[graph.indices]
    graph.data *= np.repeat(weights * factors, np.diff(graph.indptr))
    if loops.any():
        graph = graph + sparse.diags_array(loops * factors**2)
    graph.data *= n / (graph.data.sum() or 1.0)
    return graph
