"""Typed columns from any frame or array, independent of the container."""

from collections.abc import Hashable, Iterable
from datetime import date, time, timedelta
from numbers import Number
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from cvi_tune._typing import BoolArray, Data, FloatArray, IntArray
from cvi_tune.preprocessing.text import NULL_TEXTS, PLACEHOLDER_TEXTS, parse_texts

SECONDS_PER_DAY = 86_400


class Column(NamedTuple):
    """One column of numbers, dates or categories."""

    #: "number", "date" or "category".
    kind: str
    #: Numbers, seconds since 1970, or indices into ``categories``. NaN is missing.
    values: FloatArray
    #: Sorted, in lower case and without surrounding spaces.
    categories: tuple[str, ...] = ()
    #: The caller's spelling of each category.
    spellings: tuple[str, ...] = ()
    #: The format of numbers or dates that were held as text.
    text_format: str | None = None

    def take_rows(self, rows: IntArray | BoolArray) -> Column:
        """Return some rows of the column."""
        return self._replace(values=self.values[rows])

    def is_constant(self) -> bool:
        """Tell whether the values that are present differ by rounding error at most."""
        values = self.values[~np.isnan(self.values)]
        return not len(values) or bool(np.ptp(values) <= 1e-15 * abs(values[0]))

    def has_only_placeholders(self) -> bool:
        """Tell whether the column is text, all of which can mean a missing value."""
        return self.kind == "category" and PLACEHOLDER_TEXTS.issuperset(self.categories)


def split_columns(X: Data) -> dict[Hashable, Any]:
    """Return a table's unparsed columns by name, or an array's by index."""
    if is_frame(X):
        frame = nw.from_native(X, eager_only=True)
        if 0 in frame.shape:
            raise ValueError(
                f"X must have rows and columns; its shape is {frame.shape}."
            )
        return {series.name: series for series in frame.iter_columns()}
    if np.ma.isMaskedArray(X):
        X = np.array(X.tolist(), dtype=object)  # Masked entries become None.
    elif isinstance(X, list | tuple):
        X = np.array(X, dtype=object)  # NumPy would convert mixed rows to text.
    array = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
    return dict(enumerate(array.T))


def is_frame(X: Data) -> bool:
    """Tell whether ``X`` is a pandas, Polars or PyArrow table."""
    return not sparse.issparse(X) and nw.dependencies.is_into_dataframe(X)


def read_table(X: Data) -> dict[Hashable, Column]:
    """Return all parsed columns of a table, in the caller's order."""
    return {name: read_column(raw, name) for name, raw in split_columns(X).items()}


def read_column(
    raw: Any, name: Hashable, text_format: str | None = None, *, parse: bool = True
) -> Column:
    """Type one result of ``split_columns``. With ``parse=False`` text stays text."""
    values = _convert_to_array(raw)
    if values.dtype.kind in "iuf":
        column = Column("number", values.astype(np.float64))
    elif values.dtype.kind == "b":
        spellings = ("False", "True")
        column = Column("category", values.astype(float), ("false", "true"), spellings)
    elif values.dtype.kind == "M":
        elapsed = values.astype("datetime64[us]") - np.datetime64(0, "us")
        column = Column("date", elapsed / np.timedelta64(1, "s"))
    elif values.dtype.kind == "m":
        column = Column("number", values / np.timedelta64(1, "D"))
    else:
        column = _read_objects(values.tolist(), name)
        if parse:
            column = _parse_categories(column, name, text_format)
    if np.isinf(column.values).any():
        raise ValueError(
            f"X contains infinity in column {name!r}, first at row "
            f"{np.isinf(column.values).argmax()}. Replace it with a number or NaN."
        )
    return column


def find_empty_rows(X: Data) -> BoolArray:
    """Mark the rows of a table in which every value is missing or blank.

    Parameters
    ----------
    X : frame or array-like of shape (n_rows, n_columns)
        The table.

    Returns
    -------
    ndarray of bool, of shape (n_rows,)
    """
    raw_columns = split_columns(X)
    is_empty = np.ones(len(next(iter(raw_columns.values()))), bool)
    # Text is slow to read, so it is read last and only where the row may be empty.
    for name in sorted(
        raw_columns, key=lambda name: not _is_numeric(raw_columns[name])
    ):
        rows = np.flatnonzero(is_empty)
        if not len(rows):
            break
        column = read_column(raw_columns[name][rows], name, parse=False)
        if not PLACEHOLDER_TEXTS.isdisjoint(column.categories):
            # Whether "n/a" is a missing value depends on the rest of the column.
            column = read_column(raw_columns[name], name).take_rows(rows)
        is_empty[rows] = np.isnan(column.values)
    return is_empty


