"""What the search knows about a clustering algorithm."""

from typing import ClassVar, NamedTuple

import numpy as np

from cvi_tune._memory import require_memory
from cvi_tune._typing import Params
from cvi_tune.cluster.estimators import get_qualified_name
from cvi_tune.geometry import Geometry
from cvi_tune.search.algorithms.sweep import Sweep
from cvi_tune.search.fit_input import FitInput
from cvi_tune.search.ranges import RangeFunction, make_cluster_count_range


class MemoryEstimate(NamedTuple):
    """The peak memory of a fit that grows faster than the data, and how to lower it."""

    byte_count: float = 0.0
    advice: str = ""


class AlgorithmSpec:
    """A clusterer's automatic space, sweep and memory estimate.

    The base class describes an unknown clusterer. ``params`` always holds every
    parameter of the clusterer, without a Pipeline's prefix.
    """

    #: The classes, as ``"package.Class"``. Their subclasses get this spec too.
    class_names: ClassVar[tuple[str, ...]] = ()
    #: The sweep of each exact class; a subclass may cluster differently.
    sweep_types: ClassVar[dict[str, type[Sweep]]] = {}
    #: Choices of method that are searched only if the caller left the default.
    fixed_if_set: ClassVar[frozenset[str]] = frozenset()
    #: Parameters for a bare class, where the library's default scales badly.
    class_params: ClassVar[Params] = {}
    #: The clusterer labels isolated rows as noise.
    has_noise: ClassVar[bool] = False
    #: It expands squared distances into products in any number of features, so it
    #: loses precision on data far from the origin.
    uses_dot_products: ClassVar[bool] = False
    #: A callable ``metric`` maps all of X to a matrix, instead of two rows to a number.
    metric_takes_matrix: ClassVar[bool] = False

    def get_ranges(self, params: Params) -> dict[str, RangeFunction]:
        """Return the automatic ranges in order; the last is searched most finely."""
        return {"n_clusters": make_cluster_count_range}

    def derive_params(self, params: Params, fit_input: FitInput) -> Params:
        """Return replacements for defaults that do not suit the data."""
        return {}

    def estimate_memory(self, params: Params, geometry: Geometry) -> MemoryEstimate:
        """Return the peak memory of a fit, beyond what is linear in the rows."""
        return MemoryEstimate()

    def adjust_to_sample(
        self, params: Params, full: FitInput, sample: FitInput
    ) -> Params:
        """Return replacements for the parameters that depend on the number of rows."""
        return {}

    def get_noise_distance(self, params: Params) -> float | None:
        """Return the distance beyond which a new row is noise, if a parameter is it."""
        return None

    def make_sweep(self, estimator_class: type, fit_input: FitInput) -> Sweep | None:
        """Return the sweep of exactly this class on this input, if there is one."""
        sweep_type = self.sweep_types.get(get_qualified_name(estimator_class))
        if sweep_type is None or fit_input.is_raw:
            return None
        return sweep_type(self, estimator_class, fit_input)

    def require_memory(self, name: str, params: Params, geometry: Geometry) -> None:
        """Raise ``MemoryLimitError`` if a fit would exceed the memory limit."""
        byte_count, advice = self.estimate_memory(params, geometry)
        require_memory(byte_count, f"Fitting {name}", advice)


def get_matrix_bytes(geometry: Geometry) -> float:
    """Return the size of one n-by-n array of float64."""
    return 8.0 * geometry.n**2


def estimate_pair_fraction(geometry: Geometry, distance: float) -> float:
    """Estimate the fraction of all pairs of rows that lie within a distance."""
    distances = geometry.sample_pair_distances()
    return float(np.searchsorted(distances, distance, "right") / len(distances))


def scale_count(count: int, full: FitInput, sample: FitInput, minimum: int = 2) -> int:
    """Scale a number of rows to a sample, to no less than ``minimum``."""
    scaled = round(count * sample.total_weight / full.total_weight)
    return max(scaled, min(count, minimum))
