"""VIASCKDE: nearest-neighbour separation, weighted by kernel density."""

from collections.abc import Callable
from numbers import Real

import numpy as np
from scipy import sparse

from cvi_tune._checks import check_choice
from cvi_tune._kernels.viasckde import compute_weighted_separations
from cvi_tune._typing import Data, FloatArray, Params
from cvi_tune.geometry import Geometry
from cvi_tune.geometry.density import KERNEL_RADII, compute_leave_one_out_density
from cvi_tune.geometry.extent import compute_extent
from cvi_tune.indices.base import Index
from cvi_tune.indices.partition import Partition

# The paper's bandwidth on min-max scaled data.
_RELATIVE_BANDWIDTH = 0.05


class Viasckde(Index):
    """The prepared form of :func:`viasckde_score`."""

    name = "viasckde"

    def __init__(
        self,
        geometry: Geometry,
        *,
        bandwidth: float | str = "auto",
        kernel: str = "gaussian",
        weights: str = "density",
        noise: str = "zero",
        sample_weight: Data = None,
    ) -> None:
        super().__init__(geometry, noise=noise, sample_weight=sample_weight)
        check_choice("kernel", kernel, KERNEL_RADII)
        check_choice("weights", weights, ("density", "log_density", "gaussian"))
        if weights == "gaussian" and (
            geometry.metric.name != "euclidean" or sparse.issparse(geometry.native_data)
        ):
            raise ValueError(
                "weights='gaussian' fits a normal distribution to each cluster, so it "
                "needs dense features and the Euclidean metric."
            )
        self.kernel, self.weights = kernel, weights
        self._counts = np.ones(geometry.n)
        if self.sample_weight is not None:
            self._counts = self.sample_weight
        if bandwidth == "auto":
            extent = compute_extent(geometry, self.sample_weight)
            self.bandwidth = _RELATIVE_BANDWIDTH * extent or 1.0
        elif isinstance(bandwidth, Real) and 0 < float(bandwidth) < np.inf:
            self.bandwidth = float(bandwidth)
        else:
            raise ValueError(
                f"bandwidth must be 'auto' or a positive number, not {bandwidth!r}."
            )
        if weights != "gaussian":
            self._neighbor_density = self._compute_neighbor_density(self._counts)
        # After the density, whose scan also serves the neighbour search.
        geometry.find_nearest_distinct()

    def score(self, partition: Partition) -> float:  # noqa: D102
        row_weights = self._get_counted_weights(partition)
        return (self.compute_samples(partition) * row_weights).sum() / row_weights.sum()

    def compute_samples(self, partition: Partition) -> FloatArray:
        """Return each row's value, the paper's CoSeD."""
        self_density = self._counts
        if self.weights == "gaussian":
            self_density = np.ones(self.geometry.n)
            neighbor_density = self._compute_normal_density(partition)
        elif self.noise == "drop" and partition.n_noise:
            neighbor_density = self._compute_neighbor_density(
                self._get_counted_weights(partition)
            )
        else:
            neighbor_density = self._neighbor_density
        return compute_weighted_separations(
            partition.codes,
            partition.k,
            self_density,
            neighbor_density,
            self.weights == "log_density",
            self.geometry.find_nearest_same(partition.codes).distances,
            self.geometry.find_nearest_foreign(partition.codes).distances,
        )

    def _get_counted_weights(self, partition: Partition) -> FloatArray:
        if self.noise == "drop":
            return self._counts * (partition.codes >= 0)
        return self._counts

    def _compute_neighbor_density(self, counts: FloatArray) -> FloatArray:
        distances, search = self.geometry.distances, self.geometry.neighbor_search
        return compute_leave_one_out_density(
            distances, self.bandwidth, self.kernel, counts, search
        )

    def _compute_normal_density(self, partition: Partition) -> FloatArray:
        """Return each row's density under its cluster's normal, the densest at 1."""
        density = np.zeros(self.geometry.n)
        for rows in partition.split_rows():
            counts = self._counts[rows]
            offsets = self.geometry.data[rows] - self.geometry.data[rows[0]]
            offsets -= np.average(offsets, axis=0, weights=counts)
            fractions = counts / counts.sum()
            axes, scales, _ = np.linalg.svd(
                offsets * np.sqrt(fractions)[:, None], full_matrices=False
            )
            axes = axes[:, scales > 1e-7 * scales[0]]
            squared_distances = (axes**2).sum(axis=1) / fractions
            # With no more rows than features, all are equally far from the mean.
            is_constant = np.ptp(squared_distances) <= 1e-7 * squared_distances.max()
            log_density = (squared_distances.min() - squared_distances) / 2
            density[rows] = 1.0 if is_constant else np.exp(log_density)
        return density


