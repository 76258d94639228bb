"""Seeded data that several test modules share."""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances


def draw_blobs(n=150, n_features=2, k=3, spread=1.0, seed=0):
    """Return k Gaussian blobs, well apart when spread is 1, and their labels."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(k, n_features))
    gaps = cdist(centres, centres) + np.diag(np.full(k, np.inf))
    centres *= (10 + 2 * np.sqrt(n_features)) / gaps.min()
    labels = rng.permutation(np.arange(n) % k)
    return centres[labels] + spread * rng.normal(size=(n, n_features)), labels


def make_grid_blobs(k, size):
    """Return k equal blobs on a square grid, so that no pair is closer than most."""
    labels = np.repeat(np.arange(k), size)
    centres = 20 * np.column_stack(np.divmod(labels, int(np.ceil(np.sqrt(k)))))
    return np.random.default_rng(0).normal(centres), labels


def add_noise(labels, share=0.15, seed=0):
    return np.where(np.random.default_rng(seed).random(len(labels)) < share, -1, labels)


def compute_max_difference(u, v):
    return np.abs(u - v).max()


# Metric, number of features, container: together they take every route.
ROUTES = [
    ("euclidean", 1, "dense"),
    ("euclidean", 2, "dense"),
    ("euclidean", 3, "dense"),
    ("euclidean", 13, "dense"),
    ("euclidean", 70, "dense"),
    ("euclidean", 30, "sparse"),
    ("manhattan", 2, "dense"),
    ("manhattan", 9, "dense"),
    ("manhattan", 30, "sparse"),
    ("cosine", 3, "dense"),
    ("cosine", 70, "dense"),
    ("cosine", 30, "sparse"),
    ("haversine", 2, "dense"),
    ("chebyshev", 3, "dense"),
    ("precomputed", 2, "dense"),
]


def make_route_data(metric, n_features, container, n=450, duplicates=False):
    """Return what to pass as X, its true labels, and its plain distance matrix."""
    X, labels = draw_blobs(n, n_features, spread=2.0)
    if container == "sparse":
        X = X * (np.random.default_rng(0).random(X.shape) < 0.5)
    if metric == "haversine":
        X = X / np.abs(X).max()
    if duplicates:
        chosen = np.random.default_rng(0).integers(n // 2, size=n)
        X, labels = X[chosen], labels[chosen]
    if metric == "haversine":
        D = haversine_distances(X)
    elif metric == "cosine":
        unit = X / np.linalg.norm(X, axis=1, keepdims=True)
        D = cdist(unit, unit, "sqeuclidean") / 2
    else:
        names = {"manhattan": "cityblock", "precomputed": "euclidean"}
        D = cdist(X, X, names.get(metric, metric))
    if metric == "precomputed":
        X = D.copy()
    return (sparse.csr_matrix(X) if container == "sparse" else X), labels, D
