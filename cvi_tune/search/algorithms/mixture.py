"""scikit-learn's GaussianMixture."""

from functools import partial
from numbers import Real
from typing import ClassVar

import numpy as np
from scipy import sparse

from cvi_tune._kernels.runtime import limit_blas_threads
from cvi_tune._typing import IntArray, Params
from cvi_tune.cluster.coreset_kmeans import assign_to_centers
from cvi_tune.cluster.kmeans_path import KMeansPath
from cvi_tune.cluster.mixture_em import MixtureEM, MixtureFit, project_on_flattest_axis
from cvi_tune.search import ranges
from cvi_tune.search.algorithms.base import AlgorithmSpec
from cvi_tune.search.algorithms.kmeans import compute_kmeans_centers
from cvi_tune.search.algorithms.sweep import CountSweep, is_integer_between
from cvi_tune.search.fit_input import FitInput
from cvi_tune.search.subsample import get_coreset, get_sample_size

_DEFAULT_REG_COVAR, _DEFAULT_MAX_ITER = 1e-6, 100
# The mean variances for which that default is small but not lost in rounding.
_MIN_VARIANCE, _MAX_VARIANCE = 1e-3, 1e6
# Full covariances need a monomial for each pair of features.
_MAX_FULL_FEATURES = 64
_MAX_SLICES = 16


class MixtureSweep(CountSweep):
    """Expectation-maximisation on a coreset, from the k-means path's clusters."""

    supported_params = frozenset(
        {
            "n_components",
            "covariance_type",
            "reg_covar",
            "tol",
            "max_iter",
            "random_state",
        }
    )
    count_param = "n_components"

    def accepts_values(self, params: Params) -> bool:
        data = self.geometry.native_data
        covariance_types = ["tied", "diag", "spherical"]
        if data.shape[1] <= _MAX_FULL_FEATURES:
            covariance_types.append("full")
        thresholds = params["reg_covar"], params["tol"]
        return (
            super().accepts_values(params)
            and not sparse.issparse(data)
            and params["covariance_type"] in covariance_types
            and all(isinstance(value, Real) and not value < 0 for value in thresholds)
            # A fit that max_iter ends would continue when it is confirmed.
            and is_integer_between(params["max_iter"], _DEFAULT_MAX_ITER, 2**31)
        )

    def compute_labels(self, params: Params) -> IntArray | None:
        with limit_blas_threads():
            fit = self._fit_mixture(params)
            if fit is None:
                return None
            return self._get_solver(params).predict(fit, self.geometry.native_data)

    def get_refit_params(self, params: Params) -> Params:
        with limit_blas_threads():
            fit = self._fit_mixture(params)
        if fit is None:
            return {}
        return {f"{name}_init": value for name, value in fit.initial._asdict().items()}

    def _get_solver(self, params: Params) -> MixtureEM:
        size = get_sample_size(params["n_components"])

        def make_solver() -> MixtureEM:
            coreset = get_coreset(self.fit_input, size)
            points = self.geometry.native_data[coreset.rows].astype(np.float64)
            return MixtureEM(points, coreset.weights, params["covariance_type"])

        key = "mixture", size, params["covariance_type"]
        return self.fit_input.memo.get(key, make_solver)

    def _fit_mixture(self, params: Params) -> MixtureFit | None:
        """Return None where only scikit-learn's own fit can tell the outcome."""
        k = params["n_components"]
        centers = compute_kmeans_centers(self.fit_input, k)
        if centers is None:
            return None
        rows = get_coreset(self.fit_input, get_sample_size(k)).rows
        labels = assign_to_centers(self.geometry.native_data[rows], centers)
        solver = self._get_solver(params)
        fit = partial(solver.fit, k=k, reg_covar=params["reg_covar"], tol=params["tol"])
        try:
            if (slices := self._compute_slices(params)) is not None:
                labels = max(
                    (labels, slices),
                    key=lambda start: fit(start, max_iter=1).mean_log_likelihood,
                )
            return fit(labels, max_iter=params["max_iter"])
        except np.linalg.LinAlgError:
            return None

    def _compute_slices(self, params: Params) -> IntArray | None:
        """Return a second start for tied components: k-means cuts across long ones."""
        k = params["n_components"]
        if params["covariance_type"] != "tied" or not 2 <= k <= _MAX_SLICES:
            return None
        size = get_sample_size(k)

        def make_path() -> KMeansPath:
            coreset = get_coreset(self.fit_input, size)
            points = self.geometry.native_data[coreset.rows].astype(np.float64)
            column = project_on_flattest_axis(points, coreset.weights)
            return KMeansPath(column, coreset.weights)

        return self.fit_input.memo.get(("slices", size), make_path).get_labels(k)


class MixtureSpec(AlgorithmSpec):
    """Searches ``covariance_type`` and ``n_components``."""

    class_names = ("sklearn.GaussianMixture",)
    sweep_types: ClassVar = {"sklearn.GaussianMixture": MixtureSweep}
    fixed_if_set = frozenset({"covariance_type"})
    uses_dot_products = True

    def get_ranges(self, params: Params) -> dict[str, ranges.RangeFunction]:
        return {
            "covariance_type": ranges.make_choice_function("full", "tied", "diag"),
            "n_components": ranges.make_cluster_count_range,
        }

    def derive_params(self, params: Params, fit_input: FitInput) -> Params:
        """Scale the default ``reg_covar``, which is a variance, to the data's units."""
        if params.get("reg_covar") != _DEFAULT_REG_COVAR:
            return {}
        variance = fit_input.memo.get("variance", lambda: _estimate_variance(fit_input))
        if variance < _MIN_VARIANCE:
            return {"reg_covar": _DEFAULT_REG_COVAR * variance}
        if variance > _MAX_VARIANCE:
            return {"reg_covar": _DEFAULT_REG_COVAR * variance / _MAX_VARIANCE}
        return {}


def _estimate_variance(fit_input: FitInput) -> float:
    """Estimate the mean variance of a feature from the median pairwise distance."""
    geometry = fit_input.geometry
    median, _ = ranges.compute_distance_quantiles(geometry, 0.5, 0.5)
    return float(median**2 / (2 * geometry.native_data.shape[1]))
