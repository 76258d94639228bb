"""Fitting the steps that lead from the caller's data to a clusterer's input."""

import copy
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler
from sklearn.utils import get_tags

from cvi_tune._typing import Data, FloatArray, IntArray
from cvi_tune.cluster.estimators import (
    Estimator,
    accepts_sample_weight,
    clone_with_params,
)
from cvi_tune.geometry.validation import check_features, get_column_names

type Step = tuple[str, Any]

_MAX_MAGNITUDE = 1e120


class FittedSteps(NamedTuple):
    """A sequence of fitted transformers, and their output on the training data."""

    steps: tuple[Step, ...]
    data: Data

    def append(
        self, name: str, transformer: Any, sample_weight: FloatArray | None = None
    ) -> FittedSteps:
        """Fit a clone of one more transformer on a copy of the data."""
        if is_passthrough(transformer):
            return FittedSteps((*self.steps, (name, transformer)), self.data)
        fitted, data = clone_with_params(transformer, {}), copy.deepcopy(self.data)
        fit_params = _get_weight_params(fitted, sample_weight)
        if hasattr(fitted, "fit_transform"):
            output = fitted.fit_transform(data, **fit_params)
        else:
            output = fitted.fit(data, None, **fit_params).transform(data)
        return FittedSteps((*self.steps, (name, fitted)), output)


def _get_weight_params(transformer: Any, sample_weight: FloatArray | None) -> dict:
    if sample_weight is None or isinstance(transformer, FrozenEstimator):
        return {}
    if accepts_sample_weight(transformer.fit):
        return {"sample_weight": sample_weight}
    ignores_repeats = isinstance(transformer, MinMaxScaler | MaxAbsScaler) or (
        hasattr(transformer, "__sklearn_tags__")
        and not get_tags(transformer).requires_fit
    )
    if not ignores_repeats:
        raise ValueError(
            f"The step {type(transformer).__name__} does not take sample_weight. "
            "Transform X first, or repeat its rows."
        )
    return {}


def apply_steps(steps: tuple[Step, ...], X: Data) -> Data:
    """Transform new rows by fitted steps, without modifying them."""
    X = copy.deepcopy(X) if steps else X
    for _, transformer in steps:
        if not is_passthrough(transformer):
            X = transformer.transform(X)
    return X


def is_passthrough(step: Any) -> bool:
    """Tell whether a Pipeline skips this step."""
    return step is None or (isinstance(step, str) and step == "passthrough")


def split_steps(estimator: Estimator) -> tuple[list[Step], Step]:
    """Return the transformers and the clusterer, whose name is empty if it is alone."""
    if isinstance(estimator, Pipeline):
        return list(estimator.steps[:-1]), estimator.steps[-1]
    return [], ("", estimator)


def count_rows(X: Data) -> int:
    """Return the number of rows of any container."""
    return X.shape[0] if hasattr(X, "shape") else len(X)


def take_rows(X: Data, rows: IntArray) -> Data:
    """Return some rows of an array, frame, sparse matrix or list."""
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    if sparse.issparse(X):
        return X.tocsr()[rows]
    return nw.to_native(
        nw.from_native(X, eager_only=True, pass_through=True)[rows], pass_through=True
    )


def get_float_type(X: Data) -> type:
    """Return the precision in which scikit-learn computes on ``X``."""
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    sample = frame.head(1).to_numpy() if isinstance(frame, nw.DataFrame) else X
    return np.float32 if getattr(sample, "dtype", None) == np.float32 else np.float64


def convert_to_floats(X: Data, dtype: type = np.float64, min_rows: int = 2) -> Data:
    """Return validated features, in a frame if ``X`` has distinct string names."""
    matrix = check_features(X, min_rows, keep_float32=True).astype(dtype, copy=False)
    names = get_column_names(X) or []
    if sum(isinstance(name, str) for name in set(names)) < matrix.shape[1]:
        return matrix
    backend = nw.from_native(X, eager_only=True).implementation
    return nw.from_numpy(matrix, schema=names, backend=backend).to_native()


def require_squarable(matrix: Data) -> None:
    """Refuse features whose squares overflow or underflow.

    The indices rescale them, but scikit-learn's clusterers hang or return nonsense.
    """
    largest = float(max(matrix.max(), -matrix.min()))
    if largest and not 1 / _MAX_MAGNITUDE < largest < _MAX_MAGNITUDE:
        raise ValueError(
            f"X's largest value is {largest:.3g}, too extreme for a clusterer to "
            "square. Divide X by that number first."
        )
