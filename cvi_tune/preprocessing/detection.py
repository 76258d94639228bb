"""Predicates that decide where ``scale="auto"`` applies a ``TableEncoder``."""

import re
from collections.abc import Hashable

import narwhals as nw
import numpy as np
from scipy import sparse

from cvi_tune._typing import Data, FloatArray
from cvi_tune.preprocessing.columns import Column, is_frame, read_column, split_columns
from cvi_tune.preprocessing.identifiers import find_identifiers
from cvi_tune.preprocessing.sampling import merge_duplicate_rows
from cvi_tune.uncertain import UncertainData

_MAX_INSPECTED_VALUES = 1_000_000
#: Wider numeric data is an embedding, an image or a spectrum.
_MAX_TABLE_WIDTH = 200
_MAX_COORDINATE_COUNT = 3
_COORDINATE_NAME = re.compile(
    r"(.*[_ .])?([xyz]|lat|latitude|lon|lng|long|longitude|easting|northing)"
    r"|(pc|pca|umap|tsne|svd|emb|embedding|pixel)[_ .]?\d+"
)


def needs_encoding(X: Data) -> bool:
    """Tell whether ``X`` is a table with text, categories, dates or missing values.

    Sparse matrices, lists of texts and arrays that are not 2-D are not tables.
    """
    if is_frame(X):
        frame = nw.from_native(X, eager_only=True)
        dtypes = frame.schema.dtypes()
        if not all(d.is_numeric() or d in (nw.Boolean, nw.Object) for d in dtypes):
            return True
    elif (X := _convert_to_matrix(X)) is None:
        return False
    elif X.dtype.kind in "biufc":
        # The minimum propagates NaN without allocating a mask.
        return bool(np.ma.is_masked(X) or np.isnan(X.min()))
    return not all(map(_is_complete_numeric, split_columns(X).values()))


def has_mixed_units(X: Data) -> bool:
    """Tell whether numeric columns plainly differ in units, or hold an identifier.

    The result is False for coordinates, embeddings, principal components, pixel
    intensities and standardised tables. ``X`` is data for which ``needs_encoding`` is
    False.
    """
    if not is_frame(X) and (X := _convert_to_matrix(X)) is None:
        return False
    if not 2 <= X.shape[1] <= _MAX_TABLE_WIDTH or X.shape[0] < 3:
        return False
    raw_columns = split_columns(X)
    if all(_COORDINATE_NAME.fullmatch(str(name).lower()) for name in raw_columns):
        return False
    step = max(1, X.shape[0] * X.shape[1] // _MAX_INSPECTED_VALUES)
    columns = {
        name: read_column(raw[::step], name) for name, raw in raw_columns.items()
    }
    matrix = np.column_stack([column.values for column in columns.values()])
    return _have_different_spreads(matrix) or _has_identifier(columns, len(matrix))


def _convert_to_matrix(X: Data) -> np.ndarray | None:
    """Return ``X`` as a non-empty 2-D array, or None if it has another shape."""
    if sparse.issparse(X) or isinstance(X, UncertainData):
        return None
    if isinstance(X, list | tuple):
        X = np.array(X, dtype=object)
    array = np.asanyarray(X)
    return array if array.ndim == 2 and array.size else None


def _is_complete_numeric(raw: nw.Series | np.ndarray) -> bool:
    if isinstance(raw, nw.Series):
        if raw.null_count():
            return False
        raw = raw.to_numpy()
    if raw.dtype.kind == "O":
        if any(isinstance(value, str | bytes) for value in raw):
            return False
        try:
            raw = raw.astype(float)
        except TypeError, ValueError:
            return False
    return raw.dtype.kind in "biuf" and not np.isnan(raw).any()


def _has_identifier(columns: dict[Hashable, Column], row_count: int) -> bool:
    if not any((c.values == np.round(c.values)).all() for c in columns.values()):
        return False
    rows, weights = merge_duplicate_rows(columns.values(), np.ones(row_count))
    return bool(find_identifiers(columns, rows, weights))


def _have_different_spreads(matrix: FloatArray) -> bool:
    low, high = np.quantile(matrix, [0.01, 0.99], axis=0, method="nearest")
    is_varying = low < high
    if is_varying.sum() < 2:
        return False
    low, high = low[is_varying], high[is_varying]
    clipped = np.clip(matrix[:, is_varying], low, high) / (high - low)
    # Principal components are centred, and their spreads are meaningful.
    if (np.abs(clipped.mean(axis=0)) < 0.25 * clipped.std(axis=0)).all():
        return False
    # Pixel intensities share their bounds, though few reach them at the border.
    is_saturated = matrix.max(axis=0)[is_varying] >= 0.9 * matrix.max()
    if len(low) >= 16 and is_saturated.mean() > 0.5 and np.ptp(low) < 0.5 * high.max():
        return False
    spreads = clipped.std(axis=0) * (high - low)
    # Coordinates are few, and embeddings have no column of integers.
    has_integers = (matrix == np.round(matrix)).all(axis=0)[is_varying].any()
    max_ratio = 5 if has_integers and len(spreads) > _MAX_COORDINATE_COUNT else 10
    return bool(spreads.max() > max_ratio * spreads.min())