def viasckde_score(
    X: Data,
    labels: Data,
    *,
    bandwidth: float | str = "auto",
    kernel: str = "gaussian",
    weights: str = "density",
    noise: str = "zero",
    metric: str | Callable[..., float] = "euclidean",
    metric_params: Params | None = None,
    sample_weight: Data = None,
) -> float:
    """Compute VIASCKDE, a validity index for clusters of any shape.

    It is the mean over rows of ``w (b - a) / max(a, b)``. Here ``a`` is the distance
    to the nearest member of the row's cluster at another position, ``b`` the distance
    to the nearest row of another cluster, and ``w`` the kernel density at the row,
    min-max scaled within its cluster.

    Parameters
    ----------
    X : array-like, frame, sparse matrix or UncertainData
        The rows, or with ``metric="precomputed"`` their distances.
    labels : array-like of shape (n_samples,)
        Each row's cluster. Negative numbers are noise.
    bandwidth : float or "auto", default="auto"
        In the units of the metric. ``"auto"`` is 0.05 of the widest feature's range,
        excluding outliers.
    kernel : str, default="gaussian"
        ``"gaussian"``, ``"tophat"``, ``"epanechnikov"``, ``"exponential"``,
        ``"linear"`` or ``"cosine"``.
    weights : {"density", "log_density", "gaussian"}, default="density"
        The kernel density, its logarithm, or the density of one normal distribution
        fitted to each cluster.
    noise : {"zero", "drop", "cluster"}, default="zero"
        Noise scores 0, adds to the density and is no row's neighbour; or is removed
        first, with no penalty; or is one more cluster.
    metric : str or callable, default="euclidean"
        Any scikit-learn metric, or ``"precomputed"``.
    metric_params : dict, optional
        The metric's keyword arguments.
    sample_weight : array-like of shape (n_samples,), optional
        A row of weight 3 counts as three copies of it.

    Returns
    -------
    float
        From -1 to 1; larger is better.

    Raises
    ------
    UndefinedIndexError
        If there are fewer than two clusters, or each has size 1.

    Notes
    -----
    A cluster whose rows all coincide scores 0, and any other whose densities are all
    equal has weight 1. Memory is linear in the rows. So, nearly, is time for the
    Euclidean metric and Gaussian kernel with up to three features; otherwise it is
    quadratic.

    References
    ----------
    A. Senol, "VIASCKDE Index", 2022, doi:10.1155/2022/4059302.
    """
    return Viasckde.prepare_for(**locals())(labels)


def viasckde_samples(X: Data, labels: Data, **params: object) -> FloatArray:
    """Compute VIASCKDE's value for each row, which the paper calls CoSeD.

    Parameters
    ----------
    X : array-like, frame, sparse matrix or UncertainData
        The rows, or with ``metric="precomputed"`` their distances.
    labels : array-like of shape (n_samples,)
        Each row's cluster. Negative numbers are noise.
    **params
        The keywords of :func:`viasckde_score`.

    Returns
    -------
    ndarray of shape (n_samples,)
        From -1 to 1. Noise has 0, unless ``noise="cluster"``. The mean within a
        cluster is the paper's CoSeC.
    """
    index = Viasckde.prepare_for(X, labels, **params)
    return index.compute_samples(index.read_labels(labels))
