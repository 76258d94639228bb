"""Blend: a weighted mean of four terms on a neighbour graph of all the rows."""

from collections.abc import Callable
from numbers import Integral
from typing import ClassVar

import numpy as np

from cvi_tune._kernels.links import find_missed_separations
from cvi_tune._typing import Data, FloatArray, IndexArray, IntArray, Params
from cvi_tune.geometry import Geometry
from cvi_tune.indices.base import Index
from cvi_tune.indices.blend.graph import Groups, NeighborGraph
from cvi_tune.indices.partition import Partition

#: Chosen on labelled sets; benchmarks/quality/fit_blend.py cross-validates the choice.
WEIGHTS = {"isolation": 0.2, "resolution": 0.25, "cohesion": 0.2, "parsimony": 0.35}
#: The scaled conductance at which a cluster is half isolated.
ISOLATION_THRESHOLD = 0.14
#: The scaled conductance per dimension below which a border is better than chance.
RESOLUTION_THRESHOLD = 0.07
#: The same for a branch, which is the best of many, so that chance gives less.
BRANCH_THRESHOLD = 0.015
#: Strength added to every cut, so that a few rows without edges are weak evidence.
CLUSTER_PRIOR, BRANCH_PRIOR = 0.25, 0.05
_MIN_BRANCH_ISOLATION = 0.01
_EMPTY_CONDUCTANCE = 1e12


class Blend(Index):
    """The prepared form of :func:`blend_score`."""

    name = "blend"
    version = 3
    noise_rules: ClassVar[tuple[str, ...]] = ("zero", "cluster")

    def __init__(
        self,
        geometry: Geometry,
        *,
        sample_size: int | None = None,
        noise: str = "zero",
        sample_weight: Data = None,
    ) -> None:
        super().__init__(geometry, noise=noise, sample_weight=sample_weight)
        if sample_size is not None and (
            not isinstance(sample_size, Integral) or sample_size < 2
        ):
            raise ValueError(
                "sample_size must be None or an integer of at least 2, not "
                f"{sample_size!r}."
            )
        self._graph = NeighborGraph(geometry, self.sample_weight, sample_size)
        self._spans, self._isolations = _find_isolated_branches(self._graph)

    def score(self, partition: Partition) -> float:  # noqa: D102
        terms = self.compute_terms(partition)
        return sum(WEIGHTS[name] * value for name, value in terms.items())

    def compute_terms(self, partition: Partition) -> dict[str, float]:
        """Return the value of each term."""
        graph = self._graph
        node_groups = graph.nodes.get_groups(partition.codes)
        if graph.n == 1 or not node_groups.any():
            return dict.fromkeys(WEIGHTS, 0.0)
        groups = graph.measure_partition(node_groups, partition.k + 1)
        shares = groups.shares
        conductances = _compute_conductances(groups)
        isolations = 1 / (1 + conductances[1:] / ISOLATION_THRESHOLD)
        per_dimension = conductances / graph.dimension
        separations = _apply_threshold(per_dimension / RESOLUTION_THRESHOLD)
        terms = {
            "isolation": shares[1:] @ isolations / np.sqrt(shares[1:].sum()),
            "resolution": (shares * (1 - shares)) @ separations,
            "cohesion": self._compute_cohesion(node_groups, groups),
            "parsimony": _compute_parsimony(shares[1:], per_dimension[1:]),
        }
        return {name: float(value) for name, value in terms.items()}

    def _compute_cohesion(self, node_groups: IndexArray, groups: Groups) -> float:
        graph = self._graph
        missed = np.zeros(graph.n)
        find_missed_separations(
            node_groups,
            graph.volumes,
            groups.volumes.copy(),
            self._spans,
            self._isolations,
            missed,
        )
        missed[node_groups == 0] /= 2  # Isolation also penalises noise.
        return 1 - np.sqrt(np.einsum("i,i", missed, graph.weights) / graph.n)


def _apply_threshold(ratios: FloatArray) -> FloatArray:
    """Return a smooth step from 1 for ``ratios`` below 1 to 0 for those above."""
    return 1 / (1 + ratios**4)


def _compute_parsimony(shares: FloatArray, conductances: FloatArray) -> float:
    """Return a decreasing function of the number of clusters.

    Small, distant clusters are not counted, because merging or discarding them would
    gain more here than it loses in cohesion.
    """
    k = len(shares)
    smallness = _apply_threshold(2 * shares * k**2)
    exempt_count = smallness @ _apply_threshold(conductances / BRANCH_THRESHOLD)
    return float((1 + k - exempt_count) ** -0.25)


