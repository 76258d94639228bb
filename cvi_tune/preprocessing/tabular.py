"""A transformer from a raw table to numeric features for clustering."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, gen_batches
from sklearn.utils.validation import check_is_fitted

from cvi_tune._typing import Data, FloatArray
from cvi_tune.preprocessing.column_encoders import CategoryEncoder, NumberEncoder
from cvi_tune.preprocessing.columns import (
    Column,
    is_frame,
    mark_empty_rows,
    read_column,
    read_table,
    split_columns,
)
from cvi_tune.preprocessing.identifiers import find_identifiers
from cvi_tune.preprocessing.imputation import fit_prototypes, impute_features
from cvi_tune.preprocessing.relevance import (
    compute_column_weights,
    mark_discrete_blocks,
)
from cvi_tune.preprocessing.sampling import merge_duplicate_rows, sample_rows
from cvi_tune.preprocessing.smoothing import fit_smoothing_matrix, smooth_features
from cvi_tune.preprocessing.statistics import check_optional_weights

_MAX_SAMPLE_SIZE = 10_000
_BATCH_SIZE = 16_384


class TableEncoder(TransformerMixin, BaseEstimator):
    """Encode a raw table as numeric features whose distances suit clustering.

    Numbers and dates are log-transformed if heavily skewed, clipped and standardised.
    Categories and Booleans are one-hot encoded with the variance of one number.
    Identifiers and constants are dropped. Each column is then weighted by how much it
    depends on the others or has several modes, so that unrelated columns do not split
    clusters. Missing values and unseen categories are imputed from similar rows.
    Finally, categorical features are shrunk towards their linear prediction from the
    other columns, so that a row with an unusual category stays in its cluster.

    The output does not depend on the frame library, the order of rows or named
    columns, empty rows, or the letter case and surrounding spaces of categories. Text
    that spells numbers or dates is parsed; if it is ambiguous, a ``ValueError`` names
    the column.

    Attributes
    ----------
    column_actions_ : dict
        For each column's name, or its index in an array, what was done to it.
    column_weights_ : dict
        The weight of each column that was kept. The largest is 1.
    n_features_in_ : int
        The number of columns seen by ``fit``.
    feature_names_in_ : ndarray of str
        Their names, if all are strings.

    Examples
    --------
    >>> from cvi_tune import TableEncoder
    >>> rows = [[31, "basic"], [None, "Basic "], [58, "plus"], [62, "plus"]]
    >>> TableEncoder().fit(rows).get_feature_names_out().tolist()
    ['x0', 'x1=plus']
    """

    def fit(self, X: Data, y: object = None, sample_weight: Data = None) -> Self:
        """Learn each column's encoding and weight.

        Parameters
        ----------
        X : frame or array-like of shape (n_rows, n_columns)
            A pandas, Polars or PyArrow table, or an array of numbers or objects.
        y : ignored
            Accepted for scikit-learn's conventions.
        sample_weight : array-like of shape (n_rows,), optional
            Integer weights give the result of repeated rows.

        Returns
        -------
        TableEncoder
            The fitted encoder.
        """
        self._fit_columns(read_table(X), is_frame(X), sample_weight)
        return self

    def fit_transform(
        self, X: Data, y: object = None, sample_weight: Data = None
    ) -> FloatArray:
        """Fit and transform, parsing ``X`` once.

        Parameters
        ----------
        X : frame or array-like of shape (n_rows, n_columns)
            The table.
        y : ignored
            Accepted for scikit-learn's conventions.
        sample_weight : array-like of shape (n_rows,), optional
            As for ``fit``.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
        """
        columns = read_table(X)
        self._fit_columns(columns, is_frame(X), sample_weight)
        return self._encode_columns([columns[name] for name in self._encoders])

    def transform(self, X: Data) -> FloatArray:
        """Encode rows.

        Parameters
        ----------
        X : frame or array-like of shape (n_rows, n_columns)
            A frame's columns are matched by name, and those that the encoder does not
            use may be absent. An array's are matched by index.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
            Finite features, sorted by column name.
        """
        check_is_fitted(self)
        raw_columns = self._match_columns(X)
        return self._encode_columns(
            [
                _read_fitted_column(raw_columns[name], name, encoder)
                for name, encoder in self._encoders.items()
            ]
        )

    def get_feature_names_out(self, input_features: Data = None) -> np.ndarray:
        """Return the output's names: ``column``, or ``column=category``.

        Parameters
        ----------
        input_features : array-like of str, optional
            Names for the columns seen by ``fit``.

        Returns
        -------
        ndarray of str
        """
        check_is_fitted(self)
        names = list(self.column_actions_)
        if input_features is None:
            input_features = [n if isinstance(n, str) else f"x{n}" for n in names]
        elif hasattr(self, "feature_names_in_") and list(input_features) != names:
            raise ValueError("input_features is not equal to feature_names_in_.")
        elif len(input_features) != len(names):
            raise ValueError(
                f"input_features should have length equal to {len(names)}, the number "
                f"of columns; got {len(input_features)}."
            )
        prefixes = dict(zip(names, input_features, strict=True))
        feature_names = [
            feature_name
            for name, encoder in self._encoders.items()
            for feature_name in encoder.get_feature_names(prefixes[name])
        ]
        return np.array(feature_names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit_columns(
        self, columns: dict[Hashable, Column], has_names: bool, sample_weight: Data
    ) -> None:
        is_empty = mark_empty_rows(columns.values())
        weights = check_optional_weights(sample_weight, len(is_empty))
        weights[is_empty] = 0
        if np.count_nonzero(weights) < 2:
            raise ValueError(
                "TableEncoder needs at least 2 rows that are not empty; X has "
                f"{np.count_nonzero(weights)} sample(s)."
            )
        names = sorted(columns, key=_make_sort_key)
        rows, row_weights = merge_duplicate_rows([columns[n] for n in names], weights)
        sample, sample_weights = sample_rows(row_weights, _MAX_SAMPLE_SIZE)

        identifiers = find_identifiers(columns, rows, row_weights)
        actions = dict.fromkeys(columns, "")
        encoders, blocks = {}, []
        for name in names:
            if name in identifiers:
                actions[name] = "dropped: identifier"
                continue
            column = columns[name].take_rows(rows)
            sampled = column.take_rows(sample)
            encoder = _fit_encoder(column, sampled, sample_weights)
            if isinstance(encoder, str):
                actions[name] = f"dropped: {encoder}"
                continue
            encoders[name] = encoder
            blocks.append(encoder.encode_values(encoder.align_column(sampled)))
            steps = encoder.describe_steps()
            if missing_fraction := np.average(
                np.isnan(column.values), weights=row_weights
            ):
                steps.append(f"{100 * missing_fraction:.2g}% imputed")
            actions[name] = ", ".join(steps)
        if not encoders:
            raise ValueError(f"X has no column to cluster by: {actions}.")

        sample_size = max(sample_weights.sum(), len(sample))
        column_weights = compute_column_weights(blocks, sample_weights, sample_size)
        self.column_weights_ = dict(zip(encoders, column_weights.tolist(), strict=True))
        for name, weight in self.column_weights_.items():
            actions[name] += f", weight {weight:.2f}"
        self.column_actions_ = actions
        self.n_features_in_ = len(columns)
        if all(isinstance(name, str) for name in columns):
            self.feature_names_in_ = np.array(list(columns), dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        self._has_names = has_names
        self._encoders = encoders
        self._fit_joint_steps(blocks, column_weights, sample_weights)

    def _fit_joint_steps(
        self, blocks: list[FloatArray], column_weights: FloatArray, weights: FloatArray
    ) -> None:
        """Fit imputation and smoothing, which use all columns of a row."""
        widths = [block.shape[1] for block in blocks]
        column_indices = np.repeat(np.arange(len(blocks)), widths)
        self._feature_weights = column_weights[column_indices]
        self._is_discrete = np.array(mark_discrete_blocks(blocks))[column_indices]
        features = np.hstack(blocks) * self._feature_weights
        self._prototypes = fit_prototypes(features, weights)
        impute_features(features, self._prototypes)
        self._smoothing_matrix = fit_smoothing_matrix(
            features, weights, column_indices, self._is_discrete
        )

    def _match_columns(self, X: Data) -> dict[Hashable, Any]:
        """Return the unparsed columns of ``X`` under the names seen by ``fit``."""
        raw_columns = split_columns(X)
        if is_frame(X):
            # Conversion between frame libraries turns integer names into strings.
            by_text = {str(name): raw for name, raw in raw_columns.items()}
            absent = [name for name in self._encoders if str(name) not in by_text]
            if not absent:
                return {
                    name: raw_columns.get(name, by_text[str(name)])
                    for name in self._encoders
                }
            if self._has_names:
                raise ValueError(f"X lacks the columns {absent}, which fit used.")
        if len(raw_columns) != self.n_features_in_:
            raise ValueError(
                f"X has {len(raw_columns)} features, but TableEncoder is expecting "
                f"{self.n_features_in_} features as input."
            )
        return dict(zip(self.column_actions_, raw_columns.values(), strict=True))

    def _encode_columns(self, columns: list[Column]) -> FloatArray:
        pairs = [
            (encoder, encoder.align_column(column))
            for encoder, column in zip(self._encoders.values(), columns, strict=True)
        ]
        features = np.empty((len(columns[0].values), len(self._feature_weights)))
        for batch in gen_batches(len(features), _BATCH_SIZE):
            blocks = [encoder.encode_values(values[batch]) for encoder, values in pairs]
            np.multiply(np.hstack(blocks), self._feature_weights, out=features[batch])
            impute_features(features[batch], self._prototypes)
            smooth_features(features[batch], self._smoothing_matrix, self._is_discrete)
        return features


def _make_sort_key(name: Hashable) -> tuple[int, str]:
    """Order integer names numerically, whether or not they are strings."""
    text = str(name)
    return (len(text) if text.isdigit() else 0), text


def _fit_encoder(
    column: Column, sampled: Column, weights: FloatArray
) -> NumberEncoder | CategoryEncoder | str:
    """Return a column's encoder, or the reason to drop the column."""
    is_present = ~np.isnan(sampled.values)
    sampled, weights = sampled.take_rows(is_present), weights[is_present]
    if np.isnan(column.values).all():
        return "empty"
    if column.is_constant():
        return "constant"
    if sampled.is_constant():
        return "almost constant"
    if column.kind == "category":
        return CategoryEncoder.from_column(sampled, weights) or "too many categories"
    return NumberEncoder.from_column(sampled, weights)


def _read_fitted_column(
    raw: Any, name: Hashable, encoder: NumberEncoder | CategoryEncoder
) -> Column:
    """Read a column as the kind that it had in ``fit``."""
    if isinstance(encoder, CategoryEncoder):
        expected_kind, column = "category", read_column(raw, name, parse=False)
    else:
        expected_kind, column = (
            encoder.kind,
            read_column(raw, name, encoder.text_format),
        )
    if column.kind == expected_kind:
        return column
    if (column.kind, expected_kind) == ("number", "category"):
        # A batch of the categories "4", "6" and "rotary" may hold numbers only.
        return read_column(np.char.mod("%g", column.values), name, parse=False)
    if np.isnan(column.values).all() or column.has_only_placeholders():
        return Column(expected_kind, np.full(len(column.values), np.nan))
    raise ValueError(
        f"X's column {name!r} holds {column.kind} values, but it held "
        f"{expected_kind} values in fit."
    )
