"""The sample of rows on which candidates are fitted when the data is large."""

from dataclasses import replace

import numpy as np

from cvi_tune._typing import IntArray, Params
from cvi_tune.cluster.coreset import Coreset, build_coreset, find_nearest_landmarks
from cvi_tune.search.fit_input import FitInput

#: The number of sampled rows, unless there are very many clusters.
SAMPLE_SIZE = 4096
_LARGE_SAMPLE_SIZE = 16384
_MIN_ROWS_PER_CLUSTER = 16
#: More clusters than this need all the rows.
MAX_SAMPLED_CLUSTERS = _LARGE_SAMPLE_SIZE // _MIN_ROWS_PER_CLUSTER


def get_count_param(params: Params) -> str | None:
    """Return the name of the parameter that is the number of clusters, if any is."""
    return next((n for n in ("n_clusters", "n_components") if n in params), None)


def get_sample_size(n_clusters: int) -> int:
    """Return the number of rows from which to estimate this many clusters."""
    is_small = n_clusters * _MIN_ROWS_PER_CLUSTER <= SAMPLE_SIZE
    return SAMPLE_SIZE if is_small else _LARGE_SAMPLE_SIZE


def get_coreset(fit_input: FitInput, size: int) -> Coreset:
    """Return the input's shared coreset of at most ``size`` rows."""
    return fit_input.memo.get(
        ("coreset", size),
        lambda: build_coreset(fit_input.geometry, fit_input.sample_weight, size),
    )


def get_sample_input(fit_input: FitInput, size: int) -> FitInput:
    """Return the coreset's rows, with its weights only if the input has weights."""

    def take_sample() -> FitInput:
        coreset = get_coreset(fit_input, size)
        sample = fit_input.take_rows(coreset.rows)
        if sample.sample_weight is None:
            return sample
        return replace(sample, sample_weight=coreset.weights)

    return fit_input.memo.get(("sample", size), take_sample)


def extend_labels(fit_input: FitInput, size: int, labels: IntArray) -> IntArray:
    """Give every row the label of its nearest row in the coreset."""

    def find_nearest_rows() -> IntArray:
        geometry, rows = fit_input.geometry, get_coreset(fit_input, size).rows
        return find_nearest_landmarks(geometry, np.arange(geometry.n), rows)[0]

    return labels[fit_input.memo.get(("nearest sampled", size), find_nearest_rows)]
