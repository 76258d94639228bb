"""Labels for new rows, whichever clusterer won."""

import copy
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from cvi_tune._typing import Data, FloatArray, IntArray
from cvi_tune.cluster.estimators import get_params
from cvi_tune.geometry import Geometry, Neighbors
from cvi_tune.geometry.validation import get_column_names
from cvi_tune.indices.partition import Partition
from cvi_tune.preprocessing.columns import find_empty_rows
from cvi_tune.preprocessing.detection import needs_encoding
from cvi_tune.preprocessing.pipeline import apply_steps, convert_to_floats, take_rows
from cvi_tune.preprocessing.tabular import TableEncoder
from cvi_tune.search.algorithms.registry import find_algorithm
from cvi_tune.search.result import SearchResult
from cvi_tune.uncertain import UncertainData
from cvi_tune.uncertain.geometry import UncertainGeometry

_VOTING_NEIGHBORS = 5
# A row is noise beyond this multiple of its cluster's largest neighbourhood radius.
_NOISE_RADIUS_FACTOR = 1.5


def predict_labels(result: SearchResult, X: Data) -> IntArray:
    """Return the cluster of each new row."""
    is_encoded = any(isinstance(s, TableEncoder) for _, s in result.scoring_steps[:1])
    if result.fit_input.is_raw or not is_encoded:  # The encoder selects by name.
        X = _align_columns(X, result.column_names)
    skips_empty_rows = is_encoded or result.active_mask is not None
    if not (skips_empty_rows and needs_encoding(X)):
        return _predict_rows(result, X)
    is_empty = find_empty_rows(X)
    labels = np.full(len(is_empty), -1, np.intp)
    if not is_empty.all():
        rows = np.flatnonzero(~is_empty)
        labels[rows] = _predict_rows(result, take_rows(X, rows))
    return labels


def _align_columns(X: Data, expected: list[Any] | None) -> Data:
    """Put a frame's columns in the order of the training frame's."""
    names = X.feature_names if isinstance(X, UncertainData) else get_column_names(X)
    if names is None or expected is None or names == expected:
        return X
    missing = [name for name in expected if name not in names]
    unexpected = [name for name in names if name not in expected]
    if isinstance(X, UncertainData):
        raise ValueError(f"X has the features {names}; fit had {expected}.")
    if missing or unexpected:
        raise ValueError(
            "The feature names should match those that were passed during fit. "
            f"X lacks the columns {missing} and has the new columns {unexpected}."
        )
    indices = [names.index(name) for name in expected]
    return nw.from_native(X, eager_only=True)[:, indices].to_native()


def _predict_rows(result: SearchResult, X: Data) -> IntArray:
    geometry, model = result.geometry, result.model
    if result.input_dtype is not None and geometry.metric.name != "precomputed":
        X = convert_to_floats(X, result.input_dtype, min_rows=1)
    steps = result.scoring_steps
    if isinstance(geometry, UncertainGeometry):
        X, steps = geometry.compute_distances_from(apply_steps(steps, X)), ()
    if hasattr(model.clusterer, "predict"):
        estimator = model.get_estimator()
        if model.has_valid_predict:
            return estimator.predict(copy.deepcopy(X))  # A step may work in place.
    return _label_by_neighbors(result, apply_steps(steps, X))


def _label_by_neighbors(result: SearchResult, X: Data) -> IntArray:
    geometry, labels = result.geometry, result.winner.labels
    partition = Partition.from_labels(labels, geometry.n)
    neighbors = geometry.query_neighbors(X, min(_VOTING_NEIGHBORS, geometry.n))
    nearest = _find_majority_neighbors(neighbors, partition.codes)
    row_indices = np.arange(len(nearest))
    training_rows = neighbors.indices[row_indices, nearest]
    predicted = labels[training_rows]
    if predicted.dtype.kind != "i":
        return predicted

    is_noise = training_rows < 0  # A row of a sparse graph may have no neighbours.
    if partition.n_noise or find_algorithm(result.clusterer).has_noise:
        limits = _get_noise_distances(result, partition)[partition.codes[training_rows]]
        is_noise |= neighbors.distances[row_indices, nearest] > limits
    return np.where(is_noise, -1, predicted).astype(np.intp)


def _find_majority_neighbors(neighbors: Neighbors, codes: IntArray) -> IntArray:
    """Return the column of each row's nearest neighbour in the majority cluster.

    Votes are weighted by inverse squared distance, so a training row keeps its label.
    """
    distances, neighbor_codes = neighbors.distances, codes[neighbors.indices]
    with np.errstate(invalid="ignore"):
        weights = np.nan_to_num((distances[:, :1] / distances) ** 2, nan=1.0)
    votes = np.zeros(distances.shape)
    for column in range(distances.shape[1]):
        votes += weights[:, [column]] * (neighbor_codes == neighbor_codes[:, [column]])
    return votes.argmax(axis=1)


def _get_noise_distances(result: SearchResult, partition: Partition) -> FloatArray:
    """Return, for each cluster, the distance beyond which a new row is noise."""
    geometry, fit_input = result.geometry, result.fit_input
    eps = find_algorithm(result.clusterer).get_noise_distance(
        get_params(result.model.clusterer)
    )
    if eps is not None and result.is_fitted_in_scoring_space:
        return np.full(partition.k, float(eps))
    return fit_input.memo.get(
        "noise distances", lambda: _compute_noise_distances(geometry, partition)
    )


def _compute_noise_distances(geometry: Geometry, partition: Partition) -> FloatArray:
    distances = geometry.find_approximate_neighbors(_VOTING_NEIGHBORS + 1).distances
    radii = distances.max(axis=1, where=np.isfinite(distances), initial=0)
    is_clustered = partition.codes >= 0
    largest = np.zeros(partition.k)
    np.maximum.at(largest, partition.codes[is_clustered], radii[is_clustered])
    if not largest.all() and not geometry.is_sparse_graph:
        # Clusters of repeated rows have no radius, so the rows' spacing stands in.
        largest[largest == 0] = np.median(geometry.compute_spacings()) / 2
    return _NOISE_RADIUS_FACTOR * largest
