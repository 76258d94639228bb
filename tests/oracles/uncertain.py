"""The Bhattacharyya distance and its indices, straight from their definitions.

The samples of two objects span a finite part of feature space. Here they are given
coordinates in it, and the two Gaussians are written out in full.
"""

from itertools import combinations

import numpy as np
from scipy.spatial.distance import cdist


def compute_gaussian_distance(first, second):
    (mean1, covariance1), (mean2, covariance2) = first, second
    pooled = (covariance1 + covariance2) / 2
    difference = mean1 - mean2
    log_dets = np.linalg.slogdet([pooled, covariance1, covariance2]).logabsdet
    return difference @ np.linalg.solve(pooled, difference) / 8 + log_dets @ [
        0.5,
        -0.25,
        -0.25,
    ]


def fit_gaussian(samples, rho=0.0, n_modes=None):
    covariance = np.atleast_2d(np.cov(samples.T, bias=True))
    variances, axes = np.linalg.eigh(covariance)
    if n_modes is not None:
        variances[: max(len(variances) - n_modes, 0)] = 0
    return samples.mean(axis=0), axes @ np.diag(np.maximum(variances, rho)) @ axes.T


def compute_original_distance(first, second, rho=0.0, n_modes=None):
    return compute_gaussian_distance(
        fit_gaussian(first, rho, n_modes), fit_gaussian(second, rho, n_modes)
    )


def compute_feature_distance(first, second, sigma, rho, n_modes=3):
    both = np.vstack([first, second])
    gram = np.exp(-cdist(both, both, "sqeuclidean") / (2 * sigma**2))
    values, vectors = np.linalg.eigh(gram)
    mapped = vectors * np.sqrt(np.maximum(values, 0))
    return compute_original_distance(
        mapped[: len(first)], mapped[len(first) :], rho, n_modes
    )


def compute_matrix(distance, objects, **params):
    D = np.zeros((len(objects), len(objects)))
    for i, j in combinations(range(len(objects)), 2):
        D[i, j] = D[j, i] = distance(objects[i], objects[j], **params)
    return D


def compute_dunn(D, labels):
    pairs = list(combinations(range(len(D)), 2))
    separation = min(D[i, j] for i, j in pairs if labels[i] != labels[j])
    return separation / max(D[i, j] for i, j in pairs if labels[i] == labels[j])


def compute_calinski_harabasz(D, labels, centers="medoid", power=1):
    def find_medoid(members):
        return min(members, key=lambda i: D[i, members].sum())

    def compute_scatter(members):
        return sum(D[pair] ** power for pair in combinations(members, 2)) / len(members)

    all_rows = np.arange(len(D))
    clusters = [all_rows[labels == label] for label in set(labels)]
    if centers == "medoid":
        overall_medoid = find_medoid(all_rows)
        within = sum((D[find_medoid(c), c] ** power).sum() for c in clusters)
        between = sum(
            len(c) * D[find_medoid(c), overall_medoid] ** power for c in clusters
        )
    else:
        within = sum(map(compute_scatter, clusters))
        between = compute_scatter(all_rows) - within
    return (between / (len(clusters) - 1)) / (within / (len(D) - len(clusters)))
