"""The data that a clusterer receives, after every preceding step."""

import copy
from dataclasses import dataclass, field, replace

import numpy as np

from cvi_tune._memo import Memo
from cvi_tune._typing import Data, FloatArray, IntArray
from cvi_tune.cluster.reachability import Reachability
from cvi_tune.geometry import Geometry
from cvi_tune.preprocessing.pipeline import convert_to_floats, take_rows


@dataclass(frozen=True, eq=False)
class FitInput:
    """Rows in the clusterer's metric, and the structures that candidates share."""

    geometry: Geometry
    sample_weight: FloatArray | None = None
    #: The precision of the rows when the caller fits ``best_estimator_``.
    dtype: type = np.float64
    #: The rows as a frame, or as raw values. None if ``geometry`` holds everything.
    container: Data = None
    #: The clusterer takes ``container`` as it is, and ``geometry`` only represents it.
    is_raw: bool = False
    memo: Memo = field(default_factory=Memo)

    @property
    def total_weight(self) -> int:
        """The number of rows, with weighted rows counted as repeated."""
        if self.sample_weight is None:
            return self.geometry.n
        # Weights below 1 give relative importance, not fractions of a row.
        row_count = int(np.count_nonzero(self.sample_weight))
        return max(2, row_count, round(self.sample_weight.sum()))

    @property
    def reachability(self) -> Reachability:
        """The core distances and spanning trees of these rows."""
        return self.memo.get(
            "reachability", lambda: Reachability(self.geometry, self.sample_weight)
        )

    def get_search_data(self) -> Data:
        """Return the rows for a candidate's fit: the same for any container."""
        return self.container if self.is_raw else self.geometry.data

    def get_refit_data(self) -> Data:
        """Return the rows with the caller's column names and precision."""
        if self.is_raw or self.geometry.metric.name == "precomputed":
            return self.get_search_data()
        rows = self.geometry.native_data if self.container is None else self.container
        return convert_to_floats(rows, self.dtype)

    def take_rows(self, rows: IntArray) -> FitInput:
        """Return the input of a subset of the rows."""
        weights = None if self.sample_weight is None else self.sample_weight[rows]
        container = take_rows(self.container, rows) if self.is_raw else None
        geometry = self.geometry.take_rows(rows)
        return FitInput(geometry, weights, self.dtype, container, self.is_raw)

    def copy_without_caches(self) -> FitInput:
        """Return a copy to keep after the search, which the caller cannot modify."""
        return replace(
            self,
            geometry=copy.copy(self.geometry),
            container=copy.deepcopy(self.container),
            memo=Memo(),
        )
