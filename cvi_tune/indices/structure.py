"""Whether data has any more structure than one blob, or than uniform noise."""

import numpy as np

from cvi_tune._typing import Data, FloatArray
from cvi_tune.geometry import Geometry
from cvi_tune.indices.blend.graph import Groups, NeighborGraph
from cvi_tune.indices.partition import Partition
from cvi_tune.indices.weights import check_optional_weights

_SAMPLE_SIZE = 1000
_MIN_ROWS = 30
# The least scaled conductance that chance gives in one dimension and in very many.
# Set on blobs and uniform noise; benchmarks/quality/structure.py measures the errors.
_CHANCE_IN_ONE, _CHANCE_IN_MANY = 0.006, 0.14
_PRIOR = 0.05


def lacks_structure(
    geometry: Geometry, labels: Data, sample_weight: Data = None
) -> bool:
    """Return whether no group of rows has a lower conductance than chance would give.

    The groups are the clusters in ``labels`` and the branches of blend's hierarchy, so
    poor labels alone do not give True. Under 30 rows the result is always False.
    """
    weights = check_optional_weights(sample_weight, geometry.n)
    if geometry.n < _MIN_ROWS:
        return False
    partition = Partition.from_labels(labels, geometry.n)
    # A sample shows most structure at little cost, but can miss small groups.
    if _has_isolated_group(NeighborGraph(geometry, weights, _SAMPLE_SIZE), partition):
        return False
    return geometry.n <= _SAMPLE_SIZE or not _has_isolated_group(
        NeighborGraph(geometry, weights), partition
    )


def _has_isolated_group(graph: NeighborGraph, partition: Partition) -> bool:
    if graph.n == 1:
        return False
    node_groups = graph.nodes.get_groups(partition.codes)
    clusters = graph.measure_partition(node_groups, partition.k + 1)
    conductances = [_compute_conductances(clusters)[1:]]
    conductances += [_compute_conductances(b) for _, b in graph.iterate_branches()]
    chance = _CHANCE_IN_MANY - (_CHANCE_IN_MANY - _CHANCE_IN_ONE) / graph.dimension
    return bool(np.concatenate(conductances).min() < chance)


def _compute_conductances(groups: Groups) -> FloatArray:
    return (groups.cuts + _PRIOR * groups.p_values) * groups.scales
