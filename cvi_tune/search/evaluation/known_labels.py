"""Labelled rows that guide a search."""

from typing import NamedTuple

import numpy as np

from cvi_tune._typing import Data, IntArray
from cvi_tune.indices.agreement import compute_adjusted_rand
from cvi_tune.indices.partition import Partition

# The agreement on this many rows weighs as much as an index that ranges over [0, 1].
_ROWS_PER_UNIT_WEIGHT = 50
_MAX_WEIGHT = 20.0


class KnownLabels(NamedTuple):
    """The rows whose class is known, and those classes as integers."""

    rows: IntArray
    codes: IntArray

    @property
    def weight(self) -> float:
        """The weight of the agreement, relative to the index."""
        return min(len(self.rows) / _ROWS_PER_UNIT_WEIGHT, _MAX_WEIGHT)

    def compute_agreement(self, codes: IntArray) -> float:
        """Return the adjusted Rand index on these rows, with noise as singletons."""
        found = codes[self.rows].astype(np.int64)
        is_noise = found < 0
        found[is_noise] = found.max() + 1 + np.arange(is_noise.sum())
        return compute_adjusted_rand(self.codes, found)


def parse_known_labels(
    known_labels: Data, row_count: int, active_rows: IntArray | None
) -> KnownLabels | None:
    """Validate ``known_labels``; return None if fewer than two rows have a label."""
    is_list = isinstance(known_labels, list | tuple)
    values = np.asarray(known_labels, object if is_list else None)
    if values.shape not in ((row_count,), (row_count, 1)):
        raise ValueError(
            f"known_labels must have one entry for each of the {row_count} rows of X, "
            f"with -1, None or NaN where unknown; its shape is {values.shape}."
        )
    values = values.ravel() if active_rows is None else values.ravel()[active_rows]
    if values.dtype.kind in "biuf":
        rows = np.flatnonzero(values >= 0)
    else:
        rows = np.flatnonzero([not _is_missing(value) for value in values])
    if len(rows) < 2:
        return None
    # This also finds negative numbers that are held as objects or text.
    codes = Partition.from_labels(values[rows], len(rows)).codes
    is_known = codes >= 0
    return KnownLabels(rows[is_known], codes[is_known]) if is_known.sum() > 1 else None


def _is_missing(value: object) -> bool:
    # NaN, NaT and pandas.NA are not equal to themselves.
    is_blank = isinstance(value, str) and not value.strip()
    return is_blank or value is None or str(value == value) != "True"
