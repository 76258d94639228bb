"""How each cluster differs from the whole table, column by column."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from cvi_tune._typing import Data, FloatArray, IntArray
from cvi_tune.geometry.validation import check_features
from cvi_tune.indices.partition import Partition
from cvi_tune.preprocessing.column_encoders import NumberEncoder
from cvi_tune.preprocessing.columns import Column, read_table
from cvi_tune.preprocessing.identifiers import find_identifiers
from cvi_tune.preprocessing.sampling import merge_duplicate_rows, sample_rows
from cvi_tune.preprocessing.statistics import check_optional_weights
from cvi_tune.uncertain import UncertainData

_MAX_SAMPLE_SIZE = 5_000
_MAX_CATEGORY_COUNT = 200
#: Differences of proportions are divided by the largest standard deviation of a flag.
_FLAG_STD = 0.5


class Feature(NamedTuple):
    """A column's value, one of its categories, or its being missing."""

    #: "number", "date", "category", "missing", or "mean" in a sparse matrix.
    kind: str
    column_name: str
    category: str = ""
    #: The column, if the kind is "number" or "date".
    values: FloatArray | None = None


class Contrasts(NamedTuple):
    """The clusters, in ascending order of label, compared by each feature."""

    features: list[Feature]
    #: Each cluster's mean or proportion, of shape (n_clusters, n_features). Numbers
    #: and dates are encoded as by ``TableEncoder`` first.
    cluster_means: FloatArray
    overall_means: FloatArray
    #: The differences of those two, in standard deviations.
    effects: FloatArray


def encode_clusters(labels: Data) -> tuple[np.ndarray, Partition]:
    """Return the sorted labels without noise, and a partition coded in that order."""
    labels = np.asarray(labels)
    is_clustered = Partition.from_labels(labels, len(labels)).codes >= 0
    clusters, inverse, sizes = np.unique(
        labels[is_clustered], return_inverse=True, return_counts=True
    )
    codes = np.full(len(labels), -1)
    codes[is_clustered] = inverse
    return clusters, Partition(codes, sizes)


def compute_contrasts(
    X: Data,
    partition: Partition,
    sample_weight: Data = None,
    column_names: Sequence[Hashable] | None = None,
) -> Contrasts:
    """Compare each cluster with all rows of a frame, an array or a sparse matrix.

    Identifiers and constants are omitted. ``column_names`` replaces those of ``X``.
    """
    if isinstance(X, UncertainData):
        X = X.means
    row_count = X.shape[0] if hasattr(X, "shape") else len(X)
    if row_count != len(partition.codes):
        raise ValueError(
            f"X has {row_count} rows, but {len(partition.codes)} were clustered."
        )
    weights = check_optional_weights(sample_weight, row_count)
    # Noise is the last group, and counts only towards the whole.
    groups = np.where(partition.codes < 0, partition.k, partition.codes)
    if sparse.issparse(X):
        parts = [_compare_sparse(X, column_names, groups, partition.k, weights)]
    else:
        parts = list(_compare_table(X, column_names, groups, partition.k, weights))
    empty = np.empty((partition.k, 0))
    return Contrasts(
        [feature for part in parts for feature in part.features],
        np.hstack([empty, *(part.cluster_means for part in parts)]),
        np.hstack([[], *(part.overall_means for part in parts)]),
        np.hstack([empty, *(part.effects for part in parts)]),
    )


def _format_name(name: Hashable) -> str:
    return f"column {name}" if isinstance(name, int | np.integer) else str(name)


def _divide(sums: FloatArray, totals: FloatArray) -> FloatArray:
    """Divide, giving 0 where the total is 0."""
    return sums / np.where(totals > 0, totals, np.inf)


