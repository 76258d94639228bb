"""The interface of a neighbour search."""

from typing import NamedTuple, Protocol

from cvi_tune._kernels.nearest import Query
from cvi_tune._typing import FloatArray, IntArray


class Neighbors(NamedTuple):
    """Distances to other rows, and those rows' indices."""

    distances: FloatArray
    indices: IntArray


class NeighborSearch(Protocol):
    """Nearest-neighbour queries on one data set, in reduced distances."""

    #: The row indices in the order that breaks ties. It depends on row contents only.
    order: IntArray

    def fill_neighbors(self, distances: FloatArray, indices: IntArray) -> None:
        """Fill sorted neighbour lists whose first column holds each row itself."""

    def run_query(self, query: Query) -> None:
        """Update ``query.best``, ``query.source`` and ``query.target`` in place."""
