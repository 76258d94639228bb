"""A search's result as text."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cvi_tune.indices.partition import Partition
from cvi_tune.inspection.alternatives import find_near_tie
from cvi_tune.preprocessing.pipeline import is_passthrough
from cvi_tune.preprocessing.tabular import TableEncoder
from cvi_tune.search.advice import EARTH_RADIUS_METERS
from cvi_tune.search.alternatives import Alternative
from cvi_tune.search.description import describe_value
from cvi_tune.search.rejection import count_rejections
from cvi_tune.search.result import SearchResult

_MAX_LISTED = 10
_DISTANCE_PARAMS = ("eps", "max_eps", "distance_threshold", "cluster_selection_epsilon")


def format_summary(result: SearchResult, warnings: list[str]) -> str:
    """Describe the winner, what was searched, and what was rejected."""
    winner = result.winner
    partition = Partition.from_labels(winner.labels, result.geometry.n)
    sizes = _format_list(np.sort(partition.sizes)[::-1])
    lines = [
        f"Winner:   {format_clustering(result, winner)}",
        f"Score:    {winner.score:.4g} by {_format_criterion(result)}",
        f"Space:    {_format_scoring_space(result)}",
        f"Clusters: {partition.k}, of sizes {sizes}",
        f"Noise:    {partition.n_noise} rows ({winner.noise_fraction:.1%})",
    ]
    if result.active_mask is not None:
        empty_count = np.count_nonzero(~result.active_mask)
        lines.append(f"Empty:    {empty_count} rows without values, labelled -1")
    if rival := find_near_tie(result):
        lines.append(
            f"Near tie: {format_clustering(result, rival)} scores {rival.score:.4g} "
            f"with {rival.n_clusters} different clusters; see alternatives()"
        )
    lines += _format_columns(result)
    lines += _format_trials(result)
    return "\n".join(lines + [f"Warning:  {message}" for message in warnings])


def format_clustering(result: SearchResult, clustering: Alternative) -> str:
    """Write a clusterer's call, rounded for reading, and any other steps' values."""
    prefix = result.prefixes.get(clustering.estimator, "")
    arguments: list[str] = []
    step_values: list[str] = []
    notes = []
    for name, value in clustering.params.items():
        own_name = name.removeprefix(prefix)
        texts = step_values if "__" in own_name else arguments
        texts.append(f"{own_name}={_format_value(value)}")
        if _is_angle(result, own_name, value):
            notes.append(f"{own_name} is {_format_meters(value)}")
    text = f"{clustering.estimator}({', '.join(arguments)})"
    comments = [*step_values, *notes]
    return f"{text}  # {', '.join(comments)}" if comments else text


def get_index_title(result: SearchResult) -> str:
    """Return the name of the index or of the caller's function."""
    index = result.index
    return index if isinstance(index, str) else describe_value(index)


def _format_criterion(result: SearchResult) -> str:
    title, count = get_index_title(result), result.known_label_count
    return f"{title} and the agreement with {count} known labels" if count else title


def _format_scoring_space(result: SearchResult) -> str:
    geometry = result.geometry
    steps = [step for _, step in result.scoring_steps if not is_passthrough(step)]
    text = "precomputed distances"
    if geometry.metric.name != "precomputed":
        metric = geometry.metric.name
        name = (
            metric if isinstance(metric, str) else getattr(metric, "__name__", "custom")
        )
        text = f"{name} distances in {geometry.native_data.shape[1]} features"
    if steps:
        return f"{text}, after {', '.join(type(step).__name__ for step in steps)}"
    return f"{text}, as given"


def _format_columns(result: SearchResult) -> Iterator[str]:
    for _, step in result.scoring_steps:
        if isinstance(step, TableEncoder):
            yield f"Columns:  {len(step.column_actions_)}"
            for name, action in step.column_actions_.items():
                yield f"  {name}: {action}"


def _format_trials(result: SearchResult) -> Iterator[str]:
    trials = result.trials
    yield f"Searched: {len(trials['params'])} candidates"
    tried: dict[tuple[str, str], list[Any]] = {}
    for estimator, params in zip(trials["estimator"], trials["params"], strict=True):
        for name, value in params.items():
            tried.setdefault((estimator, name), []).append(value)
    for (estimator, name), values in sorted(tried.items(), key=lambda item: item[0][0]):
        span = _format_span(values)
        if all(_is_angle(result, name, value) for value in values):
            span += f" ({_format_meters(min(values))} to {_format_meters(max(values))})"
        yield f"  {estimator} {name}: {span}"
    if rejections := count_rejections(trials["rejected"]):
        yield f"Rejected: {sum(count for _, count in rejections)}"
        for message, count in rejections[:_MAX_LISTED]:
            yield f"  {count} x {message}"


def _is_angle(result: SearchResult, name: str, value: object) -> bool:
    return (
        result.fit_input.geometry.metric.name == "haversine"
        and name.rpartition("__")[2] in _DISTANCE_PARAMS
        and isinstance(value, int | float)
    )


def _format_meters(radians: float) -> str:
    meters = radians * EARTH_RADIUS_METERS
    return f"{meters:,.0f} m" if meters >= 10 else f"{meters:.2g} m"


def _format_value(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else describe_value(value)


def _format_list(values: Any) -> str:
    ellipsis = ", ..." if len(values) > _MAX_LISTED else ""
    return ", ".join(map(_format_value, values[:_MAX_LISTED])) + ellipsis


def _format_span(values: list[Any]) -> str:
    distinct = list({_format_value(value): value for value in values}.values())
    if len(distinct) > 3 and all(isinstance(value, int | float) for value in values):
        return f"{_format_value(min(values))} to {_format_value(max(values))}"
    return _format_list(distinct)
