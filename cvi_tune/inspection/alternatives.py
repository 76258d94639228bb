"""Good clusterings that differ from the winner and from each other."""

from collections.abc import Iterable

import numpy as np

from cvi_tune._typing import IntArray
from cvi_tune.indices.agreement import compute_adjusted_rand
from cvi_tune.indices.partition import Partition
from cvi_tune.search.alternatives import Alternative
from cvi_tune.search.result import SearchResult

# Two clusterings differ if their adjusted Rand index is below this.
_MAX_AGREEMENT = 0.75
# The limit for a coarser or a finer clustering if none differs that much.
_MAX_FALLBACK_AGREEMENT = 0.9
_COMPARED_ROWS = 4000
# A score within this fraction of the winner's is a near tie.
_TIE_TOLERANCE = 0.01
# The levels of a hierarchy differ by at least this ratio in their number of clusters.
_MIN_LEVEL_RATIO = 1.3


class _DistinctSet:
    """Clusterings that differ pairwise, starting with the winner."""

    def __init__(self, winner: Alternative) -> None:
        row_count = len(winner.labels)
        self._rows = np.random.default_rng(0).permutation(row_count)[:_COMPARED_ROWS]
        self.members = [winner]
        self._codes = [self._encode(winner)]

    def add_if_distinct(
        self, option: Alternative, max_agreement: float = _MAX_AGREEMENT
    ) -> bool:
        """Add a clustering if it differs from every member; tell whether it did."""
        codes = self._encode(option)
        if not all(
            _compute_agreement(codes, other) < max_agreement for other in self._codes
        ):
            return False
        self.members.append(option)
        self._codes.append(codes)
        return True

    def _encode(self, option: Alternative) -> IntArray:
        return Partition.from_labels(option.labels[self._rows], len(self._rows)).codes


def _compute_agreement(first: IntArray, second: IntArray) -> float:
    """Compare the rows that both cluster: more noise alone is no new grouping."""
    is_shared = (first >= 0) & (second >= 0)
    if not is_shared.any():
        return 0.0
    return compute_adjusted_rand(first[is_shared], second[is_shared])


def find_alternatives(result: SearchResult, count: int) -> list[Alternative]:
    """Return up to ``count``, best first, with a coarser and a finer one if any is."""
    distinct = _DistinctSet(result.winner)
    best_by_direction: dict[int, int] = {}
    for max_agreement in (_MAX_AGREEMENT, _MAX_FALLBACK_AGREEMENT):
        for option in result.ranking:
            direction = int(np.sign(option.n_clusters - result.winner.n_clusters))
            is_needed = direction != 0 and direction not in best_by_direction
            has_room = (
                len(distinct.members) <= count and max_agreement == _MAX_AGREEMENT
            )
            if not (is_needed or has_room):
                continue
            if distinct.add_if_distinct(option, max_agreement) and is_needed:
                best_by_direction[direction] = len(distinct.members) - 1
    indices = [*best_by_direction.values(), *range(1, len(distinct.members))]
    selected = list(dict.fromkeys(indices))[:count]
    options = [distinct.members[index] for index in selected]
    return sorted(options, key=lambda option: -option.score)


def find_levels(result: SearchResult, count: int) -> list[Alternative]:
    """Return the winner, then the best clusterings at other numbers of clusters."""
    distinct = _DistinctSet(result.winner)
    for option in result.ranking:
        if len(distinct.members) >= count:
            break
        if _is_new_level(option, distinct.members):
            distinct.add_if_distinct(option)
    return distinct.members


def _is_new_level(option: Alternative, levels: Iterable[Alternative]) -> bool:
    ratios = (option.n_clusters / level.n_clusters for level in levels)
    return all(max(ratio, 1 / ratio) >= _MIN_LEVEL_RATIO for ratio in ratios)


def find_near_tie(result: SearchResult) -> Alternative | None:
    """Return the best different clustering that scores within 1% of the winner."""
    distinct, score = _DistinctSet(result.winner), result.winner.score
    for option in result.ranking:
        if option.score < score - _TIE_TOLERANCE * abs(score):
            break
        if distinct.add_if_distinct(option):
            return option
    return None
