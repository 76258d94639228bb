"""A bounded sample of a table that depends on the contents of its rows alone."""

from collections.abc import Collection

import numpy as np

from cvi_tune._typing import FloatArray, IntArray
from cvi_tune.preprocessing.columns import Column

_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def merge_duplicate_rows(
    columns: Collection[Column], weights: FloatArray
) -> tuple[IntArray, FloatArray]:
    """Return the distinct rows of positive weight, by hash, and their total weights."""
    rows = np.flatnonzero(weights)
    hashes = np.zeros(len(rows), np.uint64)
    for column in columns:
        values = column.values[rows]
        if column.kind == "category":
            # Categories that occur only in rows of weight 0 must not shift the codes.
            codes = np.nan_to_num(values + 1).astype(np.intp)
            is_used = np.bincount(codes) > 0
            is_used[0] = False
            values = np.cumsum(is_used)[codes].astype(float)
        # NaN and zero each have several bit patterns.
        hashes ^= np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64)
        for _ in range(2):
            hashes ^= hashes >> np.uint64(32)
            hashes *= _HASH_MULTIPLIER
    _, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    return rows[first], np.bincount(inverse, weights[rows])


def sample_rows(weights: FloatArray, max_count: int) -> tuple[IntArray, FloatArray]:
    """Return a systematic sample of at most ``max_count`` rows, and their weights."""
    if len(weights) <= max_count:
        return np.arange(len(weights)), weights
    cumulative = np.cumsum(weights)
    positions = (np.arange(max_count) + 0.5) * (cumulative[-1] / max_count)
    rows, counts = np.unique(np.searchsorted(cumulative, positions), return_counts=True)
    return rows, counts.astype(float)
