"""From labels to a trial's result. Equal partitions are scored once."""

import copy
import hashlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from cvi_tune._kernels.encoding import number_by_appearance
from cvi_tune._memo import Memo
from cvi_tune._typing import Data, FloatArray, IntArray, Params
from cvi_tune.cluster.estimators import accepts_sample_weight
from cvi_tune.exceptions import UndefinedIndexError
from cvi_tune.geometry import Metric
from cvi_tune.geometry.validation import get_column_names
from cvi_tune.indices.base import Index
from cvi_tune.indices.blend import Blend
from cvi_tune.indices.noise import RatioIndex
from cvi_tune.indices.partition import Partition
from cvi_tune.indices.registry import find_index, get_index_name
from cvi_tune.search.constraints import Constraints
from cvi_tune.search.evaluation.degeneracy import DegeneracyTest
from cvi_tune.search.evaluation.known_labels import KnownLabels
from cvi_tune.search.rejection import Rejection, RejectionCode
from cvi_tune.search.trial import TrialResult
from cvi_tune.uncertain import UncertainData

# The change in the logarithm of a ratio index that counts as one unit of a bounded one.
_LOG_RATIO_PER_UNIT = 4.0


class PartitionScorer:
    """One index, prepared on the data in which every candidate is scored.

    With ``catch_errors``, an exception in the caller's own index function only
    rejects the candidate.
    """

    def __init__(
        self,
        data: Data,
        index: str | Callable[..., float],
        index_params: Params,
        metric: Metric,
        *,
        constraints: Constraints | None = None,
        sample_weight: FloatArray | None = None,
        known_labels: KnownLabels | None = None,
        allow_degenerate: bool = True,
        catch_errors: bool = True,
    ) -> None:
        self._constraints = constraints or Constraints()
        self._sample_weight, self._known_labels = sample_weight, known_labels
        self._catch_errors = catch_errors
        self._scores = Memo()
        self._degeneracy_test: DegeneracyTest | None = None
        #: The prepared index, or None for the caller's own function.
        self.prepared: Index | None = None
        #: The index's name, or the caller's own function.
        self.index: Any = get_index_name(index)
        if sample_weight is not None:
            if callable(self.index) and not accepts_sample_weight(self.index):
                raise ValueError("The index function has no parameter sample_weight.")
            index_params = index_params | {"sample_weight": sample_weight}

        if callable(self.index):
            self.index_params = index_params
            self.geometry = Index.make_geometry(data, metric=metric)
            keeps_container = isinstance(data, UncertainData) or get_column_names(data)
            self._data = data if keeps_container else self.geometry.data
            return
        if metric != Metric() and not isinstance(data, UncertainData):
            index_params = index_params | {"metric": metric.name}
            if metric.params:
                index_params.setdefault("metric_params", metric.params)
        self.prepared = prepared = find_index(self.index).prepare(data, **index_params)
        self.index, self.geometry = prepared.name, prepared.geometry
        self.index_params = prepared.resolve_params(index_params)
        if not allow_degenerate and not isinstance(prepared, Blend):
            self._degeneracy_test = DegeneracyTest(self.geometry, sample_weight)

    @property
    def index_version(self) -> int:
        """The version of the index's formula."""
        return 1 if self.prepared is None else self.prepared.version

    def score_labels(self, labels: Data) -> TrialResult:
        """Score an estimator's output. Invalid labels give a rejection."""
        try:
            partition = Partition.from_labels(labels, self.geometry.n)
        except (ValueError, TypeError) as error:
            return TrialResult.from_error("the fit", error)
        noise_fraction = partition.n_noise / self.geometry.n
        if self._sample_weight is not None:
            is_noise = partition.codes < 0
            noise_fraction = float(np.average(is_noise, weights=self._sample_weight))
        result = TrialResult(np.nan, partition.k, noise_fraction)
        if violation := self._constraints.find_violation(partition.k, noise_fraction):
            return result.reject(violation)
        # Canonical numbers make the last bits independent of who was scored first.
        canonical = compact_labels(number_by_appearance(partition.codes, partition.k))
        score = self._scores.get(
            hashlib.sha256(canonical.data).digest(),
            lambda: self._compute_score(labels, partition, canonical),
        )
        if isinstance(score, Rejection):
            return result.reject(score)
        return result._replace(score=score, labels=compact_labels(np.ravel(labels)))

    def _compute_score(
        self, labels: Data, partition: Partition, canonical: IntArray
    ) -> float | Rejection:
        test = self._degeneracy_test
        if test is not None and (violation := test.find_violation(partition)):
            return violation
        try:
            if self.prepared is not None:
                score = self.prepared.score_oriented(canonical)
            else:
                data, labels = copy.deepcopy((self._data, labels))
                score = float(self.index(data, labels, **self.index_params))
        except UndefinedIndexError as error:
            message = f"the index is undefined: {error}"
            return Rejection(RejectionCode.UNDEFINED_INDEX, message)
        except Exception as error:
            if self.prepared is not None or not self._catch_errors:
                raise
            return Rejection.from_error("the index", error)
        if not np.isfinite(score):
            message = "the index is not a finite number"
            return Rejection(RejectionCode.NON_FINITE_SCORE, message)
        return self._add_agreement(score, canonical)

    def _add_agreement(self, score: float, codes: IntArray) -> float:
        known = self._known_labels
        if known is None:
            return score
        bonus = known.weight * known.compute_agreement(codes)
        if isinstance(self.prepared, RatioIndex):
            # A ratio has no natural unit, so the bonus is added to its logarithm.
            return score * math.exp(_LOG_RATIO_PER_UNIT * bonus * np.sign(score))
        return score + bonus


def compact_labels(labels: np.ndarray) -> np.ndarray:
    """Return a copy in the smallest signed type, since a search keeps many."""
    if labels.dtype.kind not in "iu":
        return labels.copy()
    lowest = min(labels.min(), -1 - int(labels.max()), -1)
    return labels.astype(np.min_scalar_type(lowest))
