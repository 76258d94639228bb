"""scikit-learn's variants of k-means."""

from typing import ClassVar

from cvi_tune._memo import Memo
from cvi_tune._typing import FloatArray, IntArray, Params
from cvi_tune.cluster.coreset_kmeans import CoresetKMeans, assign_to_centers
from cvi_tune.search.algorithms.base import AlgorithmSpec
from cvi_tune.search.algorithms.sweep import CountSweep
from cvi_tune.search.fit_input import FitInput
from cvi_tune.search.subsample import SAMPLE_SIZE, get_coreset, get_sample_size

_CACHED_CENTERS = 16


class KMeansSweep(CountSweep):
    """Labels from centres that are carried from one ``n_clusters`` to the next."""

    supported_params = frozenset({"n_clusters", "random_state"})

    def compute_labels(self, params: Params) -> IntArray | None:
        centers = compute_kmeans_centers(self.fit_input, params["n_clusters"])
        if centers is None:
            return None
        return assign_to_centers(self.geometry.native_data, centers)

    def get_refit_params(self, params: Params) -> Params:
        centers = compute_kmeans_centers(self.fit_input, params["n_clusters"])
        return {} if centers is None else {"init": centers}


class KMeansSpec(AlgorithmSpec):
    """Searches ``n_clusters``."""

    class_names = (
        "sklearn.KMeans",
        "sklearn.MiniBatchKMeans",
        "sklearn.BisectingKMeans",
    )
    sweep_types: ClassVar = {"sklearn.KMeans": KMeansSweep}
    uses_dot_products = True


def compute_kmeans_centers(fit_input: FitInput, n_clusters: int) -> FloatArray | None:
    """Return centres from the input's shared path, or None if it has too few rows."""
    size = min(get_sample_size(n_clusters), max(fit_input.geometry.n, SAMPLE_SIZE))
    kmeans = fit_input.memo.get(
        ("kmeans", size),
        lambda: CoresetKMeans(
            fit_input.geometry.native_data, get_coreset(fit_input, size)
        ),
    )
    # The lines of a mixture's scan and the winner's refit ask for the same centres.
    recent = fit_input.memo.get("kmeans centers", lambda: Memo(_CACHED_CENTERS))
    return recent.get(n_clusters, lambda: kmeans.compute_centers(n_clusters))
