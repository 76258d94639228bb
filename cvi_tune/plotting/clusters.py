"""A scatter plot of one clustering."""

import textwrap

import numpy as np

from cvi_tune._typing import BoolArray, FloatArray, IntArray
from cvi_tune.indices.partition import Partition
from cvi_tune.plotting.projection import Projection
from cvi_tune.plotting.style import (
    NOISE_COLOR,
    Axes,
    escape_text,
    get_size_in_points,
    make_cluster_colors,
)
from cvi_tune.preprocessing.contrasts import encode_clusters

#: Lengths are in typographic points.
_MARKER_DIAMETER = 8
_FONT_SIZE = 8
_TITLE_FONT_SIZE = 10
_CHARACTER_ASPECT = 0.62
_MARGIN = 0.07
_MAX_NUMBERED_CLUSTERS = 30
#: In widths of the clustered region, the distance beyond which noise is not drawn.
_MAX_NOISE_DISTANCE = 5
#: Where a number may go, relative to its cluster, in order of preference.
_NUMBER_OFFSETS = 12 * np.array([(0, 0), (0, 1), (0, -1), (1.1, 0), (-1.1, 0)])


def draw_clusters(
    ax: Axes, projection: Projection, labels: IntArray, title: str
) -> Axes:
    """Draw one clustering, with numbered clusters and grey noise.

    A cluster too compact to see gets a larger marker. Where numbers would overlap, the
    larger cluster keeps its number.
    """
    clusters, partition = encode_clusters(labels)
    colors = make_cluster_colors(partition.sizes)
    points, codes = projection.points, partition.codes[projection.rows]
    is_noise = codes < 0
    is_shown = _mark_rows_near_clusters(points, is_noise)
    points, codes, is_noise = points[is_shown], codes[is_shown], is_noise[is_shown]
    area = float(np.clip(12_000 / len(codes), 1.5, 22))
    style = {"linewidths": 0, "rasterized": True}
    ax.scatter(*points[is_noise].T, s=0.6 * area, c=NOISE_COLOR, **style)
    ax.scatter(*points[~is_noise].T, s=area, c=colors[codes[~is_noise]], **style)
    ax.set_xlabel(escape_text(projection.axis_names[0]))
    ax.set_ylabel(escape_text(projection.axis_names[1]))
    ax.locator_params(nbins=6)
    # Numbers need room at the edges, and a fixed aspect overrides ax.margins.
    padding = _MARGIN * np.ptp(points, axis=0)
    ax.update_datalim([points.min(axis=0) - padding, points.max(axis=0) + padding])
    if projection.aspect:
        ax.set_aspect(projection.aspect, adjustable="datalim")

    numbered_count = _mark_clusters(ax, projection, partition, clusters, colors)

    notes = [f"{partition.k} clusters", f"{partition.n_noise / len(labels):.1%} noise"]
    if numbered_count < partition.k:
        notes[0] += f" ({numbered_count} numbered)"
    if len(codes) < len(labels):
        notes.append(f"{len(codes):,} rows drawn")
    line_length = get_size_in_points(ax)[0] / (_CHARACTER_ASPECT * _TITLE_FONT_SIZE)
    lines = [
        textwrap.fill(t, max(int(line_length), 12)) for t in (title, ", ".join(notes))
    ]
    ax.set_title(escape_text("\n".join(lines)), fontsize=_TITLE_FONT_SIZE)
    return ax


def _mark_rows_near_clusters(points: FloatArray, is_noise: BoolArray) -> BoolArray:
    """Leave out noise so distant that the clusters would shrink to a point."""
    if is_noise.all():
        return is_noise
    clustered = points[~is_noise]
    reach = _MAX_NOISE_DISTANCE * np.ptp(clustered, axis=0).max()
    offsets = np.abs(points - clustered.mean(axis=0)).max(axis=1)
    return ~is_noise | (offsets <= reach)


def _mark_clusters(
    ax: Axes,
    projection: Projection,
    partition: Partition,
    clusters: np.ndarray,
    colors: FloatArray,
) -> int:
    """Draw the compact clusters' markers and the numbers, and count the latter."""
    scale = _compute_points_per_unit(ax, projection)
    codes = partition.codes[projection.rows]
    diameter = _MARKER_DIAMETER if partition.k <= 50 else _MARKER_DIAMETER / 1.5
    anchors, compact_positions = {}, []
    for code in np.argsort(-partition.sizes, kind="stable"):
        members = projection.points[codes == code]
        if not len(members):
            continue
        # The median of a ring lies outside it, so the nearest member is used.
        radii = np.linalg.norm((members - np.median(members, axis=0)) * scale, axis=1)
        anchor, radius = members[radii.argmin()], np.quantile(radii, 0.9)
        anchors[code] = anchor
        if radius < 1.5 * _FONT_SIZE:
            compact_positions.append(anchor * scale)
        if radius < _MARKER_DIAMETER / 2:
            ax.plot(*anchor, "o", ms=diameter, mfc=colors[code], mec="0.2", mew=0.5)

    obstacles = np.reshape(compact_positions, (-1, 2))
    number_positions = np.empty((0, 2))
    for code, anchor in anchors.items():
        text = str(clusters[code])
        extent = _FONT_SIZE * np.array([_CHARACTER_ASPECT * len(text) + 0.8, 1.4])
        positions = (anchor * scale + _NUMBER_OFFSETS)[:, None]
        is_free = ~(abs(positions - number_positions) < extent).all(axis=2).any(axis=1)
        hidden = (abs(positions - obstacles) < 0.7 * extent).all(axis=2).sum(axis=1)
        best = np.where(is_free, hidden, np.inf).argmin()
        # Among many clusters, a number is not worth hiding one of them.
        if is_free[best] and (
            partition.k <= _MAX_NUMBERED_CLUSTERS or not hidden[best]
        ):
            _draw_number(ax, text, anchor, _NUMBER_OFFSETS[best], colors[code])
            number_positions = np.vstack([number_positions, positions[best]])
        if len(number_positions) == _MAX_NUMBERED_CLUSTERS:
            break
    return len(number_positions)


def _compute_points_per_unit(ax: Axes, projection: Projection) -> FloatArray:
    """Estimate each axis's scale, which is final only when the figure is rendered."""
    ranges = (1 + 2 * _MARGIN) * np.ptp(projection.points, axis=0)
    scale = get_size_in_points(ax) / np.maximum(ranges, 1e-9 * ranges.max() or 1)
    if projection.aspect:
        ratio = np.array([1, projection.aspect])
        return ratio * (scale / ratio).min()
    return scale


def _draw_number(
    ax: Axes, text: str, anchor: FloatArray, offset: FloatArray, color: FloatArray
) -> None:
    box = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": color, "alpha": 0.85}
    annotation = ax.annotate(
        escape_text(text),
        anchor,
        offset,
        textcoords="offset points",
        ha="center",
        va="center",
        fontsize=_FONT_SIZE,
        bbox=box,
    )
    annotation.set_in_layout(False)
