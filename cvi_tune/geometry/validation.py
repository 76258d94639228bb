"""Validation and conversion of input data, with errors that name the cause."""

from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_into_dataframe, is_pandas_like_dataframe
from scipy import sparse
from sklearn.utils import check_array

from cvi_tune._kernels.runtime import thread_map
from cvi_tune._kernels.symmetry import summarize_rows
from cvi_tune._memory import require_memory
from cvi_tune._typing import Data, FloatArray

_ROWS_PER_TASK = 512
_FLOAT_DTYPES = (np.float64, np.float32)
# Errors up to this fraction of the largest distance are rounding errors.
_RELATIVE_TOLERANCE = 1e-5
# Distances that stand for "unreachable" become this multiple of the largest other one.
_UNREACHABLE_FACTOR = 1e4


class _MatrixSummary(NamedTuple):
    minimum: float
    maximum: float
    asymmetry: float


def get_column_names(X: Data) -> list[Any] | None:
    """Return a data frame's column names, and None for other data."""
    if isinstance(X, np.ndarray):  # Frame detection costs as much as a small index.
        return None
    if is_pandas_like_dataframe(X):  # Narwhals refuses repeated names.
        return list(X.columns)
    return nw.from_native(X).columns if is_into_dataframe(X) else None


def describe_column(names: list[Any] | None, index: int) -> str:
    """Name a column for a message."""
    return f"column {names[index]!r}" if names else f"column {index}"


def check_features(X: Data, min_rows: int = 2, *, keep_float32: bool = False) -> Any:
    """Return finite float64 rows: a C-ordered array, or a canonical CSR matrix.

    With ``keep_float32``, dense float32 input stays float32. The result may share
    memory with ``X``, so it must not be written to.
    """
    names = get_column_names(X)
    matrix = _convert_to_numeric(X, names)
    is_plain = isinstance(matrix, np.ndarray) and matrix.dtype.kind in "biuf"
    if is_plain and matrix.ndim == 2 and matrix.size and len(matrix) >= min_rows:
        # On small data, check_array would take longer than most indices.
        is_kept = keep_float32 and matrix.dtype == np.float32
        matrix = np.ascontiguousarray(matrix, np.float32 if is_kept else np.float64)
    else:
        matrix = check_array(
            matrix,
            accept_sparse="csr",
            dtype=np.float64,
            order="C",
            ensure_all_finite=False,
            ensure_min_samples=min_rows,
        )
    if sparse.issparse(matrix):
        matrix = sparse.csr_matrix(matrix, copy=True)
        matrix.sum_duplicates()
    _require_finite(matrix, names)
    return matrix


def check_distance_matrix(X: Data) -> Any:
    """Return a dense, symmetric, non-negative matrix with a zero diagonal.

    Rounding errors are repaired, and entries so large that their squares overflow
    are capped. A float matrix keeps its dtype, and is copied only to be repaired.
    """
    original = check_array(
        _convert_to_numeric(X, get_column_names(X)),
        dtype=_FLOAT_DTYPES,
        ensure_min_samples=2,
        ensure_all_finite=False,
    )
    _require_square(original)
    matrix, summary = original, _summarize_matrix(original)
    if cap := _find_distance_cap(matrix, summary.maximum):
        matrix = _copy_for_repair(matrix)
        summary = _summarize_matrix(np.minimum(matrix, cap, out=matrix))
    tolerance = _RELATIVE_TOLERANCE * summary.maximum
    _require_non_negative(summary.minimum, tolerance)
    _require_zero_diagonal(matrix, tolerance)
    if summary.asymmetry > tolerance:
        raise ValueError(
            "The precomputed distance matrix is not symmetric: X and X.T differ by "
            f"up to {summary.asymmetry:.3g}."
        )
    if summary.minimum < 0 or summary.asymmetry > 0 or matrix.diagonal().any():
        matrix = _copy_for_repair(matrix) if matrix is original else matrix
        _repair_matrix(matrix)
    return matrix


