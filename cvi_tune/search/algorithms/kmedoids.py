"""KMedoids."""

from typing import ClassVar

import numpy as np

from cvi_tune._typing import FloatArray, IntArray, Params
from cvi_tune.cluster.coreset import find_nearest_landmarks
from cvi_tune.cluster.estimators import suppress_warnings
from cvi_tune.cluster.kmedoids import KMedoids
from cvi_tune.search.algorithms.base import AlgorithmSpec
from cvi_tune.search.algorithms.sweep import Sweep, is_integer_between
from cvi_tune.search.subsample import SAMPLE_SIZE, get_coreset, get_sample_size


class KMedoidsSweep(Sweep):
    """Fits on one matrix of distances: of all rows, or of a coreset of many rows."""

    supported_params = frozenset(
        {"n_clusters", "metric", "metric_params", "method", "max_iter", "random_state"}
    )
    thread_safe = True

    @property
    def is_approximate(self) -> bool:
        """Whether the matrix holds only a sample of the rows."""
        return self.geometry.n > SAMPLE_SIZE

    def accepts_values(self, params: Params) -> bool:
        return (
            not self.geometry.is_sparse_graph
            and is_integer_between(params["random_state"], 0, 2**32 - 1)
            and is_integer_between(params["n_clusters"], 2, len(self._get_rows()))
            and get_sample_size(params["n_clusters"]) == SAMPLE_SIZE
        )

    def compute_labels(self, params: Params) -> IntArray:
        fitted = self._fit_on_matrix(params)
        if not self.is_approximate:
            return fitted.labels_
        medoids = self._get_rows()[fitted.medoid_indices_]
        all_rows = np.arange(self.geometry.n)
        return find_nearest_landmarks(self.geometry, all_rows, medoids)[0]

    def get_trial_count(self) -> None:
        return None

    def requires_refit(self, params: Params) -> bool:
        return True  # Rounding can break a tie between medoids differently.

    def get_refit_params(self, params: Params) -> Params:
        if not self.is_approximate:
            return {}
        return {"init": self._get_rows()[self._fit_on_matrix(params).medoid_indices_]}

    def _get_rows(self) -> IntArray:
        if self.is_approximate:
            return get_coreset(self.fit_input, SAMPLE_SIZE).rows
        return np.arange(self.geometry.n)

    def _fit_on_matrix(self, params: Params) -> KMedoids:
        matrix = self.fit_input.memo.get("medoid distances", self._compute_matrix)
        overrides: Params = {"metric": "precomputed", "metric_params": None}
        with suppress_warnings():
            return KMedoids(**params | overrides).fit(matrix)

    def _compute_matrix(self) -> FloatArray:
        if self.geometry.metric.name == "precomputed" and not self.is_approximate:
            return self.geometry.data
        return self.geometry.distances.compute_block(self._get_rows(), self._get_rows())


class KMedoidsSpec(AlgorithmSpec):
    """Searches ``n_clusters``."""

    class_names = ("cvi_tune.KMedoids",)
    sweep_types: ClassVar = {"cvi_tune.KMedoids": KMedoidsSweep}
