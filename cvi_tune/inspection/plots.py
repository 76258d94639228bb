"""The plots of a search result."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cvi_tune import plotting
from cvi_tune._typing import Data, FloatArray, IntArray
from cvi_tune.indices.partition import Partition
from cvi_tune.indices.registry import INDICES
from cvi_tune.inspection.alternatives import find_alternatives, find_levels
from cvi_tune.inspection.cluster_table import select_columns
from cvi_tune.inspection.summary import format_clustering, get_index_title
from cvi_tune.plotting import Axes
from cvi_tune.search.description import describe_value
from cvi_tune.search.result import SearchResult

_WIDE_PANEL = (8.0, 5.0)
_GRAPH_NEIGHBORS = 15


def plot_scores(
    result: SearchResult, params: str | Sequence[str] | None, ax: Axes
) -> Axes:
    """Plot the score over one or two parameters of the winning estimator."""
    best, trials = result.winner.params, result.trials
    rows = [
        row
        for row, name in enumerate(trials["estimator"])
        if name == result.winner.estimator
        and trials["params"][row].keys() >= best.keys()
    ]
    tried = [trials["params"][row] for row in rows]
    if params is None:
        counts = {name: len({describe_value(p[name]) for p in tried}) for name in best}
        by_count = sorted(best, key=counts.__getitem__, reverse=True)
        params = by_count[:1] + [name for name in by_count[1:2] if counts[name] > 1]
    names = [params] if isinstance(params, str) else list(params)
    if len(names) not in (1, 2) or not set(names) <= best.keys():
        raise ValueError(f"params must be one or two of {list(best)}; got {names}.")
    scores, title = trials["score"][rows], get_index_title(result)
    return plotting.draw_scores(_get_axes(ax), tried, scores, best, names, title)


def plot_clusters(result: SearchResult, ax: Axes) -> Axes:
    """Plot the winning clustering."""
    labels, title = result.winner.labels, format_clustering(result, result.winner)
    projection = plotting.Projection(result.geometry, labels)
    return plotting.draw_clusters(_get_axes(ax), projection, labels, title)


def plot_alternatives(
    result: SearchResult, count: int, ax: Sequence[Axes] | None
) -> list[Axes]:
    """Plot the winner and its alternatives side by side."""
    shown = [result.winner, *find_alternatives(result, count)]
    panels = plotting.create_axes(len(shown)) if ax is None else list(np.ravel(ax))
    if len(panels) < len(shown):
        raise ValueError(f"ax must hold {len(shown)} axes; it holds {len(panels)}.")
    projection = plotting.Projection(result.geometry, result.winner.labels)
    for panel, option in zip(panels, shown, strict=False):
        title = f"{option.score:.3f}: {format_clustering(result, option)}"
        plotting.draw_clusters(panel, projection, option.labels, title)
    return panels[: len(shown)]


def plot_levels(result: SearchResult, count: int, ax: Axes) -> Axes:
    """Plot how the clusters split from coarse to fine."""
    levels = find_levels(result, count)
    labelings = [level.labels for level in levels]
    scores = [level.score for level in levels]
    return plotting.draw_levels(_get_axes(ax, _WIDE_PANEL), labelings, 0, scores)


def plot_profiles(result: SearchResult, X: Data, ax: Axes) -> Axes:
    """Plot how each cluster differs from all rows, by column."""
    columns, names = select_columns(result, X)
    if columns is None:
        raise ValueError("Precomputed distances have no columns; pass the rows as X.")
    return plotting.draw_profiles(
        _get_axes(ax, _WIDE_PANEL),
        columns,
        result.winner.labels,
        result.sample_weight,
        names,
    )


def plot_samples(result: SearchResult, ax: Axes) -> Axes:
    """Plot each row's score, by cluster."""
    labels = result.winner.labels
    if result.geometry.is_sparse_graph:
        values, title = _compute_neighbor_agreement(result), "neighbour agreement"
    else:
        rows = np.sort(plotting.select_drawn_rows(result.geometry.n, labels))
        values, title = _score_rows(result, rows)
        labels = labels[rows]
    return plotting.draw_samples(_get_axes(ax), values, labels, title)


def _score_rows(result: SearchResult, rows: IntArray) -> tuple[FloatArray, str]:
    """Score rows by the search's index if it is a mean over rows, else silhouette."""
    geometry = result.geometry
    if len(rows) < geometry.n:
        geometry = geometry.take_rows(rows)
    index_type: Any = INDICES[result.index] if isinstance(result.index, str) else None
    params = {}
    if hasattr(index_type, "samples"):
        _, params = index_type.split_params(result.index_params)
        if params.get("sample_weight") is not None:
            params["sample_weight"] = np.asarray(params["sample_weight"])[rows]
    else:
        index_type = INDICES["silhouette"]
    index = index_type(geometry, **params)
    return index.compute_samples(
        index.read_labels(result.winner.labels[rows])
    ), index.name


def _compute_neighbor_agreement(result: SearchResult) -> FloatArray:
    """Return the fraction of each row's neighbours that are in its cluster."""
    geometry = result.geometry
    codes = Partition.from_labels(result.winner.labels, geometry.n).codes
    indices = geometry.find_approximate_neighbors(_GRAPH_NEIGHBORS).indices[:, 1:]
    is_stored = indices >= 0
    agreeing_counts = ((codes[indices] == codes[:, None]) & is_stored).sum(axis=1)
    return (codes >= 0) * agreeing_counts / np.maximum(is_stored.sum(axis=1), 1)


def _get_axes(ax: Axes, size: tuple[float, float] = (5.0, 4.2)) -> Axes:
    return plotting.create_axes(1, size)[0] if ax is None else ax
