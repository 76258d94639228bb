"""The geometry of uncertain objects."""

from cvi_tune._typing import FloatArray, Params
from cvi_tune.geometry import Geometry
from cvi_tune.uncertain.data import UncertainData


class UncertainGeometry(Geometry):
    """The matrix of distances between objects, and the settings that gave it."""

    def __init__(self, objects: UncertainData, space: str, params: Params) -> None:
        matrix = objects.pairwise_distances(space, **params, copy=False)
        super().__init__(matrix, "precomputed")
        self.objects = objects
        self.distance_params = objects.distance_params(space, **params)

    def compute_distances_from(self, others: UncertainData) -> FloatArray:
        """Return the distances from ``others`` to these objects, in these settings."""
        if not isinstance(others, UncertainData):
            raise TypeError(f"Expected UncertainData, got {type(others).__name__}.")
        return others.distances_to(self.objects, **self.distance_params)
