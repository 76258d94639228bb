"""K-medoids as a scikit-learn estimator."""

import warnings
from collections.abc import Callable
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from cvi_tune._typing import Data, FloatArray, IntArray, Params
from cvi_tune.cluster.distance_rows import DistanceRows
from cvi_tune.cluster.medoid_search import run_alternating, run_fasterpam
from cvi_tune.geometry import Geometry
from cvi_tune.geometry.validation import check_distance_matrix
from cvi_tune.uncertain import UncertainData

_METHODS = {"fasterpam": run_fasterpam, "alternate": run_alternating}
_SYMMETRY_CHECK_ROWS = 64
_FITTED_METRIC_PARAMS = {"seuclidean": "V", "mahalanobis": "VI"}


class KMedoids(ClusterMixin, BaseEstimator):
    """Cluster around the samples that minimise the sum of distances to them.

    It needs only distances, which may break the triangle inequality. A pass takes
    time quadratic in the samples; on arrays of features, memory is linear in them.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of medoids.
    metric : str or callable, default="euclidean"
        Any scikit-learn metric, or ``"precomputed"`` for a symmetric matrix. Leave it
        at its default for :class:`UncertainData`, which has its own distance.
    metric_params : dict, default=None
        The keywords of the metric, or of :meth:`UncertainData.pairwise_distances`.
    method : {"fasterpam", "alternate"}, default="fasterpam"
        FasterPAM swaps medoids for other samples until no swap lowers the loss.
        ``"alternate"`` assigns and re-centres in turn, as k-means does and as Ko et
        al. (2023) do; it depends far more on where it starts.
    init : "random" or array-like of shape (n_clusters,), default="random"
        The indices of the initial medoids.
    max_iter : int, default=300
        The maximum number of passes over the samples.
    random_state : int, RandomState or None, default=None
        Seeds the choice of the initial medoids.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each sample's nearest medoid.
    medoid_indices_ : ndarray of shape (n_clusters,)
        The indices of the medoids, ascending.
    cluster_centers_ : ndarray, sparse matrix, UncertainData or None
        The medoids themselves; ``None`` for precomputed distances.
    inertia_ : float
        The loss: the sum of distances from samples to their medoids.
    n_iter_ : int
        The number of passes.
    n_features_in_ : int
        The number of features seen in :meth:`fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X was a frame with string column names.

    References
    ----------
    E. Schubert and P. J. Rousseeuw, "Fast and eager k-medoids clustering", 2021.

    Examples
    --------
    >>> from cvi_tune import KMedoids
    >>> KMedoids(2, random_state=0).fit([[0], [1], [2], [8], [9], [12]]).medoid_indices_
    array([1, 4])
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: str | Callable[..., float] = "euclidean",
        metric_params: Params | None = None,
        method: str = "fasterpam",
        init: str | ArrayLike = "random",
        max_iter: int = 300,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.method = method
        self.init = init
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Data, y: Any = None) -> Self:
        """Find the medoids.

        Parameters
        ----------
        X : array-like, sparse matrix or UncertainData
            The samples, or with ``metric="precomputed"`` their distances.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        check_scalar(self.n_clusters, "n_clusters", Integral, min_val=1)
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        if self.method not in list(_METHODS):
            raise ValueError(
                f"method must be 'fasterpam' or 'alternate', not {self.method!r}."
            )
        X = self._check_input(X, reset=True)
        medoids = self._initialize_medoids(X.shape[0])
        rows = self._make_distance_rows(X)
        self.n_iter_, converged = _METHODS[self.method](rows, medoids, self.max_iter)
        medoids.sort()
        medoid_rows = rows.take_rows(medoids)
        self.medoid_indices_ = medoids
        self.cluster_centers_ = None if self.metric == "precomputed" else X[medoids]
        self.labels_ = medoid_rows.argmin(axis=0)
        self.inertia_ = float(medoid_rows.min(axis=0).sum())
        self._emit_convergence_warnings(converged)
        return self

    def predict(self, X: Data) -> IntArray:
        """Return each sample's nearest medoid.

        Parameters
        ----------
        X : array-like, sparse matrix or UncertainData
            New samples, or with ``metric="precomputed"`` their distances to the
            training samples. Uncertain objects keep the fit's ``sigma`` and ``rho``.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        check_is_fitted(self)
        centers = self.cluster_centers_
        if isinstance(X, UncertainData) != isinstance(centers, UncertainData):
            raise ValueError(
                "predict takes UncertainData if, and only if, fit was given it. After "
                "a precomputed fit, pass the distances to the training samples."
            )
        X = self._check_input(X, reset=False)
        if centers is None:
            return X[:, self.medoid_indices_].argmin(axis=1)
        if isinstance(X, UncertainData):
            return centers.distances_to(X, **self._distance_params).argmin(axis=0)
        return self._compute_center_distances(centers, X).argmin(axis=0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        precomputed = self.metric == "precomputed"
        tags.input_tags.pairwise = tags.input_tags.positive_only = precomputed
        tags.input_tags.sparse = not precomputed
        return tags

    def _check_input(self, X: Data, reset: bool) -> Data:
        if isinstance(X, UncertainData):
            if self.metric != "euclidean":
                raise ValueError(
                    f"UncertainData has its own distance, so metric={self.metric!r} "
                    "does not apply. Leave metric at its default, or pass "
                    "X.pairwise_distances() with metric='precomputed'."
                )
            validate_data(self, X.means, reset=reset)
            return X
        return validate_data(
            self,
            X,
            reset=reset,
            accept_sparse=False if self.metric == "precomputed" else "csr",
            dtype=(np.float64, np.float32),
            ensure_min_samples=2 if reset else 1,
        )

    def _initialize_medoids(self, n: int) -> IntArray:
        if self.n_clusters > n:
            raise ValueError(
                f"n_samples={n} should be >= n_clusters={self.n_clusters}."
            )
        if isinstance(self.init, str) and self.init == "random":
            rng = check_random_state(self.random_state)
            return rng.choice(n, self.n_clusters, replace=False).astype(np.int64)
        medoids = np.asarray(self.init)
        if not (
            medoids.shape == (self.n_clusters,)
            and medoids.dtype.kind in "iu"
            and len(np.intersect1d(medoids, np.arange(n))) == self.n_clusters
        ):
            raise ValueError(
                f"init must be 'random' or {self.n_clusters} distinct row indices "
                f"below {n}, not {self.init!r}."
            )
        return medoids.astype(np.int64)

    def _make_distance_rows(self, X: Data) -> DistanceRows:
        if isinstance(X, UncertainData):
            self._distance_params = X.distance_params(**(self.metric_params or {}))
            matrix = X.pairwise_distances(**self._distance_params, copy=False)
            return DistanceRows.from_matrix(matrix)
        if self.metric == "precomputed":
            check_non_negative(X, "KMedoids")
            # Checking all of a large matrix for symmetry would cost more than the fit.
            step = max(1, len(X) // _SYMMETRY_CHECK_ROWS) if len(X) == X.shape[1] else 1
            check_distance_matrix(X[::step, ::step])
            return DistanceRows.from_matrix(X)
        geometry = Geometry(X, self.metric, self.metric_params)
        return DistanceRows.from_distances(geometry.distances)

    def _compute_center_distances(self, centers: Data, X: Data) -> FloatArray:
        required_param = _FITTED_METRIC_PARAMS.get(str(self.metric))
        if required_param and required_param not in (self.metric_params or {}):
            raise ValueError(
                f"To predict with metric={self.metric!r}, fix its scale by giving "
                f"{required_param!r} in metric_params."
            )
        if sparse.issparse(centers) or sparse.issparse(X):
            stacked = sparse.vstack([sparse.csr_matrix(centers), sparse.csr_matrix(X)])
        else:
            stacked = np.vstack([centers, X])
        geometry = Geometry(stacked, self.metric, self.metric_params)
        center_rows, sample_rows = np.split(np.arange(geometry.n), [centers.shape[0]])
        return geometry.distances.compute_block(center_rows, sample_rows)

    def _emit_convergence_warnings(self, converged: bool) -> None:
        if not converged:
            warnings.warn(
                f"KMedoids did not converge in max_iter={self.max_iter} passes.",
                ConvergenceWarning,
                stacklevel=3,
            )
        n_distinct = np.count_nonzero(np.bincount(self.labels_))
        if n_distinct < self.n_clusters:
            warnings.warn(
                f"Found {n_distinct} distinct clusters, fewer than n_clusters="
                f"{self.n_clusters}. X may have too few distinct samples.",
                ConvergenceWarning,
                stacklevel=3,
            )
