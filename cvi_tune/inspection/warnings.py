"""Signs that a search's winner is unreliable, each with what to do about it."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from cvi_tune.geometry import Geometry
from cvi_tune.geometry.validation import describe_column
from cvi_tune.indices.partition import Partition
from cvi_tune.indices.registry import INDICES
from cvi_tune.indices.structure import lacks_structure
from cvi_tune.search.advice import get_embedding_advice
from cvi_tune.search.config import SearchConfig
from cvi_tune.search.result import SearchResult

_MAX_NOISE_FRACTION = 0.5
# The fraction of a range's grid that counts as its edge.
_EDGE_FRACTION = 0.02
# A column with this fraction of the variance determines the distances alone.
_DOMINANT_FRACTION = 0.95
_VARIANCE_ROWS = 5000


def collect_warnings(result: SearchResult, config: SearchConfig) -> list[str]:
    """Return a message for each sign that applies."""
    geometry = result.geometry
    partition = Partition.from_labels(result.winner.labels, geometry.n)
    messages = [*_check_memory(result), *_check_scores(result)]
    if config.max_noise is None:
        messages += _check_noise(result)
    messages += _check_range_edges(result)
    if lacks_structure(geometry, partition.codes, result.sample_weight):
        messages.append(
            "The data show no more structure than a single blob or uniform noise, so "
            "these clusters may be arbitrary."
        )
    if config.scale in (None, "auto"):
        messages += _check_units(result, partition)
    return messages


def _check_memory(result: SearchResult) -> Iterator[str]:
    if count := result.memory_rejection_count:
        yield (
            f"{count} candidates were not tried because they exceed the memory limit, "
            "and one may be better. trials_['rejected'] says what to change."
        )


def _check_scores(result: SearchResult) -> Iterator[str]:
    trials = result.trials
    is_valid = ~np.isnan(trials["score"])
    scores, counts = trials["score"][is_valid], trials["n_clusters"][is_valid]
    index = INDICES[result.index] if isinstance(result.index, str) else None
    if index is not None and index.drifts_with_k and np.ptp(counts):
        yield (
            f"{index.name} improves with more clusters whatever the data, so it picks "
            "the end of the range, not the best. Fix the number of clusters with "
            "n_clusters_range, or use another index."
        )
    labels_differ = np.ptp(counts) or np.ptp(trials["noise_fraction"][is_valid])
    if labels_differ and not np.ptp(scores):
        yield (
            f"All {len(scores)} valid candidates tie at {scores[0]:.4g}, "
            "so the winner is only the first of them. Try another index or space."
        )


def _check_noise(result: SearchResult) -> Iterator[str]:
    noise_fraction, trials = result.winner.noise_fraction, result.trials
    if noise_fraction <= _MAX_NOISE_FRACTION:
        return
    least = trials["noise_fraction"][~np.isnan(trials["score"])].min()
    advice = "Pass max_noise to forbid that, or to accept it."
    if least > _MAX_NOISE_FRACTION:
        advice = "Try another clusterer, or pass max_noise=1 to accept it."
    yield (
        f"The winner calls {noise_fraction:.0%} of the rows noise; the least that a "
        f"valid candidate reached is {least:.0%}. {advice} "
        f"{get_embedding_advice(result.geometry)}"
    ).strip()


def _check_range_edges(result: SearchResult) -> Iterator[str]:
    """Report each parameter whose best values all lie at one end of the given ones."""
    trials, winner = result.trials, result.winner
    own_trials = [
        (params, score)
        for name, params, score in zip(
            trials["estimator"], trials["params"], trials["score"], strict=True
        )
        if name == winner.estimator and not np.isnan(score)
    ]
    best_score = max(score for _, score in own_trials)
    tied = [params for params, score in own_trials if score == best_score]
    for name, grid in result.given_values.items():
        if len(grid) < 3 or name.endswith("random_state"):
            continue
        margin = int(_EDGE_FRACTION * len(grid))
        values = [winner.params[name], *(params[name] for params in tied)]
        # Most parameters have no useful value below 0, or below a count of 2.
        is_minimal = grid[0] == 0 or (isinstance(grid[0], int) and 0 <= grid[0] <= 2)
        if min(values) >= grid[-1 - margin]:
            side = "upper"
        elif max(values) <= grid[margin] and not is_minimal:
            side = "lower"
        else:
            continue
        yield (
            f"The best {name}, {values[0]:.4g}, is at the {side} edge of its range "
            f"({grid[0]:g}, {grid[-1]:g}). A better value may lie beyond it: widen "
            "the range."
        )


def _check_units(result: SearchResult, partition: Partition) -> Iterator[str]:
    geometry = result.geometry
    if (
        geometry.metric.name not in ("euclidean", "manhattan")
        or sparse.issparse(geometry.native_data)
        or geometry.native_data.shape[1] < 2
    ):
        return
    column, overall_fraction, within_fraction = _find_widest_column(geometry, partition)
    if overall_fraction <= _DOMINANT_FRACTION:
        return
    # A continuous column may be the widest only because it separates the clusters.
    values = geometry.native_data[:_VARIANCE_ROWS, column]
    is_discrete = (values == values.round()).all() or 2 * len(set(values)) < len(values)
    if within_fraction > _DOMINANT_FRACTION or is_discrete:
        yield (
            f"X's {describe_column(geometry.column_names, column)} holds "
            f"{overall_fraction:.1%} of the variance, so it dominates the distances. "
            "If the columns' units differ, pass scale='standard'; if it is an "
            "identifier, drop it."
        )


def _find_widest_column(
    geometry: Geometry, partition: Partition
) -> tuple[int, float, float]:
    """Return a column, and its fraction of the total and within-cluster variance."""
    rows = np.flatnonzero(partition.codes >= 0)[:: geometry.n // _VARIANCE_ROWS + 1]
    X, codes = geometry.native_data[rows].astype(np.float64), partition.codes[rows]
    if np.count_nonzero(np.ptp(X, axis=0)) < 2:
        return 0, 0.0, 0.0
    X /= np.abs(X).max()
    sums = sparse.csr_array((np.ones(len(X)), (codes, np.arange(len(X))))) @ X
    residuals = X - sums[codes] / np.bincount(codes)[codes, None]
    overall, within = X.var(axis=0), residuals.var(axis=0)
    column = int(overall.argmax())
    within_fraction = within[column] / within.sum() if within.any() else 0.0
    return column, overall[column] / overall.sum(), within_fraction
