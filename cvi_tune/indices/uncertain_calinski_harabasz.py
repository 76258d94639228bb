"""UFSCH and UOSCH: the Calinski-Harabasz index on the Bhattacharyya distance."""

from functools import partial
from typing import ClassVar

import numpy as np

from cvi_tune._checks import check_choice
from cvi_tune._typing import Data, FloatArray, IntArray, Params
from cvi_tune.geometry import Geometry
from cvi_tune.geometry.scan import group_rows, scan_totals
from cvi_tune.indices.base import METRIC_PARAMS
from cvi_tune.indices.bhattacharyya import BhattacharyyaIndex
from cvi_tune.indices.calinski_harabasz import compute_variance_ratio
from cvi_tune.indices.partition import Partition
from cvi_tune.uncertain.settings import check_positive

_TIE_TOLERANCE = 1e-10


class Ufsch(BhattacharyyaIndex):
    """The prepared form of :func:`ufsch_score`."""

    name = "ufsch"
    version = 2
    uncertain_space = "feature"
    #: ``centers`` and ``power`` if neither is given.
    default_variant: ClassVar[tuple[str, float]] = ("pairwise", 0.5)

    def __init__(
        self,
        geometry: Geometry,
        *,
        centers: str | None = None,
        power: float | None = None,
        noise: str = "nearest",
        sigma: float | None = None,
    ) -> None:
        super().__init__(geometry, noise=noise, sigma=sigma)
        if centers is None and power is None:
            centers, power = self.default_variant
        centers = "medoid" if centers is None else centers
        power = 1 if power is None else power
        check_choice("centers", centers, ("medoid", "pairwise"))
        self.centers, self.power = centers, check_positive(power, "power")
        self._order = geometry.distances.canonical_order
        self._totals = self._sum_distances(self._order)

    def resolve_params(self, explicit_params: Params) -> Params:  # noqa: D102
        variant = {"centers": self.centers, "power": self.power}
        return super().resolve_params(explicit_params) | variant

    def compute_ratio(self, partition: Partition) -> float:  # noqa: D102
        # positions index the clustered rows, which are in canonical order.
        rows = self._order[partition.codes[self._order] >= 0]
        totals = self._sum_distances(rows) if partition.n_noise else self._totals
        positions = group_rows(partition.codes[rows])
        clusters = np.split(positions, np.cumsum(partition.sizes)[:-1])
        if self.centers == "pairwise":
            means = [self._sum_distances(rows[members]).mean() for members in clusters]
            within = float(sum(means)) / 2
            return compute_variance_ratio(totals.mean() / 2 - within, within, partition)

        medoids, within = np.empty(partition.k, np.intp), 0.0
        for cluster, members in enumerate(clusters):
            # The two rows of a cluster of size 2 always tie; totals breaks the tie.
            sums = self._sum_distances(rows[members])
            medoid = _find_lexicographic_minimum(rows[members], sums, totals[members])
            within += self._compute_distances_from(medoid, rows[members]).sum()
            medoids[cluster] = medoid
        overall_medoid = _find_lexicographic_minimum(rows, totals)
        between = (
            self._compute_distances_from(overall_medoid, medoids) @ partition.sizes
        )
        return compute_variance_ratio(float(between), within, partition)

    def _sum_distances(self, rows: IntArray) -> FloatArray:
        """Sum each row's distances to the others. The power does not affect medoids."""
        power = self.power if self.centers == "pairwise" else 1
        return scan_totals(
            self.geometry.distances, rows, partial(self._transform_tile, power)
        )

    def _compute_distances_from(self, row: int, others: IntArray) -> FloatArray:
        tile = self.geometry.distances.make_tile_function(others)(np.array([row]))
        return self._transform_tile(self.power, tile)[0]

    def _transform_tile(self, power: float, tile: FloatArray) -> FloatArray:
        tile = self.convert_to_bhattacharyya(self.geometry.distances.expand(tile))
        if power != 1:
            tile **= power
        return tile


class Uosch(Ufsch):
    """The prepared form of :func:`uosch_score`."""

    name = "uosch"
    version = 1
    default_variant = ("medoid", 1)
    uncertain_space = "original"
    geometry_params = (*METRIC_PARAMS, "rho")


