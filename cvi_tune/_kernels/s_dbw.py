"""Counts of rows near centroids and near the midpoints between them."""

from cvi_tune._kernels.runtime import kernel
from cvi_tune._typing import FloatArray


@kernel
def count_rows_in_radius(
    tile: FloatArray,
    squared_radii: FloatArray,
    weights: FloatArray,
    centroid_distances: FloatArray,
    radius: float,
    counts: FloatArray,
) -> None:
    """Count one cluster's rows near each other centroid, and near each midpoint.

    ``tile`` and ``squared_radii`` hold squared distances to the other centroids and to
    the rows' own, which give the distance to the midpoint by Apollonius's theorem.
    """
    for i in range(len(tile)):
        for j in range(len(centroid_distances)):
            to_midpoint = (squared_radii[i] + tile[i, j]) / 2 - centroid_distances[
                j
            ] ** 2 / 4
            counts[0, j] += weights[i] * (tile[i, j] <= radius**2)
            counts[1, j] += weights[i] * (to_midpoint <= radius**2)
