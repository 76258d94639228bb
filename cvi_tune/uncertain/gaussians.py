"""Samples that represent Gaussian objects: sigma points, or random draws."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import invwishart
from sklearn.utils import check_array

from cvi_tune._memory import require_memory
from cvi_tune._typing import BoolArray, FloatArray
from cvi_tune.uncertain.objects import Objects

_TOLERANCE = 1e-6  # Allows for covariances that were computed in float32.


def compute_covariance_roots(covariances: ArrayLike, n: int, d: int) -> FloatArray:
    """Check covariances or variances; return each object's principal axes as rows.

    An axis is as long as the standard deviation along it: ``root.T @ root`` is the
    covariance.
    """
    require_memory(
        40 * n * d**2,
        f"Representing {n:,} Gaussians with {d:,} features",
        "Use fewer features or objects",
    )
    array = check_array(
        np.atleast_1d(covariances),
        dtype=np.float64,
        ensure_2d=False,
        allow_nd=True,
        input_name="covariances",
    )
    if array.shape in {(n, d, d), (1, d, d)}:
        return np.broadcast_to(_compute_matrix_roots(array), (n, d, d))
    if array.shape not in {(n, d), (n, 1), (1, d), (d,), (1,), (1, 1)}:
        raise ValueError(
            f"For {n} objects with {d} features, covariances must have shape "
            f"{(n, d, d)}, or {(n, d)} for variances, but has shape {array.shape}. "
            f"Use {(1, d, d)} to share one matrix, or {(n, 1)} for one variance each."
        )
    variances = np.broadcast_to(array, (n, d))
    _check_objects(
        (variances < 0).any(axis=1), "positive semi-definite: a variance is negative"
    )
    return np.sqrt(variances)[:, None, :] * np.eye(d)


def _compute_matrix_roots(covariances: FloatArray) -> FloatArray:
    # Validate the correlations, so that the tolerance is independent of units.
    stds = np.sqrt(np.abs(np.diagonal(covariances, axis1=1, axis2=2)))
    stds = np.where(stds > 0, stds, stds.max(axis=1, keepdims=True))
    stds[stds == 0] = 1.0
    correlations = covariances / stds[:, :, None] / stds[:, None, :]
    asymmetry = np.abs(correlations - correlations.mT).max(axis=(1, 2))
    _check_objects(asymmetry > _TOLERANCE, "symmetric")
    min_eigenvalues = np.linalg.eigvalsh(correlations)[:, 0]
    _check_objects(
        min_eigenvalues < -_TOLERANCE * stds.shape[1], "positive semi-definite"
    )
    variances, axes = np.linalg.eigh(covariances)
    return np.sqrt(np.maximum(variances, 0.0))[:, :, None] * axes.mT


def _check_objects(is_invalid: BoolArray | np.bool_, requirement: str) -> None:
    if is_invalid.any():
        raise ValueError(
            f"The covariance of object {is_invalid.argmax()} is not {requirement}."
        )


def make_sigma_points(means: FloatArray, roots: FloatArray) -> Objects:
    """Return 2d samples per object that have exactly its mean and covariance."""
    n, d = means.shape
    deviations = np.sqrt(d) * np.concatenate([roots, -roots], axis=1)
    return Objects(means.copy(), deviations.reshape(-1, d), 2 * d * np.arange(n + 1))


def draw_inverse_wishart_roots(
    mean_roots: FloatArray, df: float, rng: np.random.RandomState
) -> FloatArray:
    """Draw one covariance per object, with the given expectation."""
    n, d, _ = mean_roots.shape
    standard = invwishart.rvs(df, (df - d - 1) * np.eye(d), n, random_state=rng)
    covariances = mean_roots.mT @ np.reshape(standard, (n, d, d)) @ mean_roots
    return _compute_matrix_roots(covariances)


def draw_samples(
    means: FloatArray, roots: FloatArray, size: int, rng: np.random.RandomState
) -> Objects:
    """Draw ``size`` samples from each Gaussian."""
    n, d = means.shape
    samples = means[:, None, :] + rng.standard_normal((n, size, d)) @ roots
    return Objects.from_rows(samples.reshape(-1, d), np.full(n, size))
