"""The Bhattacharyya distance in the feature space of a Gaussian kernel.

There an object is a Gaussian with the mean of its mapped samples. Its variance is
that of the samples along their leading modes, and ``rho`` in every other direction
(Zhou and Chellappa 2006; Ko et al. 2023, doi:10.3390/s23073708).
"""

from typing import NamedTuple

import numpy as np

from cvi_tune._kernels.bhattacharyya import compute_feature_space_tile
from cvi_tune._kernels.runtime import limit_blas_threads, thread_map
from cvi_tune._kernels.small_matmul import LANES
from cvi_tune._memory import require_memory
from cvi_tune._typing import FloatArray, IntArray
from cvi_tune.uncertain.objects import Objects
from cvi_tune.uncertain.tiling import assemble_matrix

_MIN_DEFAULT_RHO = 1e-10  # Well above the rounding error of a mode's variance.
_TIE_TOLERANCE = 1e-7
_TILE_SAMPLES = 512  # A tile stays in cache while every row passes over it.


class Modes(NamedTuple):
    """Each object's principal components in feature space, largest first."""

    variances: FloatArray  # (n_objects, n_modes), padded with zeros
    vectors: FloatArray  # (n_samples, n_modes), of unit length within an object
    mean_similarity: FloatArray  # (n_samples,), to the samples of the same object


def compute_modes(objects: Objects, sigma: float, n_modes: int) -> Modes:
    """Run kernel PCA on every object."""
    max_size = int(objects.sizes.max())
    require_memory(
        40 * max_size**2,
        f"The kernel matrix of an object with {max_size:,} samples",
        "Keep fewer samples of each object",
    )
    n_modes = min(n_modes, max_size - 1)
    n_samples = len(objects.deviations)
    modes = Modes(
        np.zeros((len(objects.means), n_modes)),
        np.zeros((n_samples, n_modes)),
        np.empty(n_samples),
    )

    def decompose_batch(batch: tuple[IntArray, IntArray]) -> None:
        members, rows = batch
        samples = objects.deviations[rows] / sigma
        size = rows.shape[1]
        gram = samples @ samples.mT
        half_norms = np.diagonal(gram, axis1=1, axis2=2) / 2
        gram -= half_norms[:, :, None] + half_norms[:, None, :]
        np.expm1(gram, out=gram)  # Centring removes the 1, so do not round to it.
        row_means = gram.mean(axis=2)
        gram -= row_means[:, :, None]
        gram -= gram.mean(axis=1, keepdims=True)
        variances, vectors = np.linalg.eigh(gram)
        variances, vectors = variances[:, ::-1] / size, vectors[:, :, ::-1]
        n_kept = min(n_modes, size - 1)
        if n_kept:
            _break_ties(variances, vectors, samples, n_kept)
        modes.variances[members, :n_kept] = variances[:, :n_kept]
        modes.vectors[rows, :n_kept] = vectors[:, :, :n_kept]
        modes.mean_similarity[rows] = 1 + row_means

    with limit_blas_threads():
        list(thread_map(decompose_batch, objects.iterate_batches()))
    return modes


def _break_ties(
    variances: FloatArray, vectors: FloatArray, samples: FloatArray, n_kept: int
) -> None:
    """Order the modes tied at rank ``n_kept`` by alignment with the first features.

    Equal error bars on many features give tied modes. Rounding would otherwise select
    different modes for objects of equal shape, and inflate their distance.
    """
    last = variances[:, n_kept - 1, None]
    tied = np.abs(variances - last) < _TIE_TOLERANCE * last
    priorities = np.linspace(2, 1, samples.shape[2])
    for i in np.flatnonzero(tied[:, n_kept]):
        span = vectors[i][:, tied[i]]
        rotation = np.linalg.svd(span.T @ samples[i] * priorities)[0]
        vectors[i][:, tied[i]] = span @ rotation


def compute_default_rho(modes: Modes) -> float:
    """Return half the mean variance of the objects' first modes."""
    first = modes.variances.max(axis=1, initial=0.0)
    return max(float(first.mean()) / 2, _MIN_DEFAULT_RHO)


def _compute_object_terms(
    objects: Objects, modes: Modes, rho: float
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the terms of the distance that depend on one object only.

    These are the samples' coefficients in the object's mean and in its scaled modes,
    the products of those vectors with the mean, and a log-determinant term.
    """
    sizes, starts = objects.sizes, objects.starts[:-1]
    variances = np.maximum(modes.variances, rho)  # A mode at rho gets no weight.
    lengths = np.sqrt((1 - rho / variances) / (variances + rho) / sizes[:, None])
    vector_means = np.add.reduceat(modes.vectors, starts) / sizes[:, None]
    vectors = modes.vectors - np.repeat(vector_means, sizes, axis=0)
    bases = np.column_stack(
        [np.repeat(1 / sizes, sizes), vectors * np.repeat(lengths, sizes, axis=0)]
    )
    mean_products = np.add.reduceat(bases * modes.mean_similarity[:, None], starts)
    ratios = (variances + rho) / (2 * np.sqrt(variances * rho))
    return np.ascontiguousarray(bases), mean_products, np.log(ratios).sum(axis=1) / 2


def compute_distances(
    objects: Objects, modes: Modes, sigma: float, rho: float, split: int | None = None
) -> FloatArray:
    """Return all distances, or those from the objects before ``split`` to the rest."""
    bases, mean_products, log_terms = _compute_object_terms(objects, modes, rho)
    starts = objects.starts
    origin = objects.means.mean(axis=0)
    centers = (objects.means - origin) / sigma
    samples = objects.get_samples(origin) / sigma
    deviations = objects.deviations / sigma
    extended = np.column_stack(
        [deviations, np.ones(len(deviations)), -(deviations**2).sum(axis=1) / 2]
    ) / np.log(2)

    def compute_tile(n_rows: int, columns: slice) -> FloatArray:
        tile_starts = starts[columns.start : columns.stop + 1]
        rows = slice(tile_starts[0], tile_starts[-1])
        padding = (rows.start - rows.stop) % LANES
        block = compute_feature_space_tile(
            centers[:n_rows],
            extended,
            starts,
            bases,
            mean_products,
            np.pad(samples[rows], [(0, padding), (0, 0)]).T.copy(),
            tile_starts - tile_starts[0],
            bases[rows].T.copy(),
            mean_products[columns],
            rho,
        )
        return block + log_terms[:n_rows, None] + log_terms[columns]

    zero_threshold = 8 * np.finfo(float).eps / rho
    return assemble_matrix(
        compute_tile, starts[:-1] // _TILE_SAMPLES, split, zero_threshold
    )
