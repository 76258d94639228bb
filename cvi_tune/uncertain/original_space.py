"""The Bhattacharyya distance between Gaussians with the objects' own moments."""

import numpy as np

from cvi_tune._kernels.bhattacharyya import compute_original_space_tile
from cvi_tune._memory import require_memory
from cvi_tune._typing import FloatArray
from cvi_tune.uncertain.objects import Objects
from cvi_tune.uncertain.tiling import assemble_matrix

_MIN_EIGENVALUE = 1e-12  # For the eigenvalues of a correlation matrix.
_ZERO_THRESHOLD = 1e-11
_TILE_SIZE = 2**15  # A tile's covariances stay in cache.


def compute_covariances(objects: Objects) -> FloatArray:
    """Return each object's covariance, dividing by its number of samples."""
    n, d = objects.means.shape
    require_memory(
        32 * n * d**2,
        f"A covariance matrix for each of {n:,} objects with {d:,} features",
        "Use fewer features or the feature-space distance",
    )
    covariances = np.empty((n, d, d))
    for members, rows in objects.iterate_batches():
        deviations = objects.deviations[rows]
        covariances[members] = deviations.mT @ deviations / rows.shape[1]
    return covariances


def compute_default_rho(covariances: FloatArray) -> float:
    """Return 0 if no covariance is singular, or else 1% of the mean variance."""
    variances = np.diagonal(covariances, axis1=1, axis2=2)
    if not variances.any():
        return 1.0  # Between exact points, rho only sets the unit of distance.
    return float(variances.mean()) / 100 if _has_singular_matrix(covariances) else 0.0


def _has_singular_matrix(covariances: FloatArray) -> bool:
    stds = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2))
    if not stds.all():
        return True
    correlations = covariances / stds[:, :, None] / stds[:, None, :]
    return bool(np.linalg.eigvalsh(correlations).min() < _MIN_EIGENVALUE)


def compute_distances(
    means: FloatArray, covariances: FloatArray, rho: float, split: int | None = None
) -> FloatArray:
    """Return all distances, or those from the objects before ``split`` to the rest."""
    if rho:
        variances, axes = np.linalg.eigh(covariances)
        increments = np.maximum(rho - variances, 0.0)
        covariances = covariances + axes * increments[:, None, :] @ axes.mT
    elif _has_singular_matrix(covariances):
        raise ValueError(
            "An object has a singular covariance, so its distances are undefined with "
            "rho=0. Give a positive rho, the minimum variance in any direction."
        )
    log_dets = np.linalg.slogdet(covariances)[1]

    def compute_tile(n_rows: int, columns: slice) -> FloatArray:
        return compute_original_space_tile(
            means[:n_rows].copy(),
            covariances,
            log_dets,
            means[columns].T.copy(),
            np.moveaxis(covariances[columns], 0, -1).copy(),
            log_dets[columns],
        )

    n, d = means.shape
    width = np.clip(_TILE_SIZE // d**2, 16, 96)
    return assemble_matrix(compute_tile, np.arange(n) // width, split, _ZERO_THRESHOLD)