def check_sparse_distances(X: Data) -> sparse.csr_matrix:
    """Return a canonical CSR copy of sparse distances, with its explicit zeros.

    Infinite entries are dropped, like those that are not stored.
    """
    graph = check_array(
        X, accept_sparse="csr", dtype=_FLOAT_DTYPES, ensure_all_finite=False
    )
    graph = sparse.csr_matrix(graph, copy=True)
    graph.sum_duplicates()
    graph = _select_entries(graph, graph.data != np.inf)
    _require_finite(graph, None)
    if cap := _find_distance_cap(graph.data, graph.data.max(initial=0)):
        np.minimum(graph.data, cap, out=graph.data)
    tolerance = _RELATIVE_TOLERANCE * graph.data.max(initial=0)
    _require_non_negative(graph.data.min(initial=0), tolerance)
    graph.data[graph.data <= 0] = 0
    return graph


def check_neighbor_graph(X: Data) -> sparse.csr_matrix:
    """Return ``check_sparse_distances`` of a square matrix, without its diagonal."""
    graph = check_sparse_distances(X)
    _require_square(graph)
    _require_zero_diagonal(graph, _RELATIVE_TOLERANCE * graph.data.max(initial=0))
    return _select_entries(graph, graph.tocoo().row != graph.indices)


def check_query_rows(X: Data, training: Any, metric_name: object) -> Any:
    """Return new rows like the ``training`` features, or distances to those rows."""
    if metric_name == "precomputed" and sparse.issparse(X):
        rows = check_sparse_distances(X)
    else:
        rows = check_features(X, min_rows=1, keep_float32=True)
    if rows.shape[1] != training.shape[1]:
        raise ValueError(
            f"X has {rows.shape[1]} columns, but the training data has "
            f"{training.shape[1]}."
        )
    if metric_name == "precomputed":
        _require_non_negative(rows.min(), _RELATIVE_TOLERANCE * rows.max())
    elif sparse.issparse(training):
        rows = sparse.csr_matrix(rows, dtype=np.float64)
    elif sparse.issparse(rows):
        rows = rows.toarray()
    if metric_name == "haversine":
        require_radians(rows)
    return rows


def _select_entries(graph: sparse.csr_matrix, mask: np.ndarray) -> sparse.csr_matrix:
    indptr = np.cumulative_sum(mask, include_initial=True)[graph.indptr]
    return sparse.csr_matrix(
        (graph.data[mask], graph.indices[mask], indptr), graph.shape
    )


def _require_square(matrix: Any) -> None:
    if matrix.shape[0] != matrix.shape[1] or matrix.shape[0] < 2:
        _require_finite(matrix, None)
        raise ValueError(
            "With metric='precomputed', X must be a square matrix of distances "
            f"between at least 2 samples; its shape is {matrix.shape}."
        )


def _require_non_negative(minimum: float, tolerance: float) -> None:
    if minimum < -tolerance:
        raise ValueError(
            "Negative values in data: the precomputed distance matrix has negative "
            f"entries, down to {minimum:.3g}."
        )


def _require_zero_diagonal(matrix: Any, tolerance: float) -> None:
    if np.abs(matrix.diagonal()).max() > tolerance:
        raise ValueError(
            "The precomputed distance matrix has a non-zero diagonal. "
            "Does it hold similarities instead of distances?"
        )


def _summarize_matrix(matrix: np.ndarray) -> _MatrixSummary:
    n = len(matrix)
    summaries = thread_map(
        lambda start: summarize_rows(matrix, start, min(start + _ROWS_PER_TASK, n)),
        range(0, n, _ROWS_PER_TASK),
    )
    minima, maxima, asymmetries, checksums = np.transpose(list(summaries))
    if not np.isfinite(checksums).all():
        _require_finite(matrix, None)
    return _MatrixSummary(minima.min(), maxima.max(), asymmetries.max())


