"""Why a candidate is invalid, and what the caller can change."""

import re
from collections import Counter
from collections.abc import Iterable
from enum import StrEnum, auto
from typing import NamedTuple

from cvi_tune._memory import MemoryLimitError


class RejectionCode(StrEnum):
    """The kinds of rejection. Studies store the values, so they must not change."""

    SINGLE_CLUSTER = auto()
    TOO_FEW_CLUSTERS = auto()
    TOO_MANY_CLUSTERS = auto()
    TOO_MUCH_NOISE = auto()
    DEGENERATE = auto()
    INFEASIBLE = auto()
    UNDEFINED_INDEX = auto()
    NON_FINITE_SCORE = auto()
    MEMORY_LIMIT = auto()
    ERROR = auto()
    #: Stored by a format that had no codes.
    UNKNOWN = auto()


class Rejection(NamedTuple):
    """A reason code, and the text that ``trials_["rejected"]`` shows."""

    code: RejectionCode
    message: str

    @classmethod
    def from_error(cls, operation: str, error: Exception) -> Rejection:
        """Record an exception that an operation raised."""
        is_memory = isinstance(error, MemoryLimitError)
        code = RejectionCode.MEMORY_LIMIT if is_memory else RejectionCode.ERROR
        return cls(code, f"{operation} failed: {type(error).__name__}: {error}")


ADVICE = {
    RejectionCode.SINGLE_CLUSTER: "Widen the space, scale the columns or try another "
    "clusterer; the data may also hold no clusters.",
    RejectionCode.TOO_FEW_CLUSTERS: "Widen n_clusters_range.",
    RejectionCode.TOO_MANY_CLUSTERS: "Widen n_clusters_range.",
    RejectionCode.DEGENERATE: "Try another clusterer, or pass allow_degenerate=True to "
    "accept one dominant cluster beside a few stray rows.",
    RejectionCode.INFEASIBLE: "Relax the study's constraints.",
    RejectionCode.UNDEFINED_INDEX: "Ask for fewer clusters, or give more rows.",
    RejectionCode.NON_FINITE_SCORE: "Check what the index returns.",
    RejectionCode.ERROR: "Check the estimator's parameters and the space against the "
    "error above.",
}


def count_rejections(messages: Iterable[str | None]) -> list[tuple[str, int]]:
    """Count messages, most frequent first. Those that differ in numbers are one."""
    examples: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for message in filter(None, messages):
        pattern = re.sub(r"-?\d[\d.e+-]*", "", message)
        counts[examples.setdefault(pattern, message)] += 1
    return counts.most_common()
