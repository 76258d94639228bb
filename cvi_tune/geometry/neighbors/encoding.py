"""The float32 and int8 points that the approximate search compares."""

import numpy as np

from cvi_tune._kernels.graph_search import Points
from cvi_tune._kernels.runtime import run_in_spans
from cvi_tune._kernels.vectors import CACHE_LINE_BYTES, LANE_COUNT
from cvi_tune._typing import Float32Array, FloatArray, IntArray
from cvi_tune.geometry.distances import DotProducts, get_rows_per_chunk, has_zero_row

# Points start below 4 in magnitude. These keep their squares well inside the range
# of float32, for tiny differences and for distant queries.
_SCALE = 2.0**20
_MAX_MAGNITUDE = 2.0**52
_MAX_CODE = 127
# Times a point's norm, this covers float32 rounding in a distance between codes.
_ROUNDING_MARGIN = 2e-3


class PointEncoder:
    """Maps rows to centred float32 points, whose Euclidean distances give the metric.

    Chunks of rows are converted through float64, so their dtype has no effect.
    """

    def __init__(self, data: np.ndarray, metric_name: str, rows: IntArray) -> None:
        self._distances = DotProducts(data, metric_name)
        sample = data[rows[:: max(1, len(rows) // 100)]]
        self._center = np.median(self._distances.embed_rows(sample), axis=0)
        # On an axis of its own, a row of zeros has cosine distance 1 from all others.
        self._has_zero_axis = metric_name == "cosine" and has_zero_row(data)
        feature_count = data.shape[1] + self._has_zero_axis
        self._width = -(-feature_count // LANE_COUNT) * LANE_COUNT

    def encode_rows(self, data: np.ndarray, rows: IntArray) -> Float32Array:
        """Return the padded points of ``data[rows]``."""
        values = allocate_aligned((len(rows), self._width), np.float32)
        step = get_rows_per_chunk(data)

        def encode_span(start: int, stop: int) -> None:
            for first in range(start, stop, step):
                chunk = slice(first, min(first + step, stop))
                points = self._distances.embed_rows(data.take(rows[chunk], axis=0))
                if self._has_zero_axis:
                    values[chunk, -1] = _SCALE * ~points.any(axis=1)
                points -= self._center
                points *= _SCALE
                points.clip(-_MAX_MAGNITUDE, _MAX_MAGNITUDE, out=points)
                values[chunk, : data.shape[1]] = points

        run_in_spans(encode_span, len(rows), step)
        return values

    def decode_distances(self, squares: Float32Array) -> FloatArray:
        """Turn squared distances between points into true distances."""
        reduced = np.divide(squares, _SCALE**2, dtype=np.float64, order="C")
        return self._distances.expand(reduced)


def quantize_points(values: Float32Array) -> Points:
    """Round each point to int8 multiples of its own scale."""
    codes = allocate_aligned(values.shape, np.int8)
    statistics = np.empty((len(values), 3), np.float32)
    step = get_rows_per_chunk(values)

    def quantize_span(start: int, stop: int) -> None:
        for first in range(start, stop, step):
            chunk = slice(first, min(first + step, stop))
            scales = np.abs(values[chunk]).max(axis=1).clip(1e-30) / _MAX_CODE
            scaled = values[chunk] / scales[:, None]
            codes[chunk] = rounded = np.rint(scaled)
            scaled -= rounded
            norms = scales * np.sqrt(np.einsum("ij,ij->i", rounded, rounded))
            errors = scales * np.sqrt(np.einsum("ij,ij->i", scaled, scaled))
            errors += _ROUNDING_MARGIN * norms
            statistics[chunk] = np.column_stack([scales, norms**2, errors])

    run_in_spans(quantize_span, len(values), step)
    return Points(values, codes, statistics)


def allocate_aligned(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Return zeros that start on a cache line, so that rows span the fewest lines."""
    size = shape[0] * shape[1] * np.dtype(dtype).itemsize
    buffer = np.zeros(size + CACHE_LINE_BYTES, np.uint8)
    start = -buffer.ctypes.data % CACHE_LINE_BYTES
    return buffer[start : start + size].view(dtype).reshape(shape)
