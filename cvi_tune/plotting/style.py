"""Figures, colours and text that all plots share."""

from typing import Any

import numpy as np

from cvi_tune._typing import FloatArray, IntArray

#: matplotlib's Axes, which is imported only when a plot is drawn.
Axes = Any

NOISE_COLOR = "0.75"

_POINTS_PER_INCH = 72
_GOLDEN_RATIO = (1 + 5**0.5) / 2


def create_axes(count: int = 1, size: tuple[float, float] = (5, 4.2)) -> list[Axes]:
    """Return a new figure's panels of ``size`` inches each, at most three to a row."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            "Plots need matplotlib: install it, or cvi_tune's 'plot' extra."
        ) from error
    columns, rows = min(count, 3), -(-count // 3)
    figure = pyplot.figure(
        figsize=(size[0] * columns, size[1] * rows), layout="constrained"
    )
    return [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def get_size_in_points(ax: Axes) -> FloatArray:
    """Return the width and height of a panel, in the unit of font sizes."""
    return ax.bbox.size * _POINTS_PER_INCH / ax.figure.dpi


def make_cluster_colors(sizes: IntArray) -> FloatArray:
    """Return a different RGB colour for each cluster. Grey is reserved for noise.

    The largest clusters get the most distinguishable colours.
    """
    from matplotlib import colormaps
    from matplotlib.colors import hsv_to_rgb

    palette = np.delete(colormaps["tab10"].colors, 7, axis=0)  # type: ignore[attr-defined]
    # Each further colour is the candidate farthest from all that are in use.
    steps = np.arange(max(1000, 2 * len(sizes)))[:, None]
    hsv = (steps * [_GOLDEN_RATIO, 2**0.5, 3**0.5]) % 1 * [1, 0.65, 0.55]
    candidates = hsv_to_rgb(hsv + np.array([0, 0.35, 0.45]))
    colors = list(palette)
    gaps = np.linalg.norm(candidates[:, None] - palette, axis=2).min(axis=1)
    while len(colors) < min(len(sizes), 256):
        colors.append(candidates[gaps.argmax()])
        gaps = np.minimum(gaps, np.linalg.norm(candidates - colors[-1], axis=1))
    ranks = np.argsort(-sizes, kind="stable").argsort()
    return np.vstack([colors, candidates[gaps > 0]])[ranks]


def escape_text(text: object) -> str:
    """Keep matplotlib from reading the caller's text as mathematics."""
    return str(text).replace("$", r"\$")


def shorten_text(text: str, max_length: int) -> str:
    """Replace the middle of a long text with an ellipsis."""
    if len(text) <= max_length:
        return text
    half = (max_length - 1) // 2
    return f"{text[:half]}…{text[-half:]}"
