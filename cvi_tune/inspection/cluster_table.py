"""The table of a search's clusters, in the caller's columns and row indices."""

from typing import Any

import numpy as np

from cvi_tune._typing import Data, FloatArray
from cvi_tune.inspection.description import describe_clusters, find_typical_rows
from cvi_tune.preprocessing.pipeline import count_rows, take_rows
from cvi_tune.search.result import SearchResult
from cvi_tune.uncertain import UncertainData
from cvi_tune.uncertain.geometry import UncertainGeometry

_TYPICAL_ROW_COUNT = 3


def build_cluster_table(result: SearchResult, X: Data = None) -> dict[str, Any]:
    """Describe each cluster by the columns of ``X``, or of the searched data."""
    labels = result.winner.labels
    typical_rows = find_typical_rows(result.geometry, labels, _TYPICAL_ROW_COUNT)
    if result.active_mask is not None:
        active_rows = np.flatnonzero(result.active_mask)
        typical_rows = [active_rows[rows] for rows in typical_rows]
    columns, names = select_columns(result, X)
    return describe_clusters(columns, labels, typical_rows, result.sample_weight, names)


def select_columns(result: SearchResult, X: Data) -> tuple[Data, list[Any] | None]:
    """Return the searched rows of a table, and names if it has none of its own.

    The table is None if ``X`` is None and the search had only distances.
    """
    geometry, mask = result.geometry, result.active_mask
    if X is not None:
        expected_count = geometry.n if mask is None else len(mask)
        if count_rows(X) != expected_count:
            raise ValueError(
                f"X must hold the {expected_count} rows that were clustered; it has "
                f"{count_rows(X)}."
            )
        return X if mask is None else take_rows(X, np.flatnonzero(mask)), None
    if isinstance(result.X, UncertainData):
        return _tabulate_objects(result.X)
    if isinstance(geometry, UncertainGeometry):
        return _tabulate_objects(geometry.objects)
    if geometry.metric.name == "precomputed":
        return None, None
    if geometry.metric.name == "haversine":
        return np.degrees(geometry.data), ["latitude", "longitude"]
    if len(getattr(result.X, "shape", ())) == 2:
        return result.X, None
    return geometry.native_data, _get_feature_names(result)


def _tabulate_objects(objects: UncertainData) -> tuple[FloatArray, list[str]]:
    """Return each object's mean and standard deviation in every feature."""
    samples, sizes = objects.to_arrays()
    squares = (samples - np.repeat(objects.means, sizes, axis=0)) ** 2
    variances = np.add.reduceat(squares, np.cumsum(sizes) - sizes) / sizes[:, None]
    names = objects.feature_names or [f"column {i}" for i in range(objects.shape[1])]
    titles = [*map(str, names), *(f"spread of {name}" for name in names)]
    # Rounding errors in equal spreads must not be described as differences.
    return np.hstack([objects.means, np.sqrt(variances).astype(np.float32)]), titles


def _get_feature_names(result: SearchResult) -> list[Any] | None:
    """Return the scored features' names, such as a vectoriser's terms."""
    if result.X is not None and len(result.scoring_steps) == 1:
        _, step = result.scoring_steps[0]
        if hasattr(step, "get_feature_names_out"):
            return list(step.get_feature_names_out())
    return result.geometry.column_names