def _is_numeric(raw: Any) -> bool:
    return (
        raw.dtype.kind in "biuf"
        if isinstance(raw, np.ndarray)
        else raw.dtype.is_numeric()
    )


def mark_empty_rows(columns: Iterable[Column]) -> BoolArray:
    """Mark the rows that are missing in all of these columns."""
    return np.logical_and.reduce([np.isnan(column.values) for column in columns])


def _convert_to_array(raw: Any) -> np.ndarray:
    """Return a series as an array with NaN, NaT or None for missing values."""
    if isinstance(raw, np.ndarray):
        return raw
    if raw.dtype.is_numeric():
        return raw.cast(nw.Float64).to_numpy()
    if raw.dtype == nw.Datetime and raw.dtype.time_zone:
        raw = raw.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if raw.dtype in (nw.Datetime, nw.Duration):
        return raw.to_numpy()
    is_null = raw.is_null().to_numpy()
    if raw.dtype == nw.Boolean and not is_null.any():
        return raw.to_numpy().astype(bool)
    values = np.full(len(raw), None)
    present = raw.drop_nulls().to_list()
    values[~is_null] = np.fromiter(present, object, len(present))
    return values


def _read_objects(values: list[Any], name: Hashable) -> Column:
    """Return Python objects as categories, merging case and spacing variants."""
    value_types = set(map(type, values))
    supported = str | bytes | Number | np.generic | date | time | timedelta | None
    for value_type in value_types:
        # pandas.NA is recognised by name, since pandas is optional.
        if not issubclass(value_type, supported) and value_type.__name__ != "NAType":
            raise TypeError(
                f"X's column {name!r} holds a {value_type.__name__}, but each argument "
                "must be a string, a number, a Boolean or a date."
            )
    if not value_types <= {str, type(None)}:
        values = [_convert_to_text(value) for value in values]
    index_by_text = {text: index for index, text in enumerate(dict.fromkeys(values))}
    indices = np.fromiter(map(index_by_text.__getitem__, values), np.intp, len(values))
    spellings = [" ".join(text.split()) if text else "" for text in index_by_text]
    keys = np.array([spelling.casefold() for spelling in spellings], dtype=object)
    # Each category is spelled as in its first row.
    categories, first, inverse = np.unique(
        keys.astype(np.dtypes.StringDType()), return_index=True, return_inverse=True
    )
    is_value = ~np.logical_or.reduce([categories == text for text in NULL_TEXTS])
    codes = np.where(is_value, np.cumsum(is_value) - 1, np.nan)[inverse][indices]
    first = first[is_value]
    first_spellings = np.array(spellings, dtype=object)[first]
    return Column("category", codes, tuple(keys[first]), tuple(first_spellings))


def _convert_to_text(value: object) -> str | None:
    if value is None:
        return None
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, timedelta):
        return str(value.total_seconds() / SECONDS_PER_DAY)
    return str(value)


def _parse_categories(
    column: Column, name: Hashable, text_format: str | None
) -> Column:
    """Convert categories that spell numbers or dates, and return others unchanged."""
    is_value = [text not in PLACEHOLDER_TEXTS for text in column.categories]
    texts = [text for text in column.categories if text not in PLACEHOLDER_TEXTS]
    parsed = parse_texts(texts, name, text_format) if texts else None
    if parsed is None:
        return column
    value_by_code = np.full(len(is_value), np.nan)
    value_by_code[is_value] = parsed.values
    values = map_codes(column.values, value_by_code)
    return Column(parsed.kind, values, text_format=parsed.text_format)


def map_codes(codes: FloatArray, value_by_code: FloatArray) -> FloatArray:
    """Return ``value_by_code[codes]``, with NaN where the code is NaN."""
    missing = np.full((1, *value_by_code.shape[1:]), np.nan)
    indices = np.where(np.isnan(codes), -1, codes).astype(np.intp)
    return np.concatenate([value_by_code, missing]).take(indices, axis=0)
