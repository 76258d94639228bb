"""Text that identifies parameters and data, the same in every process and release."""

import hashlib
import inspect
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.frozen import FrozenEstimator

from cvi_tune._typing import Data
from cvi_tune.cluster.estimators import get_class, get_default_params, get_params
from cvi_tune.geometry.validation import check_features
from cvi_tune.uncertain import UncertainData


def to_builtin(value: Any) -> Any:
    """Convert a NumPy scalar to the Python value that any storage accepts."""
    return value.item() if isinstance(value, np.generic) else value


def is_primitive(value: Any) -> bool:
    """Tell whether Optuna can store the value as it is."""
    return value is None or isinstance(value, bool | int | float | str)


def describe_value(value: Any, by_identity: bool = False) -> str:
    """Describe a value by its contents, and an estimator by its non-default values.

    Functions and opaque objects are described by name, and with ``by_identity`` also
    by address.
    """
    describe = partial(describe_value, by_identity=by_identity)
    value = to_builtin(value)
    if is_primitive(value):
        return repr(value)
    if isinstance(value, dict):
        entries = sorted(f"{key}={describe(item)}" for key, item in value.items())
        return f"({', '.join(entries)})"
    if isinstance(value, list | tuple | range):
        return f"[{', '.join(map(describe, value))}]"
    if isinstance(value, partial):
        return "partial" + describe([value.func, value.args, value.keywords])
    if by_identity and isinstance(value, FrozenEstimator):  # Its state matters.
        return f"FrozenEstimator@{id(value.estimator)}"
    if hasattr(value, "get_params") or hasattr(value, "fit_predict"):
        defaults = get_default_params(get_class(value))
        changed = {
            name: param
            for name, param in get_params(value).items()
            if "__" not in name
            and describe_value(param) != describe_value(defaults.get(name))
        }
        return get_class(value).__name__ + describe(changed)
    if hasattr(value, "shape") and not isinstance(value, type):
        return f"array({hash_data(value)})"
    named = value if inspect.isroutine(value) else get_class(value)
    return named.__name__ + (f"@{id(value)}" if by_identity else "")


def hash_data(X: Data) -> str:
    """Hash the shape and values of data, whatever the container."""
    if isinstance(X, UncertainData):
        arrays = [np.asarray(part, np.float64) for part in X.to_arrays()]
    elif sparse.issparse(X):
        X = check_features(X, min_rows=1)
        arrays = [X.data, X.indices.astype(np.int64), X.indptr.astype(np.int64)]
    else:
        try:
            arrays = [np.asarray(X, np.float64)]
        except TypeError, ValueError:  # Text, categories or dates.
            cells = "\0".join(map(str, np.asarray(X, object).flat))
            arrays = [np.frombuffer(cells.encode(errors="replace"), np.uint8)]
    hasher = hashlib.sha256()
    for array in arrays:
        hasher.update(str(array.shape).encode())
        hasher.update(np.ascontiguousarray(array).data)
    return hasher.hexdigest()[:32]