def _find_distance_cap(distances: np.ndarray, maximum: float) -> float | None:
    """Return the value that replaces entries such as 1e300, if there are any."""
    limit = float(np.finfo(distances.dtype).max) ** 0.4  # Sums of squares stay finite.
    if maximum <= limit:
        return None
    largest_ordinary, smallest_huge = 0.0, np.inf
    for block in np.array_split(distances, distances.size // 2**20 + 1):
        is_huge = block > limit
        largest_ordinary = block.max(where=~is_huge, initial=largest_ordinary)
        smallest_huge = block.min(where=is_huge, initial=smallest_huge)
    cap = _UNREACHABLE_FACTOR * float(largest_ordinary)
    # Without a gap below the huge entries, the matrix merely has a large unit.
    return cap if 0 < cap < smallest_huge else None


def _copy_for_repair(matrix: np.ndarray) -> np.ndarray:
    require_memory(
        matrix.nbytes,
        "Repairing a copy of the precomputed distance matrix",
        "Make X symmetric and non-negative, with a zero diagonal and no huge entries",
    )
    return matrix.copy()


def _repair_matrix(matrix: np.ndarray) -> None:
    """Average a matrix with its transpose and clip it at zero, in place."""
    for start in range(0, len(matrix), _ROWS_PER_TASK):
        stop = start + _ROWS_PER_TASK
        mean = matrix[start:stop, :stop] / 2 + matrix[:stop, start:stop].T / 2
        mean[mean <= 0] = 0
        matrix[start:stop, :stop], matrix[:stop, start:stop] = mean, mean.T
    np.fill_diagonal(matrix, 0)


def check_weights(sample_weight: Data, n: int) -> FloatArray:
    """Return one non-negative weight per row."""
    weights = check_array(
        sample_weight,
        dtype=np.float64,
        ensure_2d=False,
        copy=True,
        input_name="sample_weight",
    )
    if weights.shape != (n,):
        raise ValueError(f"sample_weight has shape {weights.shape}; X has {n} rows.")
    if weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must be non-negative and not all zero.")
    return weights


def _convert_to_numeric(X: Data, names: list[Any] | None) -> Any:
    if sparse.issparse(X):
        return X
    if names:
        if is_pandas_like_dataframe(X):
            X = X.set_axis(range(len(names)), axis=1)
        columns = [
            _convert_series(series) for series in nw.from_native(X).iter_columns()
        ]
    else:
        is_masked = isinstance(X, np.ma.MaskedArray)
        X = X.astype(float).filled(np.nan) if is_masked else np.asarray(X)
        if X.dtype.kind in "biufc" or X.ndim != 2 or not X.size:
            return X
        columns = list(X.T)
    return np.column_stack(
        [_convert_column(c, describe_column(names, j)) for j, c in enumerate(columns)]
    )


def _convert_series(series: nw.Series) -> np.ndarray:
    values = series.to_numpy()
    if values.dtype.kind == "O":
        return np.where(series.is_null().to_numpy(), np.nan, values)
    return values


def _convert_column(values: np.ndarray, description: str) -> np.ndarray:
    if values.dtype in _FLOAT_DTYPES:
        return values
    if values.dtype.kind in "biuf":
        return values.astype(np.float64)
    advice = "Drop it or encode it as numbers."
    if values.dtype.kind in "US" or any(isinstance(v, str | bytes) for v in values):
        raise ValueError(f"X's {description} holds text. {advice}")
    if values.dtype.kind != "O":
        raise ValueError(f"X's {description} is not numeric ({values.dtype}). {advice}")
    try:
        return values.astype(np.float64)
    except TypeError as error:
        raise TypeError(f"X's {description} is not numeric: {error}") from None


def _require_finite(matrix: Any, names: list[Any] | None) -> None:
    values = matrix.data if sparse.issparse(matrix) else matrix.ravel()
    finite = np.isfinite(values)
    if finite.all():
        return
    first = int(finite.argmin())
    if sparse.issparse(matrix):
        row, column = (
            np.searchsorted(matrix.indptr, first, "right") - 1,
            matrix.indices[first],
        )
    else:
        row, column = divmod(first, matrix.shape[1])
    problem = "NaN (a missing value)" if np.isnan(values[first]) else "infinity"
    raise ValueError(
        f"X contains {problem} in {describe_column(names, column)}, "
        f"first at row {row}. Drop or impute such values."
    )


def require_radians(matrix: Any) -> None:
    """Refuse haversine input that cannot be latitude and longitude in radians."""
    if sparse.issparse(matrix) or matrix.shape[1] != 2:
        raise ValueError(
            "The haversine metric needs a dense X with two columns, latitude and "
            f"longitude; X has {matrix.shape[1]}."
        )
    latitude, longitude = np.abs(matrix).max(axis=0)
    if latitude > np.pi / 2 + 1e-6 or longitude > 2 * np.pi + 1e-6:
        raise ValueError(
            "The haversine metric needs latitude then longitude in radians, but X "
            f"reaches {latitude:.4g} and {longitude:.4g}. If those are degrees, pass "
            "numpy.radians(X)."
        )
