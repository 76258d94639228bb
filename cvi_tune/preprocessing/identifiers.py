"""Recognition of columns that identify rows instead of describing them."""

import re
from collections.abc import Hashable, Mapping

import numpy as np

from cvi_tune._typing import FloatArray, IntArray
from cvi_tune.preprocessing.columns import Column

_IDENTIFIER_WORDS = {"id", "uid", "uuid", "key", "rownames", "unnamed"}
#: A measurement can have such a name too, so nearly all values must differ.
_AMBIGUOUS_WORDS = {"no", "nr", "number", "code"}
_MIN_ROW_COUNT = 10
_MAX_MEAN_MULTIPLICITY = 5
#: A measurement has none of this many expected ties with probability exp(-10).
_MIN_EXPECTED_TIES = 10


def find_identifiers(
    columns: Mapping[Hashable, Column], rows: IntArray, weights: FloatArray
) -> set[Hashable]:
    """Return the names of the identifiers, given ``merge_duplicate_rows``'s result."""
    distinct = {name: column.take_rows(rows) for name, column in columns.items()}
    # A column that alone makes rows differ has no ties among distinct rows.
    if sum(not column.is_constant() for column in distinct.values()) < 2:
        return set()
    # Nor has one that determines the others, but then many rows are duplicates.
    by_name_only = bool(weights.mean() > _MAX_MEAN_MULTIPLICITY)
    return {
        name
        for name, column in distinct.items()
        if is_identifier(name, column, by_name_only=by_name_only)
    }


def is_identifier(
    name: Hashable, column: Column, *, by_name_only: bool = False
) -> bool:
    """Tell whether a column, taken over distinct rows, is an identifier.

    Text is one if nearly all values differ. Integers are if they are consecutive, if
    they have far fewer ties than a measurement of their range, or by their name.
    """
    values = column.values[~np.isnan(column.values)]
    if column.kind == "date" or len(values) < 3 or (values != np.round(values)).any():
        return False
    distinct = np.unique(values)
    count = len(distinct)
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(name))
    last_word = words[-1].lower() if words else ""
    if last_word in _IDENTIFIER_WORDS and count > 0.5 * len(values):
        return True
    if last_word in _AMBIGUOUS_WORDS and count > 0.98 * len(values):
        return True
    if by_name_only:
        return False
    if column.kind == "category":
        return count > 0.9 * len(values)
    if count < _MIN_ROW_COUNT:
        return False
    tie_count = len(values) - count
    if tie_count == 0 and distinct[-1] - distinct[0] == count - 1:
        return True
    width = 2 * (distinct[3 * count // 4] - distinct[count // 4])
    expected_ties = min(len(values) ** 2 / (2 * width), len(values) / 2)
    return bool(
        expected_ties >= _MIN_EXPECTED_TIES and tie_count < 0.05 * expected_ties
    )
