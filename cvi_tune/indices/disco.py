"""DISCO: the silhouette in the density-connectivity distance."""

from collections.abc import Callable
from numbers import Integral

import numpy as np
from sklearn.utils import check_scalar

from cvi_tune._kernels.disco import assign_leaf_ranges, compute_dendrogram_means
from cvi_tune._typing import Data, FloatArray, Params
from cvi_tune.geometry import Geometry
from cvi_tune.indices.noise import MeanIndex, compute_contrast
from cvi_tune.indices.partition import Partition
from cvi_tune.indices.silhouette import compute_silhouette_widths


class Disco(MeanIndex):
    """The prepared form of :func:`disco_score`."""

    name = "disco"
    noise_rules = (*MeanIndex.noise_rules, "density")

    def __init__(
        self, geometry: Geometry, *, min_samples: int = 5, noise: str = "zero"
    ) -> None:
        super().__init__(geometry, noise=noise)
        check_scalar(min_samples, "min_samples", Integral, min_val=1)
        self.min_samples = int(min_samples)
        tree, n = geometry.get_spanning_tree(self.min_samples), geometry.n
        starts = np.empty_like(tree.sizes)
        assign_leaf_ranges(tree.children, tree.sizes, starts)
        self._core, self._positions = tree.core, starts[:n].astype(np.intp)
        midpoints = np.maximum(*starts[tree.children.T])
        splits = np.column_stack([starts[n:], midpoints, starts[n:] + tree.sizes[n:]])
        # Depth first, so that the kernel walks through memory in order.
        preorder = np.argsort(starts[n:].astype(np.int64) * n - tree.sizes[n:])
        self._splits, self._heights = splits[preorder], tree.weights[preorder]

    def compute_clustered_values(self, partition: Partition) -> FloatArray:  # noqa: D102
        if self.noise == "drop" and partition.n_noise:
            return self._compute_values_without_noise(partition)
        codes = np.empty_like(partition.codes)
        codes[self._positions] = partition.codes
        intra_sums, inter_means = np.zeros((2, len(codes)))
        compute_dendrogram_means(
            self._splits, self._heights, codes, partition.sizes, intra_sums, inter_means
        )
        # Noise scores as a singleton.
        intra_weights = np.append(partition.sizes - 1.0, 0.0)[codes]
        widths = compute_silhouette_widths(intra_sums, intra_weights, inter_means)
        return widths[self._positions]

    def compute_samples(self, partition: Partition) -> FloatArray:  # noqa: D102
        values = super().compute_samples(partition)
        if self.noise == "density":
            noise = partition.codes < 0
            values[noise] = compute_contrast(
                self._core[noise], self._core[~noise].max()
            )
        return values

    def _compute_values_without_noise(self, partition: Partition) -> FloatArray:
        rows = np.flatnonzero(partition.codes >= 0)
        index = Disco(self.geometry.take_rows(rows), min_samples=self.min_samples)
        values = np.zeros(self.geometry.n)
        values[rows] = index.compute_samples(
            Partition(partition.codes[rows], partition.sizes)
        )
        return values


def disco_score(
    X: Data,
    labels: Data,
    *,
    min_samples: int = 5,
    noise: str = "zero",
    metric: str | Callable[..., float] = "euclidean",
    metric_params: Params | None = None,
    sample_weight: Data = None,
) -> float:
    """Compute DISCO, a validity index for density-based clusters.

    It is the mean silhouette width when the distance between two rows is the heaviest
    edge on their path in the minimum spanning tree of mutual reachability.

    Parameters
    ----------
    X : array-like, frame, sparse matrix or UncertainData
        The rows, or with ``metric="precomputed"`` their distances.
    labels : array-like of shape (n_samples,)
        Each row's cluster. Negative numbers are noise.
    min_samples : int, default=5
        A row's core distance is to this nearest row, itself the first.
    noise : {"zero", "worst", "drop", "cluster", "density"}, default="zero"
        Noise is in the tree but scores 0; or likewise scores -1; or is removed
        first, with no penalty; or is one more cluster. ``"density"`` is the published
        rule, which rewards noise for being sparser than every clustered row, and so
        can favour discarding all but the densest rows.
    metric : str or callable, default="euclidean"
        Any scikit-learn metric, or ``"precomputed"``.
    metric_params : dict, optional
        The metric's keyword arguments.
    sample_weight : None
        Not supported: any other value raises a ``ValueError``.

    Returns
    -------
    float
        From -1 to 1; larger is better.

    Raises
    ------
    UndefinedIndexError
        If there are fewer than two clusters, or each has size 1.

    Notes
    -----
    The tree is built once, by :func:`prepare`; only ``noise="drop"`` needs a new one
    for each labelling. Memory is linear in the rows.

    References
    ----------
    "DISCO", ICLR 2026, arXiv:2503.00127.
    """
    return Disco.prepare_for(**locals())(labels)
