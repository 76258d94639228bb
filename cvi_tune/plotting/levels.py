"""An alluvial diagram of how clusters split from coarse to fine."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cvi_tune._typing import FloatArray, IntArray
from cvi_tune.plotting.style import (
    NOISE_COLOR,
    Axes,
    escape_text,
    get_size_in_points,
    make_cluster_colors,
)
from cvi_tune.preprocessing.contrasts import encode_clusters

_BAR_WIDTH = 0.1
#: The most height that the gaps of one level take, relative to its rows.
_MAX_TOTAL_GAP = 0.25
_MAX_BAND_COUNT = 2_000
_FONT_SIZE = 8


class _Level(NamedTuple):
    """One clustering as a stack of bars. Heights are fractions of the rows."""

    #: Each row's bar, counted from the top. Noise is the last bar.
    bars: IntArray
    heights: FloatArray
    tops: FloatArray
    #: The label of each bar but that of noise.
    clusters: np.ndarray


def draw_levels(
    ax: Axes,
    labelings: Sequence[IntArray],
    winner_index: int,
    scores: Sequence[float],
) -> Axes:
    """Draw clusterings of the same rows in ascending order of their cluster counts.

    Each cluster is a bar, and bands join the bars that share rows. A band has the
    colour of its rows in ``labelings[winner_index]``, whose clusters are numbered.
    """
    from matplotlib.colors import to_rgb

    _, winner = encode_clusters(labelings[winner_index])
    colors = np.vstack([make_cluster_colors(winner.sizes), to_rgb(NOISE_COLOR)])
    order = np.argsort([encode_clusters(x)[1].k for x in labelings], kind="stable")
    levels: list[_Level] = []
    tick_labels = []
    for position, index in enumerate(order):
        level = _stack_bars(labelings[index], levels[-1] if levels else None)
        if levels:
            _draw_bands(ax, position, levels[-1], level, winner.codes, colors)
        levels.append(level)
        cluster_count = len(level.clusters)
        bar_colors = np.vstack([np.full((cluster_count, 3), 0.3), colors[-1]])
        tick_labels.append(f"{cluster_count}\n{scores[index]:.3g}")
        if index == winner_index:
            bar_colors[level.bars] = colors[winner.codes]
            tick_labels[-1] += "\nwinner"
            _draw_numbers(ax, position, level)
        ax.bar(position, level.heights, _BAR_WIDTH, level.tops, color=bar_colors)
    ax.set_xticks(range(len(levels)), tick_labels)
    ax.get_xticklabels()[order.tolist().index(winner_index)].set_fontweight("bold")
    bottom = max(level.tops[-1] + level.heights[-1] for level in levels)
    ax.set(xlim=(-0.3, len(levels) - 0.7), ylim=(bottom + 0.01, -0.01), yticks=[])
    ax.set(xlabel="number of clusters, and score", ylabel="rows (noise in grey)")
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    return ax


def _stack_bars(labels: IntArray, previous: _Level | None) -> _Level:
    """Order clusters by the mean bar of their rows one level up, to avoid crossings."""
    clusters, partition = encode_clusters(labels)
    keys = -partition.sizes.astype(float)
    if previous is not None:
        keys = np.bincount(partition.codes + 1, previous.bars)[1:] / partition.sizes
    order = np.argsort(keys, kind="stable")
    bars = np.append(order.argsort(), partition.k)[partition.codes]
    heights = np.bincount(bars, minlength=partition.k + 1) / len(bars)
    gap_count = max(int(np.count_nonzero(heights)) - 1, 1)
    gap = min(_MAX_TOTAL_GAP / gap_count, 0.04)
    gaps = gap * np.minimum(np.arange(len(heights)), gap_count)
    margin = (_MAX_TOTAL_GAP - gap * gap_count) / 2
    tops = np.cumsum(heights) - heights + gaps + margin
    return _Level(bars, heights, tops, clusters[order])


def _draw_bands(
    ax: Axes,
    position: int,
    left: _Level,
    right: _Level,
    winner_codes: IntArray,
    colors: FloatArray,
) -> None:
    """Draw one band for each combination of left bar, right bar and colour."""
    from matplotlib.collections import PolyCollection

    shape = (len(left.heights), len(right.heights), len(colors))
    keys = np.ravel_multi_index((left.bars, right.bars, winner_codes), shape, "wrap")
    keys, counts = np.unique(keys, return_counts=True)
    sources, targets, color_indices = np.unravel_index(keys, shape)
    heights = counts / len(winner_codes)
    starts = _stack_bands(left, sources, targets, heights)
    ends = _stack_bands(right, targets, sources, heights)

    steps = np.linspace(0, 1, 24)
    x = position - 1 + _BAR_WIDTH / 2 + steps * (1 - _BAR_WIDTH)
    drawn = np.argsort(-heights, kind="stable")[:_MAX_BAND_COUNT]
    upper = starts[drawn, None] + np.outer(
        (ends - starts)[drawn], 3 * steps**2 - 2 * steps**3
    )
    y = np.hstack([upper, upper[:, ::-1] + heights[drawn, None]])
    vertices = np.stack(np.broadcast_arrays(np.r_[x, x[::-1]], y), axis=2)
    ax.add_collection(
        PolyCollection(
            list(vertices), facecolors=colors[color_indices[drawn]], alpha=0.55, lw=0
        )
    )


def _stack_bands(
    level: _Level, bars: IntArray, opposite_bars: IntArray, heights: FloatArray
) -> FloatArray:
    """Return the top of each band where it meets its bar in ``level``."""
    order = np.lexsort((opposite_bars, bars))
    tops = np.empty(len(heights))
    tops[order] = np.cumsum(heights[order]) - heights[order]
    gaps = level.tops - (np.cumsum(level.heights) - level.heights)
    return tops + gaps[bars]


def _draw_numbers(ax: Axes, position: int, level: _Level) -> None:
    """Label the bars, the tallest first, where there is room for a line of text."""
    line_height = 0.95 * _FONT_SIZE * (1 + _MAX_TOTAL_GAP) / get_size_in_points(ax)[1]
    centres = level.tops + level.heights / 2
    occupied: list[float] = []
    for bar in np.argsort(-level.heights[:-1], kind="stable"):
        is_free = all(abs(centres[bar] - other) > line_height for other in occupied)
        # Beside a thinner bar, a number would seem to belong to its neighbours too.
        if is_free and (level.heights[bar] > line_height / 3 or len(centres) < 30):
            occupied.append(centres[bar])
            text = escape_text(level.clusters[bar])
            x = position + 0.7 * _BAR_WIDTH
            ax.text(x, centres[bar], text, va="center", fontsize=_FONT_SIZE)
