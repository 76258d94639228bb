"""Each index straight from its definition, for labels 0..k-1 without noise.

``D`` is a full matrix of distances.
"""

from itertools import permutations

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import ks_2samp


def compute_contrast(b, a):
    return (b - a) / max(a, b) if max(a, b) else 0.0


def make_cluster_masks(labels):
    return [labels == cluster for cluster in np.unique(labels[labels >= 0])]


def compute_silhouette_samples(D, labels):
    """Noise scores 0."""
    values, clusters = np.zeros(len(D)), make_cluster_masks(labels)
    for mask in clusters:
        for i in np.flatnonzero(mask) if mask.sum() > 1 else []:
            a = D[i, mask].sum() / (mask.sum() - 1)
            b = min(D[i, other].mean() for other in clusters if other is not mask)
            values[i] = compute_contrast(b, a)
    return values


def compute_silhouette(D, labels):
    return compute_silhouette_samples(D, labels).mean()


def compute_dunn(D, labels):
    same = labels[:, None] == labels
    return D[~same].min() / D[same].max()


def compute_dsi(D, labels):
    statistics = []
    for mask in make_cluster_masks(labels):
        within = D[mask][:, mask][np.triu_indices(mask.sum(), 1)]
        between = D[mask][:, ~mask].ravel()
        statistics.append(
            ks_2samp(within, between, method="asymp").statistic if len(within) else 0
        )
    return np.mean(statistics)


def compute_disco(D, labels, min_samples=5, score_noise=False):
    """Noise scores 0, or as published."""
    core = np.sort(D, axis=1)[:, min_samples - 1]
    paths = np.maximum(D, np.maximum.outer(core, core))
    np.fill_diagonal(paths, 0)
    for via in range(len(D)):
        paths = np.minimum(paths, np.maximum.outer(paths[via], paths[via]))
    values = compute_silhouette_samples(paths, labels)
    for i in np.flatnonzero(labels < 0) if score_noise else []:
        values[i] = min(
            compute_contrast(distance, core[mask].max())
            for mask in make_cluster_masks(labels)
            for distance in (core[i], paths[i, mask].min())
        )
    return values.mean()


def compute_davies_bouldin(X, labels):
    clusters = [X[mask] for mask in make_cluster_masks(labels)]
    centroids = [rows.mean(axis=0) for rows in clusters]
    radii = np.array([cdist(rows, [rows.mean(axis=0)]).mean() for rows in clusters])
    centroid_distances = cdist(centroids, centroids) + np.diag(
        np.full(len(radii), np.inf)
    )
    return (np.add.outer(radii, radii) / centroid_distances).max(axis=1).mean()


def compute_rmsstd(X, labels):
    clusters = [X[mask] for mask in make_cluster_masks(labels)]
    squares = sum(((rows - rows.mean(axis=0)) ** 2).sum() for rows in clusters)
    return np.sqrt(squares / (X.shape[1] * (len(X) - len(clusters))))


def compute_s_dbw(X, labels):
    clusters = [X[mask] for mask in make_cluster_masks(labels)]
    k = len(clusters)
    variance_norms = [np.linalg.norm(rows.var(axis=0)) for rows in clusters]
    radius = np.sqrt(sum(variance_norms)) / k
    ratios = []
    for first, second in permutations(clusters, 2):
        u, v = first.mean(axis=0), second.mean(axis=0)
        near = cdist([u, v, (u + v) / 2], np.vstack([first, second])) <= radius
        *ends, middle = near.sum(axis=1)
        ratios.append(middle / max(ends) if max(ends) else max(middle, 1))
    return np.mean(variance_norms) / np.linalg.norm(X.var(axis=0)) + np.mean(ratios)


def assign_noise_to_nearest_row(D, labels):
    clustered = labels >= 0
    return np.where(
        clustered, labels, labels[clustered][D[:, clustered].argmin(axis=1)]
    )


def assign_noise_to_nearest_centroid(X, labels):
    centroids = [X[mask].mean(axis=0) for mask in make_cluster_masks(labels)]
    nearest = np.unique(labels[labels >= 0])[cdist(X, centroids).argmin(axis=1)]
    return np.where(labels >= 0, labels, nearest)
