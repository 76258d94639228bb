"""Weights for encoded columns, from the evidence that each carries cluster structure.

Clusters make columns depend on each other, or give one column several modes. A column
with neither property only adds noise to distances, or splits clusters by its values.
"""

import numpy as np
from scipy import sparse
from scipy.ndimage import gaussian_filter1d

from cvi_tune._typing import FloatArray, IntArray
from cvi_tune.preprocessing.statistics import compute_quantiles

_BIN_COUNT = 8
_MAX_PREDICTOR_COUNT = 100
_HISTOGRAM_SIZE = 256
#: Kernel widths, in standard deviations of the column.
_BANDWIDTHS = (0.06, 0.12, 0.25)

_MAX_CATEGORY_DEPENDENCE = 0.8
_MIN_EVIDENCE = 0.02
_HALF_SATURATION = 0.15
#: Without any clear evidence, chance differences must not be scaled up.
_MIN_RELEVANCE_UNIT = 0.5
_MIN_CATEGORY_WEIGHT = 0.1
_MIN_NUMBER_WEIGHT = 0.3


def mark_discrete_blocks(blocks: list[FloatArray]) -> list[bool]:
    """Mark the one-hot blocks and flags, whose features take two values."""
    return [len(np.unique(b[~np.isnan(b[:, 0]), 0])) <= 2 for b in blocks]


def compute_column_weights(
    blocks: list[FloatArray],
    weights: FloatArray,
    sample_size: float,
) -> FloatArray:
    """Return a weight of at most 1 for each column's block of centred features."""
    is_discrete = mark_discrete_blocks(blocks)
    dependence = _compute_dependence(blocks, is_discrete, weights, sample_size)
    # Categories that restate each other, such as city and country, prove nothing.
    is_restated = np.maximum(dependence, dependence.T) > _MAX_CATEGORY_DEPENDENCE
    is_restated &= np.outer(is_discrete, is_discrete)
    evidence = np.maximum(
        _average_strongest(np.where(is_restated, 0, dependence)),
        [_compute_block_multimodality(block, weights) for block in blocks],
    )
    if evidence.max() < _MIN_EVIDENCE:
        evidence = _average_strongest(dependence)
    # Saturation keeps a few strongly correlated columns from outweighing the others.
    relevance = np.sqrt(evidence / (evidence + _HALF_SATURATION))
    relevance /= max(relevance.max(), _MIN_RELEVANCE_UNIT)
    floors = np.where(is_discrete, _MIN_CATEGORY_WEIGHT, _MIN_NUMBER_WEIGHT)
    column_weights = np.maximum(relevance, floors)
    # Imputed values add no information.
    column_weights *= np.sqrt([weights @ ~np.isnan(block[:, 0]) for block in blocks])
    return column_weights / column_weights.max()


def compute_multimodality(values: FloatArray, weights: FloatArray) -> float:
    """Return the relative depth, from 0 to 1, of the deepest valley in the density.

    ``values`` are standardised. Sampling error is subtracted, and the gaps between
    consecutive values of a discrete column are not valleys.
    """
    distinct = np.unique(values)
    if len(distinct) < 3:
        return 0.0
    counts, edges = np.histogram(
        values, _HISTOGRAM_SIZE, weights=weights * (len(values) / weights.sum())
    )
    cumulative = np.cumsum(counts) / len(values)
    # A valley counts fully if at least 5% of the rows are on each side.
    balance = np.minimum(np.minimum(cumulative, 1 - cumulative) / 0.05, 1)
    # The resolution is the larger gap beside a typical row.
    gaps = np.diff(distinct)
    gaps = np.maximum(np.r_[gaps[0], gaps], np.r_[gaps, gaps[-1]])
    resolution = compute_quantiles(
        gaps[np.searchsorted(distinct, values)], weights, 0.8
    )
    depth = 0.0
    for bandwidth in np.unique(np.maximum(_BANDWIDTHS, 0.6 * resolution)):
        sigma = bandwidth / (edges[1] - edges[0])
        # In these units the density's variance equals its value, as for a count.
        density = gaussian_filter1d(counts, sigma, mode="constant")
        density *= 2 * np.sqrt(np.pi) * sigma
        peak = np.minimum(
            np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1]
        )
        significant = peak - density - 2.5 * np.sqrt(peak + density)
        depths = significant / np.maximum(peak - 2.5 * np.sqrt(peak), 1)
        depth = max(depth, float((balance * depths).max()))
    return depth


def _compute_block_multimodality(block: FloatArray, weights: FloatArray) -> float:
    is_present = ~np.isnan(block[:, 0])
    return compute_multimodality(block[is_present, 0], weights[is_present])


def _average_strongest(dependence: FloatArray) -> FloatArray:
    """Return the mean of each column's two strongest dependences."""
    return np.sort(dependence, axis=1)[:, -2:].mean(axis=1)


def _compute_dependence(
    blocks: list[FloatArray],
    is_discrete: list[bool],
    weights: FloatArray,
    sample_size: float,
) -> FloatArray:
    """Return the fraction of each block's variance that each other column explains.

    This is the correlation ratio over the other column's bins, less its chance level.
    """
    features = np.nan_to_num(np.hstack(blocks))
    starts = np.cumsum([0, *(block.shape[1] for block in blocks[:-1])])
    totals = np.add.reduceat(weights @ features**2, starts)
    predictors = range(0, len(blocks), -(-len(blocks) // _MAX_PREDICTOR_COUNT))
    dependence = np.zeros((len(blocks), len(blocks)))
    for index in predictors:
        bins = _assign_bins(blocks[index], is_discrete[index], weights)
        rows = np.flatnonzero(bins >= 0)
        membership = sparse.csr_array(
            (weights[rows], (bins[rows], rows)), shape=(bins.max() + 1, len(bins))
        )
        bin_weights = membership.sum(axis=1)
        is_used = bin_weights > 0
        sums = (membership @ features)[is_used]
        explained = np.add.reduceat((1 / bin_weights[is_used]) @ sums**2, starts)
        degrees = max(is_used.sum() - 1, 1)
        chance = min((degrees + 2 * np.sqrt(2 * degrees)) / sample_size, 0.99)
        dependence[:, index] = (explained / totals - chance) / (1 - chance)
        dependence[index, index] = 0
    return np.maximum(dependence, 0)


def _assign_bins(block: FloatArray, is_discrete: bool, weights: FloatArray) -> IntArray:
    """Return each row's category or quantile bin, or -1 where it is missing."""
    is_present = ~np.isnan(block[:, 0])
    present = block[is_present]
    bins = np.full(len(block), -1)
    if is_discrete:
        bins[is_present] = (present > 0) @ np.arange(1, block.shape[1] + 1)
    else:
        levels = np.arange(1, _BIN_COUNT) / _BIN_COUNT
        edges = compute_quantiles(present[:, 0], weights[is_present], levels)
        bins[is_present] = np.searchsorted(edges, present[:, 0])
    return bins
