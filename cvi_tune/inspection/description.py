"""Each cluster's distinguishing columns, in the caller's units, and typical rows."""

from collections.abc import Hashable, Sequence
from functools import cache
from typing import Any

import numpy as np

from cvi_tune._typing import Data, FloatArray, IntArray
from cvi_tune.geometry import Geometry
from cvi_tune.indices.partition import Partition
from cvi_tune.preprocessing.columns import SECONDS_PER_DAY
from cvi_tune.preprocessing.contrasts import (
    Contrasts,
    compute_contrasts,
    encode_clusters,
)
from cvi_tune.preprocessing.statistics import check_optional_weights, compute_quantiles

_MAX_DESCRIBED_COLUMNS = 4
#: The least difference from the other rows that is reported, in standard deviations.
_MIN_EFFECT = 0.3
_MIN_STANDARD_ERRORS = 2.5
_MAX_CANDIDATE_COUNT = 2_000
_MAX_REFERENCE_COUNT = 256
_GRAPH_NEIGHBOR_COUNT = 15


def describe_clusters(
    X: Data,
    labels: Data,
    typical_rows: Sequence[IntArray],
    sample_weight: Data = None,
    column_names: Sequence[Hashable] | None = None,
) -> dict[str, Any]:
    """Return a table with one row for each cluster, in ascending order of label.

    Parameters
    ----------
    X : frame, array-like, sparse matrix, UncertainData or None
        The columns to describe by. With None, the descriptions are empty.
    labels : array-like of shape (n_rows,)
        Each row's cluster. Noise has no row in the result.
    typical_rows : sequence of arrays
        The result of ``find_typical_rows``.
    sample_weight : array-like of shape (n_rows,), optional
        Integer weights give the sizes and descriptions of repeated rows.
    column_names : sequence, optional
        Names that replace those of ``X``.

    Returns
    -------
    dict
        The columns ``cluster``, ``size``, ``description`` and ``typical_rows``.
    """
    clusters, partition = encode_clusters(labels)
    weights = check_optional_weights(sample_weight, len(partition.codes))
    sizes = np.bincount(partition.codes + 1, weights)[1:]
    descriptions = [""] * partition.k
    if X is not None and partition.k:
        contrasts = compute_contrasts(X, partition, weights, column_names)
        descriptions = _format_descriptions(contrasts, partition, weights)
    return {
        "cluster": clusters,
        "size": sizes.astype(int) if (sizes == np.round(sizes)).all() else sizes,
        "description": descriptions,
        "typical_rows": [np.asarray(rows).tolist() for rows in typical_rows],
    }


def find_typical_rows(geometry: Geometry, labels: Data, count: int) -> list[IntArray]:
    """Return up to ``count`` rows of each cluster, the most typical first.

    A typical row has a low mean distance to its cluster, estimated on a sample in a
    large one. In a sparse neighbour graph it is a neighbour of many rows of its
    cluster. Clusters are in ascending order of label.
    """
    _, partition = encode_clusters(labels)
    if not partition.k:
        return []
    if geometry.is_sparse_graph:
        degrees = _compute_inner_degrees(geometry, partition.codes)
        return [
            rows[np.argsort(-degrees[rows], kind="stable")[:count]]
            for rows in partition.split_rows()
        ]
    # Sampling in the canonical order makes the result independent of the row order.
    order = geometry.canonical_order
    typical_rows = []
    for positions in Partition(partition.codes[order], partition.sizes).split_rows():
        candidates = _take_evenly(order[positions], max(count, _MAX_CANDIDATE_COUNT))
        references = _take_evenly(order[positions], _MAX_REFERENCE_COUNT)
        totals = geometry.distances.compute_block(candidates, references).sum(axis=1)
        typical_rows.append(candidates[np.argsort(totals, kind="stable")[:count]])
    return typical_rows


def _take_evenly(rows: IntArray, max_count: int) -> IntArray:
    count = min(len(rows), max_count)
    return rows[((np.arange(count) + 0.5) * len(rows) / count).astype(np.intp)]


def _compute_inner_degrees(geometry: Geometry, codes: IntArray) -> FloatArray:
    """Count the rows of its cluster that list each row, weighted by their rank."""
    distances, indices = geometry.find_approximate_neighbors(_GRAPH_NEIGHBOR_COUNT)
    is_inner = np.isfinite(distances) & (codes[indices] == codes[:, None])
    ranks = np.nonzero(is_inner)[1]
    return np.bincount(
        indices[is_inner], 1 - ranks / (2 * indices.shape[1]), len(codes)
    )


