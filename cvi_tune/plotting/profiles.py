"""A heat map of how each cluster differs from the whole, by column."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import pairwise

import numpy as np

from cvi_tune._typing import Data, FloatArray, IntArray
from cvi_tune.plotting.style import Axes, escape_text, get_size_in_points, shorten_text
from cvi_tune.preprocessing.contrasts import Feature, compute_contrasts, encode_clusters

_MAX_CLUSTER_COUNT = 30
_MAX_FEATURE_COUNT = 20
_MAX_NAME_LENGTH = 28
#: In standard deviations. Weaker categories and missing-value indicators are omitted.
_MIN_CATEGORY_EFFECT = 0.3
_FONT_SIZE = 8


def draw_profiles(
    ax: Axes,
    X: Data,
    labels: IntArray,
    sample_weight: Data = None,
    column_names: Sequence[Hashable] | None = None,
) -> Axes:
    """Draw the 30 largest clusters against the 20 features that distinguish them most.

    ``X`` is a raw frame, an array or a sparse matrix.
    """
    clusters, partition = encode_clusters(labels)
    contrasts = compute_contrasts(X, partition, sample_weight, column_names)
    shown = np.sort(np.argsort(-partition.sizes, kind="stable")[:_MAX_CLUSTER_COUNT])
    indices = _select_features(contrasts.features, contrasts.effects[shown])
    effects = contrasts.effects[np.ix_(shown, indices)].T
    limit = float(np.clip(np.abs(effects).max(), 1, 3))
    image = ax.imshow(effects, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
    ax.figure.colorbar(
        image,
        ax=ax,
        label="difference from all rows (standard deviations)",
        extend="both" if np.abs(effects).max() > limit else "neither",
    )
    names = [_format_feature(contrasts.features[index]) for index in indices]
    ax.set_yticks(range(len(names)), names, fontsize=_FONT_SIZE)
    # The names and the colour bar take about a third of the panel.
    cell_width = 0.7 * get_size_in_points(ax)[0] / len(shown)
    is_narrow = cell_width < 2.6 * _FONT_SIZE
    ax.set_xticks(
        range(len(shown)),
        [escape_text(cluster) for cluster in clusters[shown]],
        fontsize=_FONT_SIZE - is_narrow,
        rotation=90 if is_narrow else 0,
    )
    ax.tick_params(length=0)
    ax.set_xlabel("cluster")
    if len(shown) < partition.k:
        ax.set_xlabel(f"cluster (the {len(shown)} largest of {partition.k})")
    if not is_narrow:
        for (row, column), effect in np.ndenumerate(effects):
            color = "white" if abs(effect) > 0.6 * limit else "black"
            style = {"ha": "center", "va": "center", "fontsize": _FONT_SIZE}
            ax.text(column, row, f"{effect:+z.1f}", color=color, **style)
    return ax


def _select_features(features: list[Feature], effects: FloatArray) -> IntArray:
    """Return the features to draw, in the order of the table's columns."""
    if not effects.size:
        raise ValueError("Profiles need a cluster, and a column of X that varies.")
    strengths = np.abs(effects)
    is_indicator = np.array([f.kind in ("category", "missing") for f in features])
    threshold = min(_MIN_CATEGORY_EFFECT, strengths.max() / 2)
    is_strong = strengths.max(axis=0) >= threshold
    # The first of two categories only mirrors the second.
    names = [f.column_name if f.kind == "category" else None for f in features]
    counts = Counter(names)
    is_mirror = np.array(
        [bool(a) and a == b and counts[a] == 2 for a, b in pairwise([*names, None])]
    )
    candidates = np.flatnonzero((~is_indicator | is_strong) & ~is_mirror)
    # Every cluster's strongest feature precedes any cluster's second strongest.
    strengths = strengths[:, candidates]
    best_ranks = np.argsort(-strengths, axis=1).argsort(axis=1).min(axis=0)
    order = np.lexsort((-strengths.max(axis=0), best_ranks))
    return np.sort(candidates[order[:_MAX_FEATURE_COUNT]])


def _format_feature(feature: Feature) -> str:
    suffixes = {"category": f" = {feature.category}", "missing": " missing"}
    name = feature.column_name + suffixes.get(feature.kind, "")
    return escape_text(shorten_text(name, _MAX_NAME_LENGTH))
