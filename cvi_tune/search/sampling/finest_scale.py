"""An estimate, without any fit, of how many well-separated groups the data holds."""

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from cvi_tune.search.fit_input import FitInput
from cvi_tune.search.subsample import SAMPLE_SIZE, get_coreset

_MAX_ROWS = 2048
_MIN_ROWS_PER_GROUP = 3
# Heights are compared at numbers of groups that differ by this ratio. Without groups,
# they then differ by about that ratio in two features, and by less in more.
_WINDOW_RATIO = 1.3
_MIN_HEIGHT_RATIO = 1.8


def estimate_group_count(fit_input: FitInput, max_count: int) -> int:
    """Return the last number of groups at which Ward's merge heights drop sharply.

    Many evenly spaced groups look like uniform noise at every coarser scale, so the
    scores of few clusters do not reveal them. The result is 0 if there is no drop.
    """
    heights = fit_input.memo.get("merge heights", lambda: _compute_heights(fit_input))
    counts = np.arange(2, min(max_count, len(heights) // _MIN_ROWS_PER_GROUP) + 1)
    # heights[k - 1] is the cost of going from k + 1 groups to k.
    finer_counts = np.ceil(counts * _WINDOW_RATIO).astype(int)
    drops = heights[counts - 2] > _MIN_HEIGHT_RATIO * heights[finer_counts - 2]
    if not drops.any():
        return 0
    last = counts[drops][-1]
    window = counts[(counts * _WINDOW_RATIO >= last) & (counts <= last)]
    return int(window[np.argmin(heights[window - 1] / heights[window - 2])])


def _compute_heights(fit_input: FitInput) -> np.ndarray:
    """Return the descending merge heights of a sample of the distinct rows."""
    geometry = fit_input.geometry
    if geometry.is_sparse_graph:
        return np.empty(0)
    rows = get_coreset(fit_input, SAMPLE_SIZE).rows
    if len(rows) > _MAX_ROWS:
        rows = rows[np.arange(_MAX_ROWS) * len(rows) // _MAX_ROWS]
    distances = squareform(geometry.distances.compute_block(rows, rows), checks=False)
    if not distances.any():
        return np.empty(0)
    return linkage(distances / distances.max(), "ward")[::-1, 2]
