"""Time the feature-space distance and KMedoids against their best alternatives.

Usage: python -m benchmarks.speed.uncertain
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import kmedoids
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.timing import (
    format_duration,
    measure_min_time,
    print_comparison,
    print_comparison_header,
    print_header,
    print_row,
)
from cvi_tune import KMedoids, UncertainData
from cvi_tune._kernels.runtime import get_thread_count
from tests.oracles import uncertain as oracle

N_OBJECTS, N_SAMPLES, N_MODES = 1000, 30, 3
ORACLE_OBJECTS = 30
STARTS = 10


def compute_numpy_distances(samples, sigma, rho, batch):
    """Use the library's algebra, with each object against a batch in one product."""
    n, m, _ = samples.shape
    x = (samples - samples.mean(axis=(0, 1))) / sigma
    half_norms, ones = -(x**2).sum(axis=2, keepdims=True) / 2, np.ones((n, m, 1))
    left, right = np.dstack([x, half_norms, ones]), np.dstack([x, ones, half_norms])
    grams = np.exp(left @ right.mT)
    centring = (np.eye(m) - 1 / m) / np.sqrt(m)
    variances, vectors = np.linalg.eigh(centring @ grams @ centring)
    variances = np.maximum(variances[:, -N_MODES:], rho)
    lengths = np.sqrt((1 - rho / variances) / (variances + rho))
    modes = centring @ vectors[:, :, -N_MODES:] * lengths[:, None]
    bases = np.dstack([ones / m, modes])
    mean_products = (grams.mean(axis=1, keepdims=True) @ bases)[:, 0]
    logs = np.log((variances + rho) / (2 * np.sqrt(variances * rho))).sum(axis=1) / 2
    D = np.zeros((n, n))

    def fill_row(i):
        T = np.empty((i, N_MODES + 1, N_MODES + 1))
        for start in range(0, i, batch):
            others = slice(start, min(start + batch, i))
            gram = right[others].reshape(-1, right.shape[2]) @ left[i].T
            projected = np.exp(gram, out=gram) @ bases[i]
            T[others] = projected.reshape(-1, m, N_MODES + 1).mT @ bases[others]
        H, p, q = (
            T[:, 1:, 1:],
            mean_products[i, 1:] - T[:, 1:, 0],
            T[:, 0, 1:] - mean_products[:i, 1:],
        )
        L = np.linalg.cholesky(np.eye(N_MODES) - H.mT @ H)
        z = q - np.einsum("jab,ja->jb", H, p)
        for a in range(N_MODES):
            z[:, a] = (z[:, a] - (L[:, a, :a] * z[:, :a]).sum(axis=1)) / L[:, a, a]
        gaps = (
            mean_products[i, 0]
            + mean_products[:i, 0]
            - 2 * T[:, 0, 0]
            - (p**2 + z**2).sum(axis=1)
        )
        log_dets = np.log(L.diagonal(axis1=1, axis2=2).prod(axis=1))
        D[i, :i] = gaps / (8 * rho) + log_dets + logs[i] + logs[:i]

    # NumPy's exp is serial, so threads do more over rows than inside BLAS.
    with threadpool_limits(1), ThreadPoolExecutor(get_thread_count()) as pool:
        list(pool.map(fill_row, range(n - 1, 0, -1)))
    return D + D.T


def simulate_objects(n, n_features):
    rng = np.random.default_rng(0)
    X = rng.random((8, n_features))[rng.integers(8, size=n)]
    X += 0.05 * rng.normal(size=X.shape)
    return UncertainData.simulate(X, n_samples=N_SAMPLES, random_state=0)


def compare_distances(n_features):
    U = simulate_objects(N_OBJECTS, n_features)
    samples, D, resolved = (
        np.array(list(U)),
        U.pairwise_distances(),
        U.distance_params(),
    )
    params = {"sigma": resolved["sigma"], "rho": resolved["rho"]}
    case = f"{N_OBJECTS:,} objects, {N_SAMPLES} samples, {n_features} features"
    # New objects each time, so that nothing is cached.
    our_seconds = measure_min_time(
        lambda: UncertainData.from_samples(samples).pairwise_distances()
    )

    batched = partial(compute_numpy_distances, samples, **params)
    np.testing.assert_allclose(batched(batch=64), D, rtol=1e-9, atol=1e-9)
    peer_seconds = min(
        measure_min_time(partial(batched, batch=size), 2) for size in (16, 64, 256)
    )
    print_comparison(case, our_seconds, "NumPy, best batch size", peer_seconds)

    n_subset = ORACLE_OBJECTS
    run_oracle = partial(
        oracle.compute_matrix,
        oracle.compute_feature_distance,
        samples[:n_subset],
        **params,
    )
    with threadpool_limits(1):
        np.testing.assert_allclose(
            run_oracle(), D[:n_subset, :n_subset], rtol=1e-9, atol=1e-9
        )
        peer_seconds = (
            measure_min_time(run_oracle)
            * N_OBJECTS
            * (N_OBJECTS - 1)
            / (n_subset * (n_subset - 1))
        )
    print_comparison(
        case,
        our_seconds,
        f"plain definition, scaled from {n_subset} objects",
        peer_seconds,
    )


def compare_kmedoids(D, k):
    """Give both the same starts, and the package the better of its thread settings."""
    rng = np.random.default_rng(0)
    starts = [rng.choice(len(D), k, replace=False) for _ in range(STARTS)]

    def fit_ours():
        models = (KMedoids(k, metric="precomputed", init=start) for start in starts)
        return np.mean([model.fit(D).inertia_ for model in models])

    def fit_peer(threads):
        fit = partial(kmedoids.fasterpam, D, n_cpu=threads)
        return np.mean([fit(start.copy()).loss for start in starts])

    loss_ratio = fit_ours() / fit_peer(1)
    our_time = measure_min_time(fit_ours)
    peer_time = min(
        measure_min_time(partial(fit_peer, count)) for count in {1, get_thread_count()}
    )
    print_row(
        f"{len(D):,} objects, k = {k}",
        format_duration(our_time / STARTS),
        format_duration(peer_time / STARTS),
        f"{peer_time / our_time:.1f}x",
        f"{loss_ratio:.6f}",
    )


def main():
    print(f"Threads: {get_thread_count()}")
    print_comparison_header()
    for n_features in (2, 13):
        compare_distances(n_features)
    print_header("KMedoids", "cvi_tune", "kmedoids.fasterpam", "Speed-up", "Loss ratio")
    for n in (200, 1000, 3000):
        D = simulate_objects(n, 2).pairwise_distances()
        for k in (3, 10, 50):
            compare_kmedoids(D, k)


if __name__ == "__main__":
    main()