def _compute_conductances(groups: Groups) -> FloatArray:
    """Return the scaled conductance of the noise and of each cluster."""
    scales = groups.scales * groups.p_values
    priors = np.where(groups.counts > 0, CLUSTER_PRIOR * scales, _EMPTY_CONDUCTANCE)
    # The evidence for the border of a majority is that of the cluster on its far side.
    largest = groups.shares.argmax()
    if groups.shares[largest] > 0.5:
        priors[largest] = min(priors[largest], priors[1:].min())
    return groups.cuts * scales + priors


def _find_isolated_branches(graph: NeighborGraph) -> tuple[IntArray, FloatArray]:
    """Return the spans of nodes that clusters should separate, and their isolation."""
    all_spans, all_isolations = [], []
    for spans, branches in graph.iterate_branches():
        cuts = branches.cuts + BRANCH_PRIOR * branches.p_values
        ratios = cuts * branches.scales / (BRANCH_THRESHOLD * graph.dimension)
        isolations = _apply_threshold(ratios)
        is_isolated = isolations > _MIN_BRANCH_ISOLATION
        all_spans.append(spans[is_isolated])
        all_isolations.append(isolations[is_isolated])
    return np.concatenate(all_spans), np.concatenate(all_isolations)


def blend_score(
    X: Data,
    labels: Data,
    *,
    sample_size: int | None = None,
    noise: str = "zero",
    sample_weight: Data = None,
    metric: str | Callable[..., float] = "euclidean",
    metric_params: Params | None = None,
) -> float:
    """Compute blend, the index behind ``index="auto"``.

    Rows are joined to their mutual nearest neighbours, and each cluster is measured by
    the conductance of its border, scaled so that it does not depend on the number of
    rows. Blend is a weighted mean of four terms:

    - *isolation*: the fraction of rows in clusters of low conductance;
    - *resolution*: the fraction of pairs of rows that real borders separate;
    - *cohesion*: 1, less a penalty for isolated groups that are merged or discarded;
    - *parsimony*: falls with the number of clusters, small and distant ones aside.

    Parameters
    ----------
    X : array-like, frame, sparse matrix or UncertainData
        The rows, or with ``metric="precomputed"`` their distances, as a dense matrix
        or a sparse neighbour graph.
    labels : array-like of shape (n_samples,)
        Each row's cluster. Negative numbers are noise.
    sample_size : int, optional
        Build the graph on at most this many distinct rows, and ignore the others. That
        is faster, but misses clusters with under about ten sampled rows. By default,
        and always for a sparse neighbour graph, every row is used.
    noise : {"zero", "cluster"}, default="zero"
        Whether noise adds nothing to isolation, or is one more cluster.
    sample_weight : array-like of shape (n_samples,), optional
        Non-negative weights, as if rows were repeated.
    metric : str or callable, default="euclidean"
        Any scikit-learn metric, or ``"precomputed"``.
    metric_params : dict, optional
        The metric's keyword arguments.

    Returns
    -------
    float
        From 0 to 1; larger is better. Compare values on one data set only.

    Raises
    ------
    UndefinedIndexError
        If there are fewer than two clusters, or each holds a single row.

    See Also
    --------
    blend_terms : The four terms.

    Notes
    -----
    The page "Blend" gives the formulas. Equal rows are one node of the graph, which is
    noise if their labels differ. Neighbours are approximate for many rows with many
    features. Apart from their search, time and memory are near-linear in the rows.
    """
    return Blend.prepare_for(**locals())(labels)


def blend_terms(X: Data, labels: Data, **params: object) -> dict[str, float]:
    """Compute the terms of which :func:`blend_score` is a weighted mean.

    Parameters
    ----------
    X : array-like, frame, sparse matrix or UncertainData
        The rows, or with ``metric="precomputed"`` their distances.
    labels : array-like of shape (n_samples,)
        Each row's cluster. Negative numbers are noise.
    **params
        The keywords of :func:`blend_score`.

    Returns
    -------
    dict
        ``"isolation"``, ``"resolution"``, ``"cohesion"`` and ``"parsimony"``, each from
        0 to 1. Low isolation or parsimony points to too many clusters, and low cohesion
        to too few.
    """
    index = Blend.prepare_for(X, labels, **params)
    return index.compute_terms(index.read_labels(labels))
