"""The scores of a search over one or two parameters."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from cvi_tune._typing import FloatArray, Params
from cvi_tune.plotting.style import NOISE_COLOR, Axes, escape_text


def draw_scores(
    ax: Axes,
    trial_params: list[Params],
    scores: FloatArray,
    best: Params,
    names: Sequence[str],
    index: str,
) -> Axes:
    """Draw the scores over one or two parameters. A NaN score is a rejection."""
    order = np.argsort(np.nan_to_num(scores, nan=-np.inf))  # The best on top.
    trial_params, scores = [trial_params[i] for i in order], scores[order]
    valid = ~np.isnan(scores)
    # The winner's coordinates follow those of the trials.
    all_params = [*trial_params, best]
    x = _configure_axis(ax, "x", names[0], [p[names[0]] for p in all_params])
    x, best_x = x[:-1], x[-1]
    if len(names) == 1:
        y = np.where(valid, scores, np.nanmin(scores))
        best_y = np.nanmax(scores[[params == best for params in trial_params]])
        ax.scatter(x[valid], y[valid], s=22)
        ax.set_ylabel(escape_text(index))
    else:
        y = _configure_axis(ax, "y", names[1], [p[names[1]] for p in all_params])
        y, best_y = y[:-1], y[-1]
        points = ax.scatter(x[valid], y[valid], c=scores[valid], s=26)
        ax.figure.colorbar(points, ax=ax, label=escape_text(index))
    if not valid.all():
        rejected = np.compress(~valid, [x, y], 1)
        ax.scatter(*rejected, marker="x", c=NOISE_COLOR, label="rejected", zorder=0)
    marker_style = {
        "marker": "*",
        "s": 260,
        "facecolors": "none",
        "edgecolors": "crimson",
    }
    ax.scatter(best_x, best_y, label="winner", linewidths=1.5, **marker_style)
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)
    return ax


def _configure_axis(ax: Axes, axis: str, name: str, values: list[Any]) -> FloatArray:
    """Label an axis for a parameter, and return its values as coordinates."""
    ax.set(**{f"{axis}label": escape_text(name)})
    if not all(isinstance(v, Real) and not isinstance(v, bool) for v in values):
        texts, positions = np.unique(
            [escape_text(v) for v in values], return_inverse=True
        )
        getattr(ax, f"set_{axis}ticks")(range(len(texts)), texts)
        return positions.astype(float)
    numbers = np.array(values, float)
    if 0 < 10 * numbers.min() < numbers.max():
        ax.set(**{f"{axis}scale": "log"})
        getattr(ax, f"{axis}axis").set_major_formatter("{x:g}")
        getattr(ax, f"{axis}axis").set_minor_formatter("")
        if numbers.max() < 300 * numbers.min():
            ticks = np.outer(10.0 ** np.arange(-12, 13), [1, 2, 5]).ravel()
            is_in_range = (numbers.min() <= ticks) & (ticks <= numbers.max())
            getattr(ax, f"set_{axis}ticks")(ticks[is_in_range])
    elif all(isinstance(value, int) for value in values):
        ax.locator_params(axis, integer=True)
    return numbers
