"""The known clustering algorithms."""

from cvi_tune.cluster.estimators import Estimator, get_mro_names
from cvi_tune.search.algorithms.affinity_propagation import AffinityPropagationSpec
from cvi_tune.search.algorithms.agglomerative import AgglomerativeSpec
from cvi_tune.search.algorithms.base import AlgorithmSpec
from cvi_tune.search.algorithms.birch import BirchSpec
from cvi_tune.search.algorithms.dbscan import DbscanSpec
from cvi_tune.search.algorithms.hdbscan import HdbscanSpec
from cvi_tune.search.algorithms.kmeans import KMeansSpec
from cvi_tune.search.algorithms.kmedoids import KMedoidsSpec
from cvi_tune.search.algorithms.leiden import LeidenSpec
from cvi_tune.search.algorithms.mean_shift import MeanShiftSpec
from cvi_tune.search.algorithms.mixture import MixtureSpec
from cvi_tune.search.algorithms.optics import OpticsSpec
from cvi_tune.search.algorithms.spectral import SpectralSpec

ALGORITHMS: list[AlgorithmSpec] = [
    AffinityPropagationSpec(),
    AgglomerativeSpec(),
    BirchSpec(),
    DbscanSpec(),
    HdbscanSpec(),
    KMeansSpec(),
    KMedoidsSpec(),
    LeidenSpec(),
    MeanShiftSpec(),
    MixtureSpec(),
    OpticsSpec(),
    SpectralSpec(),
]


def find_algorithm(clusterer: Estimator) -> AlgorithmSpec:
    """Return the spec of the nearest known base class, or else the generic one."""
    for class_name in get_mro_names(clusterer):
        for algorithm in ALGORITHMS:
            if class_name in algorithm.class_names:
                return algorithm
    return AlgorithmSpec()
