"""Each row's score, by cluster."""

import numpy as np

from cvi_tune._typing import FloatArray, IntArray
from cvi_tune.plotting.style import Axes, escape_text, make_cluster_colors
from cvi_tune.preprocessing.contrasts import encode_clusters


def draw_samples(ax: Axes, values: FloatArray, labels: IntArray, index: str) -> Axes:
    """Draw each cluster's per-row scores, sorted, as in a silhouette plot."""
    clusters, partition = encode_clusters(labels)
    rows, ends = partition.get_sorted_rows(), np.cumsum(partition.sizes)
    gap = 0.1 * len(rows) / max(partition.k, 10)
    ticks: dict[float, str] = {}
    for code, (cluster_rows, color) in enumerate(
        zip(
            np.split(rows, ends[:-1]), make_cluster_colors(partition.sizes), strict=True
        )
    ):
        fractions = np.linspace(0, 1, min(len(cluster_rows) + 1, 300))
        heights = ends[code] - len(cluster_rows) * (1 - fractions) + code * gap
        ax.fill_betweenx(
            heights,
            np.quantile(values[cluster_rows], 1 - fractions),
            color=color,
            linewidth=0,
        )
        # Consecutive ticks are at least one line of text apart.
        if heights.mean() - max(ticks, default=-np.inf) > len(rows) / 24:
            ticks[heights.mean()] = escape_text(clusters[code])
    ax.axvline(values.mean(), color="black", linestyle="--", label="mean of all rows")
    ax.set_yticks(list(ticks), list(ticks.values()))
    ax.set(xlabel=f"{escape_text(index)} of each row", ylabel="cluster")
    ax.invert_yaxis()
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), frameon=False)
    return ax
