"""The public container of uncertain objects."""

import math
import threading
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state, check_scalar

from cvi_tune._memory import require_memory
from cvi_tune._typing import Data, FloatArray, IntArray, Params
from cvi_tune.uncertain import feature_space, gaussians, original_space
from cvi_tune.uncertain.objects import Objects
from cvi_tune.uncertain.samples import check_rows, read_long_format, read_sequence
from cvi_tune.uncertain.settings import Settings, check_settings


class _CachedDistances(NamedTuple):
    requested: Settings
    resolved: Settings
    distances: FloatArray


class UncertainData:
    """Objects that are each a set of samples rather than one point.

    Build it with :meth:`from_samples`, :meth:`from_gaussians` or :meth:`simulate`.
    It is immutable. An integer array, a slice or a mask selects objects, as it
    selects the rows of an array; an integer gives the samples of one object.

    Attributes
    ----------
    means : ndarray of shape (n_objects, n_features)
        The mean of each object.
    sizes : ndarray of shape (n_objects,)
        The number of samples in each object.
    ids : ndarray of shape (n_objects,)
        Each object's label in ``groups``, or else its index in the input.
    feature_names : list or None
        The names of the columns, if the samples were in frames.
    shape : tuple of int
        ``(n_objects, n_features)``.
    spread : float
        The root-mean-square distance between two samples of the whole data.

    Examples
    --------
    >>> from cvi_tune import UncertainData
    >>> U = UncertainData.from_gaussians([[0.0], [0.0], [2.0]], [[1.0], [4.0], [1.0]])
    >>> U.pairwise_distances("original")[0].round(3)
    array([0.   , 0.112, 0.5  ])
    """

    def __init__(
        self,
        objects: Objects,
        ids: NDArray[Any] | None = None,
        feature_names: list[Any] | None = None,
    ) -> None:
        if not isinstance(objects, Objects):
            raise TypeError(
                "Build UncertainData with UncertainData.from_samples or "
                "UncertainData.from_gaussians."
            )
        self._objects = Objects(*map(_make_read_only, objects))
        self.feature_names = feature_names
        self._ids = _make_read_only(
            np.arange(len(objects.means)) if ids is None else ids
        )
        self._cache: _CachedDistances | None = None
        self._lock = threading.Lock()

    @classmethod
    def from_samples(cls, samples: Data, groups: Any = None) -> UncertainData:
        """Build objects from repeated measurements.

        Parameters
        ----------
        samples : array-like, list of array-like or DataFrame
            An array of shape (n_objects, n_samples, n_features), or a list of arrays
            of shape (n_samples, n_features) whose lengths may differ. With
            ``groups``, an array or a pandas or Polars frame of one row per sample.
        groups : array-like of shape (n_rows,) or column name, default=None
            The object that each row measures. Objects come in the sorted order of
            these labels, which are kept as ``ids``.

        Returns
        -------
        UncertainData
        """
        if groups is None:
            objects, names = read_sequence(samples)
            return cls(objects, None, names)
        return cls(*read_long_format(samples, groups))

    @classmethod
    def from_gaussians(cls, means: ArrayLike, covariances: ArrayLike) -> UncertainData:
        """Build objects from values with error bars or covariances.

        Each Gaussian becomes ``2 * n_features`` sigma points with exactly its mean
        and covariance. Nothing is random. The original-space distance is exact, and
        the feature-space one is close while sigma is wider than the objects.

        Parameters
        ----------
        means : array-like of shape (n_objects, n_features)
            The measured values.
        covariances : array-like
            Matrices of shape (n_objects, n_features, n_features), or variances
            (squared error bars) of shape (n_objects, n_features). A first axis of
            length 1 is shared by all objects, and variances broadcast, down to a
            single number. Singular matrices are allowed.

        Returns
        -------
        UncertainData
        """
        centers = check_rows(means, "means")
        roots = gaussians.compute_covariance_roots(covariances, *centers.shape)
        return cls(gaussians.make_sigma_points(centers, roots))

    @classmethod
    def simulate(
        cls,
        X: ArrayLike,
        covariances: ArrayLike = 0.03**2,
        *,
        df: float | None = None,
        n_samples: int | None = 30,
        random_state: int | np.random.RandomState | None = None,
    ) -> UncertainData:
        """Add noise with inverse-Wishart covariances to points (Ko et al. 2023).

        This is for experiments. Simulated noise says nothing about real data, and
        every index takes exact points as they are.

        Parameters
        ----------
        X : array-like of shape (n_objects, n_features)
            The centres of the objects.
        covariances : array-like, default=0.03**2
            The expected covariances, in any form that :meth:`from_gaussians` takes.
            The default suits features in [0, 1] and is shared by all objects. The
            paper's scale per class is ``per_class[y]``, which leaks the labels.
        df : float, default=None
            Degrees of freedom, above ``n_features + 1``; the more, the less the
            covariances vary. ``None`` is ``n_features + 10``.
        n_samples : int or None, default=30
            Random samples per object. ``None`` takes sigma points instead.
        random_state : int, RandomState or None, default=None
            Seeds the covariances and the samples.

        Returns
        -------
        UncertainData
        """
        centers = check_rows(X, "X")
        n, d = centers.shape
        df = d + 10 if df is None else df
        check_scalar(df, "df", Real, min_val=d + 1, include_boundaries="neither")
        rng = check_random_state(random_state)
        expected = gaussians.compute_covariance_roots(covariances, n, d)
        roots = gaussians.draw_inverse_wishart_roots(expected, df, rng)
        if n_samples is None:
            return cls(gaussians.make_sigma_points(centers, roots))
        check_scalar(n_samples, "n_samples", Integral, min_val=1)
        return cls(gaussians.draw_samples(centers, roots, n_samples, rng))

    @property
    def means(self) -> FloatArray:
        """The mean of each object."""
        return self._objects.means

    @property
    def sizes(self) -> IntArray:
        """The number of samples in each object."""
        return self._objects.sizes

    @property
    def ids(self) -> NDArray[Any]:
        """Each object's label in ``groups``, or else its index in the input."""
        return self._ids

    @property
    def shape(self) -> tuple[int, ...]:
        """``(n_objects, n_features)``."""
        return self.means.shape

    @property
    def spread(self) -> float:
        """The root-mean-square distance between two samples of the whole data."""
        return math.sqrt(2 * self._objects.get_samples(self.means[0]).var(axis=0).sum())

    def __len__(self) -> int:
        return len(self.means)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple) and len(key) == 2 and key[1] is Ellipsis:
            key = key[0]  # scikit-learn indexes rows as X[key, ...].
        all_indices = np.arange(len(self))
        indices = all_indices[key]
        if indices.ndim == 0:
            return self._objects.take(indices[None]).get_samples()
        if indices.ndim > 1 or not indices.size:
            raise IndexError("Select one or more objects, along a single axis.")
        if np.array_equal(indices, all_indices):
            return self  # So a full-data split keeps the cached distances.
        return type(self)(
            self._objects.take(indices), self._ids[indices], self.feature_names
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> FloatArray:
        raise TypeError(
            "UncertainData is not an array of points. Use its pairwise_distances() "
            "with metric='precomputed', or its means to ignore the uncertainty."
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._objects, self._ids, self.feature_names)

    def __repr__(self) -> str:
        low, high = self.sizes.min(), self.sizes.max()
        sizes = low if low == high else f"{low} to {high}"
        return (
            f"<UncertainData: {len(self)} objects, {sizes} samples each, "
            f"{self.shape[1]} features>"
        )

    def to_arrays(self) -> tuple[FloatArray, IntArray]:
        """Return all samples, object after object, and the number in each object."""
        return self._objects.get_samples(), self.sizes

    def rescale(self, offset: ArrayLike, scale: ArrayLike) -> UncertainData:
        """Return a copy whose samples are ``(samples - offset) / scale``.

        Use it to apply the scaling of training objects to new objects.

        Parameters
        ----------
        offset : float or array-like of shape (n_features,)
            The value to subtract from each feature.
        scale : float or array-like of shape (n_features,)
            The positive divisor of each feature.

        Returns
        -------
        UncertainData
        """
        offsets = _check_feature_values(offset, "offset", self.shape[1])
        scales = _check_feature_values(scale, "scale", self.shape[1])
        if scales.min() <= 0:
            raise ValueError(f"scale must be positive; its minimum is {scales.min()}.")
        means, deviations, starts = self._objects
        scaled = Objects((means - offsets) / scales, deviations / scales, starts)
        return type(self)(scaled, self._ids, self.feature_names)

    def minmax_scale(self) -> UncertainData:
        """Return a copy in which the samples of each feature span [0, 1].

        The kernel has one width for all features, so scale those in unlike units.
        A constant feature becomes 0.

        Returns
        -------
        UncertainData
        """
        samples = self._objects.get_samples()
        ranges = np.ptp(samples, axis=0)
        ranges[ranges == 0] = 1.0
        return self.rescale(samples.min(axis=0), ranges)

    def pairwise_distances(
        self,
        space: str = "feature",
        sigma: float | None = None,
        rho: float | None = None,
        n_modes: int = 3,
        *,
        copy: bool = True,
    ) -> FloatArray:
        """Return the Bhattacharyya distance between every two objects.

        It is symmetric and 0 between equal objects, but it is on a squared scale and
        breaks the triangle inequality. The last result is cached.

        Parameters
        ----------
        space : {"feature", "original"}, default="feature"
            Where an object is taken to be Gaussian: in the feature space of a
            Gaussian kernel, or in that of the samples themselves.
        sigma : float, default=None
            The kernel's width. ``None`` is ``spread``; a much narrower kernel makes
            all distant objects equally far apart. Feature space only.
        rho : float, default=None
            The minimum variance of an object in any direction. In feature space,
            ``None`` is half the mean variance of the objects' first modes. In the
            original space it is 0, unless a covariance is singular: then it is 1%
            of the mean variance.
        n_modes : int, default=3
            The maximum number of directions in which a variance may exceed ``rho``.
            Feature space only.
        copy : bool, default=True
            ``False`` saves memory by returning the cached matrix, read-only.

        Returns
        -------
        ndarray of shape (n_objects, n_objects)
        """
        settings = check_settings(space, sigma, rho, n_modes)
        distances = self._get_distances(settings, n_matrices=1 + copy).distances
        return distances.copy() if copy else distances.view()

    def distance_params(
        self,
        space: str = "feature",
        sigma: float | None = None,
        rho: float | None = None,
        n_modes: int = 3,
    ) -> Params:
        """Return the arguments of :meth:`pairwise_distances`, with defaults resolved.

        The distances are computed as a side effect, and cached.

        Returns
        -------
        dict
            With the keys ``space``, ``sigma``, ``rho`` and ``n_modes``.
        """
        settings = check_settings(space, sigma, rho, n_modes)
        return self._get_distances(settings).resolved._asdict()

    def distances_to(
        self,
        other: UncertainData,
        space: str = "feature",
        sigma: float | None = None,
        rho: float | None = None,
        n_modes: int = 3,
    ) -> FloatArray:
        """Return the distances from these objects to others.

        The parameters are those of :meth:`pairwise_distances`, with defaults taken
        from both sets together. Pass the result of :meth:`distance_params` to get
        distances that compare with earlier ones.

        Returns
        -------
        ndarray of shape (len(self), len(other))
        """
        if not isinstance(other, UncertainData):
            raise TypeError(f"Expected UncertainData, got {type(other).__name__}.")
        if other.shape[1] != self.shape[1]:
            raise ValueError(
                f"Objects with {self.shape[1]} features cannot be compared with "
                f"objects with {other.shape[1]} features."
            )
        settings = check_settings(space, sigma, rho, n_modes)
        _require_matrix_memory(len(self), len(other), n_matrices=1)
        combined = UncertainData(self._objects.concatenate(other._objects))
        return combined._compute_distances(settings, split=len(self)).distances

    def _get_distances(
        self, settings: Settings, n_matrices: int = 1
    ) -> _CachedDistances:
        _require_matrix_memory(len(self), len(self), n_matrices)
        with self._lock:
            if self._cache is None or settings not in (
                self._cache.requested,
                self._cache.resolved,
            ):
                self._cache = None  # Free the old matrix before making the new one.
                self._cache = self._compute_distances(settings)
                self._cache.distances.flags.writeable = False
            return self._cache

    def _compute_distances(
        self, settings: Settings, split: int | None = None
    ) -> _CachedDistances:
        _check_magnitude(self._objects)
        space, sigma, rho, n_modes = settings
        if space == "original":
            covariances = original_space.compute_covariances(self._objects)
            rho = (
                original_space.compute_default_rho(covariances) if rho is None else rho
            )
            distances = original_space.compute_distances(
                self.means, covariances, rho, split
            )
        else:
            sigma = sigma or self.spread
            if not sigma:
                raise ValueError("All samples are identical, so sigma has no default.")
            modes = feature_space.compute_modes(self._objects, sigma, n_modes)
            rho = rho or feature_space.compute_default_rho(modes)
            distances = feature_space.compute_distances(
                self._objects, modes, sigma, rho, split
            )
        return _CachedDistances(
            settings, Settings(space, sigma, rho, n_modes), distances
        )


def _make_read_only(array: NDArray[Any]) -> NDArray[Any]:
    array = np.ascontiguousarray(array).view()
    array.flags.writeable = False
    return array


def _check_feature_values(values: ArrayLike, name: str, n_features: int) -> FloatArray:
    """Return a finite scalar, or one finite value per feature, as an array."""
    array = np.asarray(values, dtype=np.float64)
    if array.shape not in ((), (n_features,)):
        raise ValueError(
            f"{name} must be a scalar or have shape ({n_features},), not {array.shape}."
        )
    if not np.isfinite(array).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    return array


def _check_magnitude(objects: Objects) -> None:
    extent = max(np.ptp(objects.means, axis=0).max(), np.abs(objects.deviations).max())
    if extent and not 1e-120 < extent < 1e120:
        raise ValueError(
            f"The samples differ by about {extent:.0e}, whose square is out of "
            "floating-point range. Rescale them, for example with minmax_scale()."
        )


def _require_matrix_memory(n_rows: int, n_columns: int, n_matrices: int) -> None:
    require_memory(
        8 * n_rows * n_columns * n_matrices,
        f"The distance matrix of {n_rows:,} by {n_columns:,} uncertain objects",
        "Use a subset of the objects",
    )
