"""Random partitions of points into small, compact blocks, by recursive k-means."""

import math

import numpy as np

from cvi_tune._kernels.runtime import thread_map
from cvi_tune._typing import Float32Array, IndexArray

_MAX_BLOCK_SIZE = 1024
# Smaller blocks are merged, so that one block can fill a neighbour list.
_MIN_BLOCK_SIZE = 48
_MAX_BRANCH_COUNT = 32
# Rough centres suffice, and make the partitions of different seeds differ more.
_SAMPLES_PER_CENTER = 48
_LLOYD_STEPS = 3
_ROWS_PER_TASK = 2048


def partition_rows(
    values: Float32Array, rows: IndexArray, seed: int
) -> list[IndexArray]:
    """Split ``rows`` into blocks, such that consecutive blocks tend to be close."""

    def split_block(task: tuple[IndexArray, int]) -> list[IndexArray]:
        block, block_seed = task
        return _split_rows(values, block, np.random.default_rng(block_seed))

    rng, blocks = np.random.default_rng(seed), [rows]
    while large := [block for block in blocks if len(block) > _MAX_BLOCK_SIZE]:
        seeds = rng.integers(2**63, size=len(large))
        children = thread_map(split_block, zip(large, seeds, strict=True))
        blocks = [
            child
            for block in blocks
            for child in (next(children) if len(block) > _MAX_BLOCK_SIZE else [block])
        ]
    return _merge_small_blocks(blocks)


def _split_rows(
    values: Float32Array, rows: IndexArray, rng: np.random.Generator
) -> list[IndexArray]:
    block_count = 2 * len(rows) / _MAX_BLOCK_SIZE
    depth = math.ceil(math.log(block_count, _MAX_BRANCH_COUNT))
    branch_count = math.ceil(block_count ** (1 / depth))
    sample = values[rng.choice(rows, _SAMPLES_PER_CENTER * branch_count)]
    origin = sample[0].copy()  # Dot products about a nearby origin keep their digits.
    centers = _fit_centers(sample - origin, branch_count)
    offsets = np.vecdot(centers, centers / 2 + origin)

    def assign_rows(start: int) -> np.ndarray:
        chunk = values.take(rows[start : start + _ROWS_PER_TASK], axis=0)
        return (chunk @ centers.T - offsets).argmax(axis=1).astype(np.uint8)

    starts = range(0, len(rows), _ROWS_PER_TASK)
    labels = np.concatenate(list(thread_map(assign_rows, starts)))
    sizes = np.bincount(labels)
    if sizes.max() == len(rows):  # The rows are too close for float32 to separate.
        return np.array_split(rows, branch_count)
    return np.split(rows[np.argsort(labels, kind="stable")], np.cumsum(sizes[:-1]))


def _fit_centers(sample: Float32Array, count: int) -> Float32Array:
    # scikit-learn's KMeans would spend far longer on its checks than on such a sample.
    centers = sample[:count]
    for _ in range(_LLOYD_STEPS):
        labels = (sample @ centers.T - np.vecdot(centers, centers) / 2).argmax(axis=1)
        membership = (labels == np.arange(count)[:, None]).astype(np.float32)
        centers = membership @ sample / membership.sum(axis=1, keepdims=True).clip(1)
    return centers


def _merge_small_blocks(blocks: list[IndexArray]) -> list[IndexArray]:
    rows = np.concatenate(blocks)
    starts = [0]
    for stop in np.cumsum([len(block) for block in blocks]).tolist():
        if starts[-1] + _MIN_BLOCK_SIZE <= stop <= len(rows) - _MIN_BLOCK_SIZE:
            starts.append(stop)
    return np.split(rows, starts[1:])