def _format_descriptions(
    contrasts: Contrasts, partition: Partition, weights: FloatArray
) -> list[str]:
    @cache
    def summarize_column(index: int) -> tuple[float, float]:
        return _compute_median_and_mean(contrasts.features[index].values, weights)

    def format_feature(code: int, rows: IntArray, index: int) -> str:
        kind, name, category, values = contrasts.features[index]
        own, overall = (
            contrasts.cluster_means[code, index],
            contrasts.overall_means[index],
        )
        is_high = own > overall
        if kind in ("category", "missing"):
            value = category if kind == "category" else "missing"
            verb = "is" if own >= 0.5 else "is often"
            verb = verb if is_high else "is rarely" if own < 0.25 else "is less often"
            return f"{name} {verb} {value} ({own:.0%}, overall {overall:.0%})"
        statistic = "mean"
        if values is not None:
            median, own = _compute_median_and_mean(values[rows], weights[rows])
            overall_median, overall = summarize_column(index)
            # The medians of a flag or a small count can tie although the means differ.
            if median != overall_median and (median > overall_median) == is_high:
                statistic, own, overall = "median", median, overall_median
        if kind == "date":
            direction = "late" if is_high else "early"
            own_text, overall_text = _format_dates(own, overall)
        else:
            direction = "high" if is_high else "low"
            own_text, overall_text = _format_numbers(own, overall)
        return f"{direction} {name} ({statistic} {own_text}, overall {overall_text})"

    descriptions = []
    for code, rows in enumerate(partition.split_rows()):
        indices = _select_features(contrasts, code, weights[rows], weights.sum())
        phrases = [format_feature(code, rows, index) for index in indices]
        descriptions.append("; ".join(phrases) or "close to the overall average")
    return descriptions


def _select_features(
    contrasts: Contrasts, code: int, cluster_weights: FloatArray, total_weight: float
) -> list[int]:
    """Return the features that distinguish a cluster most, one for each column."""
    size = cluster_weights.sum()
    other_fraction = 1 - size / total_weight
    if size == 0 or other_fraction <= 0:
        return []
    effects = contrasts.effects[code]
    # A large cluster is close to the whole, so it is judged against the other rows.
    strengths = np.abs(effects) / other_fraction
    effective_size = max(size, np.count_nonzero(cluster_weights)) * other_fraction
    noise_level = min(_MIN_STANDARD_ERRORS / np.sqrt(effective_size), 1)
    threshold = max(_MIN_EFFECT, noise_level, 0.3 * strengths.max(initial=0))
    candidates = np.flatnonzero(strengths >= threshold).tolist()

    def get_priority(index: int) -> tuple[float, str]:
        feature = contrasts.features[index]
        # Which category a cluster has says more than which it lacks.
        is_absence = effects[index] < 0 and feature.kind in ("category", "mean")
        strength = round(strengths[index] * (0.5 if is_absence else 1), 9)
        return -strength, feature.column_name

    index_by_column: dict[str, int] = {}
    for index in sorted(candidates, key=get_priority):
        index_by_column.setdefault(contrasts.features[index].column_name, index)
    return list(index_by_column.values())[:_MAX_DESCRIBED_COLUMNS]


def _compute_median_and_mean(values: Any, weights: FloatArray) -> tuple[float, float]:
    is_present = ~np.isnan(values)
    values, weights = values[is_present], weights[is_present]
    median = compute_quantiles(values, weights, 0.5)
    return float(median), float(np.average(values, weights=weights))


def _format_numbers(first: float, second: float) -> list[str]:
    """Format two numbers with three digits, or more if they would look equal."""
    largest = max(abs(first), abs(second))
    difference = abs(first - second) or largest or 1.0
    digit_count = max(3, 2 + int(np.log10(max(largest / difference, 1))))
    return [
        f"{value:,.0f}"
        if 10 ** (digit_count - 1) <= abs(value) < 1e15
        else f"{value:,.{digit_count}g}"
        for value in (first, second)
    ]


def _format_dates(first: float, second: float) -> list[str]:
    unit = "D" if abs(first - second) >= 2 * SECONDS_PER_DAY else "s"
    dates = np.array([first, second]).astype("datetime64[s]")
    return [text.replace("T", " ") for text in np.datetime_as_string(dates, unit)]  # type: ignore[call-overload]
