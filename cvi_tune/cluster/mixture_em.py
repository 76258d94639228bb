"""Expectation-maximisation for Gaussian mixtures, as two matrix products a step.

A Gaussian's log density is linear in a row's monomials of degree 0 to 2, and its
sufficient statistics are their sums. So all components share one matrix of monomials.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from cvi_tune._typing import FloatArray, IntArray

# As in scikit-learn, this keeps the weight of an empty component positive.
_MIN_COMPONENT_WEIGHT = 10 * np.finfo(float).eps
# Below this, exp is negligible, and slow once its result is subnormal.
_MIN_LOG_RATIO = -80.0
_BLOCK_ROWS = 4096
_MIN_VARIANCE_RATIO = 1e-12


class Mixture(NamedTuple):
    """The parameters of a mixture, in the shapes of scikit-learn's attributes."""

    weights: FloatArray
    means: FloatArray
    precisions: FloatArray


class MixtureFit(NamedTuple):
    """The outcome of expectation-maximisation."""

    #: Each component's log density, as coefficients of the monomials.
    coefficients: FloatArray
    #: The mixture two steps before the end. scikit-learn takes at least two steps, so
    #: from here it ends where this fit did.
    initial: Mixture
    mean_log_likelihood: float


def project_on_flattest_axis(points: FloatArray, weights: FloatArray) -> FloatArray:
    """Return a column of coordinates along the whitened axis of least kurtosis.

    For clusters of equal covariance and similar size, it estimates Fisher's
    discriminant (Peña, Prieto and Viladomat, 2010).
    """
    centered = points - np.average(points, axis=0, weights=weights)
    variances, axes = np.linalg.eigh((centered.T * weights) @ centered)
    is_resolved = variances > _MIN_VARIANCE_RATIO * variances[-1]
    whitened = centered @ (axes[:, is_resolved] / np.sqrt(variances[is_resolved]))
    fourth_moments = (whitened.T * (weights * np.vecdot(whitened, whitened))) @ whitened
    return whitened @ np.linalg.eigh(fourth_moments).eigenvectors[:, :1]


class MixtureEM:
    """Fits mixtures of one ``covariance_type`` to weighted points, thread-safely."""

    def __init__(
        self, points: FloatArray, weights: FloatArray, covariance_type: str
    ) -> None:
        self._covariance_type, self._weights = covariance_type, weights
        self._origin = np.median(points, axis=0)
        self._pairs = np.triu_indices(
            points.shape[1] if covariance_type == "full" else 0
        )
        self._monomials = self._compute_monomials(points)
        if covariance_type == "tied":
            centered = points - self._origin
            self._scatter = (centered.T * weights) @ centered

    def fit(
        self, labels: IntArray, k: int, reg_covar: float, tol: float, max_iter: int
    ) -> MixtureFit:
        """Iterate from a partition, with scikit-learn's steps and stopping rule.

        Raises ``LinAlgError`` if a covariance is not positive definite.
        """
        weights, total_weight = self._weights, self._weights.sum()
        responsibilities = np.zeros((k, len(labels)))
        responsibilities[labels, np.arange(len(labels))] = weights
        mixture, coefficients = self._maximize(responsibilities, reg_covar)
        recent, likelihood = deque([mixture], maxlen=3), -np.inf
        for _ in range(max_iter):
            np.matmul(coefficients, self._monomials, out=responsibilities)
            highest = responsibilities.max(axis=0)
            responsibilities -= highest
            np.maximum(responsibilities, _MIN_LOG_RATIO, out=responsibilities)
            totals = np.exp(responsibilities, out=responsibilities).sum(axis=0)
            responsibilities *= weights / totals
            log_likelihood = weights @ (np.log(totals) + highest)
            if self._covariance_type == "tied":
                log_likelihood -= np.vdot(mixture.precisions, self._scatter) / 2
            previous, likelihood = likelihood, float(log_likelihood / total_weight)
            mixture, coefficients = self._maximize(responsibilities, reg_covar)
            recent.append(mixture)
            if abs(likelihood - previous) < tol:
                break
        initial = recent[0]._replace(means=recent[0].means + self._origin)
        normalizer = len(self._origin) * np.log(2 * np.pi) / 2
        return MixtureFit(coefficients, initial, likelihood - normalizer)

    def predict(self, fit: MixtureFit, data: np.ndarray) -> IntArray:
        """Return each row's most probable component."""
        blocks = np.split(data, range(_BLOCK_ROWS, len(data), _BLOCK_ROWS))
        return np.concatenate(
            [
                (self._compute_monomials(block).T @ fit.coefficients.T).argmax(axis=1)
                for block in blocks
            ]
        )

    def _compute_monomials(self, points: np.ndarray) -> FloatArray:
        """Return a column per point. Tied components share the quadratic term."""
        columns = np.ascontiguousarray((points - self._origin).T)
        if self._covariance_type in ("full", "tied"):
            quadratic = columns[self._pairs[0]] * columns[self._pairs[1]]
        else:
            quadratic = columns**2
        return np.vstack([np.ones(len(points)), columns, quadratic])

    def _maximize(
        self, responsibilities: FloatArray, reg_covar: float
    ) -> tuple[Mixture, FloatArray]:
        """Return the most likely mixture about the origin, and its coefficients."""
        sums = responsibilities @ self._monomials.T
        sizes, feature_count = sums[:, 0] + _MIN_COMPONENT_WEIGHT, len(self._origin)
        moments = sums[:, 1:] / sizes[:, None]
        means, squares = moments[:, :feature_count], moments[:, feature_count:]
        if self._covariance_type in ("full", "tied"):
            covariances = self._compute_covariances(sizes, means, squares)
            covariances += reg_covar * np.eye(feature_count)
            factors = np.linalg.cholesky(covariances)
            log_determinants = 2 * np.log(factors.diagonal(0, -2, -1)).sum(axis=-1)
            inverses = np.linalg.inv(factors)
            precisions = inverses.mT @ inverses
            linear = np.matvec(precisions, means)
            first, second = self._pairs
            quadratic = squares  # Empty if the components are tied.
            if self._covariance_type == "full":
                multiples = np.where(first == second, -0.5, -1.0)
                quadratic = multiples * precisions[:, first, second]
        else:
            variances = squares - means**2 + reg_covar
            if self._covariance_type == "spherical":
                variances[:] = variances.mean(axis=1, keepdims=True)
            if not (variances > 0).all():
                raise np.linalg.LinAlgError("A variance is not positive.")
            log_determinants = np.log(variances).sum(axis=1)
            precisions = 1 / variances
            linear, quadratic = precisions * means, precisions / -2
            if self._covariance_type == "spherical":
                precisions = precisions[:, 0]
        weights = sizes / sizes.sum()
        constant = np.log(weights) - (log_determinants + np.vecdot(linear, means)) / 2
        coefficients = np.concatenate([constant[:, None], linear, quadratic], axis=1)
        return Mixture(weights, means, precisions), coefficients

    def _compute_covariances(
        self, sizes: FloatArray, means: FloatArray, squares: FloatArray
    ) -> FloatArray:
        if self._covariance_type == "tied":
            return (self._scatter - (means.T * sizes) @ means) / sizes.sum()
        first, second = self._pairs
        products = np.empty((*means.shape, means.shape[1]))
        products[:, first, second] = products[:, second, first] = squares
        return products - means[:, :, None] * means[:, None, :]
