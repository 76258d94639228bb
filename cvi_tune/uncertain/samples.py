"""Validation and conversion of samples in each supported layout."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from cvi_tune._typing import Data, FloatArray
from cvi_tune.geometry.validation import get_column_names
from cvi_tune.uncertain.objects import Objects


def check_rows(values: Data, name: str) -> FloatArray:
    """Return a finite, non-empty, two-dimensional float64 array."""
    return check_array(values, dtype=np.float64, order="C", input_name=name)


def read_sequence(samples: Data) -> tuple[Objects, list[Any] | None]:
    """Read a 3-D array or a sequence of 2-D ones; return any column names too."""
    if len(getattr(samples, "shape", ())) == 2:
        raise ValueError(
            "samples is two-dimensional, so pass groups= to say which object each row "
            "measures. For objects with one feature, pass samples[:, :, None]."
        )
    samples = list(samples)
    _check_same_columns(samples)
    arrays = [np.asarray(item) for item in samples]
    if not arrays:
        raise ValueError("samples is empty: there must be at least one object.")
    for i, array in enumerate(arrays):
        if not array.size:
            raise ValueError(f"Object {i} is empty: it needs at least one sample.")
        if array.ndim != 2:
            raise ValueError(
                f"Object {i} has shape {array.shape}, but each object must be "
                "two-dimensional, of shape (n_samples, n_features)."
            )
        if array.shape[1] != arrays[0].shape[1]:
            raise ValueError(
                f"Object {i} has {array.shape[1]} features, but object 0 has "
                f"{arrays[0].shape[1]}."
            )
    rows = check_rows(np.concatenate(arrays), "samples")
    sizes = np.array([len(array) for array in arrays])
    return Objects.from_rows(rows, sizes), get_column_names(samples[0])


def _check_same_columns(objects: list[Data]) -> None:
    names = [list(getattr(item, "columns", ())) for item in objects]
    for i, columns in enumerate(names):
        if columns and names[0] and columns != names[0]:
            raise ValueError(
                f"Object {i} has the columns {columns}, but object 0 has {names[0]}."
            )


def read_long_format(
    samples: Data, groups: Any
) -> tuple[Objects, NDArray[Any], list[Any] | None]:
    """Return the objects, their sorted group labels, and any column names."""
    if np.ndim(groups) == 0:
        samples, groups = _split_group_column(samples, groups)
    rows = check_rows(samples, "samples")
    labels = np.asarray(groups)
    if labels.shape != (len(rows),):
        raise ValueError(
            f"groups must have one label for each of the {len(rows)} rows of samples, "
            f"but has shape {labels.shape}."
        )
    try:
        ids, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        is_valid = (ids == ids).all() and ids[0] is not None
    except TypeError:
        is_valid = False
    if not is_valid:
        raise ValueError("groups has missing labels, or labels of mixed types.")
    objects = Objects.from_rows(rows[np.argsort(codes, kind="stable")], sizes)
    return objects, ids, get_column_names(samples)


def _split_group_column(frame: Data, name: Any) -> tuple[Data, Data]:
    columns = list(getattr(frame, "columns", ()))
    if name not in columns:
        raise ValueError(
            f"groups={name!r} is not a column of samples, whose named columns are "
            f"{columns}. Pass a column's name, or one label for each row."
        )
    return frame[[column for column in columns if column != name]], frame[name]
