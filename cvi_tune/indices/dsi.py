"""DSI: how distances within each cluster differ from those to other clusters."""

from collections.abc import Callable

import numpy as np

from cvi_tune._kernels.dsi import append_pairs, compute_max_cdf_difference
from cvi_tune._kernels.runtime import thread_map
from cvi_tune._memory import require_memory
from cvi_tune._typing import BoolArray, Data, FloatArray, IntArray, Params
from cvi_tune.geometry import Geometry
from cvi_tune.geometry.scan import TILE_COLUMNS, get_rows_per_tile
from cvi_tune.indices.noise import RatioIndex
from cvi_tune.indices.partition import Partition

# Distances within this factor are treated as equal.
_TIE_FACTOR = 1 + 1e-11


class Dsi(RatioIndex):
    """The prepared form of :func:`dsi_score`."""

    name = "dsi"

    def __init__(self, geometry: Geometry, *, noise: str = "nearest") -> None:
        super().__init__(geometry, noise=noise)
        require_memory(
            8.0 * geometry.n**2,
            f"DSI sorts the distances of all pairs, so on {geometry.n:,} rows it",
            "Score a sample of the rows, choose another index",
        )

    def compute_ratio(self, partition: Partition) -> float:  # noqa: D102
        codes = partition.codes

        def score_cluster(cluster: int) -> float:
            inside = codes == cluster
            return self._compute_separability(inside, ~inside & (codes >= 0))

        with self.geometry.distances.get_threading_context():
            return float(np.mean(list(thread_map(score_cluster, range(partition.k)))))

    def _compute_separability(self, inside: BoolArray, outside: BoolArray) -> float:
        """Compare reduced distances: the statistic depends only on their order."""
        members, others = np.flatnonzero(inside), np.flatnonzero(outside)
        within = self._compute_sorted_distances(members, None, np.inf)
        if not len(within) or within[-1] <= self.geometry.distances.coincident:
            return 0.0
        # Past the longest distance within, the two distributions only converge.
        between = self._compute_sorted_distances(
            members, others, within[-1] * _TIE_FACTOR
        )
        n_within, n_between = len(within), len(members) * len(others)
        return max(
            compute_max_cdf_difference(
                within, n_within, between, n_between, _TIE_FACTOR
            ),
            compute_max_cdf_difference(
                between, n_between, within, n_within, _TIE_FACTOR
            ),
        )

    def _compute_sorted_distances(
        self, members: IntArray, others: IntArray | None, limit: float
    ) -> FloatArray:
        """Sort the distances up to a limit, from members to others or among them."""
        distances, size = self.geometry.distances, len(members)
        capacity = size * (size - 1) // 2 if others is None else size * len(others)
        values, count = np.empty(capacity + 1), 0
        for start in range(0, size, TILE_COLUMNS):
            columns = members[start : start + TILE_COLUMNS]
            rows = members[start:] if others is None else others
            compute_tile = distances.make_tile_function(columns)
            step = get_rows_per_tile(len(columns))
            for offset in range(0, len(rows), step):
                tile = compute_tile(rows[offset : offset + step])
                diagonal = offset if others is None else len(columns)
                count = append_pairs(tile, diagonal, limit, values, count)
        values = values[:count]
        values.sort()
        values[: np.searchsorted(values, distances.coincident, "right")] = 0.0
        return values


def dsi_score(
    X: Data,
    labels: Data,
    *,
    noise: str = "nearest",
    metric: str | Callable[..., float] = "euclidean",
    metric_params: Params | None = None,
    sample_weight: Data = None,
) -> float:
    """Compute the distance-based separability index.

    It is the mean over clusters of the Kolmogorov-Smirnov statistic between the
    distances within the cluster and those from it to all other clusters. A cluster
    of identical rows scores 0.

    Parameters
    ----------
    X : array-like, frame, sparse matrix or UncertainData
        The rows, or with ``metric="precomputed"`` their distances.
    labels : array-like of shape (n_samples,)
        Each row's cluster. Negative numbers are noise.
    noise : {"nearest", "drop", "cluster"}, default="nearest"
        Noise joins the cluster of the nearest clustered row, and the value is
        multiplied by the fraction of rows that were clustered; or is removed first, at
        no cost; or is one more cluster.
    metric : str or callable, default="euclidean"
        Any scikit-learn metric, or ``"precomputed"``.
    metric_params : dict, optional
        The metric's keyword arguments.
    sample_weight : None
        Not supported: any other value raises a ``ValueError``.

    Returns
    -------
    float
        From 0 to 1; larger is better.

    Raises
    ------
    UndefinedIndexError
        If there are fewer than two clusters, or each has size 1.
    MemoryError
        At once, if ``8 n**2`` bytes exceed ``CVI_TUNE_MEMORY_GB``. That environment
        variable's default of 4 allows 22,360 rows.

    References
    ----------
    S. Guan and M. Loew, "An internal cluster validity index using a distance-based
    separability measure", 2020, arXiv:2009.01328.
    """
    return Dsi.prepare_for(**locals())(labels)
