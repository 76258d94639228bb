"""How well each cluster survives resampling (Hennig, 2007)."""

import numpy as np
from scipy import sparse

from cvi_tune._kernels.runtime import thread_map
from cvi_tune._typing import FloatArray, IntArray
from cvi_tune.cluster.estimators import (
    Estimator,
    clone_with_params,
    fit_labels,
    get_params,
    suppress_warnings,
)
from cvi_tune.indices.partition import Partition
from cvi_tune.search.algorithms.registry import find_algorithm
from cvi_tune.search.fit_input import FitInput
from cvi_tune.search.result import SearchResult

# A resample has about this many rows, within these fractions of the data.
_SAMPLE_ROWS, _MIN_FRACTION, _MAX_FRACTION = 2000, 0.2, 0.8


def estimate_stability(result: SearchResult, n_resamples: int, seed: int) -> FloatArray:
    """Return each cluster's mean best Jaccard index, in ascending order of label."""
    full = result.fit_input.copy_without_caches()
    row_count = full.geometry.n
    partition = Partition.from_labels(result.winner.labels, row_count)
    fraction = np.clip(_SAMPLE_ROWS / row_count, _MIN_FRACTION, _MAX_FRACTION)
    if full.geometry.is_sparse_graph:  # Its rows cannot find new neighbours.
        fraction = _MAX_FRACTION
    sample_size = min(max(round(fraction * row_count), partition.k + 1), row_count)

    def compare_resample(rng: np.random.Generator) -> FloatArray:
        rows = np.sort(rng.choice(row_count, sample_size, replace=False))
        sample = full.take_rows(rows)
        labels = _cluster_sample(
            _subset_connectivity(result.clusterer, rows),
            full,
            sample,
            int(rng.integers(2**31)),
        )
        codes = Partition.from_labels(labels, sample_size).codes
        return _compute_best_jaccard(partition, rows, codes, sample.sample_weight)

    sweep = find_algorithm(result.clusterer).make_sweep(type(result.clusterer), full)
    map_resamples = thread_map if sweep is not None and sweep.thread_safe else map
    generators = np.random.default_rng(seed).spawn(n_resamples)
    jaccard = np.array(list(map_resamples(compare_resample, generators)))
    sampled_counts = np.count_nonzero(~np.isnan(jaccard), axis=0)
    return np.nansum(jaccard, axis=0) / np.maximum(sampled_counts, 1)


def _subset_connectivity(clusterer: Estimator, rows: IntArray) -> Estimator:
    connectivity = getattr(clusterer, "connectivity", None)
    if connectivity is None or callable(connectivity):
        return clusterer
    subgraph = sparse.csr_array(connectivity)[rows][:, rows]
    return clone_with_params(clusterer, {"connectivity": subgraph})


def _cluster_sample(
    clusterer: Estimator, full: FitInput, sample: FitInput, seed: int
) -> IntArray:
    algorithm, params = find_algorithm(clusterer), get_params(clusterer)
    changed = algorithm.adjust_to_sample(params, full, sample)
    if "random_state" in params:  # Dependence on the seed is instability too.
        changed["random_state"] = seed
    sweep = algorithm.make_sweep(type(clusterer), sample)
    if sweep is not None and sweep.supports(params | changed):
        labels = sweep.compute_labels(params | changed)
        if labels is not None:
            return labels
    algorithm.require_memory(
        type(clusterer).__name__, params | changed, sample.geometry
    )
    with suppress_warnings():
        return fit_labels(
            clone_with_params(clusterer, changed),
            sample.get_search_data(),
            sample.sample_weight,
        )


def _compute_best_jaccard(
    partition: Partition, rows: IntArray, codes: IntArray, weights: FloatArray | None
) -> FloatArray:
    """Match each cluster to one of the sample's; NaN if it has no sampled row."""
    weights = np.ones(len(rows)) if weights is None else weights
    # Shifted by one, so that row and column 0 are noise.
    coordinates = partition.codes[rows] + 1, codes + 1
    shape = partition.k + 1, codes.max() + 2
    table = sparse.csr_array((weights, coordinates), shape)
    table.eliminate_zeros()
    sizes, sample_sizes = table.sum(axis=1), table.sum(axis=0)
    overlaps = table.tocoo()
    unions = sizes[overlaps.row] + sample_sizes[overlaps.col] - overlaps.data
    best = np.zeros(shape[0])
    np.maximum.at(best, overlaps.row, overlaps.data / unions * (overlaps.col > 0))
    return np.where(sizes > 0, best, np.nan)[1:]