def _compare_sparse(
    X: Data,
    column_names: Sequence[Hashable] | None,
    groups: IntArray,
    cluster_count: int,
    weights: FloatArray,
) -> Contrasts:
    matrix = sparse.csr_array(check_features(X))
    membership = sparse.csr_array(
        (weights, (groups, np.arange(len(groups)))), (cluster_count + 1, len(groups))
    )[:-1]
    means = _divide((membership @ matrix).toarray(), membership.sum(axis=1)[:, None])
    overall = weights @ matrix / weights.sum()
    variances = weights @ matrix.power(2) / weights.sum() - overall**2
    names = range(matrix.shape[1]) if column_names is None else column_names
    features = [Feature("mean", _format_name(name)) for name in names]
    effects = _divide(means - overall, np.sqrt(np.maximum(variances, 0)))
    return Contrasts(features, means, overall, effects)


def _compare_table(
    X: Data,
    column_names: Sequence[Hashable] | None,
    groups: IntArray,
    cluster_count: int,
    weights: FloatArray,
) -> Iterator[Contrasts]:
    columns = read_table(X)
    if column_names is not None:
        columns = dict(zip(column_names, columns.values(), strict=True))
    rows, row_weights = merge_duplicate_rows(columns.values(), weights)
    sample, sample_weights = sample_rows(row_weights, _MAX_SAMPLE_SIZE)
    identifiers = find_identifiers(columns, rows, row_weights)
    group_weights = np.bincount(groups, weights, cluster_count + 1)

    def compare_counts(features: list[Feature], counts: FloatArray) -> Contrasts:
        means = _divide(counts, group_weights[:, None])[:-1]
        overall = counts.sum(axis=0) / weights.sum()
        return Contrasts(features, means, overall, (means - overall) / _FLAG_STD)

    for key, column in columns.items():
        name = _format_name(key)
        is_present = ~np.isnan(column.values)
        present_weights = np.bincount(groups, weights * is_present, cluster_count + 1)
        if not present_weights.any() or key in identifiers:
            continue
        if not is_present.all():
            missing_weights = (group_weights - present_weights)[:, None]
            yield compare_counts([Feature("missing", name)], missing_weights)
        if column.kind == "category":
            yield compare_counts(
                *_count_categories(name, column, groups, cluster_count, weights)
            )
            continue
        # A column that varies only within a tiny cluster may be constant in the sample.
        encoder = _fit_number_encoder(
            column.take_rows(rows[sample]), sample_weights
        ) or _fit_number_encoder(column.take_rows(rows), row_weights)
        if encoder:
            encoded = np.nan_to_num(encoder.encode_values(column.values)[:, 0])
            sums = np.bincount(groups, weights * encoded, cluster_count + 1)
            overall = np.array([sums.sum() / present_weights.sum()])
            means = _divide(sums, present_weights)[:-1, None]
            # A few observed values say little about a cluster.
            coverage = _divide(present_weights, group_weights)[:-1, None]
            feature = Feature(column.kind, name, values=column.values)
            yield Contrasts([feature], means, overall, (means - overall) * coverage)


def _fit_number_encoder(column: Column, weights: FloatArray) -> NumberEncoder | None:
    is_present = ~np.isnan(column.values)
    column = column.take_rows(is_present)
    if column.is_constant():
        return None
    return NumberEncoder.from_column(column, weights[is_present])


def _count_categories(
    name: str, column: Column, groups: IntArray, cluster_count: int, weights: FloatArray
) -> tuple[list[Feature], FloatArray]:
    """Return the most frequent categories, and their weights in each group."""
    is_present = ~np.isnan(column.values)
    codes = column.values[is_present].astype(np.intp)
    counts = sparse.csc_array(
        (weights[is_present], (groups[is_present], codes)),
        (cluster_count + 1, len(column.categories)),
    )
    frequent = np.sort(
        np.argsort(-counts.sum(axis=0), kind="stable")[:_MAX_CATEGORY_COUNT]
    )
    features = [Feature("category", name, column.spellings[code]) for code in frequent]
    return features, counts[:, frequent].toarray()
