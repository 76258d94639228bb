"""VIASCKDE's value for each row, from its density and nearest neighbours."""

import math

import numpy as np

from cvi_tune._kernels.runtime import inlined, kernel
from cvi_tune._typing import FloatArray, IntArray

# Densities that differ by less than this fraction are treated as equal.
_MIN_DENSITY_RANGE = 1e-12


@inlined
def _subtract_densities(
    self_density: FloatArray, neighbor_density: FloatArray, i: int, j: int
) -> float:
    """Subtract each part separately, because ``neighbor_density`` may be tiny."""
    self_difference = self_density[i] - self_density[j]
    return self_difference + (neighbor_density[i] - neighbor_density[j])


@kernel
def compute_weighted_separations(
    codes: IntArray,
    n_clusters: int,
    self_density: FloatArray,
    neighbor_density: FloatArray,
    logarithmic: bool,
    a: FloatArray,
    b: FloatArray,
) -> FloatArray:
    """Return ``w (b - a) / max(a, b)``, and 0 for noise and where ``a`` is infinite.

    ``w`` is ``self_density + neighbor_density``, min-max scaled within each cluster.
    """
    sparsest = np.full(n_clusters, -1)
    for i, code in enumerate(codes):
        if code >= 0:
            j = sparsest[code]
            if j < 0 or _subtract_densities(self_density, neighbor_density, i, j) < 0:
                sparsest[code] = i
    values, ranges = np.zeros(len(codes)), np.zeros(n_clusters)
    for i, code in enumerate(codes):
        if code >= 0:
            j = sparsest[code]
            difference = _subtract_densities(self_density, neighbor_density, i, j)
            excess = difference / (self_density[j] + neighbor_density[j])
            values[i] = math.log1p(excess) if logarithmic else excess
            ranges[code] = max(ranges[code], values[i])
    for i, code in enumerate(codes):
        if code >= 0 and a[i] < np.inf:
            weight = (
                values[i] / ranges[code] if ranges[code] > _MIN_DENSITY_RANGE else 1.0
            )
            values[i] = weight * (b[i] - a[i]) / max(a[i], b[i])
        else:
            values[i] = 0.0
    return values