def _find_lexicographic_minimum(items: IntArray, *keys: FloatArray) -> int:
    """Return the first item that minimises each key in turn, up to rounding error."""
    tied = np.arange(len(items))
    for key in keys:
        minimum = key[tied].min()
        tied = tied[key[tied] <= minimum + _TIE_TOLERANCE * abs(minimum)]
    return items[tied[0]]


def ufsch_score(
    X: Data,
    labels: Data,
    *,
    sigma: float | None = None,
    rho: float | None = None,
    n_modes: int = 3,
    centers: str | None = None,
    power: float | None = None,
    noise: str = "nearest",
    metric: str = "euclidean",
    sample_weight: Data = None,
) -> float:
    """Compute UFSCH, the Calinski-Harabasz index in a kernel's feature space.

    It is ``(B / (k - 1)) / (W / (n - k))``, where ``B`` and ``W`` sum Bhattacharyya
    distances between and within the ``k`` clusters of uncertain objects.

    Parameters
    ----------
    X : UncertainData, array-like, frame or sparse matrix
        The objects. Plain rows are exact points, as in :func:`ufsdu_score`; time is
        then quadratic in the rows, and memory linear.
    labels : array-like of shape (n_objects,)
        Each object's cluster. Negative numbers are noise.
    sigma, rho : float, optional
        As in :meth:`UncertainData.pairwise_distances`, but the default ``sigma`` is
        narrower if the objects overlap. Values under different settings are not
        comparable, so do not choose these by the index.
    n_modes : int, default=3
        Likewise. Neither it nor ``rho`` affects exact points.
    centers : {"medoid", "pairwise"}, optional
        Measure from the medoids of the clusters and of all objects; or take sums over
        pairs, which need no centre. The paper does not define its centres.
    power : float, optional
        The exponent of each distance. The paper prints 2, but the distance is already
        a square, and larger exponents favour more clusters. If neither ``centers`` nor
        ``power`` is given, they are ``"pairwise"`` and 0.5. If only one is given, the
        other is ``"medoid"`` or 1.
    noise : {"nearest", "drop", "cluster"}, default="nearest"
        As in :func:`dunn_score`.
    metric : {"euclidean", "precomputed"}, default="euclidean"
        With ``"precomputed"``, X already holds the Bhattacharyya distances.
    sample_weight : None
        Not supported: any other value raises a ``ValueError``.

    Returns
    -------
    float
        Larger is better. Only with pairwise sums can it be negative.

    Raises
    ------
    UndefinedIndexError
        If there are fewer than two clusters, or each holds only equal objects.

    References
    ----------
    Ko, Baek, Tavakkol and Jeong, 2023, doi:10.3390/s23073708, equation 18.
    """
    return Ufsch.prepare_for(**locals())(labels)


def uosch_score(
    X: Data,
    labels: Data,
    *,
    rho: float | None = None,
    centers: str = "medoid",
    power: float = 1,
    noise: str = "nearest",
    metric: str = "euclidean",
    sample_weight: Data = None,
) -> float:
    """Compute UOSCH, the Calinski-Harabasz index for objects taken to be Gaussian.

    It is :func:`ufsch_score` on the original-space Bhattacharyya distance.

    Parameters
    ----------
    X : UncertainData, array-like, frame or sparse matrix
        The objects. Plain rows are exact points, and with ``centers="pairwise"`` give
        the ordinary Calinski-Harabasz index.
    labels : array-like of shape (n_objects,)
        Each object's cluster. Negative numbers are noise.
    rho : float, optional
        As in :meth:`UncertainData.pairwise_distances`.
    centers : {"medoid", "pairwise"}, default="medoid"
        As in :func:`ufsch_score`.
    power : float, default=1
        As in :func:`ufsch_score`.
    noise : {"nearest", "drop", "cluster"}, default="nearest"
        As in :func:`dunn_score`.
    metric : {"euclidean", "precomputed"}, default="euclidean"
        With ``"precomputed"``, X already holds the Bhattacharyya distances.
    sample_weight : None
        Not supported: any other value raises a ``ValueError``.

    Returns
    -------
    float
        Larger is better. Only with pairwise sums can it be negative.

    Raises
    ------
    UndefinedIndexError
        If there are fewer than two clusters, or each holds only equal objects.
    """
    return Uosch.prepare_for(**locals())(labels)
