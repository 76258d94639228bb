"""The public record of one clustering that a search found."""

from typing import NamedTuple

from cvi_tune._typing import IntArray, Params


class Alternative(NamedTuple):
    """One clustering that the search found.

    Attributes
    ----------
    estimator : str
        The name of the clusterer, as in ``trials_["estimator"]``.
    params : dict
        Its parameters, in the form of ``best_params_``.
    score : float
        Its score in the search.
    n_clusters : int
        The number of clusters.
    noise_fraction : float
        The fraction of rows that are noise.
    labels : ndarray of shape (n_samples,)
        Each row's cluster.
    """

    estimator: str
    params: Params
    score: float
    n_clusters: int
    noise_fraction: float
    labels: IntArray
