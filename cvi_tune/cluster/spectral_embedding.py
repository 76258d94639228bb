"""The spectral embedding of a sparse graph, and labels from its leading columns."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh, splu

from cvi_tune._kernels.kmeans import run_lloyd
from cvi_tune._typing import FloatArray, IntArray

_TOLERANCE = 1e-4
_SHIFT = 1e-5
_MAX_LANCZOS_RESTARTS = 60
# With fewer nodes per eigenvector than this, a dense solver is faster than ARPACK.
_MIN_NODES_PER_VECTOR = 6
_MAX_LLOYD_ITERATIONS = 30


def compute_graph_embedding(
    neighbor_indices: IntArray, column_count: int, is_planar: bool
) -> FloatArray:
    """Embed the symmetrised graph of neighbour lists, as SpectralClustering does.

    ``neighbor_indices`` excludes each row itself. ``is_planar`` says that the graph
    has small separators, so that its Laplacian has a sparse factorisation.
    """
    n, width = neighbor_indices.shape
    starts = np.arange(0, n * width + 1, width)
    directed = sparse.csr_array(
        (np.full(n * width, 0.5), neighbor_indices.ravel(), starts), (n, n)
    )
    adjacency = directed + directed.T
    roots = np.sqrt(adjacency.sum(axis=1))
    scaling = sparse.diags_array(1 / roots)

    # Each connected component has an eigenvalue of 0. A Krylov method finds repeated
    # eigenvalues only through rounding errors, so these eigenvectors are set directly.
    component_count, components = connected_components(adjacency, directed=False)
    volumes = np.bincount(components, roots**2)
    entries = roots / np.sqrt(volumes)[components]
    null_space = sparse.csr_array((entries, components, np.arange(n + 1)))
    # With more components than clusters, a fit sees a random subspace of them.
    shape = component_count, min(component_count, column_count)
    vectors = null_space @ np.linalg.qr(np.random.default_rng(0).normal(size=shape)).Q

    if component_count < column_count:
        normalized = (scaling @ adjacency @ scaling).tocsr()
        count = column_count - component_count
        others = _find_leading_eigenvectors(normalized, vectors, count, is_planar)
        vectors = np.hstack([vectors, others])
    return vectors / roots[:, None]


def assign_embedding_labels(embedding: FloatArray, run_kmeans: bool) -> IntArray:
    """Return one cluster per column by pivoted QR (Damle, Minden and Ying, 2019).

    With ``run_kmeans``, those clusters then initialise Lloyd's iteration.
    """
    n, k = embedding.shape
    points, columns = np.ascontiguousarray(embedding), embedding.T.copy()
    pivots = linalg.qr(columns, mode="r", pivoting=True, check_finite=False)[1]
    left, _, right = np.linalg.svd(columns[:, pivots[:k]])
    labels = np.abs(points @ (left @ right)).argmax(axis=1)
    if run_kmeans:
        cache = np.full((k, k), np.nan), np.empty((k, n))
        run_lloyd(points, columns, np.ones(n), labels, *cache, _MAX_LLOYD_ITERATIONS)
    return labels


def _find_leading_eigenvectors(
    matrix: sparse.csr_array, known: FloatArray, count: int, is_planar: bool
) -> FloatArray:
    """Return eigenvectors by descending eigenvalue, orthogonal to ``known``."""
    n = matrix.shape[0]
    if n < _MIN_NODES_PER_VECTOR * (count + known.shape[1]):
        deflated = matrix.toarray() - 3 * known @ known.T
        return np.linalg.eigh(deflated).eigenvectors[:, : -count - 1 : -1]

    def run_arpack(
        multiply: Callable[[FloatArray], FloatArray], max_restarts: int | None
    ) -> FloatArray:
        def multiply_deflated(vector: FloatArray) -> FloatArray:
            product = multiply(vector)
            return product - known @ (product @ known)

        operator = LinearOperator((n, n), multiply_deflated, dtype=float)
        _, vectors = eigsh(
            operator, count, which="LA", tol=_TOLERANCE, maxiter=max_restarts, rng=0
        )
        return vectors[:, ::-1]

    if not is_planar:
        # Lanczos iteration is fast unless the data lies near a curve or a surface.
        with suppress(ArpackNoConvergence):
            return run_arpack(lambda x: matrix @ x + x, _MAX_LANCZOS_RESTARTS)
    laplacian = (1 + _SHIFT) * sparse.eye_array(n) - matrix
    factors = splu(
        laplacian.tocsc(),
        "MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        options={"SymmetricMode": True},
    )
    return run_arpack(factors.solve, None)
